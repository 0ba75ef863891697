"""`scipy.integrate`: integrals of samples, and of functions."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy import integrate

from adc.library.numpy.linalg import constant
from adc.library.scipy.callbacks import found, orders, with_arguments
from adc.library.staging import original
from adc.specializer.registry import implements

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(21)
_NARROWEST = 2.0**-20  # of the whole range. Only a jump or a pole is closed in on further.


@implements(integrate.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    return np.trapezoid(y, x, dx, axis)


def _rows_and_widths(y: Any, x: Any, dx: Any, axis: int) -> Any:
    rows = np.moveaxis(np.asarray(y), axis, -1) * 1.0
    if rows.shape[-1] == 0:
        raise ValueError("At least one point is required along `axis`.")
    if x is None:
        return rows, dx * np.ones(rows.shape[-1] - 1, rows.dtype)
    x = np.asarray(x) if np.ndim(x) == 1 else np.moveaxis(np.asarray(x), axis, -1)
    if x.shape[-1] != rows.shape[-1]:
        raise ValueError("If given, length of x along axis must be the same as y.")
    return rows, np.diff(x)


@implements(integrate.cumulative_trapezoid)
def cumulative_trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None) -> Any:
    rows, widths = _rows_and_widths(y, x, dx, axis)
    sums = np.cumsum(widths * (rows[..., 1:] + rows[..., :-1]) / 2, -1)
    if initial is not None:
        if initial != 0:
            raise ValueError("`initial` must be `None` or `0`.")
        sums = np.concatenate([np.zeros((*sums.shape[:-1], 1), sums.dtype), sums], -1)
    return np.moveaxis(sums, -1, axis)


@implements(integrate.simpson)
def simpson(y: Any, x: Any = None, *, dx: Any = 1.0, axis: int = -1) -> Any:
    """Each parabola's integral is that of two trapezoids, less a term in its second divided difference."""
    rows, h = _rows_and_widths(y, x, dx, axis)
    total = np.sum(h * (rows[..., 1:] + rows[..., :-1]), -1) / 2
    bends = np.diff(np.diff(rows) / h) / (h[..., 1:] + h[..., :-1])
    total = total - np.sum((bends * (h[..., 1:] ** 3 + h[..., :-1] ** 3))[..., ::2], -1) / 6
    if rows.shape[-1] % 2 == 0 and rows.shape[-1] > 2:  # the interval left over takes the last parabola
        total = total - bends[..., -1] * h[..., -1] ** 3 / 6
    return total[()]


def _over_pieces(f: Any, a: Any, b: Any, starts: Any, ends: Any) -> Any:
    """Gauss's rule on each of QUADPACK's pieces. For an infinite range, they divide (0, 1]."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    both = np.isinf(low) & np.isinf(high)
    t, weights = (
        (starts + (ends - starts) * (_NODES[:, None] + 1) / 2),
        (ends - starts) * _WEIGHTS[:, None] / 2,
    )
    if np.isfinite(high - low):
        span = constant(high - low)
        t, weights = (t - constant(low)) / span, weights / span
        x, weights = low + (high - low) * t, weights * (high - low)
    else:
        origin = np.where(both, 0.0, np.where(np.isinf(low), high, low))
        x, weights, span = origin + np.where(np.isinf(low), -1, 1) * (1 - t) / t, weights / t**2, np.ones(())
        if both:
            x, weights = np.concatenate([x, -x]), np.concatenate([weights, weights])
    if np.min(np.abs(ends - starts)) < _NARROWEST * span:
        raise ArithmeticError(
            "the derivative of quad needs a continuous integrand: split the range at its jumps"
        )
    total = 0.0
    for point, weight in zip(x.ravel(), weights.ravel()):
        total += weight * f(float(point))
    return np.sign(b - a) * total


@implements(integrate.quad)
def quad(func: Any, a: Any, b: Any, args: Any = (), **options: Any) -> Any:
    if not orders() or not set(options) <= {"epsabs", "epsrel", "limit"}:
        return original(integrate.quad, func, a, b, args, **options)
    f = with_arguments(func, args)
    if a == b:  # the value is zero, but the limits may be moving apart
        return float((b - a) * f((a + b) / 2)) if np.isfinite(a) else 0.0, 0.0
    answer = original(integrate.quad, func, a, b, args, full_output=1, **options)
    if len(answer) > 3:
        warnings.warn(answer[3], integrate.IntegrationWarning, stacklevel=1)
    value, error, count = found(answer[0]), found(answer[1]), int(found(answer[2]["last"]))
    again = _over_pieces(f, a, b, found(answer[2]["alist"], 1)[:count], found(answer[2]["blist"], 1)[:count])
    if not abs(again - value) <= 10 * error + 1e-7 * abs(value):
        raise ArithmeticError("the derivative of quad needs an integrand without jumps or poles")
    return float(value + (again - constant(again))), error
