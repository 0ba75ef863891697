"""`scipy.interpolate`: B-splines, and the interfaces that stand on them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import interpolate, sparse
from scipy.sparse import linalg

from adc.library.scipy.interpolate import interval, placed, spread
from adc.library.staging import is_opaque, known, original, refuse
from adc.specializer.registry import implements, imports

_DEGREES = {"zero": 0, "slinear": 1, "quadratic": 2, "cubic": 3}


def _basis(t: Any, k: int, x: Any, nu: int = 0) -> Any:
    """The k + 1 basis functions that are not zero at each x: their numbers and their nu-th derivatives."""
    x = np.asarray(x, float)[..., None]
    i, values = np.clip(np.searchsorted(t, x, "right") - 1, k, len(t) - k - 2), np.ones(x.shape)
    for d in range(1, known(k, "the degree of this spline") + 1):
        left, right, none = t[i + np.arange(d) + 1 - d], t[i + np.arange(d) + 1], np.zeros(x.shape)
        shares = values / (right - left)
        down, up = (-d * shares, d * shares) if d > k - nu else (shares * (right - x), shares * (x - left))
        values = np.concatenate([down, none], -1) + np.concatenate([none, up], -1)
    return i - k + np.arange(k + 1), values * (nu <= k)


def _collocated(x: Any, y: Any, k: int) -> tuple[Any, Any]:
    """The knots and coefficients of the spline through these points, with not-a-knot ends."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    if len(x) <= k or len(x) != len(y) or not np.all(np.diff(x) > 0):
        raise ValueError("`x` must be strictly increasing, as long as `y`, and longer than the degree")
    if not known(k, "the degree of this spline"):
        return np.append(x, x[-1]), y
    inner = x[(k + 1) // 2 : -(k + 1) // 2] if k % 2 else ((x[1:] + x[:-1]) / 2)[k // 2 : -k // 2]
    t = np.concatenate([np.full(k + 1, x[0]), inner, np.full(k + 1, x[-1])])
    columns, values = _basis(t, k, x)
    matrix = sparse.coo_array(
        (values.ravel(), (np.repeat(np.arange(len(x)), k + 1), columns.ravel())), (len(x),) * 2
    )
    return t, linalg.splu(matrix).solve(y.reshape(len(x), -1)).reshape(y.shape)


def b_spline(t, c, k, extrapolate, axis):  # type: ignore[no-untyped-def]  # pasted into generated files
    import scipy.interpolate

    return scipy.interpolate.BSpline.construct_fast(t, c, k, extrapolate, axis)


class Spline:
    stands_for, export = interpolate.BSpline, staticmethod(b_spline)

    def __init__(self, t: Any, c: Any, k: int, extrapolate: Any = True, axis: int = 0):
        self.t, self.c, self.k, self.extrapolate, self.axis = t, c, k, extrapolate, axis

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
        x, low, high = np.asarray(x, float), self.t[self.k], self.t[-self.k - 1]
        extends, rank = self.extrapolate if extrapolate is None else extrapolate, self.c.ndim - 1
        numbers, values = _basis(
            self.t, self.k, low + (x - low) % (high - low) if extends == "periodic" else x, nu
        )
        y = np.sum(spread(values, rank) * self.c[numbers], x.ndim)
        return placed(
            np.asarray(y if extends else np.where(spread((x < low) | (x > high), rank), math.nan, y)),
            x.ndim,
            self.axis,
        )

    def _like(self, t: Any, c: Any, k: int, filler: Any) -> Any:
        """SciPy pads the coefficients to be as many as the knots."""
        padded = np.concatenate([c, np.zeros((k + 1, *c.shape[1:])) + filler])
        return Spline(t, padded, k, self.extrapolate, self.axis)

    def derivative(self, nu: int = 1) -> Any:
        t, k, c = self.t, self.k, self.c[: len(self.t) - self.k - 1]
        if not known(nu, "the order of this derivative"):
            return self
        slopes = k * np.diff(c, axis=0) / spread(t[k + 1 : -1] - t[1 : -k - 1], c.ndim - 1)
        return self._like(t[1:-1], slopes, k - 1, 0.0).derivative(nu - 1)

    def antiderivative(self, nu: int = 1) -> Any:
        t, k, c = self.t, self.k, self.c[: len(self.t) - self.k - 1]
        if not known(nu, "the order of this integral"):
            return self
        if self.extrapolate == "periodic":
            refuse("the integral of a periodic B-spline is not supported", "Use CubicSpline.")
        areas = np.cumsum(c * spread(t[k + 1 :] - t[: -k - 1], c.ndim - 1), 0) / (k + 1)
        knots = np.concatenate([t[:1], t, t[-1:]])
        return self._like(knots, np.insert(areas, 0, 0, 0), k + 1, areas[-1]).antiderivative(nu - 1)

    def integrate(self, a: Any, b: Any, extrapolate: Any = None) -> Any:
        if not (self.extrapolate if extrapolate is None else extrapolate):
            a, b = np.clip([a, b], self.t[self.k], self.t[-self.k - 1])
        area = self.antiderivative()
        return np.asarray(area(b, 0, True) - area(a, 0, True))

    def __getattr__(self, name: str) -> Any:
        return getattr(original(b_spline, self.t, self.c, self.k, self.extrapolate, self.axis), name)


@implements(interpolate.BSpline)
def BSpline(t: Any, c: Any, k: int, extrapolate: Any = True, axis: int = 0) -> Any:
    t, c = np.asarray(t, float), np.moveaxis(np.asarray(c, float), axis, 0)
    if len(t) < 2 * k + 2 or len(c) < len(t) - k - 1 or np.any(np.diff(t) < 0):
        raise ValueError("Knots, coefficients and degree are inconsistent.")
    return Spline(t, c, k, extrapolate, axis % c.ndim)


@implements(interpolate.make_interp_spline)
def make_interp_spline(x: Any, y: Any, k: int = 3, *, axis: int = 0) -> Any:
    return Spline(*_collocated(x, np.moveaxis(np.asarray(y), axis, 0), k), k, True, axis % np.ndim(y))


@imports(interpolate.BSpline)
def _import_spline(m: Any, value: Any, read: Any) -> Any:
    return read.by_value(Spline, **{name: read(name) for name in ("t", "c", "k", "extrapolate", "axis")})


def _interpolates(s: Any) -> bool:
    return s is not None and known(s == 0, "whether this spline is smoothed")


@implements(interpolate.splrep)
def splrep(x: Any, y: Any, *, k: int = 3, s: Any = 0) -> Any:
    if s is not None and not _interpolates(s):
        return original(interpolate.splrep, x, y, k=k, s=s)
    t, c = _collocated(x, y, k)
    return t, np.append(c, np.zeros(k + 1)), k


@implements(interpolate.splev)
def splev(x: Any, tck: Any, der: int = 0, ext: Any = 0) -> Any:
    if is_opaque(tck):
        return original(interpolate.splev, x, tck, der, ext)
    if isinstance(tck, Spline):
        return Univariate((tck.t, tck.c, tck.k), ext)(x, der)
    if isinstance(tck[1], list):
        return [splev(x, (tck[0], c, tck[2]), der, ext) for c in tck[1]]
    return Univariate(tck, ext)(x, der)


class Univariate:
    """FITPACK's spline."""

    def __init__(self, tck: Any, ext: Any):
        self._eval_args, self.ext = tck, ext

    def _spline(self) -> Any:
        return BSpline(*self._eval_args)

    def __call__(self, x: Any, nu: int = 0, ext: Any = None) -> Any:
        spline, x, ext = self._spline(), np.asarray(x, float), self.ext if ext is None else ext
        inside = np.clip(x, spline.t[spline.k], spline.t[-spline.k - 1])
        if ext in (2, "raise") and np.any(inside != x):
            raise ValueError("Found x value not in the domain")
        y = spline(np.where(inside == x, x, inside) if ext in (3, "const") and not nu else x, nu)
        return np.where(inside == x, y, 0) if ext in (1, "zeros") else y

    def derivative(self, n: int = 1) -> Any:
        spline = self._spline().derivative(n)
        return Univariate((spline.t, spline.c, spline.k), 1 if self.ext in (3, "const") else self.ext)

    def antiderivative(self, n: int = 1) -> Any:
        spline = self._spline().antiderivative(n)
        return Univariate((spline.t, spline.c, spline.k), self.ext)

    def integral(self, a: Any, b: Any) -> Any:
        return float(self._spline().integrate(a, b, False))

    def __getattr__(self, name: str) -> Any:
        return getattr(original(interpolate.UnivariateSpline._from_tck, self._eval_args), name)


@implements(interpolate.InterpolatedUnivariateSpline)
def InterpolatedUnivariateSpline(x: Any, y: Any, *, k: int = 3, ext: Any = 0) -> Any:
    return Univariate(splrep(x, y, k=k), ext)


@implements(interpolate.UnivariateSpline)
def UnivariateSpline(x: Any, y: Any, *, k: int = 3, s: Any = None, ext: Any = 0) -> Any:
    if not _interpolates(s):
        return original(interpolate.UnivariateSpline, x, y, k=k, s=s, ext=ext)
    return Univariate(splrep(x, y, k=k), ext)


@imports(interpolate.UnivariateSpline)
def _import_univariate(m: Any, value: Any, read: Any) -> Any:
    return read.by_value(Univariate, _eval_args=read("_eval_args"), ext=read("ext"))


class Surface:
    def __init__(self, tck: Any, degrees: Any):
        self.tck, self.degrees = tck, degrees

    def ev(self, xi: Any, yi: Any, dx: int = 0, dy: int = 0) -> Any:
        (tx, ty, c), (kx, ky), (x, y) = self.tck, self.degrees, np.broadcast_arrays(xi, yi)
        held = lambda x, t: np.where(x < t[0], t[0], np.where(x > t[-1], t[-1], x))
        (i, u), (j, v) = _basis(tx, kx, held(x, tx), dx), _basis(ty, ky, held(y, ty), dy)
        near = c[i[..., :, None] * (len(ty) - ky - 1) + j[..., None, :]]
        return np.asarray(np.sum(u[..., :, None] * v[..., None, :] * near, (-2, -1)))

    def __call__(self, x: Any, y: Any, dx: int = 0, dy: int = 0, grid: bool = True) -> Any:
        return self.ev(np.ravel(x)[:, None], np.ravel(y), dx, dy) if grid else self.ev(x, y, dx, dy)

    def __getattr__(self, name: str) -> Any:
        return getattr(original(interpolate.BivariateSpline._from_tck, (*self.tck, *self.degrees)), name)


@implements(interpolate.RectBivariateSpline)
def RectBivariateSpline(x: Any, y: Any, z: Any, *, kx: int = 3, ky: int = 3, s: Any = 0) -> Any:
    if not _interpolates(s):
        return original(interpolate.RectBivariateSpline, x, y, z, kx=kx, ky=ky, s=s)
    tx, c = _collocated(x, z, kx)
    ty, c = _collocated(y, c.T, ky)
    return Surface((tx, ty, c.T.ravel()), (kx, ky))


@imports(interpolate.RectBivariateSpline, interpolate.SmoothBivariateSpline)
def _import_surface(m: Any, value: Any, read: Any) -> Any:
    return read.by_value(Surface, tck=read("tck"), degrees=read("degrees"))


def table(x, y, axis, bounds_error, fill_value, kind, spline):  # type: ignore[no-untyped-def]  # pasted into generated files
    import scipy.interpolate

    return scipy.interpolate.interp1d(
        x, y, spline.k if spline else kind, axis, True, bounds_error, fill_value
    )


class Table:
    stands_for, export = interpolate.interp1d, staticmethod(table)

    def __init__(self, x: Any, y: Any, axis: int, bounds_error: Any, fill_value: Any, kind: str, spline: Any):
        self.x, self.y, self.axis, self.bounds_error, self.fill_value = x, y, axis, bounds_error, fill_value
        self._kind, self._spline = kind, spline

    def _within(self, at: Any, y: Any) -> Any:
        x, kind, rank = self.x, self._kind, y.ndim - 1
        if self._spline is not None:
            return self._spline(at).reshape(at.shape + y.shape[1:])
        if kind == "linear" and not rank and not isinstance(self.fill_value, str):
            return np.interp(at, x, y)  # as SciPy does, so a knot keeps its value beside a NaN
        if kind == "linear":
            k = interval(x, at)
            return y[k] + (y[k + 1] - y[k]) / spread(x[k + 1] - x[k], rank) * spread(at - x[k], rank)
        if kind in ("nearest", "nearest-up"):
            return y[np.searchsorted(x[1:] / 2 + x[:-1] / 2, at, "left" if kind == "nearest" else "right")]
        k = np.searchsorted(x, at, "right") - 1 if kind == "previous" else np.searchsorted(x, at)
        return np.where(spread((k < 0) | (k == len(x)), rank), math.nan, y[np.clip(k, 0, len(x) - 1)])

    def __call__(self, x: Any) -> Any:
        at, fill = np.asarray(x, float), self.fill_value
        y = np.asarray(self._within(at, np.moveaxis(self.y, self.axis, 0)))
        if not isinstance(fill, str):
            below, above = (spread(test, self.y.ndim - 1) for test in (at < self.x[0], at > self.x[-1]))
            if self.bounds_error and np.any(below | above):
                raise ValueError("A value in x_new is outside the interpolation range.")
            low, high = fill if isinstance(fill, tuple) else (fill, fill)
            y = np.where(below, low, np.where(above, high, y))
        return placed(y, at.ndim, self.axis)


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
    if not copy:
        return original(interpolate.interp1d, x, y, kind, axis, copy, bounds_error, fill_value, assume_sorted)
    if len(x) != np.shape(y)[axis]:
        raise ValueError("x and y arrays must be equal in length along interpolation axis.")
    order, spline = np.argsort(x, kind="stable"), None
    x, y = np.asarray(x, float)[order], np.take(np.asarray(y) * np.float64(1), order, axis)
    if kind not in ("linear", "nearest", "nearest-up", "previous", "next"):
        spline = make_interp_spline(
            x, np.moveaxis(y, axis, 0), _DEGREES[kind] if isinstance(kind, str) else kind
        )
    checks = not isinstance(fill_value, str) if bounds_error is None else bounds_error
    return Table(x, y, axis % y.ndim, checks, fill_value, kind, spline)


@imports(interpolate.interp1d)
def _import_table(m: Any, value: Any, read: Any) -> Any:
    parts = {name: read(name) for name in ("x", "y", "axis", "bounds_error", "fill_value", "_kind")}
    return read.by_value(
        Table, **parts, _spline=read("_spline") if value._kind in ("spline", "cubic") else None
    )
