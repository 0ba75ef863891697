"""The edges of NumPy's array functions: zeros, ties, infinities, aliasing and errors."""

import itertools

import numpy as np
import pytest

import adc
from tests import oracle
from tests.library.cases import floats

pytestmark = pytest.mark.usefixtures("backend")

V, M = floats(5), floats(3, 4)
SPECIAL = np.array([np.nan, -np.inf, np.inf, 0.0, -0.0, 1e308, 5e-324, -2.5, -3.0])
METHODS = (
    *("linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf", "hazen"),
    *("closest_observation", "weibull", "interpolated_inverted_cdf", "median_unbiased", "normal_unbiased"),
)


def agrees(f, *args):
    with np.errstate(all="ignore"), oracle.unknown_extents():
        oracle.assert_same(adc.jit(f)(*args), f(*args), atol=0)


def test_special_values():
    def f(x):
        pairs = [u.outer(x, x) for u in (np.logaddexp, np.logaddexp2, np.fmax, np.fmod, np.divmod)]
        parts = np.modf(x), np.signbit(np.modf(x[1:])[0]), np.frexp(x), np.ldexp(x, -1074), np.ldexp(x, 2000)
        running = np.maximum.accumulate(x[::-1]), np.logaddexp.reduce(x[[1, 1]]), np.cumprod(x[::-1])
        return pairs, parts, running, np.nan_to_num(x), np.sort(x), np.median(x), np.isclose(x[:, None], x)

    agrees(f, SPECIAL)


def test_every_quantile_method():
    # NumPy 2.0.0 rounds this method's ties to the odd observation, against its own definition.
    names = [name for name in METHODS if (name, np.__version__) != ("closest_observation", "2.0.0")]
    agrees(lambda v: [np.quantile(v, [0, 0.1, 0.25, 0.5, 0.7, 1], method=name) for name in names], V)


def test_empty_arrays():
    def f(e):
        return (
            np.prod(e, 0),
            np.cumprod(e, 0),
            np.pad(e, 1),
            np.roll(e, 1, 0),
            np.sort(e, 0),
            np.diag(e[:, 0]),
        )

    agrees(f, np.zeros((0, 3)))


@pytest.mark.parametrize("x", [[2.0, 0.0, 3.0, 5.0], [0.0, 2.0, 0.0, 3.0], [0.0, 0.0, 0.0, 2.0]])
def test_third_derivatives_of_products_at_zeros(x):
    want = np.zeros((4, 4, 4))
    for index in itertools.permutations(range(4), 3):
        want[index] = np.prod(np.delete(x, index))
    for f in (lambda x: np.prod(x), lambda x: np.cumprod(x)[-1]):
        np.testing.assert_array_equal(adc.jacrev(adc.hessian(f))(np.array(x)), want)


@pytest.mark.parametrize("n", [1, 2, 7, 16, 100])
def test_running_products_of_any_length(n):
    x = floats(n, low=0.5, high=1.5)
    want = np.cumsum(np.cumprod(x)[::-1])[::-1] / x
    np.testing.assert_allclose(adc.grad(lambda x: np.cumprod(x).sum())(x), want, 1e-12)


@pytest.mark.parametrize(
    ("f", "x", "want"),
    [
        (lambda x: np.clip(x, 0, 1).sum(), [-1, 0, 0.5, 1, 2], [0, 0.5, 1, 0.5, 0]),
        (lambda x: np.logaddexp(0, x).sum(), [-np.inf, -700, 0, 800, np.inf], [0, np.exp(-700), 0.5, 1, 1]),
        (lambda x: np.logaddexp.reduce(x), [-np.inf, 1000, 1000], [0, 0.5, 0.5]),
        (lambda x: np.logaddexp.accumulate(x)[-1], [-np.inf, -np.inf, 3, 3], [0, 0, 0.5, 0.5]),
        (lambda x: np.maximum.accumulate(x).sum(), [1, 0, 2, 2], [2, 0, 1.5, 0.5]),
        (lambda x: np.fmax(x, np.nan).sum() + np.nanstd(x), [np.nan, 1, 3], [1, 0.5, 1.5]),
        (lambda x: np.std(x), [2, 2, 2], [0, 0, 0]),
        (lambda x: np.prod(x), [1e-200, 1e-200, 1e100], [1e-100, 1e-100, 0]),
        (lambda x: np.sinc(x).sum(), [0, 1e-9], [0, -1e-9 * np.pi**2 / 3]),
        (lambda x: np.modf(x)[0].sum(), [-2, -0.5, 0, 3], [1, 1, 1, 1]),
    ],
)
def test_slopes_at_edges(f, x, want):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(adc.grad(f)(np.array(x, float)), want, 1e-12)


def test_views_alias_and_copies_do_not():
    def f(a):
        views = np.diag(a), np.broadcast_to(a, (2, 3, 4)), *np.split(a, 2, 1), np.rot90(a), a[1:].ravel()
        copies = np.concatenate([a]), np.take(a, 0, 0), np.tile(a, 1), np.roll(a, 0), np.pad(a, 0)
        compacted = a[0, ::2].ravel(), np.asfortranarray(a)
        a *= 2
        return views, copies, compacted

    oracle.check(f, M, order=0)


def test_recursion_on_rank():
    def total(a):
        return sum([total(row) for row in a]) if a.ndim else a * a

    agrees(total, M)


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a: np.concatenate([a, a.T]), ValueError),
        (lambda a: np.split(a, 2), ValueError),
        (lambda a: np.squeeze(a, 0), ValueError),
        (lambda a: np.diag(a).fill(0), ValueError),
        (lambda a: np.argmax(a[:0]), ValueError),
        (lambda a: np.quantile(a, 1.5), ValueError),
        (lambda a: np.pad(a, -1), ValueError),
        (lambda a: np.take(a, 12), IndexError),
        (lambda a: np.cumsum(a, 2), np.exceptions.AxisError),
        (lambda a: np.average(a, weights=0 * a), ZeroDivisionError),
        (lambda a: a.resize(12), adc.CompileError),
        (lambda a: np.shares_memory(a, a), adc.CompileError),
    ],
)
def test_errors(f, error):
    with oracle.unknown_extents(), pytest.raises(error):
        adc.jit(f)(M)


def test_a_result_whose_rank_depends_on_the_lengths():
    def f(a):
        return np.sum(np.cov(a))

    namespace, a = {}, np.arange(12.0).reshape(3, 4) ** 2
    exec(adc.source(adc.jit(f), a), namespace)
    compiled = namespace["f"]
    assert [compiled(a), compiled(a[:1])] == pytest.approx([f(a), f(a[:1])])
