"""The native back end's ways of saving sweeps over memory leave values and derivatives as they were."""

import math
import weakref

import numpy as np
import pytest

import adc
from tests.oracle import assert_same, check


def random(*shape):
    return np.random.default_rng(sum(shape)).uniform(0.5, 1.5, shape)


def sibling_reductions(a):
    shared = np.exp(a)
    return np.sum(shared), np.max(shared), np.sum(shared * a, axis=0), np.sum(shared, axis=1)


def softmax_of_rows(a):
    weights = np.exp(a - np.max(a, axis=1, keepdims=True))
    return weights / np.sum(weights, axis=1, keepdims=True)


def reads_other_trips(a):
    shared = np.exp(a)
    return np.sum(shared[::-1] * a, axis=1), np.sum(shared.T * a, axis=1), np.sum(shared[:, ::-1] * a, axis=1)


def reads_unfinished_totals(a):
    columns = np.sum(a * a, axis=0)
    return np.sum(columns * a, axis=1), np.sum(np.cumsum(a, axis=0) * a, axis=1)


def writes_what_a_sibling_reads(a):
    b = np.exp(a)
    before = np.sum(b[::-1] * a, axis=1)
    b[:, ::2] = a[:, ::2]
    return before, b


def outer_differences(a):
    gaps = (a[:, None, :] - a[:9]) * a[1:10]
    return np.sum(gaps**2, axis=2), np.sum(gaps, axis=0), np.max(gaps - 9, axis=0)


def shifted_writes(a):
    b = a * a
    b[1:, :-1] += b[:-1, 1:]
    kept = b[2:-2, 1:].copy()
    b[1:-1, 1:-1] = np.sin(b[2:, :-2])
    b[:-1] -= a[0]
    b[:, 3:] = 2.0
    return b, kept


def taped_stencil(a):
    u = a.copy()
    for _ in range(len(a) // 4):
        u[1:-1, 1:-1] += 0.1 * a[1:-1, 1:-1] * np.sin(u[2:, 1:-1] + u[1:-1, :-2] - u[1:-1, 1:-1])
    return u


def recomputed_writes(a):
    def slope(y):
        dy = np.zeros_like(y)
        dy[0] = a[0, 0]
        dy[1:] = a[1, 1:] * y[:-1] * y[1:]
        return dy

    y = a[2]
    for _ in range(len(a) // 4):
        y = y - 0.1 * slope(y - 0.05 * slope(y))
    return y


def scratch_and_copies(a):
    y, kept = a[0], np.zeros_like(a)
    for k in range(len(a) // 3):
        weights = np.exp(-y * a[k])
        kept[k + 1, 1:] = y[:-1]
        kept[k, 2:] = 0.0
        y = weights / np.sum(weights) + np.sqrt(a[(np.arange(len(a)) * k) % 5, k]) / a[:, k]
    return y, kept


@pytest.mark.parametrize(
    "f",
    [
        scratch_and_copies,
        sibling_reductions,
        softmax_of_rows,
        reads_other_trips,
        reads_unfinished_totals,
        writes_what_a_sibling_reads,
        outer_differences,
        shifted_writes,
        taped_stencil,
        recomputed_writes,
    ],
)
def test_values_and_derivatives(f):
    check(f, random(13, 13), order=1, backend="native", step=1e-5)


@pytest.mark.parametrize("f", [taped_stencil, recomputed_writes])
def test_second_derivatives(f):
    check(f, random(9, 9), backend="native")


def test_a_loop_with_no_trip_takes_no_memory():
    def f(a, trips):
        total = 0.0
        for k in range(trips):
            cube = np.exp(a[:, None, None] * a[:, None] * a * k)
            total += np.sum(cube / np.sum(cube) * cube)
        return total

    compiled, short = adc.jit(f, backend="native"), random(10)
    assert_same(compiled(short, 3), f(short, 3))
    assert compiled(np.ones(100_000), 0) == 0


def test_long_rows_with_borders():
    def f(a):
        b, k = a * a, np.arange(a.shape[1])
        b[1:, 9:-16] += np.sin(b[:-1, 3:-22])
        b[:-1, :-1] *= a[1:, 1:]
        return b + np.where(k <= 17, a, 0) + np.where(len(a) >= k, b, 1)

    compiled, weights = adc.jit(f, backend="native"), random(9, 70)
    slopes = [adc.grad(lambda a, w: np.sum(f(a) * w), backend=each) for each in ("native", "python")]
    for width in (70, 64, 41, 33, 26):
        a = random(9, width)
        assert_same(compiled(a), f(a))
        assert_same(*[slope(a, weights[:, :width].copy()) for slope in slopes])


def test_powers_by_products():
    def f(a):
        return a**-16, a**-3, a**-1.5, a**-0.5, a**2.5, a**7, a**15.5

    a = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -2.0, 10.0, 1e-300, 1e300, *random(9)])
    with np.errstate(all="ignore"):
        for ours, numpys in zip(adc.jit(f, backend="native")(a), f(a), strict=True):
            np.testing.assert_allclose(ours, numpys, rtol=2e-15)


def test_the_slope_of_a_ratio_of_extreme_numbers():
    def posterior(a, b):
        p, q = math.exp(a), math.exp(b)
        return p / (p + q)

    slope, share = adc.grad(posterior, (0, 1), backend="native"), posterior(1, 0)
    for a in (-400.0, 400.0):
        np.testing.assert_allclose(slope(a, a - 1), [share * (1 - share), -share * (1 - share)], rtol=1e-12)


def test_an_array_that_is_rounded_keeps_its_last_bit():
    def digits(a):
        return np.floor(np.log(a) / math.log(3))

    a = 3.0 ** np.arange(30)
    assert adc.jit(digits, backend="native")(a).tolist() == [math.floor(math.log(v) / math.log(3)) for v in a]


def test_a_long_dot_product_in_single_precision():
    a = np.full(10**6, 0.1, np.float32)
    assert adc.jit(lambda a: a @ a, backend="native")(a) == pytest.approx(1e4, rel=1e-6)


def test_zero_wins_in_merged_loops():
    def f(a):
        roots = np.sqrt(a[1:] - a[:-1])
        return np.sum(np.where(roots > 0, roots, 0.0))

    a = np.repeat(np.arange(20.0), 2)
    with np.errstate(all="ignore"):
        assert_same(adc.grad(f, backend="native")(a), adc.grad(f, backend="python")(a))


def test_results_are_arrays_of_their_own():
    def f(a):
        b = np.exp(a)
        return b, b + 0.0, a > 1, (a * 2).reshape(-1), np.cumsum(a, axis=0)

    a, compiled = random(13, 11), adc.jit(f, backend="native")
    first, second = compiled(a), compiled(a + 1)
    assert_same((first, second), (f(a), f(a + 1)))
    assert first[0].flags.owndata and first[0].flags.writeable
    watched = weakref.ref(first[0])
    del first
    assert watched() is None
