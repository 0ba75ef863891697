"""What the optimiser and reverse mode make of loops: the same results, with less kept and less done."""

import math
import sys

import numpy as np
import pytest

import adc
import adc.optimize
from adc.autodiff import loops, shifts, tape, weights
from adc.ir.control import LOOP
from adc.ir.nodes import static_shape
from adc.ir.printer import show
from adc.optimize.ownership import make_in_place
from adc.primitives.arithmetic import EQ
from adc.primitives.arrays import COPY
from adc.primitives.functions import EXP
from adc.primitives.lists import LIST_PUSH
from adc.runtime.dispatch import compile_call, describe_call
from tests import oracle
from tests.test_native_parallel import afresh

POINTS = np.sin(np.arange(36.0) ** 2).reshape(12, 3)


def compiled(g, *args):
    return compile_call(describe_call(g.plan.operator, g.subject, g.plan.options, args, {}), []).block


def count(block, prim):
    return sum(op.prim is prim for op in block.walk())


def pairs(points):
    energy = 0.0
    for i in range(len(points)):
        for j in range(i):
            d = points[i] - points[j]
            if d @ d < 3:
                energy -= np.exp(-d @ d)
    return energy / len(points)


def rows(points):
    out, last = np.zeros(len(points)), 0.0
    for i in range(len(points)):
        length = 0.0
        for j in range(i):
            length += points[j, i % 3] ** 2
        out[i // 2] = math.sqrt(length + 1)
        if points[i, 0] > 0:
            last = length
    return out, last


def doubling(points):
    total = 0.0
    for i in range(len(points)):
        total = total + total + points[i, 0] * 1e-3
    return total


def overwriting(points):
    v = points[:, 0].copy()
    for i in range(1, len(v)):
        v[i] = 0.0
        v[i] += v[i - 1] * points[i, 1]
        seen = v[-i]
        v[i] = seen * v[i] + points[i, 2]
    return v


def two_shapes(points):
    flat, total = points.reshape(-1), 0.0
    for i in range(len(points)):
        total = np.sin(total + points[i, 1]) * flat[2 * i]
    return total + np.sum(points**2)


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("f", [pairs, rows, doubling, overwriting, two_shapes])
def test_results_do_not_depend_on_it(f, enabled, monkeypatch):
    monkeypatch.setattr(adc.optimize, "ENABLED", enabled)
    oracle.check(f, POINTS, backend="python")


def test_writes_through_a_reshaped_slice():
    oracle.check(by_pair, POINTS.ravel())


def halved(x):
    while x > 1:
        x = x / 2 + 0.1 * math.sin(x)
    return x


def test_a_loop_that_has_been_run_is_not_run_again():
    def f(x):
        return halved(x) + halved(x) * halved(2 * x)

    assert count(compiled(adc.jit(f), 9.0), LOOP) == 2
    oracle.check(f, 9.0)


def test_a_loop_that_only_sums_is_one_sweep_with_no_tape():
    block = compiled(adc.value_and_grad(pairs), POINTS)
    assert count(block, LIST_PUSH) == 0
    assert sum(op.prim is LOOP for op in block.ops) == 1
    assert count(block, EXP) == 1


def swarm(points):
    x = points.copy()
    for _ in range(len(x) // 4):
        pulls = np.empty_like(x)
        for i in range(len(x)):
            pull = np.zeros(3)
            for j in range(i):
                pull += np.tanh(x[j] - x[i])
            pulls[i] = pull
        x += 0.1 * pulls
    return np.sum(x**2)


def test_pairs_inside_a_time_loop_are_run_again_and_not_taped():
    block = compiled(adc.grad(swarm), POINTS)
    innermost = [op.blocks[0] for op in block.walk() if op.prim is LOOP and not count(op.blocks[0], LOOP)]
    assert innermost and not any(count(body, LIST_PUSH) for body in innermost)
    oracle.check(swarm, POINTS, backend="python")


def shifted(a, axis):
    largest = np.max(a, axis=axis, keepdims=True)
    return largest, np.exp(a - largest)


def softmax(a):
    _, weights = shifted(a, 1)
    return weights / np.sum(weights, axis=1, keepdims=True)


def log_sum_exp(a):
    largest, weights = shifted(a, 1)
    return largest[:, 0] + np.log(np.sum(weights, axis=1))


def soft_minimum(a):
    least = np.minimum(a[0, 0], a[1, 1])
    return least - np.log(np.exp(least - a[0, 0]) + np.exp(least - a[1, 1]))


def shifts_that_stay(a):
    """Each has a maximum of its own, and would cancel but for one detail."""
    (_, u), (m, v), (n, w), (k, x), (j, y) = (shifted(a * (1 + r / 9), 1) for r in range(5))
    return (
        u / np.sum(u, axis=1),
        m + np.log(np.sum(v, axis=0)),
        n + np.log(np.sum(w, axis=1, keepdims=True) + 1),
        k[::-1, 0] + np.log(np.sum(x, axis=1)),
        j[0, 0] + np.log(np.sum(y, axis=1)),
    )


@pytest.mark.parametrize("f", [softmax, log_sum_exp, soft_minimum, shifts_that_stay])
def test_no_derivative_passes_through_a_shift_that_cancels(f):
    a = POINTS.reshape(6, 6)
    oracle.check(f, a, backend="python")
    if f is not shifts_that_stay:
        assert count(compiled(adc.grad(lambda a: np.sum(np.sin(f(a)))), a), EQ) == 0


def by_element(v):
    for i in range(1, len(v)):
        if v[i] > 0:
            v[i] = np.sin(v[i - 1]) * v[i]
        if v[i] > 5:
            break
    return v[-1]


def by_jumps(v):
    for i in range(1, len(v)):
        if v[i - 1] > 0:
            if v[i] > 0:
                v[i] = np.sin(v[i - 1])
            if v[i] > 5:
                break
            v[0] += v[i]
        elif v[i] < -1:
            v[1] *= v[i]
            continue
        v[2] += v[i]
    return v[-1] * v[0] * v[1] * v[2]


def by_pair(v):
    pairs = v[1:-1].reshape(-1, 2)
    for i in range(1, len(pairs)):
        pairs[i] *= np.sin(pairs[i - 1, 0])
    return v[-2]


def by_swap(v):
    for i in range(1, len(v)):
        v[[i - 1, i, i]] = np.sin(v[[i, i - 1, 0]])
    return v[-1]


def by_row(a):
    for i in range(1, len(a)):
        row = a[i]
        row *= np.sin(a[i - 1])
        a.reshape(-1)[i] += row[0]
    return a[-1].sum()


@pytest.mark.parametrize("operator", [adc.grad, lambda f: adc.grad(lambda x: np.sum(adc.grad(f)(x) ** 2))])
@pytest.mark.parametrize(
    ("f", "shape"), [(by_element, (40,)), (by_jumps, (40,)), (by_swap, (40,)), (by_row, (40, 20))]
)
def test_no_trip_touches_the_whole_array(f, shape, operator):
    """So a gradient's time and memory grow like its function's."""
    block = make_in_place(compiled(operator(f), np.ones(shape)))
    in_loops = [inner for op in block.walk() if op.prim is LOOP for inner in op.blocks[0].walk()]
    is_large = lambda a: a.type.ndim == len(shape) and not a.type.is_list and static_shape(a) is None
    assert in_loops
    for op in in_loops:
        is_whole = any(map(is_large, op.outs))
        assert not (is_whole and (op.prim is COPY or not (op.prim.consumes or op.prim.view or op.blocks))), (
            op.prim
        )
        assert not (op.prim is LIST_PUSH and is_large(op.args[1]))


def expansion(matrix, row, free):
    if row == len(matrix):
        return 1.0
    total, sign = 0.0, 1.0
    for column in range(len(matrix)):
        if free[column]:
            free[column] = False
            total += sign * matrix[row, column] * expansion(matrix, row + 1, free)
            free[column], sign = True, -sign
    return total


def test_a_recursive_sum_keeps_no_tape():
    slope, matrix = adc.grad(lambda a: expansion(a, 0, np.ones(len(a), bool)) ** 2), POINTS.reshape(6, 6)
    assert count(compiled(slope, POINTS[:9, :1] * POINTS[:9, 1]), LIST_PUSH) == 0
    np.testing.assert_allclose(slope(matrix), 2 * np.linalg.det(matrix) ** 2 * np.linalg.inv(matrix).T)


def tree(price, p, n, x):
    if n == 0:
        return math.tanh(price * x[0])
    up, down = tree(price * x[n], p, n - 1, x), tree(price / 2, p * p, n - 1, x)
    return (p * up - down / (2 + p) + math.sin(price)) * 0.9


def not_a_sum(price, n, x):
    return price if n == 0 else not_a_sum(price + x[n], n - 1, x) * not_a_sum(price / 2, n - 1, x)


def expectation(x):
    return tree(x[1], x[2], len(x) // 3, x) * not_a_sum(x[3], len(x) // 4, x)


def series(x):
    total, k, phase = x[0], 0, 0.3
    while k < len(x):
        total -= math.exp(x[k] * phase)
        k, phase = k + 1 + (x[k] > 0.2), 3.7 * phase * (1 - phase)
    return total**2


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("f", [expectation, series])
def test_results_do_not_depend_on_weighing_sums(f, enabled, monkeypatch):
    if not enabled:
        monkeypatch.setattr(weights, "differentiate_sums", lambda block, wanted: block)
    oracle.check(afresh(f), POINTS[:, 0].copy(), backend="python")


def loop_twice(x):
    return halved(9 * x[0] ** 2 + 5) * halved(9 * x[0] ** 2 + 5)


def carried_twice(x):
    a = b = x[0]
    for k in range(len(x)):
        a, b = math.sin(a + x[k]) * math.exp(x[1]), math.sin(b + x[k]) * math.exp(x[1])
    return a * b


SIMPLIFY = sys.modules["adc.optimize.simplify"]
# For each pass: a function that it changes, and what to put in its place.
SWITCHES = {
    "fusion": (pairs, adc.optimize, "fuse", lambda block: False),
    "repeats": (loop_twice, SIMPLIFY, "loop_key", lambda loop: None),
    "twins": (carried_twice, SIMPLIFY, "twins", lambda inits, body: range(len(inits))),
    "hoisting": (carried_twice, SIMPLIFY, "_hoist", lambda body, runs: []),
    "shifts": (lambda a: np.sum(log_sum_exp(a)), shifts, "_shifts", lambda block: []),
    "replays": (swarm, tape.Tapes, "can_replay", lambda self, loop: False),
    "gates": (loop_twice, loops, "gate_of", lambda loop, carried: None),
    "cut": (two_shapes, tape, "cheapest_to_save", lambda needs, inputs_of: set()),
}


@pytest.mark.parametrize("name", SWITCHES)
def test_each_pass_changes_the_code_and_not_the_results(name, monkeypatch):
    f, *switch = SWITCHES[name]
    x = POINTS[:, 0].copy() if f in (loop_twice, carried_twice) else POINTS
    direction = np.cos(7 * x)
    expected = f(x), oracle.differences(lambda t: f(x + t * direction), 1e-4)[0]

    def code():
        g = (adc.jit if name == "repeats" else adc.value_and_grad)(afresh(f), backend="python")
        value, slope = adc.value_and_grad(afresh(f), backend="python")(x)
        np.testing.assert_allclose((value, np.vdot(slope, direction)), expected, rtol=1e-7)
        return show(compiled(g, x))

    before = code()
    monkeypatch.setattr(*switch)
    assert code() != before


def nearest(centres):
    total = 0.0
    for point in POINTS:
        total += np.min(np.sum((centres - np.tile(point, 3)) ** 2, axis=1))
    return total


def test_rows_that_are_left_out_of_a_sum_are_zero():
    centres = np.tile(POINTS[[0, 5, 5, 7, 1, 2, 3, 4, 9, 0]] + 0.01, 3)  # with ties, near and far apart
    expected = adc.grad(nearest, backend="python")(centres)
    np.testing.assert_allclose(adc.grad(nearest, backend="native")(centres), expected, atol=1e-13)
