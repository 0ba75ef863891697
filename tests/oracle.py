"""Holds a compiled function to CPython's values, and its derivatives to finite differences."""

import contextlib
import copy
from unittest import mock

import numpy as np

import adc
from adc.runtime.compiled import _dispatcher
from adc.specializer import inputs


def is_real(x):
    return isinstance(x, (float, np.floating)) or (isinstance(x, np.ndarray) and x.dtype.kind == "f")


def assert_same(got, want, rtol=1e-10, atol=1e-12):
    """The same types, structure, dtypes and shapes, and close numbers."""
    assert type(got) is type(want), (got, want)
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = list(got.values()), list(want.values())
    if isinstance(want, (tuple, list)):
        assert len(got) == len(want)
        for a, b in zip(got, want):
            assert_same(a, b, rtol, atol)
    elif isinstance(want, (np.ndarray, np.generic, float, complex)):
        assert (np.shape(got), np.asarray(got).dtype) == (np.shape(want), np.asarray(want).dtype)
        single = np.asarray(want).dtype in (np.float32, np.complex64)
        np.testing.assert_allclose(got, want, *((2e-4, 2e-5) if single else (rtol, atol)))
    else:
        assert got == want


@contextlib.contextmanager
def unknown_extents():
    """Compile as for large arrays, whose lengths are only known at run time."""
    with mock.patch.object(inputs, "SMALL_EXTENT", 0):
        yield


def score(y):
    """One number that depends, and not linearly, on each real number in a result."""
    if isinstance(y, (tuple, list)):
        total = 0.0
        for k, item in enumerate(y):
            total = total + (1.0 + 0.3 * k) * score(item)
        return total
    if not isinstance(y, (np.ndarray, np.generic, float, complex)):
        return 0.0
    flat = np.ravel(y)
    if flat.dtype.kind == "c":
        return score((flat.real, flat.imag))
    return np.sum(np.sin(0.5 * flat + 0.7 * np.arange(flat.size) + 0.3)) if flat.dtype.kind == "f" else 0.0


def differences(g, h=1e-3):
    """g'(0) and g''(0), by five-point formulas."""
    far_left, left, middle, right, far_right = (g(k * h) for k in range(-2, 3))
    first = (8 * (right - left) - (far_right - far_left)) / (12 * h)
    return first, (16 * (right + left) - (far_right + far_left) - 30 * middle) / (12 * h * h)


def check(f, *args, order=2, backend=None, step=1e-3):
    """The value; then, along a direction in all real arguments, derivatives up to `order` in every mode."""
    fresh = lambda: copy.deepcopy(args)
    moving = tuple(k for k, arg in enumerate(args) if is_real(arg))
    rng = np.random.default_rng(0)
    directions = tuple(
        (rng.uniform(-1, 1, np.shape(args[k])).astype(np.asarray(args[k]).dtype)) for k in moving
    )

    def along(t, args, directions):
        moved = list(args)
        for k, direction in zip(moving, directions):
            moved[k] = args[k] + np.asarray(t, direction.dtype) * direction
        return score(f(*moved))

    def everything(args, again, directions, t):
        g = lambda t: along(t, again, directions)
        slopes = (adc.derivative(g)(t), adc.grad(g)(t)) if order and moving else ()
        second = (adc.derivative(adc.grad(g))(t), adc.grad(adc.grad(g))(t)) if order > 1 and moving else ()
        return f(*args), slopes, second

    _dispatcher.cache_clear()  # `everything` is the same code each time, and must start with no history
    ours, theirs = fresh(), fresh()
    value, slopes, second = adc.jit(everything, backend=backend)(ours, fresh(), directions, 0.0)
    with np.errstate(all="ignore"):
        assert_same(value, f(*theirs))
        assert_same(ours, theirs)
        if not slopes:
            return
        precise = tuple(np.asarray(a, float)[()] if k in moving else a for k, a in enumerate(fresh()))
        want = differences(
            lambda t: along(t, copy.deepcopy(precise), [d.astype(float) for d in directions]), step
        )
    single = any(direction.dtype == np.float32 for direction in directions)
    np.testing.assert_allclose(slopes, want[0], *((2e-3, 2e-3) if single else (1e-6, 1e-7)))
    np.testing.assert_allclose(second, want[1], *((1e-2, 1e-2) if single else (1e-4, 1e-5)))
    if not single:
        np.testing.assert_allclose(slopes[0], slopes[1], 1e-10, 1e-11)
        np.testing.assert_allclose(second[:1], second[1:], 1e-9, 1e-10)
