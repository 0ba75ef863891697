"""The native back end on IR that is built by hand, against NumPy."""

import gc
import math
import signal
import sys
import threading
import weakref

import numpy as np
import pytest
import scipy.special

from adc.backends.native import compile_block
from adc.backends.native.passes import lower
from adc.errors import Span
from adc.ir import control
from adc.ir.builder import cursor, inside, parameter
from adc.ir.code import Code, Named
from adc.ir.nodes import ONE, PRIMITIVES, TRUE, ZERO, Block, Const, Primitive, const
from adc.ir.types import FLOAT, INT, OBJECT, Type
from adc.optimize import optimize
from adc.primitives.arrays import row, row_window

INTS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float32", "float64"]
VECTOR = Type("float64", 1)


class _Primitives:
    def __getattr__(self, name):
        return PRIMITIVES[name]


op = _Primitives()


def build(function, *types):
    with inside(Block()) as block:
        results = function(*[parameter(type) for type in types])
        block.results = list(results) if isinstance(results, list | tuple) else [results]
    with inside(Block()):
        return optimize(block)


def native(function, *types):
    return compile_block(build(function, *types))


def run(function, *args, static=False):
    """With `static`, the compiler is told the arrays' extents."""

    def shaped(*params):
        return function(*[op.shaped(p, *map(const, np.shape(a))) for p, a in zip(params, args)])

    return native(shaped if static else function, *[const(arg).type for arg in args])(*args)


def random(*shape, dtype="float64"):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(dtype)


def assert_close(actual, expected, rtol=1e-12):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=rtol)


def host(function, *operands, types, impure=True):
    code = Code.of(Named(function), "(", Code.listing(Code.of(k) for k in range(len(operands))), ")")
    return op.host(*operands, code=code, types=tuple(types), impure=impure, sink=False)


def copies_in_loops(block):
    loops = [each for each in lower(block, careful=False).walk() if each.prim is control.LOOP]
    return [each for loop in loops for each in loop.blocks[0].walk() if each.prim.name == "copy"]


either_shape = pytest.mark.parametrize("static", [False, True], ids=["unknown", "static"])


def test_is_a_builtin_that_gives_python_scalars():
    f = native(lambda x, n, b: (x * 2.0, n + 1, ~b), FLOAT, INT, Type("bool"))
    assert type(f) is type(len)
    for args in [(-0.5, -2, False), (np.float64(-0.5), np.int64(-2), np.False_)]:
        assert [(type(v), v) for v in f(*args)] == [(float, -1.0), (int, -1), (bool, True)]
    assert f(-1.0, -1, True) == (-2.0, 0, False)
    assert native(lambda: [])() == ()
    with pytest.raises(TypeError):
        f(1.0)
    with pytest.raises(OverflowError):
        f(1.0, 2**70, True)


def test_results_are_fresh_and_arguments_untouched():
    x = random(5)
    x.flags.writeable = False
    same, changed = run(lambda a: (a, op.update(a, const(7.0), ZERO, steps=(0,))), x)
    assert same.flags.owndata and same.flags.writeable and not np.shares_memory(same, x)
    assert_close(x, random(5))
    assert_close(changed, [7.0, *x[1:]])


@pytest.mark.parametrize("dtype", INTS + FLOATS)
def test_binary_arithmetic_at_the_edges(dtype):
    names = {
        "add": np.add,
        "sub": np.subtract,
        "mul": np.multiply,
        "floordiv": np.floor_divide,
        "mod": np.mod,
    }
    names |= {
        "maximum": np.maximum,
        "minimum": np.minimum,
        "lt": np.less,
        "le": np.less_equal,
        "ne": np.not_equal,
    }
    if dtype in INTS:
        names |= {"shift_left": np.left_shift, "shift_right": np.right_shift, "xor": np.bitwise_xor}
        limits = np.iinfo(dtype)
        values = [v for v in (limits.min, -7, -1, 0, 1, 2, 7, 64, limits.max) if v >= limits.min]
    else:
        values = [-math.inf, -7.5, -1, 0, 0.1, 2, 7.5, math.inf, math.nan]
    a, b = (np.ascontiguousarray(grid) for grid in np.meshgrid(*[np.array(values, dtype)] * 2))
    results = run(lambda a, b: [*[PRIMITIVES[name](a, b) for name in names], op.abs(a), op.sign(a)], a, b)
    with np.errstate(all="ignore"):
        for result, expected in zip(results, [*[f(a, b) for f in names.values()], np.abs(a), np.sign(a)]):
            np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint64", *FLOATS])
def test_casts(dtype):
    a = np.array([0, 1, 2.75, 100]).astype(dtype)
    targets = ["bool", *INTS, *FLOATS]
    for result, target in zip(run(lambda a: [op.cast(a, dtype=t) for t in targets], a), targets):
        np.testing.assert_array_equal(result, a.astype(target), strict=True)
    assert run(lambda x: x, a[3]) == a[3]


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_float_wraps_around_in_a_narrow_int(dtype):
    a, targets = np.linspace(-4e4, 7e4, 37, dtype=dtype), ["int8", "uint8", "int16", "uint32", "uint64"]
    for result, target in zip(run(lambda a: [op.cast(a, dtype=t) for t in targets], a), targets):
        np.testing.assert_array_equal(result, a.astype(np.int64).astype(target), strict=True)


def test_int_power():
    assert run(op.pow, np.array([3, -2, 0, 5]), np.array([5, 7, 0, 1])).tolist() == [243, -128, 1, 5]


def test_users_arithmetic_is_not_fused_or_reordered():
    assert run(lambda a, b: ((a + b) - a) - b, 1e16, 1.0) == -1.0
    assert run(lambda a, b: a * a - b, 1 + 2.0**-30, 1 + 2.0**-29) == 0.0
    assert run(lambda a, b: op.plus((a + b) - b, -a), 1.0, 1e16) == -1.0
    assert run(lambda a: op.pow(8.0, a), -29 / 3) == 8.0 ** (-29 / 3)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["exp", "log", "log1p", "tanh", "sin", "cos"])
def test_vectorised_functions_are_accurate(name, dtype):
    limits = np.finfo(dtype)
    wide = np.geomspace(float(limits.smallest_subnormal), float(limits.max) / 2, 4001)
    moderate = np.concatenate([np.linspace(-760, 760, 20001), random(4000), np.arange(9000) * math.pi / 2])
    f = native(PRIMITIVES[name], Type(dtype, 1))
    for x in (moderate, np.concatenate([wide, -wide, [0.0, -0.0, -1, math.inf, -math.inf, math.nan]])):
        x = x.astype(dtype)
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
        np.testing.assert_allclose(f(x), expected, rtol=3 * limits.eps, atol=limits.smallest_subnormal)


def test_library_functions_and_the_numpy_fallback():
    x = np.array([0.25, 0.5, 0.75])
    results = run(lambda a: [op.erf(a), op.gamma(a), op.polygamma(a, order=1), op.argsort(-a)], x)
    expected = [scipy.special.erf(x), scipy.special.gamma(x), scipy.special.polygamma(1, x), [2, 1, 0]]
    for pair in zip(results, expected):
        assert_close(*pair)
    assert_close(run(lambda s: op.polygamma(s, order=0), 0.5), scipy.special.digamma(0.5))


def test_a_new_primitive_with_several_results_runs_through_numpy():
    infer = lambda a: [(FLOAT, ()), (FLOAT, ()), (a.type, a.shape)]
    prim = Primitive("test_only", infer, "(*np.linalg.slogdet({0}), np.linalg.inv({0}).T)")
    del PRIMITIVES[prim.name]
    a = random(3, 3)
    for pair in zip(run(lambda a: prim(a * 2.0), a), [*np.linalg.slogdet(a * 2), np.linalg.inv(a * 2).T]):
        assert_close(*pair)


def test_unknown_extents_broadcast_at_run_time():
    f = native(lambda a, b: (op.exp(a) * b, op.sum(a + b, axes=(0, 1))), *[Type("float64", 2)] * 2)
    for first, second in [((3, 40), (3, 40)), ((1, 40), (3, 1)), ((3, 1), (1, 1)), ((0, 4), (1, 4))]:
        a, b = random(*first), random(*second)
        assert_close(f(a, b)[0], np.exp(a) * b)
        assert_close(f(a, b)[1], (a + b).sum())


@either_shape
@pytest.mark.parametrize("shape", [(2, 3, 2), (5, 3, 21), (30, 7, 2)])
def test_reductions(shape, static):
    a = random(*shape)
    cases = [
        (name, axes) for name in ("sum", "max") for axes in [(0,), (1,), (2,), (0, 2), (0, 1), (0, 1, 2)]
    ]
    results = run(lambda a: [PRIMITIVES[name](a, axes=axes) for name, axes in cases], a, static=static)
    for result, (name, axes) in zip(results, cases):
        assert_close(result, getattr(a, name)(axis=axes))
    results = run(lambda a: [op.cumsum(a, axis=1), op.argmax(a), op.argmin(a)], a, static=static)
    for pair in zip(results, [a.cumsum(1), a.argmax(-1), a.argmin(-1)]):
        assert_close(*pair)


def test_nan_wins_in_extremes():
    a = random(100)
    a[[40, 70]] = math.nan
    top, low, first, second = run(
        lambda a: [op.max(a, axes=(0,)), op.min(a, axes=(0,)), op.argmax(a), op.argmin(a)], a
    )
    assert math.isnan(top) and math.isnan(low) and first == second == 40


def test_searches():
    table, values = np.array([1.0, 2, 2, 5, math.nan]), np.array([0, 2, 3, 9, math.nan])
    for side in ("left", "right"):
        f = native(lambda a, v, side=side: op.searchsorted(a, v, side=side), VECTOR, VECTOR)
        assert_close(f(table, values), np.searchsorted(table, values, side))
        assert_close(f(table[:0], values), np.zeros(5))
    assert run(lambda a: op.nonzero(a > 1.5), table).tolist() == [1, 2, 3]


@either_shape
@pytest.mark.parametrize("n", [3, 9])
def test_views(n, static):
    def views(a):
        m = a.shape[0]
        backwards = op.index(a, m - 1, m, ONE, m - 1, steps=(-1, 1))
        flat = op.reshape(op.transpose(a, axes=(1, 0)), m * m)
        return (
            backwards,
            flat,
            op.broadcast(row(a, ONE), const(2), m),
            op.stack(row(a, ONE), row(a * a, ZERO)),
        )

    a = random(n, n)
    expected = [a[::-1, 1:], a.T.ravel(), [a[1], a[1]], [a[1], a[0] ** 2]]
    for pair in zip(run(views, a, static=static), expected):
        assert_close(*pair)


@either_shape
@pytest.mark.parametrize("n", [5, 70])
def test_overlapping_writes_read_the_old_values(n, static):
    def shift(a):
        window = lambda start: op.index(a, start, a.shape[0] - 1, steps=(1,))
        shifted = op.update(a, window(ZERO) * 2.0, ONE, a.shape[0] - 1, steps=(1,))
        return (
            shifted,
            op.add_at(a, window(ONE) * window(ONE), ONE, a.shape[0] - 1, steps=(1,)),
            window(ONE) + 1.0,
        )

    a = random(n)
    for pair in zip(
        run(shift, a, static=static), [[a[0], *a[:-1] * 2], [a[0], *a[1:] + a[1:] ** 2], a[1:] + 1]
    ):
        assert_close(*pair)


def test_an_array_written_over_itself_backwards():
    reverse = lambda a: op.update(a, a, a.shape[0] - 1, a.shape[0], steps=(-1,))
    assert_close(run(reverse, random(50)), random(50)[::-1])


def test_a_long_chain_of_lazy_operations():
    def chain(a):
        for _ in range(600):
            a = op.index(a + 1.0, ONE, a.shape[0] - 1, steps=(1,))
        return a

    assert_close(run(chain, random(700)), random(700)[600:] + 600)


@either_shape
def test_gather_and_scatter(static):
    def indexed(a, raw, v):
        k = op.wrap_index(raw, a.shape[0])
        return op.gather(a, k), op.gather(a, k, ONE), op.scatter(a, v, k), op.scatter_add(a, v, k)

    a, k, v = random(4, 3), np.array([2, -1, 2, 0, 1, 2]), random(6, 3)
    put, added = a.copy(), a.copy()
    put[k] = v
    np.add.at(added, k, v)
    for pair in zip(run(indexed, a, k, v, static=static), [a[k], a[k, 1], put, added]):
        assert_close(*pair)
    with pytest.raises(IndexError, match="index -5 is out of bounds for size 4"):
        run(indexed, a, k - 4, v, static=static)


@either_shape
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("m, k, n", [(2, 3, 4), (5, 6, 7), (40, 50, 30), (1, 600, 1), (300, 1, 5), (3, 0, 2)])
def test_matrix_products(m, k, n, dtype, static):
    def products(a, b, at, bt, v):
        at, bt = op.transpose(at, axes=(1, 0)), op.transpose(bt, axes=(1, 0))
        pairs = [(a, b), (at, bt), (a, v), (at, v), (v, b), (v, bt), (v, v)]
        return [op.matmul(x, y, chain=False) for x, y in pairs]

    a, b, v = ((3 * random(*shape)).astype(dtype) for shape in [(m, k), (k, n), (k,)])
    results = run(products, a, b, a.T.copy(), b.T.copy(), v, static=static)
    for pair in zip(results, [a @ b, a @ b, a @ v, a @ v, v @ b, v @ b, v @ v]):
        assert_close(*pair, rtol=1e-3 if dtype == "float32" else 1e-11)


def test_stacks_of_matrices_broadcast():
    f = native(lambda a, b: op.matmul(a, b, chain=False), *[Type("float64", 3)] * 2)
    for first, second in [((3, 2, 2), (1, 2, 4)), ((1, 20, 30), (4, 30, 10))]:
        assert_close(f(random(*first), random(*second)), random(*first) @ random(*second))


def test_row_loops_work_in_place():
    def swap_rows(a):
        def trip(i, a):
            def put(a, value, k):
                where, steps = row_window(a, k)
                return op.update(a, value, *where, steps=steps)

            upper, lower = row(a, i - 1), row(a, i)
            (a,) = control.branch(
                op.index(lower, ZERO, steps=(0,)) > 0.0, lambda: [put(a, upper, i)], lambda: [a]
            )
            return [True, put(a, lower * 2.0, i - 1)]

        return control.loop(1, a.shape[0], [a], trip)

    a = random(9, 20)
    expected = a.copy()
    for i in range(1, 9):
        upper, lower = expected[i - 1].copy(), expected[i].copy()
        expected[i - 1], expected[i] = lower * 2, upper if lower[0] > 0 else lower
    assert_close(run(swap_rows, a), expected)
    assert not copies_in_loops(build(swap_rows, Type("float64", 2)))


@pytest.mark.parametrize("step", [1, 3, -2])
def test_lists_of_scalars(step):
    def squares(start, stop):
        empty = op.list_zeros(ZERO, type=INT.listed())
        counted = control.loop(
            start, stop, [empty], lambda i, items: [True, op.list_push(items, i * i)], step
        )
        grow = lambda i, items: [i < 199, op.list_push(items, i)]
        (items,) = control.loop(0, control.FOREVER, counted, grow)
        return op.list_add(op.list_resize(items, items.shape[0] + 2), const(5), ZERO)

    limits = (0, 500) if step > 0 else (500, 0)
    expected = [i * i for i in range(*limits, step)] + [*range(200), 0, 0]
    expected[0] += 5
    assert run(squares, *limits).tolist() == expected


def test_a_list_of_arrays_goes_out_and_comes_back():
    def record(a):
        push = lambda i, items: [True, op.list_push(items, op.index(a, ZERO, i, steps=(1,)))]
        return control.loop(0, a.shape[0], [op.list_zeros(ZERO, type=VECTOR.listed())], push)

    def replay(items, a):
        items = op.list_resize(op.list_resize(items, const(30)), const(33))
        items = op.list_add(op.list_add(items, a, const(31)), a, const(31))
        items = op.list_set(items, a, ONE)
        sizes = {29: const(29), 30: const(3), 31: a.shape[0], 1: a.shape[0]}
        return [op.list_get(items, const(k), n) for k, n in sizes.items()]

    a = random(40)
    for pair in zip(
        native(replay, VECTOR.listed(), VECTOR)(run(record, a), a), [a[:29], np.zeros(3), 2 * a, a]
    ):
        assert_close(*pair)


@pytest.mark.parametrize("step", [1, -1, 2])
def test_checks_in_a_counted_loop_still_wrap_and_fail(step):
    def total(a, start, stop, shift):
        def trip(i, so_far):
            op.check(op.add_overflows(i, shift), error=Code.error(OverflowError, "too large"))
            return [True, so_far + op.index(a, op.wrap_index(i + shift, a.shape[0]), steps=(0,))]

        return control.loop(start, stop, [0.0], trip, step)

    f, a = native(total, VECTOR, INT, INT, INT), random(9)
    limits = (1, 8) if step > 0 else (7, 0)
    for shift in (0, 1, -1, -4):
        assert_close(f(a, *limits, shift), sum(a[i + shift] for i in range(*limits, step)))
    assert f(a, *limits[::-1], 100) == 0
    with pytest.raises(IndexError, match="index 9 is"):
        f(a, *limits, 2)
    with pytest.raises(OverflowError):
        f(a, *limits, 2**63 - 1)


@pytest.mark.parametrize("step", [1, -1])
def test_a_loop_that_polls_between_stretches_visits_every_index(step):
    f = native(lambda a, b: control.loop(a, b, [0], lambda i, total: [True, total + i % 7], step), INT, INT)
    n = 7 * 3_000_000
    assert f(0, n * step) == 3 * n and f(0, -step) == 0


def _sum_down_from(n, a):
    def body(target, k):
        deeper = lambda: [control.recur(target, [k - 1], [VECTOR])[0] + a]
        return control.branch(op.eq(k, 0), lambda: [a], deeper)

    return control.recursion([n], body)


def test_recursion_stops_before_the_stack_does():
    f, depth = native(_sum_down_from, INT, VECTOR), sys.getrecursionlimit()
    outcomes = []

    def attempt():
        outcomes.append(f(depth, np.ones(2)).tolist())
        try:
            f(-1, np.ones(2))
        except RecursionError:
            outcomes.append("stopped")

    attempt()
    thread = threading.Thread(target=attempt)
    thread.start()
    thread.join()
    assert outcomes == [[depth + 1] * 2, "stopped"] * 2


def test_an_inner_recursion_may_call_the_outer_one():
    def program(n, weight):
        def outer(outer_body, k):
            def inner(inner_body, j):
                again = lambda: [control.recur(inner_body, [j - 1], [FLOAT])[0] + 1.0]
                return control.branch(j > 0, again, lambda: control.recur(outer_body, [k - 1], [FLOAT]))

            return control.branch(k > 0, lambda: control.recursion([k], inner), lambda: [weight])

        return control.recursion([n], outer)

    assert run(program, 4, 0.5) == 4 + 3 + 2 + 1 + 0.5


def test_a_list_of_objects_keeps_them_alive():
    def collect(n):
        push = lambda i, items: [True, op.list_push(items, *host(lambda i: ([i],), i, types=[OBJECT]))]
        return control.loop(0, n, [op.list_zeros(ZERO, type=OBJECT.listed())], push)

    assert run(collect, 100).tolist() == [[i] for i in range(100)]


def test_long_lists_are_right_on_every_call():
    def count(n):
        push = lambda i, a, b: [i + 1 < n, op.list_push(a, i), op.list_push(b, -i)]
        return control.loop(0, control.FOREVER, [op.list_zeros(ZERO, type=INT.listed())] * 2, push)

    f = native(count, INT)
    for n in (300_000, 20_000, 700_000, 700_000):
        up, down = f(n)
        assert np.array_equal(up, np.arange(n)) and np.array_equal(down, -up)


def test_errors_say_where_they_are():
    def element(a, k):
        cursor.span = Span(__file__, 1)
        op.check(k > 9, k, error=Code.error(ValueError, "{} is too large", 1))
        position = op.wrap_index(k, a.shape[0])
        cursor.span = None
        return op.index(a, position, steps=(0,))

    f = native(element, VECTOR, INT)
    assert f(np.arange(3.0), -1) == 2.0
    with pytest.raises(ValueError, match="10 is too large"):
        f(np.arange(3.0), 10)
    with pytest.raises(IndexError, match="index 5 is out of bounds for size 3") as caught:
        f(np.arange(3.0), 5)
    assert caught.value.__notes__[0].startswith(f'at {__file__}:1: """The native')


@pytest.mark.parametrize("n", [2**25, 2**32, 2**40])
def test_impossible_sizes_raise_memory_error(n):
    with pytest.raises(MemoryError):
        run(lambda n: op.full(const(1.0), n, n), n)


def test_host_calls_pass_objects_arrays_and_exceptions():
    def program(box, a):
        made, doubled = host(lambda box, a: ([box], (a * 2)[::-1]), box, a, types=[OBJECT, VECTOR])
        return made, doubled, *host(lambda made: (1 / len(made[0]),), made, types=[FLOAT])

    f, box = native(program, OBJECT, VECTOR), [1, 2]
    references = sys.getrefcount(box)
    made, doubled, share = f(box, np.arange(3.0))
    assert made[0] is box and doubled.tolist() == [4, 2, 0] and share == 0.5
    del made
    assert sys.getrefcount(box) == references
    with pytest.raises(ZeroDivisionError):
        f([], np.arange(3.0))


def test_calls_may_nest_and_run_in_threads():
    inner = native(lambda a: op.cumsum(a, axis=0), VECTOR)

    def program(a):
        (summed,) = host(lambda a: (inner(a),), a * 2.0, types=[VECTOR])
        return control.loop(0, 20000, [summed], lambda i, b: [True, b + 1.0])

    f, results = native(program, VECTOR), {}
    threads = [
        threading.Thread(target=lambda k=k: results.update({k: f(np.full(900, k))})) for k in (1.0, 2.0, 3.0)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in (1.0, 2.0, 3.0):
        assert_close(results[k], np.arange(1, 901) * 2 * k + 20000)


def test_zero_wins_after_a_nan():
    f = native(lambda a, b: op.settle(op.scale(a, b)), FLOAT, FLOAT)
    assert [f(2.0, 3.0), f(0.0, math.inf), f(2.0, 3.0)] == [6, 0, 6]
    assert math.isnan(f(1.0, math.nan))
    a, b = np.eye(20), np.ones((20, 20))
    b[0, 0] = math.inf
    assert_close(run(lambda a, b: op.settle(op.matmul(a, b, chain=True)), a, b), b)


def test_effects_happen_once_when_zero_wins():
    seen = []

    def program(a, b):
        host(seen.append, a, types=[])
        return op.settle(op.scale(a, b))

    assert run(program, 0.0, math.inf) == 0 and seen == [0.0]


def test_an_endless_loop_lets_threads_and_signals_in():
    f = native(lambda x: control.loop(0, control.FOREVER, [x], lambda i, x: [x > 0.0, x + 1.0]), FLOAT)
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            f(1.0)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_code_is_freed_with_its_function():
    f = native(lambda x: op.select(TRUE, x, Const(0, FLOAT)), FLOAT)
    owner = weakref.ref(f.__self__[1].func.__self__)
    del f
    gc.collect()
    assert owner() is None
