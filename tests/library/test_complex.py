"""Complex numbers at their edges: branch cuts, errors, outside state, and what is refused."""

import cmath

import numpy as np
import pytest

import adc
from tests.oracle import assert_same

AXES = np.array([complex(x, y) for x in (-2, -0.5, -0.0, 0.0, 0.5, 2) for y in (-2, -0.5, -0.0, 0.0, 0.5, 2)])
INVERSES = (np.sqrt, np.log, np.arcsin, np.arccos, np.arctan, np.arcsinh, np.arccosh, np.arctanh)


def test_signed_zeros_choose_the_side_of_a_cut():
    f = lambda z: ([g(z) for g in INVERSES], np.sqrt(-1.0 * z), np.angle(z / -2), z ** np.array([[0], [1.5]]))
    with np.errstate(all="ignore"):
        assert_same(adc.jit(f)(AXES), f(AXES))


def test_extreme_scales():
    f = lambda z: (z / z[::-1], np.abs(z), np.sqrt(z), np.tanh(z.real + 1j))
    z = np.array([1e300 + 2e300j, -1e-300 + 1e-300j, 2e-300j, 3e300])
    assert_same(adc.jit(f)(z), f(z), atol=0)


def test_slopes_on_the_axes():
    assert adc.grad(lambda x: cmath.sqrt(complex(x, 2)).real)(0.0) == pytest.approx(0.25)
    assert adc.grad(lambda y: cmath.sqrt(complex(-4, y)).real)(0.0) == pytest.approx(0.25)
    assert adc.grad(lambda x: np.sum((x * 1j) ** np.arange(4)).imag)(0.0) == 1


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda x: 1 / (x * 1j), ZeroDivisionError),
        (lambda x: (x * 1j) ** -1, ZeroDivisionError),
        (lambda x: cmath.log(x), ValueError),
        (lambda x: cmath.exp(x + 1000), OverflowError),
        (lambda x: x * 1j < 1, TypeError),
        (lambda x: np.add(np.ones(2), x * 1j, out=np.ones(2)), TypeError),
        (lambda x: np.fft.rfft(np.ones(2) * x * 1j), TypeError),
        (lambda x: np.fft.fft(np.ones(2) * x, 0), ValueError),
    ],
)
def test_raises_as_python_does(f, error):
    with pytest.raises(error):
        adc.jit(f)(0.0)


def into_real_array(x):
    out = np.zeros(2)
    out[:] = x * 1j
    return out.sum()


@pytest.mark.parametrize(
    "f",
    [
        into_real_array,
        lambda x: (x * 1j).astype(float).sum(),
        lambda x: float((x * 1j)[0]),
        lambda x: np.median(x * 1j).real,
        lambda x: np.maximum(x * 1j, 0).real.sum(),
        lambda x: np.linalg.svd(np.outer(x, x) * 1j, compute_uv=False)[0],
        lambda x: np.sum(x * 1j),
    ],
)
def test_an_imaginary_part_is_never_dropped(f):
    with pytest.raises(adc.CompileError):
        adc.grad(f)(np.ones(2))


def test_only_forward_mode_takes_complex_arguments():
    assert adc.jvp(lambda z: z * z, (1 + 2j,), (1j,)) == (-3 + 4j, -4 + 2j)
    assert adc.derivative(lambda t: cmath.exp(1j * t))(0.0) == 1j
    for operator in (adc.grad, adc.jacobian):
        with pytest.raises(adc.CompileError, match="real argument"):
            operator(lambda z: abs(z))(1 + 2j)


def test_outside_values_are_read_afresh_and_written_back():
    state = {"gain": 2j, "field": np.array([1 + 1j, 2])}

    @adc.grad
    def f(x):
        state["field"][0] *= state["gain"]
        return (x * state["field"][0]).imag

    assert f(1.0) == 2 and state["field"][0] == -2 + 2j
    state["gain"] = 3 + 0j
    assert f(1.0) == 6
    state["field"] = np.ones(2, np.complex64) * 1j
    assert f(1.0) == 3


def test_a_real_array_is_not_taken_for_the_complex_one_before_it():
    double = adc.jit(lambda z: 2 * z)
    for z in (np.ones(2, complex), np.ones(2)):
        assert_same(double(z), 2 * z)
