"""`scipy.interpolate`: interpolants, differentiable in their knots, their values and where they are read."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np
from scipy import interpolate, linalg

from adc.library.staging import known, original
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports
from adc.specializer.values import Value

_END_CONDITIONS = {"not-a-knot": (0, 0.0), "clamped": (1, 0.0), "natural": (2, 0.0)}


def _interval(knots: Any, x: Any) -> Any:
    return np.clip(np.searchsorted(knots, x, "right") - 1, 0, len(knots) - 2)


def _spread(a: Any, rank: int) -> Any:
    """With `rank` more axes, to broadcast against values that are themselves arrays."""
    return np.asarray(a)[(..., *(None,) * rank)]


def piecewise(c, x, extrapolate):  # type: ignore[no-untyped-def]  # pasted into generated files
    import scipy.interpolate

    return scipy.interpolate.PPoly(c, x, extrapolate)


class Piecewise:
    stands_for, export = interpolate.PPoly, staticmethod(piecewise)

    def __init__(self, c: Any, x: Any, extrapolate: bool):
        self.c, self.x, self.extrapolate = c, x, extrapolate

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
        x, c = np.asarray(x, float), self.derivative(nu).c
        k, rank = _interval(self.x, x), c.ndim - 2
        offset, y = _spread(x - self.x[k], rank), c[0][k]
        for row in c[1:]:
            y = y * offset + row[k]
        inside = (x >= self.x[0]) & (x <= self.x[-1])
        extends = self.extrapolate if extrapolate is None else extrapolate
        return np.asarray(y if extends else np.where(_spread(inside, rank), y, math.nan))

    def derivative(self, nu: int = 1) -> Any:
        nu, c = known(nu, "the order of this derivative"), self.c
        if nu < 0:
            return self.antiderivative(-nu)
        if nu == 0:
            return self
        lower = c[:-1] * _spread(np.arange(len(c) - 1, 0, -1), c.ndim - 1) if len(c) > 1 else 0 * c
        return Piecewise(lower, self.x, self.extrapolate).derivative(nu - 1)

    def antiderivative(self, nu: int = 1) -> Any:
        nu, c = known(nu, "the order of this integral"), self.c
        if nu <= 0:
            return self.derivative(-nu)
        powers = _spread(np.arange(len(c), 0, -1), c.ndim - 1)
        areas = np.sum(c / powers * _spread(np.diff(self.x), c.ndim - 2) ** powers, 0)
        higher = np.concatenate([c / powers, (np.cumsum(areas, 0) - areas)[None]])
        return Piecewise(higher, self.x, self.extrapolate).antiderivative(nu - 1)

    def __getattr__(self, name: str) -> Any:
        return getattr(original(interpolate.PPoly, self.c, self.x, self.extrapolate), name)

    def integrate(self, a: Any, b: Any) -> Any:
        area = self.antiderivative()
        return np.asarray(area(b) - area(a))


def _knots(x: Any, y: Any) -> Any:
    x, y = np.array(x, float), np.asarray(y) * np.float64(1)
    if x.ndim != 1 or len(x) < 2 or len(y) != len(x):
        raise ValueError("`x` must be a vector of at least 2 elements, as long as `y`.")
    if not np.all(np.diff(x) > 0):
        raise ValueError("`x` must be strictly increasing sequence.")
    return x, y


def _hermite(x: Any, y: Any, slopes: Any, extrapolate: Any) -> Any:
    h = _spread(np.diff(x), y.ndim - 1)
    chords = np.diff(y, axis=0) / h
    excess = (slopes[:-1] + slopes[1:] - 2 * chords) / h
    c = np.stack([excess / h, (chords - slopes[:-1]) / h - excess, slopes[:-1], y[:-1]])
    return Piecewise(c, x, extrapolate is None or extrapolate)


def _end_row(condition: Any, h: Any, chords: Any, sign: int, both_free: bool) -> Any:
    """The equation at one end, seen from that end: the weights of its two slopes, and their sum."""
    order, value = _END_CONDITIONS[condition] if isinstance(condition, str) else condition
    if order == 1:
        return 1.0, 0.0, value + 0 * chords[0]
    if order == 2:
        return 2.0, 1.0, 3 * chords[0] - sign * value * h[0] / 2
    if len(h) == 1:
        return 1.0, 0.0, chords[0] + 0
    if len(h) == 2 and both_free:  # one parabola
        return 1.0, 1.0, 2 * chords[0]
    span = h[0] + h[1]
    return h[1], span, ((h[0] + 2 * span) * h[1] * chords[0] + h[0] ** 2 * chords[1]) / span


@implements(interpolate.CubicSpline)
def CubicSpline(x: Any, y: Any, axis: int = 0, bc_type: Any = "not-a-knot", extrapolate: Any = None) -> Any:
    if known(axis, "this axis") != 0 or bc_type == "periodic" or extrapolate == "periodic":
        return original(interpolate.CubicSpline, x, y, axis, bc_type, extrapolate)
    x, y = _knots(x, y)
    h, (start, end) = np.diff(x), (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
    widths, free = _spread(h, y.ndim - 1), start == end == "not-a-knot"
    chords = np.diff(y, axis=0) / widths
    bands, sums = np.zeros((3, len(x))), np.zeros_like(y)
    bands[0, 2:], bands[1, 1:-1], bands[2, :-2] = h[:-1], 2 * (h[:-1] + h[1:]), h[1:]
    sums[1:-1] = 3 * (widths[1:] * chords[:-1] + widths[:-1] * chords[1:])
    bands[1, 0], bands[0, 1], sums[0] = _end_row(start, h, chords, 1, free)
    bands[1, -1], bands[2, -2], sums[-1] = _end_row(end, h[::-1], chords[::-1], -1, free)
    slopes = linalg.solve_banded((1, 1), bands, sums.reshape(len(x), -1))
    return _hermite(x, y, slopes.reshape(y.shape), extrapolate)


@imports(interpolate.PPoly)
def _import_piecewise(m: Machine, value: Any, read: Any) -> Value:
    if value.axis or value.extrapolate == "periodic" or value.x[0] > value.x[-1] or type(value) not in _PLAIN:
        return NotImplemented
    read("axis")
    return read.by_value(Piecewise, c=read("c"), x=read("x"), extrapolate=read("extrapolate"))


_PLAIN = (interpolate.CubicSpline, interpolate.PchipInterpolator, interpolate.Akima1DInterpolator)


@implements(interpolate.interp1d)
def interp1d(
    x: Any,
    y: Any,
    kind: Any = "linear",
    axis: int = -1,
    copy: bool = True,
    bounds_error: Any = None,
    fill_value: Any = math.nan,
    assume_sorted: bool = False,
) -> Any:
    if kind not in ("linear", "cubic") or np.ndim(y) != 1 or not copy:
        return original(interpolate.interp1d, x, y, kind, axis, copy, bounds_error, fill_value, assume_sorted)
    if len(x) != len(y) or len(x) < (4 if kind == "cubic" else 2):
        raise ValueError("x and y arrays must be equal in length, and long enough for this kind.")
    order, extends = np.argsort(x, kind="stable"), isinstance(fill_value, str)
    x, y = np.asarray(x, float)[order], np.asarray(y)[order]
    if kind == "cubic":
        curve = CubicSpline(x, y)
    else:
        curve = Piecewise(np.stack([np.diff(y) / np.diff(x), y[:-1]]), x, True)

    def evaluate(at: Any) -> Any:
        if extends:
            return curve(at)
        at = np.asarray(at)
        if (bounds_error is None or bounds_error) and np.any((at < x[0]) | (at > x[-1])):
            raise ValueError("A value in x_new is outside the interpolation range.")
        below, above = fill_value if isinstance(fill_value, tuple) else (fill_value, fill_value)
        return np.where(at < x[0], below, np.where(at > x[-1], above, curve(at)))

    return evaluate


def on_grid(grid, values, bounds_error, fill_value):  # type: ignore[no-untyped-def]  # pasted into generated files
    import scipy.interpolate

    return scipy.interpolate.RegularGridInterpolator(grid, values, "linear", bounds_error, fill_value)


class Multilinear:
    stands_for, export = interpolate.RegularGridInterpolator, staticmethod(on_grid)

    def __init__(self, grid: Any, values: Any, bounds_error: bool, fill_value: Any):
        self.grid, self.values, self.bounds_error, self.fill_value = grid, values, bounds_error, fill_value

    def __call__(self, xi: Any) -> Any:
        count = len(self.grid)
        if isinstance(xi, tuple) and len(xi) > 1:
            points = np.stack(np.broadcast_arrays(*xi), -1)
        else:
            points = np.asarray(xi[0] if isinstance(xi, tuple) else xi)
            points = points.reshape(-1, count) if points.ndim == 1 else points
        if points.shape[-1] != count:
            raise ValueError("The requested sample points xi do not have the dimension of the grid")
        cells, shares, outside, rank = [], [], False, self.values.ndim - count
        for axis, knots in enumerate(self.grid):
            x = points[..., axis]
            k = _interval(knots, x)
            cells.append(k)
            shares.append(_spread((x - knots[k]) / (knots[k + 1] - knots[k]), rank))
            outside = outside | (x < knots[0]) | (x > knots[-1])
        if self.bounds_error and np.any(outside):
            raise ValueError("One of the requested xi is out of bounds")
        y = 0.0
        for corner in itertools.product((0, 1), repeat=count):
            weight = math.prod([t if up else 1 - t for t, up in zip(shares, corner)])
            y = y + weight * self.values[tuple([k + up for k, up in zip(cells, corner)])]
        return np.asarray(
            y if self.fill_value is None else np.where(_spread(outside, rank), self.fill_value, y)
        )


@implements(interpolate.RegularGridInterpolator)
def RegularGridInterpolator(
    points: Any, values: Any, method: str = "linear", bounds_error: bool = True, fill_value: Any = math.nan
) -> Any:
    if method != "linear":
        return original(interpolate.RegularGridInterpolator, points, values, method, bounds_error, fill_value)
    grid, values = tuple([np.asarray(knots, float) for knots in points]), np.asarray(values)
    for axis, knots in enumerate(grid):
        if len(knots) != values.shape[axis] or not np.all(np.diff(knots) > 0):
            raise ValueError("compiled code needs ascending points, as many as the values in each dimension")
    return Multilinear(grid, values, bounds_error, fill_value)


@imports(interpolate.RegularGridInterpolator)
def _import_multilinear(m: Machine, value: Any, read: Any) -> Value:
    if type(value) is not interpolate.RegularGridInterpolator or read("method") != "linear":
        return NotImplemented
    if any(len(knots) < 2 for knots in value.grid):
        return NotImplemented
    return read.by_value(
        Multilinear, **{n: read(n) for n in ("grid", "values", "bounds_error", "fill_value")}
    )
