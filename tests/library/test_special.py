"""`scipy.special` and `scipy.stats` in the tails, at the edges of their domains and beyond them."""

import numpy as np
import pytest
from scipy import special, stats

import adc
from adc.library.scipy.families import CONTINUOUS, DISCRETE
from tests.oracle import assert_same

EDGES = np.array([-np.inf, -800, -1, 0, 1e-30, 0.5, 1, 2, 800, np.inf, np.nan])


def agrees(f, *args):
    with np.errstate(all="ignore"):
        assert_same(adc.jit(f, backend="python")(*args), f(*args), atol=1e-300)


def test_values_at_the_edges():
    unary = (special.expit, special.log_expit, special.logit, special.entr, special.ndtr, special.exprel)
    binary = (special.xlogy, special.xlog1py, special.rel_entr)
    agrees(lambda x: ([f(x) for f in unary], [f(x[:, None], x) for f in binary]), EDGES)


def test_logsumexp_of_impossible_events():
    a = np.array([[0.0, -np.inf, 0.0], [-np.inf] * 3])
    agrees(lambda a: (special.logsumexp(a, 1), special.logsumexp(-a, 1)), a)
    assert adc.jit(lambda a: special.logsumexp(a[0, :0]), backend="python")(a) == -np.inf
    slope = adc.grad(lambda a: special.logsumexp(special.logsumexp(a, axis=1)))(a)
    assert slope.tolist() == [[0.5, 0, 0.5], [0, 0, 0]]


def test_slopes_in_the_tails_and_at_zeros():
    assert adc.grad(lambda x: np.log(special.expit(x)))(-500.0) == pytest.approx(1)
    assert adc.grad(lambda x: special.log_ndtr(x))(-1e4) == pytest.approx(1e4)
    assert adc.grad(lambda x: special.erfcx(x))(1e7) == pytest.approx(
        -1e-14 / np.sqrt(np.pi), rel=1e-12, abs=0
    )
    assert adc.grad(lambda x: special.xlogy(x, 2.0))(0.0) == pytest.approx(np.log(2))
    assert adc.grad(lambda x: special.j1(x))(0.0) == 0.5


@pytest.mark.parametrize("operator", [adc.grad, adc.derivative])
def test_a_parameter_without_a_rule_is_refused(operator):
    for f in (lambda a: special.gammainc(a, 1.0), lambda v: special.jv(v, 1.0), lambda n: stats.t.cdf(1, n)):
        with pytest.raises(adc.CompileError, match="has no derivative in"):
            operator(f)(2.0)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_supports_and_invalid_parameters(name):
    family, x = getattr(stats, name), np.array([-1, 0, 0.5, 1, 3, np.nan])
    shapes = (np.array([[-1.0], [1.0], [2.5]]),) * family.numargs

    def f(x, scale):
        d = family(*shapes, scale=scale)
        return d.pdf(x), d.logpdf(x), d.cdf(x), d.logsf(x), d.ppf(x)

    with np.errstate(all="ignore"):
        scale = np.array([-1.0, 1.0])[:, None, None]
        assert_same(adc.jit(f, backend="python")(x, scale), f(x, scale))


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_supports_and_invalid_parameters(name):
    family = getattr(stats, name)
    counts = (3,) * (family.numargs - 1)
    f = lambda k, p: (family.logpmf(k, *counts, p), family.cdf(k, *counts, p))
    agrees(f, np.array([-1, 0, 1, 1.5, 3, 4]), np.array([[-0.5], [0], [0.3], [1]]))


def test_a_point_outside_the_support_does_not_poison_a_mixture():
    mixture = lambda a: np.logaddexp(stats.gamma.logpdf(-1.0, a), stats.norm.logpdf(-1.0, a))
    assert adc.grad(mixture)(2.0) == pytest.approx(-3)
