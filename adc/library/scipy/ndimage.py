"""`scipy.ndimage`: linear and rank filters, and spline interpolation, of arrays of floats."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import ndimage, special

from adc.library.staging import known, original, refuse
from adc.specializer.registry import implements

_POLE = math.sqrt(3) - 2
# The filter that turns samples into a cubic spline's coefficients. The rest of it is below rounding.
_PREFILTER = math.sqrt(3) * _POLE ** np.abs(np.arange(-28, 29))
_MARGIN = 12  # that SciPy adds before it filters, in the modes that have no symmetry


def _folded(positions: Any, n: int, mode: str) -> Any:
    """Where in the array a mode finds each position."""
    if mode in ("wrap", "grid-wrap"):
        return positions % n
    if mode in ("reflect", "grid-mirror"):
        return np.minimum(positions % (2 * n), (-1 - positions) % (2 * n))
    if mode == "mirror":
        return np.minimum(positions % max(2 * n - 2, 1), -positions % max(2 * n - 2, 1))
    if mode not in ("nearest", "constant", "grid-constant"):
        raise RuntimeError("boundary mode not supported")
    return np.clip(positions, 0, n - 1)


def _extended(a: Any, axis: int, before: int, after: int, mode: str, cval: Any) -> Any:
    positions = np.arange(-before, a.shape[axis] + after)
    longer = np.take(a, _folded(positions, a.shape[axis], mode), axis)
    if mode not in ("constant", "grid-constant"):
        return longer
    inside = (positions >= 0) & (positions < a.shape[axis])
    return np.where(inside[(..., *(None,) * (a.ndim - 1 - axis))], longer, cval)


def _each(value: Any, count: int) -> Any:
    return [value] * count if isinstance(value, str) or np.ndim(value) == 0 else value


def _axes(a: Any, axes: Any = None) -> Any:
    chosen = range(a.ndim) if axes is None else np.atleast_1d(axes)
    return tuple([known(int(axis) % a.ndim, "this axis") for axis in tuple(chosen)])


def _windows(a: Any, shape: Any, mode: Any, cval: Any, origin: Any) -> Any:
    """A function from a place in a window to what is there, for every position of the window."""
    longer = a
    for axis in _axes(a):
        before = shape[axis] // 2 + _each(origin, a.ndim)[axis]
        if not 0 <= before < shape[axis]:
            raise ValueError("invalid origin")
        longer = _extended(longer, axis, before, shape[axis] - 1 - before, mode, cval)

    def at(flat: Any) -> Any:
        place = np.unravel_index(flat, shape)
        return longer[tuple([slice(place[axis], place[axis] + a.shape[axis]) for axis in _axes(a)])]

    return at


def _serves(function: Any) -> Any:
    """SciPy rounds what it makes of ints, which have no derivative."""

    def register(version: Any) -> Any:
        def run(input: Any, *args: Any, **options: Any) -> Any:
            a = np.asarray(input)
            if a.dtype.kind != "f":
                return original(function, a, *args, **options)
            return version(a, *args, **options).astype(a.dtype)

        implements(function)(run)
        return version

    return register


def _no_output(output: Any) -> None:
    if output is not None:
        refuse("`output` is not supported here", "Use the result instead.")


def _slid(a: Any, weights: Any, mode: str, cval: Any, origin: Any, flips: bool, skips_zeros: bool) -> Any:
    """With `skips_zeros`, a NaN does not spread through a weight of zero."""
    if weights.ndim != a.ndim:
        raise RuntimeError("filter weights array has incorrect shape.")
    if flips:
        weights = np.flip(weights)
        origin = [n % 2 - 1 - each for n, each in zip(weights.shape, _each(origin, a.ndim))]
    at, total = _windows(a, weights.shape, mode, cval, origin), np.zeros(a.shape)
    for k, weight in enumerate(weights.ravel()):
        term = weight * at(k)
        total += np.where((weight == 0) & np.isnan(term), 0, term) if skips_zeros else term
    return total


def _register_linear(whole: Any, along_one: Any, flips: bool) -> Any:
    @_serves(whole)
    def over_all(
        a: Any, weights: Any, output: Any = None, mode: str = "reflect", cval: Any = 0.0, origin: Any = 0
    ) -> Any:
        _no_output(output)
        return _slid(a, np.asarray(weights), mode, cval, origin, flips, True)

    @_serves(along_one)
    def along(
        a: Any,
        weights: Any,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: Any = 0.0,
        origin: int = 0,
    ) -> Any:
        _no_output(output)
        (axis,) = _axes(a, axis)
        shaped = np.asarray(weights)[tuple([slice(None) if k == axis else None for k in _axes(a)])]
        return _slid(a, shaped, mode, cval, [origin * (k == axis) for k in _axes(a)], flips, False)

    return along


correlate1d = _register_linear(ndimage.correlate, ndimage.correlate1d, False)
_register_linear(ndimage.convolve, ndimage.convolve1d, True)


@_serves(ndimage.gaussian_filter1d)
def gaussian_filter1d(
    a: Any,
    sigma: Any,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
) -> Any:
    radius = int(truncate * sigma + 0.5) if radius is None else radius
    x = np.arange(-radius, radius + 1) / sigma
    bell = np.exp(-0.5 * x * x)
    weights, lower = bell / np.sum(bell), np.zeros(len(x))
    for k in range(order):  # Hermite's recurrence
        weights, lower = (x * weights - k * lower / sigma) / sigma, weights
    return correlate1d(a, weights, axis, output, mode, cval)


@_serves(ndimage.gaussian_filter)
def gaussian_filter(
    a: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    axes = _axes(a, axes)
    for k, axis in enumerate(axes):
        width, degree, edge = (_each(value, len(axes))[k] for value in (sigma, order, mode))
        reach = None if radius is None else _each(radius, len(axes))[k]
        if width > 1e-15:
            a = gaussian_filter1d(a, width, axis, degree, output, edge, cval, truncate, radius=reach).astype(
                a.dtype
            )
    return a


@_serves(ndimage.uniform_filter1d)
def uniform_filter1d(a: Any, size: int, *args: Any, **options: Any) -> Any:
    return correlate1d(a, np.ones(size) / size, *args, **options)


@_serves(ndimage.uniform_filter)
def uniform_filter(
    a: Any, size: Any = 3, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Any:
    for axis in _axes(a):
        width, edge, shift = (_each(value, a.ndim)[axis] for value in (size, mode, origin))
        a = uniform_filter1d(a, max(width, 1), axis, output, edge, cval, shift)
    return a


@_serves(ndimage.laplace)
def laplace(a: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Any:
    return sum(
        [correlate1d(a, [1, -2, 1], axis, output, _each(mode, a.ndim)[axis], cval) for axis in _axes(a)]
    )


def _gaussian_derivatives(a: Any, order: int, sigma: Any, *args: Any, **options: Any) -> Any:
    orders = [[order * (k == axis) for k in _axes(a)] for axis in _axes(a)]
    return np.stack([gaussian_filter(a, sigma, each, *args, **options) for each in orders])


@_serves(ndimage.gaussian_laplace)
def gaussian_laplace(a: Any, *args: Any, **options: Any) -> Any:
    return np.sum(_gaussian_derivatives(a, 2, *args, **options), 0)


@_serves(ndimage.gaussian_gradient_magnitude)
def gaussian_gradient_magnitude(a: Any, *args: Any, **options: Any) -> Any:
    return np.linalg.norm(_gaussian_derivatives(a, 1, *args, **options), axis=0)


def _register_edges(function: Any, smoothing: tuple[int, ...]) -> None:
    @_serves(function)
    def edges(a: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Any:
        (axis,) = _axes(a, axis)
        a = correlate1d(a, [-1, 0, 1], axis, output, _each(mode, a.ndim)[axis], cval)
        for k in _axes(a):
            a = a if k == axis else correlate1d(a, smoothing, k, output, _each(mode, a.ndim)[k], cval)
        return a


_register_edges(ndimage.sobel, (1, 2, 1))
_register_edges(ndimage.prewitt, (1, 1, 1))


def _register_rank(function: Any, reduce: Any) -> None:
    @_serves(function)
    def ranked(
        a: Any,
        size: Any = None,
        footprint: Any = None,
        *,
        mode: str = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
    ) -> Any:
        footprint = np.ones(tuple(_each(size, a.ndim))) if footprint is None else np.asarray(footprint)
        at = _windows(a, footprint.shape, mode, cval, origin)
        return reduce(np.array([at(k) for k in np.flatnonzero(footprint)]), 0)


_register_rank(ndimage.maximum_filter, np.max)
_register_rank(ndimage.minimum_filter, np.min)
_register_rank(ndimage.median_filter, lambda values, axis: np.sort(values, axis)[len(values) // 2])


@implements(ndimage.center_of_mass)
def center_of_mass(input: Any) -> Any:
    a = np.asarray(input)
    grids: Any = np.indices(a.shape, sparse=True)
    return tuple([np.sum(a * grid) / np.sum(a) for grid in grids])


def _taps(x: Any, order: int) -> Any:
    """The first sample that a spline reads, and the weights of each from there."""
    if order == 0:
        return np.floor(x + 0.5).astype(int), np.ones((1, *x.shape))
    t, first = x - np.floor(x), np.floor(x).astype(int)
    if order == 1:
        return first, np.stack([1 - t, t])
    return first - 1, np.stack(
        [(1 - t) ** 3, 4 + 3 * t * t * (t - 2), 4 - 3 * (1 - t) ** 2 * (1 + t), t**3]
    ) / 6


@_serves(ndimage.map_coordinates)
def map_coordinates(
    a: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:
    _no_output(output)
    order, x = known(order, "the order of this spline"), np.asarray(coordinates) * 1.0
    if order not in (0, 1, 3) or mode == "wrap":
        return original(ndimage.map_coordinates, a, x, None, order, mode, cval, prefilter)
    if len(x) != a.ndim:
        raise RuntimeError("invalid shape for coordinate array")
    edge, outside, taps = "mirror" if mode == "constant" else mode, False, []
    margin = _MARGIN if order == 3 and prefilter and mode in ("nearest", "grid-constant") else 0
    for axis in _axes(a):
        outside = outside | (x[axis] < 0) | (x[axis] > a.shape[axis] - 1)
        a = _extended(a, axis, margin, margin, mode, cval) if margin else a
    for axis in _axes(a):
        if order == 3 and prefilter:
            a = correlate1d(
                a, _PREFILTER, axis, None, {"nearest": "reflect", "grid-constant": "mirror"}.get(edge, edge)
            )
        first, weights = _taps(x[axis] + margin, order)
        positions = np.add.outer(np.arange(order + 1), first)
        taps.append(
            (_folded(positions, a.shape[axis], edge), weights, (positions < 0) | (positions >= a.shape[axis]))
        )
    total = np.zeros(x.shape[1:])
    for corner in range((order + 1) ** a.ndim):
        chosen = [
            [part[k] for part in tap] for tap, k in zip(taps, np.unravel_index(corner, (order + 1,) * a.ndim))
        ]
        values = a[tuple([each[0] for each in chosen])]
        if mode == "grid-constant":
            values = np.where(sum([each[2] for each in chosen]), cval, values)
        total += math.prod([each[1] for each in chosen]) * values
    return np.where(outside, cval, total) if mode == "constant" else total


@_serves(ndimage.affine_transform)
def affine_transform(
    a: Any, matrix: Any, offset: Any = 0.0, output_shape: Any = None, *args: Any, **options: Any
) -> Any:
    matrix, n = np.diag(matrix) if np.ndim(matrix) == 1 else np.asarray(matrix), a.ndim
    offset = matrix[:n, -1] if matrix.shape[1] > n else np.zeros(n) + offset
    grid = np.indices(a.shape if output_shape is None else tuple(output_shape))
    places = matrix[:n, :n] @ grid.reshape(n, -1) + offset[:, None]
    return map_coordinates(a, places.reshape(grid.shape), *args, **options)


@_serves(ndimage.shift)
def shifted(a: Any, shift: Any, *args: Any, **options: Any) -> Any:
    return affine_transform(a, np.ones(a.ndim), -np.asarray(shift), None, *args, **options)


@_serves(ndimage.zoom)
def zoomed(a: Any, zoom: Any, *args: Any, **options: Any) -> Any:
    shape = tuple([round(n * factor) for n, factor in zip(a.shape, _each(zoom, a.ndim))])
    return affine_transform(
        a, [(n - 1) / max(k - 1, 1) for n, k in zip(a.shape, shape)], 0.0, shape, *args, **options
    )


@_serves(ndimage.rotate)
def rotate(a: Any, angle: Any, *, reshape: bool = True, **options: Any) -> Any:
    if a.ndim != 2:
        refuse("`rotate` is only supported in two dimensions", "Rotate each plane, or use affine_transform.")
    c, s = special.cosdg(angle), special.sindg(angle)
    matrix, size = np.array([[c, s], [-s, c]]), np.array(a.shape)
    new = (np.abs(matrix) @ size + 0.5).astype(int) if reshape else size
    return affine_transform(a, matrix, (size - 1) / 2 - matrix @ (new - 1) / 2, (new[0], new[1]), **options)
