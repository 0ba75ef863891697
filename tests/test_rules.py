"""Control over derivatives: rules of one's own, checkpoints, and the tools for checking them."""

import ctypes
import ctypes.util
import itertools
import math
import re
import tracemalloc

import numpy as np
import pytest
from pytest import approx

from adc import (
    CompileError,
    check_grads,
    checkpoint,
    custom_jvp,
    custom_vjp,
    derivative,
    explain,
    grad,
    hessian,
    jit,
    stop_gradient,
)
from tests import oracle

pytestmark = pytest.mark.usefixtures("backend")
MODES = [derivative, grad]


def nested(f, order):
    for modes in itertools.product(MODES, repeat=order):
        g = f
        for mode in modes:
            g = mode(g)
        yield g


def test_stop_gradient_holds_at_every_order():
    f = lambda x: x**2 * stop_gradient({"a": [x]})["a"][0]
    assert [g(3.0) for g in nested(f, 1)] == [18.0] * 2
    assert [g(3.0) for g in nested(f, 2)] == [6.0] * 4
    assert f(3.0) == 27.0


@custom_jvp
def rounded(x, power=1.0):
    """Flat, but claims to grow like exp."""
    return float(round(x)) * power


@rounded.defjvp
def _(primals, tangents):
    value = rounded(*primals)
    return value, 2 * value * tangents[0]


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_forward_rule_serves_every_mode_and_order(order):
    def in_a_loop(x):
        total = 0.0
        for k in range(30):
            total += rounded(x, power=k) if k % 2 else 0.0
        return total

    assert [g(2.8) for g in nested(in_a_loop, order)] == [2.0**order * 3 * 225] * 2**order


def test_a_rule_outlives_an_operator_that_does_not_need_it():
    f = lambda x: grad(lambda y: y * rounded(x))(1.0)
    assert [g(2.8) for g in nested(f, 1)] == [6.0, 6.0]


def _implicit_sqrt(a):
    @custom_jvp
    def solve(b):
        x = 1.0
        while abs(x * x - b) > 1e-14:
            x = (x + b / x) / 2
        return x * a

    solve.defjvps(lambda t, value, b: t * value / (2 * b))
    return solve(a * a * a)


def test_a_rule_made_inside_sees_captured_variables():
    assert [g(2.0) for g in nested(_implicit_sqrt, 2)] == approx([2.5 * 1.5 * 2**0.5] * 4)


def _clipped(limit, x):
    return x


clipped = custom_vjp(_clipped, nondiff_argnums=(0,))
clipped.defvjp(lambda limit, x: (x, None), lambda limit, saved, bar: (np.minimum(bar, limit),))


@custom_vjp
def product(v, s):
    return {"scaled": v * s, "count": 3}


product.defvjp(
    lambda v, s: (product(v, s), (v, lambda bar: bar * s)),
    lambda saved, bar: (saved[1](bar["scaled"]), bar["scaled"] @ saved[0]),
)


def test_reverse_rules():
    assert grad(lambda x: np.sum(clipped(2.5, x) ** 2))(np.array([1.0, 2.0])).tolist() == [2.0, 2.5]

    def f(v, s):
        for _ in range(6):
            v = np.sin(product(v, s)["scaled"])
        return v

    oracle.check(f, np.linspace(0.1, 1, 12), 1.2)


LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
LIBM.sin.restype, LIBM.sin.argtypes = ctypes.c_double, [ctypes.c_double]


def _c_sines(x):
    out = np.empty_like(x)
    pointer = out.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    for k, value in enumerate(x):
        pointer[k] = LIBM.sin(value)
    return out


@custom_jvp
def c_sines(x):
    return _c_sines(x)


c_sines.defjvps(lambda t, value, x: t * c_sines(x + math.pi / 2))


def test_a_rule_around_a_c_library():
    x = np.linspace(0, 1, 10)
    np.testing.assert_allclose(hessian(lambda x: np.sum(c_sines(x)))(x), np.diag(-np.sin(x)), atol=1e-15)
    with pytest.raises(CompileError, match="custom_jvp"):
        grad(lambda x: LIBM.sin(x) * x)(1.0)


def _simulate(v, rate, wrap):
    log = np.zeros(2)

    @wrap
    def stretch(u):
        for _ in range(9):
            u = u + 0.01 * rate * np.sin(u[::-1])
            log[0] += u[0]
        return u

    for _ in range(7):
        v = stretch(v)
    return np.sum(v * v) + 0.01 * log[0]


def test_checkpoint_changes_only_what_is_stored(capsys):
    v = np.linspace(0.1, 1, 40)
    oracle.check(lambda v, rate: _simulate(v, rate, checkpoint), v, 0.7)
    peaks = []
    for wrap in (checkpoint, lambda f: f):
        g, long = grad(_simulate, backend="python"), np.ones(20_000)
        g(long, 0.7, wrap)
        tracemalloc.start()
        g(long, 0.7, wrap)
        peaks.append(tracemalloc.get_traced_memory()[1] / long.nbytes)
        tracemalloc.stop()
    assert peaks[0] < 2 * (7 + 9) + 10 < 7 * 9 < peaks[1]  # in arrays: a sum of trip counts, or their product
    assert grad(checkpoint(lambda x: print("once") or x**3))(2.0) == 12.0
    assert capsys.readouterr().out == "once\n"


def test_check_grads():
    check_grads(lambda p, n: (np.sin(p["v"]) * p["s"] ** n, p["s"]), ({"v": np.ones(3), "s": 0.7}, 3))
    with pytest.raises(AssertionError, match="differences give"):
        check_grads(rounded, (2.8,))


def test_explain():
    def f(x, mode):
        while x < 10:
            x = x * x
        print(x)
        return x if mode == "same" else -x

    g = grad(f)
    g(2.0, "same"), g(2.0, "flip")
    assumed, called, stored, recompiled = re.split(r"\n(?=\S)", explain(g, 2.0, "flip"))[1:]
    assert "mode is 'flip'" in assumed and "print(x)" in called and "x (float64)" in stored
    assert "mode is 'same'" in recompiled
    assert "nothing" in explain(jit(math.sin), 1.0)
