"""Loops that run in the lanes of vectors, or in threads, do what they do one trip at a time."""

import math
import types

import numpy as np
import pytest

import adc
from adc.backends.native import passes, program, threads
from adc.backends.native.llvm import machine
from adc.backends.native.parallel import choice

needs_lanes = pytest.mark.skipif(not machine.has_masked_vectors(), reason="this processor has no masks")


@pytest.fixture
def chosen(monkeypatch):
    """The ways in which the loops of the programs that get compiled are run, array loops aside."""
    ways, emit = set(), program.emit

    def spy(block, *others):
        loops = [op for op in block.walk() if op.prim.name == "loop" and not choice.array_loop_kind(op)]
        ways.update(way for op in loops for way in ("lanes", "threads") if way in op.attrs)
        return emit(block, *others)

    monkeypatch.setattr(program, "emit", spy)
    return ways


def afresh(f):
    """The same function, for which nothing has been compiled."""
    return types.FunctionType(f.__code__.replace(), f.__globals__)


def points(n):
    return 1.2 + np.sin(np.arange(float(n)) ** 2)


def newton(x):
    total = 0.0
    for target in x:
        root, steps = 1.0, 0
        while abs(root * math.exp(root) - target) > 1e-9:
            root -= (root - target * math.exp(-root)) / (1 + root)
            steps += 1
            if steps > 4:
                break
        total += math.sin(root) * steps
    return total


def triangles(x):
    total = 0.0
    for i in range(len(x)):
        inner = 1.0
        for j in range(i + 1, len(x)):
            inner += 1 / (1 + (x[i] - x[j]) ** 2)
        for j in range(i):
            if x[j] > x[i]:
                inner = inner * 0.9 + x[j]
        total -= math.log(inner)
    return total


def filling(x):
    out, counts = np.zeros((len(x), 2)), np.zeros(len(x), np.int32)
    for i in range(len(x) - 1, -1, -1):
        if x[i] > 1:
            out[i, 0] = math.tanh(x[i]) + x[i // 2] ** x[i]
            counts[i] = i % 3
        else:
            out[i, 1] += math.cos(1e7 * i + x[i]) * x[0]
    return np.sum(out**2) + counts @ x


def own_rows(x):
    total = 0.0
    for i in range(len(x)):
        row = np.ones(len(x))
        for j in range(1, len(x)):
            row[j] = math.sin(0.4 * row[j - 1] * x[i] + x[j])
        total += row[i] * row[-1]
    return total


def taped_stencil(x):
    u, new, kept = x.copy(), x.copy(), [x[0]]
    for _ in range(len(x) // 3):
        for i in range(3, len(x) - 1):
            new[i] = u[i] * u[i - 3] - math.exp(u[i + 1] * u[i - 1] / 9)
            kept.append(new[i])
        u, new = np.tanh(new), u
    return u @ x + kept[len(x)] * len(kept)


def leaving_together(x):
    total = 0.0
    for v in x:
        weight, w = 0.0, v
        for k in range(100):
            w = math.sin(w) + v
            if k >= len(x) // 4:
                weight *= w
                break
            weight = weight / 2 + 1
        total += weight
    return total


@needs_lanes
def test_lanes_that_leave_a_loop_together_take_their_own_values(chosen):
    assert adc.jit(leaving_together)(points(21)) == pytest.approx(leaving_together(points(21)), rel=1e-12)
    assert "lanes" in chosen


@needs_lanes
@pytest.mark.parametrize("f", [newton, triangles, filling, own_rows, taped_stencil])
def test_results_do_not_depend_on_lanes(f, chosen, monkeypatch):
    monkeypatch.setattr(choice, "_LEAST_GAIN", 0)
    sizes = (37, 9, 16)
    both = adc.value_and_grad(f)
    results = [both(points(n)) for n in sizes]
    assert "lanes" in chosen
    monkeypatch.setattr(passes, "use_lanes", lambda *args: None)
    plain = adc.grad(afresh(f))
    for n, (value, slope) in zip(sizes, results):
        assert value == pytest.approx(f(points(n)), rel=1e-12)
        np.testing.assert_allclose(slope, plain(points(n)), rtol=1e-10, atol=1e-13)


@needs_lanes
def test_a_sum_keeps_its_order_and_a_floor_its_last_bit(chosen, monkeypatch):
    def f(x):
        total = 0.0
        for v in x:
            total += math.floor(math.log(abs(v)) / math.log(3.0)) + v
        return total

    monkeypatch.setattr(choice, "_LEAST_GAIN", 0)
    x = np.array([sign * 3.0**k for k in range(38) for sign in (1, -1, 1)])
    assert adc.jit(f)(x) == f(x) and "lanes" in chosen


def test_the_first_trip_to_fail_is_the_one_that_raises(chosen):
    def f(x):
        out = np.empty(len(x))
        for i in range(len(x)):
            if x[i] > 100:
                raise KeyError(i)
            out[i] = math.exp(math.sin(x[i])) + math.log(x[i])
        return out

    g, x = adc.jit(f), points(100_000)
    before = g(x)
    assert "threads" in chosen
    x[[70_001, 70_002, 90_000]] = -1, 101, 101
    with pytest.raises(ValueError, match="domain|positive"):
        g(x)
    x[70_001] = 1
    with pytest.raises(KeyError, match="70002"):
        g(x)
    np.testing.assert_array_equal(g(points(100_000)), before)


def test_trips_that_depend_on_one_another_stay_in_order(chosen, monkeypatch):
    def f(x):
        a, b, last = x.copy(), np.zeros(len(x)), 0.0
        for i in range(1, len(x)):
            a[i] = math.sin(a[i - 1])
        for i in range(len(x)):
            b[i // 2] = math.exp(x[i])
        for i in range(-len(x), len(x)):
            b[i] = math.cos(b[i])
        for v in x:
            last = last + last + math.tanh(v)
        return a + b + last

    monkeypatch.setattr(choice, "_LEAST_GAIN", 0)
    monkeypatch.setattr(passes, "speed_up_recurrences", lambda block, has_lanes: block)
    np.testing.assert_allclose(adc.jit(f)(points(21)), f(points(21)), rtol=1e-14)
    assert not chosen


def fit(weights, x):
    total = np.sum(np.exp(-x * weights[0])) + np.max(x * weights[1])
    for k in range(len(x)):
        total += math.tanh(weights[k % len(weights)] * x[k])
    return total


def test_any_number_of_threads_gives_the_same_bits(chosen, monkeypatch):
    weights, x = points(11), points(200_003)
    slope, results = adc.grad(fit), []
    slope(weights, x)
    for limit in (1, 2, 5, 5):
        monkeypatch.setattr(threads.LIMIT, "value", limit)
        results.append(slope(weights, x).tobytes())
    assert "threads" in chosen and len(set(results)) == 1
    which = np.arange(len(x)) % 11
    expected = np.bincount(which, x / np.cosh(weights[which] * x) ** 2)
    expected[:2] += -x @ np.exp(-x * weights[0]), x.max()
    np.testing.assert_allclose(slope(weights, x), expected, rtol=1e-11)


def test_the_settings_that_limit_threads(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(6), raising=False)
    for own, shared, expected in [("", "", 6), ("3", "1", 3), ("99", "", 6), ("", "2,1", 2), ("", "many", 6)]:
        monkeypatch.setenv("ADC_NUM_THREADS", own)
        monkeypatch.setenv("OMP_NUM_THREADS", shared)
        assert threads.wanted() == expected
    monkeypatch.setenv("ADC_NUM_THREADS", "0")
    with pytest.raises(ValueError, match="ADC_NUM_THREADS"):
        threads.wanted()
