"""The public operators, against derivatives worked out by hand."""

import inspect
import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

import adc
from adc import derivative, grad, hessian, hvp, jacfwd, jacobian, jacrev, jit, jvp, value_and_grad, vjp
from tests.oracle import assert_same

pytestmark = pytest.mark.usefixtures("backend")


def wave(x, y, scale=2.0):
    """A product of simple things."""
    return scale * x * x * math.sin(y)


def test_argnums():
    x, y = 1.5, 0.4
    dx, dy, dscale = 4 * x * math.sin(y), 2 * x * x * math.cos(y), x * x * math.sin(y)
    assert grad(wave)(x, y) == approx(dx)
    assert grad(wave, 1)(x, y=y) == approx(dy)
    assert grad(wave, argnums=("scale", 0, "y"))(x, y) == approx((dscale, dx, dy))
    assert grad(argnums=[-1])(wave)(x, y) == approx((dy,))
    assert value_and_grad(wave)(y=y, x=x) == approx((wave(x, y), dx))
    with pytest.raises(TypeError, match="did you mean 'scale'"):
        grad(wave, "scales")(x, y)


def test_aux():
    f = lambda x: (x**3, {"twice": 2 * x, "label": "cube"})
    assert grad(f, has_aux=True)(2.0) == (12.0, {"twice": 4.0, "label": "cube"})
    assert value_and_grad(f, has_aux=True)(2.0) == ((8.0, {"twice": 4.0, "label": "cube"}), 12.0)
    assert grad(lambda x: grad(f, has_aux=True)(x)[1]["twice"] ** 2)(2.0) == 16.0


def test_derivative_of_a_structure_to_any_order():
    assert derivative(lambda x: {"a": [x**3, 1], "b": (math.exp(2 * x),)}, order=3)(0.0) == {
        "a": [6.0, 0.0],
        "b": (8.0,),
    }
    assert jit(lambda x, n: derivative(lambda t: t**5, n)(x))(2.0, 4) == 240.0


def test_functions_come_back_out():
    scaled = jit(lambda a: lambda x, b=1.0: a * x + b)(3.0)
    assert (scaled(2.0), scaled(2.0, b=0.0), grad(scaled)(5.0)) == (7.0, 6.0, 3.0)
    assert derivative(lambda u: lambda y: math.sin(u * y))(0.5)(3.0) == approx(3 * math.cos(1.5))


def test_jvp():
    f = lambda p, v: (p["a"] * v, np.sum(v * v))
    v, dv = np.array([1.0, 2.0]), np.array([0.5, -1.0])
    assert_same(
        jvp(f, ({"a": 3.0}, v), ({"a": 2.0}, dv)), ((3 * v, np.float64(5)), (2 * v + 3 * dv, np.float64(-3)))
    )
    with pytest.raises(ValueError, match="shape of its primal"):
        jvp(f, ({"a": 3.0}, v), ({"a": 2.0}, np.ones(3)))
    with pytest.raises(TypeError, match="structure of its primal"):
        jvp(f, ({"a": 3.0}, v), ({"b": 2.0}, dv))


def powers(x, v):
    while x < 100:
        v, x = v * x, x * x
    return v, x


def test_a_backpropagator_can_be_called_again():
    v = np.arange(1.0, 13.0)
    (scaled, last), back = vjp(powers, 2.0, v)  # x^7 v, and x^8
    assert_same((scaled, last), (128 * v, 256.0))
    v[:] = 0  # it holds its own copy
    assert_same(back((np.ones(12), 0.0)), (7 * 64 * 78.0, np.full(12, 128.0)))
    assert_same(back((np.zeros(12), 1.0)), (1024.0, np.zeros(12)))
    assert grad(lambda c: back((np.zeros(12), c * c))[0])(3.0) == 6 * 1024.0

    def inside(x):
        _, back = vjp(lambda x: powers(x, 1.0)[1], x)
        return sum(back(float(k))[0] for k in range(20))

    assert grad(inside)(2.0) == 190 * 56 * 64.0


@pytest.mark.parametrize("operator", [jacfwd, jacrev, jacobian])
@pytest.mark.parametrize("n", [2, 12])
def test_jacobians(operator, n):
    a, x = np.arange(3.0 * n).reshape(3, n) / n, np.linspace(0, 1, n)
    got = operator(lambda x, s: {"y": s * np.sin(a @ x), "s": s * s}, (0, 1))(x, 2.0)
    assert_same(got, {"y": (2 * np.cos(a @ x)[:, None] * a, np.sin(a @ x)), "s": (np.zeros(n), 4.0)})
    assert_same(operator(lambda m: m.T * 2)(a), 2 * np.einsum("il,jk->ijkl", np.eye(n), np.eye(3)))


def test_hessians():
    f = lambda x: x[0] ** 2 * x[1] ** 3
    expected = np.array([[16.0, 24.0], [24.0, 12.0]])
    assert_same(hessian(f)(np.array([1.0, 2.0])), expected)
    assert hessian(f)((1.0, 2.0)) == ((16.0, 24.0), (24.0, 12.0))
    assert_same(hvp(f, np.array([1.0, 2.0]), np.array([1.0, -1.0])), expected @ [1.0, -1.0])


def relax(x):
    """Seven hundred trips, each of which writes one element; the data says when to stop."""
    a, i, clock = np.ones(7), 0, 0.0
    while clock < 699.5:
        a[i % 7] = a[i % 7] + 0.004 * x * a[(i + 3) % 7] * a[(i + 1) % 7] / (1 + a[i % 7])
        clock += 1 if a[i % 7] > 0 else 2
        i += 1
    assert i == 700
    return a[0] * a[5]


@pytest.mark.parametrize(
    "modes",
    list(itertools.product([derivative, grad], repeat=3)),
    ids=lambda m: "".join(f.__name__[0] for f in m),
)
def test_third_derivative_through_a_long_while_that_writes(modes):
    # Cauchy's integral formula, on the same recurrence in complex arithmetic.
    points = 0.25 * np.exp(2j * np.pi * np.arange(32) / 32)
    a = np.ones((7, 32), complex)
    for i in range(700):
        a[i % 7] += 0.004 * (0.8 + points) * a[(i + 3) % 7] * a[(i + 1) % 7] / (1 + a[i % 7])
    expected = 6 * np.mean(a[0] * a[5] / points**3).real
    assert modes[0](modes[1](modes[2](relax)))(0.8) == approx(expected, rel=1e-10)


@grad
def power(x, n):
    return 1.0 if n == 0 else x * power(x, n - 1)


def test_a_decorated_function_recurses_into_itself_as_written():
    assert power(2.0, 10) == 10 * 2.0**9
    assert jit(lambda x: power(x, 3))(2.0) == 12.0


class Spring:
    def __init__(self, k):
        self.k = k

    @grad(argnums="x")
    def force(self, x):
        return -0.5 * self.k * x * x

    def energy(self, x):
        return 0.5 * self.k * x * x

    __call__ = energy


def test_methods():
    assert (Spring(3.0).force(2.0), grad(Spring(3.0).energy)(2.0), grad(Spring(4.0))(2.0)) == (-6.0, 6.0, 8.0)
    assert jit(lambda k: Spring(k).force(2.0))(5.0) == -10.0


def test_a_compiled_function_passes_for_the_original():
    g = grad(wave)
    assert (g.__name__, g.__doc__, inspect.signature(g)) == ("wave", wave.__doc__, inspect.signature(wave))
    assert pickle.loads(pickle.dumps(grad(g)))(1.0, 0.5) == approx(4 * math.sin(0.5))
    assert pickle.loads(pickle.dumps(power)) is power


def test_threads():
    g = grad(lambda x, n: sum(x**3 for _ in range(n)))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda k: g(float(k), 2000 + k), range(32))) == [
            3.0 * k * k * (2000 + k) for k in range(32)
        ]


def test_source_stands_alone():
    def energy(v, k=2.0):
        total = 0.0
        for i in range(1, len(v)):
            total += k * (v[i] - v[i - 1]) ** 2
        return total

    text = adc.source(grad(energy), np.zeros(3))
    assert "import adc" not in text
    exec(text, scope := {})
    assert_same(scope["energy_grad"](np.array([0.0, 1.0, 3.0, 3.0])), np.array([-4.0, -4.0, 8.0, 0.0]))
    assert_same(scope["energy_grad"](np.array([1.0]), k=1.0), np.zeros(1))
    with pytest.raises(TypeError, match="1 dimension"):
        scope["energy_grad"](np.zeros((2, 2)))
