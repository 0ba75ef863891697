"""Functions of other libraries, called inside a model on numbers that change or are differentiated."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import linalg, stats

import adc
from adc.prob import ModelError, categorical, evidence, factor, flip, probability


def switched(rate):
    return categorical(linalg.expm(np.array([[-rate, rate], [1.0, -1.0]]))[0]) == 1


@pytest.mark.thorough
def test_a_matrix_function():
    exact = lambda a: a / (a + 1) * (1 - math.exp(-a - 1))
    assert [probability(switched, a) for a in (0.5, 2.0)] == approx([exact(0.5), exact(2.0)])
    assert adc.grad(lambda a: probability(switched, a))(1.0) == approx(0.25 + 0.25 * math.exp(-2))


@pytest.mark.thorough
def test_a_frozen_distribution_to_second_order():
    def waiting(scale, seen):
        factor(stats.expon(scale=scale if flip() else 1.0).pdf(seen))

    # The second derivative of exp(-x / s) / s is exp(-x / s) (x^2 - 4 x s + 2 s^2) / s^5.
    curvature = adc.hessian(lambda scale: evidence(waiting, scale, 3.0))
    assert curvature(2.0) == approx(0.5 * math.exp(-1.5) * -7 / 32)


def test_methods_of_arrays():
    spread = lambda w: evidence(lambda: factor(w.std() if flip() else w.mean()))
    assert adc.grad(spread)(np.array([1.0, 3.0])) == approx([0, 0.5])


def test_a_rule_of_the_users_is_kept():
    rounded = adc.custom_jvp(lambda x: math.floor(10 * x) / 10)
    rounded.defjvp(lambda primals, tangents: (rounded(primals[0]), 3 * tangents[0]))
    assert adc.value_and_grad(lambda p: probability(lambda: flip(rounded(p))))(0.27) == approx((0.2, 3))


def test_new_numbers_may_change_a_shape_or_raise():
    def distinct(values):
        return len(np.unique(values)) + flip()

    def guarded(x):
        try:
            return flip(math.asin(x))
        except ValueError:
            return False

    assert [probability(lambda v: distinct(v) == 3, np.array(v)) for v in ([1.0, 2], [1.0, 1])] == [0.5, 0]
    assert [probability(guarded, x) for x in (0.5, 2.0, 0.0)] == approx([math.pi / 6, 0, 0])


def test_a_function_without_a_derivative_is_refused_at_the_models_line():
    def skewed(a):
        factor(stats.skewnorm.cdf(1.0, a))

    with pytest.raises(adc.CompileError, match="cdf") as error:
        adc.grad(lambda a: evidence(skewed, a))(2.0)
    assert error.value.at.text == "factor(stats.skewnorm.cdf(1.0, a))"


def test_functions_that_are_named_like_methods_that_write():
    def model(weights):
        weights = np.subtract(np.append(np.sort(weights), 5.0), 1.0)
        weights[0] = 0.0
        return categorical(np.add(weights, 0.0)) == 2

    assert [probability(model, np.array(w)) for w in ([3.0, 1, 2], [1.0, 1, 4])] == approx([2 / 7, 3 / 7])


@pytest.mark.parametrize(
    "weight, usual, hard",
    [
        (lambda p: stats.binom.pmf(320, 1000, p), 0.3, 0.09),
        (lambda p: stats.binom.pmf(1000, 2000, p), 0.5, 0.4),
        (lambda p: stats.binom.pmf(2, 2, p), 0.5, 1.0),
        (lambda p: stats.binom.pmf(2, 2, p), 0.5, 1.2),
        (lambda p: stats.bernoulli.pmf(0, p), 0.5, -0.5),
        (lambda mu: stats.poisson.pmf(0, mu), 1.0, -1.0),
        (lambda mu: stats.poisson.pmf(3, mu, loc=1), 1.0, 2.0),
        (lambda scale: stats.norm.cdf(1.0, 0.0, scale), 1.0, -1.0),
        (lambda x: math.erf(x), 0.5, 1e-18),
        (lambda x: math.hypot(x, x), 0.5, 1e-200),
        (lambda x: math.fsum([x, 1e20, -1e20]), 0.5, 0.25),
        (lambda x: math.fsum(each for each in (x, 1e20, -1e20)), 0.5, 0.25),
    ],
)
def test_a_weight_is_what_python_computes(weight, usual, hard):
    for x in (usual, hard):  # the second finds the first one's circuit
        answer = lambda x=x: evidence(lambda: factor(weight(x)))
        if math.isnan(weight(x)):
            pytest.raises(ModelError, answer)
        else:
            assert answer() == approx(weight(x), rel=1e-10, abs=0)


def test_keywords_and_structures_that_a_formula_does_not_cover():
    def model(p):
        held, part = adc.stop_gradient([{"a": p}, np.array([p, p])[1:]])
        factor(held["a"] * part[0] * np.clip(p, a_min=0.1, a_max=0.9))

    assert adc.grad(lambda p: evidence(model, p))(0.5) == approx(0.25)


@pytest.mark.parametrize("floor", [lambda x: np.maximum(x, 1.0, x), lambda x: np.clip(x, 1.0, 5.0, x)])
def test_an_output_given_by_position(floor):
    def model(weights):
        floored = weights.copy()
        floor(floored)
        return categorical(floored)

    assert probability(model, np.array([0.0, 3.0])) == approx(0.75)
