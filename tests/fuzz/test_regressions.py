"""Small programs that adc once got wrong, or crashed on. Each is the body of `f(x, y, v, n, w)`."""

import pytest

from tests.fuzz.compare import Setting, compare
from tests.fuzz.generator import Program


def found(body, mode="reverse", size=3, **setting):
    return compare(Program(f"def f(x, y, v, n, w):{body}", size), Setting(mode, **setting))


def check(*args, **setting):
    assert found(*args, **setting) is None


def test_a_replayed_loop_shares_nothing_with_the_code_around_it():
    check("""
        t = 0.0
        for k in range(n):
            if k % 2:
                t += math.sin(y) * k
        return t + math.sin(y)
        """)


def test_a_view_passed_down_a_recursion_is_written():
    check("""
        def r(a, k):
            if k <= 0:
                return x
            b = a[::-1]
            r(b, k - 1)
            b[1] = x
        a = np.zeros(N)
        r(a, n)
        return a[1]
        """)


def test_a_list_is_saved_from_nested_branches():
    check("""
        points = [Point(y, 0.3 * e) for e in range(n + 1)]
        if x > 0.5:
            return y
        if x > -0.648:
            x += math.sin(sum([e.p * e.q for e in points]))
        return x * sum([e.p * e.q for e in points])
        """)


def test_a_recursion_keeps_its_argument_in_a_list():
    check("""
        def r(items, a, k):
            if k <= 0:
                return
            items.append(a)
            r(items, a, k - 1)
        a, items = v * x, []
        r(items, a, n)
        a[0] = y
        return items[0][0]
        """)


def test_a_recursion_may_return_its_argument():
    check("""
        def r(a, k):
            if k <= 0:
                return a
            b = r(a, k - 1)
            return b if k < 4 else b * 2.0
        a = v * x
        b = r(a, n)
        a[0] = y
        return b[0]
        """)


def test_a_recursion_returns_a_view_of_its_argument():
    check("""
        def r(a, k):
            return a if k <= 0 else r(a[::-1], k - 1)
        b = r(v, n)
        v[0] = x * y
        return b[0] + 2 * b[-1]
        """)


def test_a_recursion_makes_an_object_at_each_level():
    check("""
        def r(b, k):
            if k <= 0:
                return b
            c = Body(b.mass * x, b.at)
            return r(c, k - 1)
        b = Body(y, v * x)
        c = r(b, n)
        c.push(x)
        return b.at[0] * c.mass
        """)


def test_finally_runs_when_a_recursion_raises():
    check("""
        def r(k):
            if k <= 0:
                return math.sqrt(x)
            return r(k - 1) * y
        try:
            return r(n)
        finally:
            print(n, x)
        """)


def test_a_recursion_catches_what_its_own_calls_raise():
    check("""
        def r(k):
            if k <= 0:
                return math.sqrt(x)
            try:
                return r(k - 1) * y
            except ValueError:
                return x * x
        return r(n)
        """)


def test_an_exception_is_caught_outside_a_derivative():
    check("""
        def g(a):
            w[0] = a[0] * x
            return np.sin(a) * math.sqrt(x * a[1] + 0.05)
        try:
            return forward(lambda a: np.sum(g(a)), v, v) + reverse(lambda a: g(a)[n], v, v)
        except (ValueError, IndexError):
            return w[0] * y
        finally:
            print(n, x)
        """)


def test_a_recursion_keeps_the_pools_of_its_caller():
    check("""
        def r(k):
            rows = [[x] for _ in range(k + n)]
            rows[0].append(y * k)
            return rows[0][-1] + (r(k - 1) if k > 0 else 0.0) + rows[1][0]
        bodies = [Body(x * e, v * y) for e in range(n)]
        bodies[1].mass = x * y
        def q(k):
            mine = [Body(y * e, v * x) for e in range(n + k)]
            mine[0].mass = y * y
            return mine[0].mass + mine[1].at[0] + (q(k - 1) if k > 0 else 0.0)
        return r(n) + q(n) + bodies[1].mass + bodies[0].at[1]
        """)


def test_a_method_of_one_of_two_lists():
    check("""
        a, b = [x], [y, x]
        (a if x > 0 else b if y > 0 else [y]).append(x * y)
        return sum(a) + 2 * sum(b)
        """)


def test_a_view_of_one_of_two_dicts():
    check("""
        d = {"a": x, "b": y}
        for _ in range(2):
            d = {key: e * y for key, e in d.items()} if x > 0 else d
        d["a"] += x
        return sum(d.values())
        """)


def test_two_versions_of_a_list_of_arrays_natively():
    check(
        """
        rows = [v * x]
        for k in range(n):
            rows.append(np.sin(rows[-1]))
        more = rows + [v * y]
        return more[-1][0] * more[1][1] * rows[-1][2]
        """,
        "reverse_over_reverse",
        backend="native",
    )


def test_two_versions_of_a_list_of_arrays():
    check(
        """
        rows = [v * e for e in range(n + 1)]
        old = rows[:]
        rows[1] = v * y
        old2 = list(rows)
        old2.append(v * x)
        rows.append(v * y * x)
        return rows[1][0] * old[1][1] + old2[-1][0] * rows[-1][1]
        """,
        "reverse_over_reverse",
    )


def test_a_branch_saves_a_list_that_is_made_again_after_it():
    check(
        """
        if y:
            x += sum([x for e in v])
        return sum([x for e in v])
        """,
        "reverse",
        size=9,
        optimized=False,
    )


def test_lists_that_exist_on_one_path_each():
    check(
        """
        def g():
            if x > 0:
                if y > 0:
                    return None, [e * x for e in v]
                return None, None
            return [e * y for e in v], None
        a, b = g()
        return (0.0 if a is None else sum(a)) + (0.0 if b is None else sum(b))
        """,
        "value",
        size=9,
        optimized=False,
    )


def test_swapping_two_lists_of_which_one_has_a_third_name():
    check("""
        a = [x]
        b, c = a, [y]
        for k in range(n):
            b, c = c, b
            c[0] += a[0]
        return b[0] + 2 * c[0]
        """)


def test_a_recursion_rebinds_an_outer_array_and_writes_it():
    check("""
        a = v * y
        def r(k):
            nonlocal a
            if k <= 0:
                return x
            a = a * x
            t = r(k - 1)
            a[0] *= y
            return t * x
        return r(n) + a[0]
        """)


def test_a_loop_keeps_or_replaces_an_alias_in_one_expression():
    check("""
        a = v * x
        b = a
        for k in range(n):
            b = b * y if k % 2 else b
            b[0] += x
        return a[0] + 2 * b[0]
        """)


def test_a_function_writes_to_its_own_tangent():
    check(
        """
        def g(a):
            w[1] = x * a[0]
            return np.sum(np.sin(a))
        return forward(g, v, w)
        """,
        "value",
    )


def test_a_recursion_that_keeps_a_row_of_its_own_result_is_refused():
    finding = found(
        """
        a = [x, x]
        kept, other = [a, a], [a]
        def r(t, k):
            if k <= 0 or (math.cos(7 * t) > 0.1 and (-0.51 < t < -0.668 or not x > -0.227)):
                return [[x], [y, x]]
            rows = r(0.2 * k, k - 1)
            kept.append(rows[n % len(rows)])
            return rows[:]
        rows = r(y, n)
        k = 0
        while True:
            k += 1
            if k > n:
                break
            other, rows = rows, other
            other[n % len(other)] = other[k % len(other)]
        return 0.3 * sum([sum(e) + e[-1] for e in kept]) + kept[0][0]
        """,
        "value",
        size=9,
    )
    assert finding.kind == "refused" and "hands back an object" in finding.summary


def test_a_write_before_an_error_is_made_once():
    check("""
        w *= 2
        return math.sin(np.sum(w) * math.sqrt(x))
        """)


def test_a_copy_between_views_that_overlap_is_kept():
    check(
        """
        matrix, long = v[:, None] * w, np.sin(v)
        matrix[1] = matrix[:, n].copy()
        long[::2] = long[:5].copy()
        long[[1, 0, 5]] = long[:3].copy()
        return np.sum(np.sin(matrix * np.arange(N) + long))
        """,
        size=9,
    )


def test_one_of_two_objects_joins_a_list_of_mixed_items():
    check("""
        a, b, items = Shape(x), Shape(y), [None]
        for k in range(n):
            c = a if k % 2 else b
            c.width += 1
            items.append(c)
        return sum([x * e.width for e in items if e is not None])
        """)


def test_one_of_two_arrays_of_different_lengths_joins_a_list():
    check(
        """
        a, b, items = v[:2] * x, v * y, []
        c = a if n % 2 else b
        c[0] += 1
        for k in range(n + 9):
            items.append(c)
        return sum([x * e.sum() for e in items]) + a[0]
        """,
        size=9,
    )


@pytest.mark.parametrize("backend", ["python", "native"])
def test_an_array_in_a_list_is_replaced_by_one_of_another_length(backend):
    body = """
        items = [v * e for e in range(n + 1)]
        total = np.sum(items[n] ** 3)
        items[n] = v[:2]
        return total + sum([e[1] ** 2 for e in items])
        """
    check(body, "reverse_over_reverse", backend=backend)
