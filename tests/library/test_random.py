"""Draws happen once, in order, and leave each generator as Python would."""

import random

import numpy as np
import pytest

import adc

GLOBAL = np.random.default_rng(0)


def noisy(x, rng):
    for _ in range(20):
        x = (
            np.sin(x)
            + rng.normal(0, 0.1 * abs(x[0]), 2) * GLOBAL.random()
            + np.random.rand() * random.random()
        )
    return x.sum()


def run(f):
    rng = np.random.default_rng(1)
    GLOBAL.bit_generator.state = np.random.default_rng(2).bit_generator.state
    np.random.seed(3)
    random.seed(4)
    return f(np.ones(2), rng), (rng.random(), GLOBAL.random(), np.random.rand(), random.random())


@pytest.mark.parametrize("backend", ["native", "python"])
def test_every_operator_draws_as_one_call_does(backend):
    value, after = run(noisy)
    (compiled, slope), state = run(adc.value_and_grad(noisy, backend=backend))
    assert compiled == pytest.approx(value) and state == after
    for operator in (adc.jacfwd, adc.hessian):
        assert run(operator(noisy, backend=backend))[1] == after
    assert run(adc.jacfwd(noisy, backend=backend))[0] == pytest.approx(slope)


def test_each_call_draws_anew():
    slope = adc.grad(lambda s: np.random.normal(0, s))
    assert slope(1.0) != slope(1.0)


def test_a_shape_parameter_is_refused():
    with pytest.raises(adc.CompileError):
        adc.grad(lambda a: GLOBAL.gamma(a))(2.0)


def test_invalid_parameters_raise():
    for f in (lambda s: GLOBAL.normal(0, s), lambda s: GLOBAL.normal(np.ones(3) * s, size=2)):
        with pytest.raises(ValueError):
            adc.jit(f)(-1.0)
