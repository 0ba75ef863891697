"""Evenly spaced numbers, grids, and arrays made from functions or iterables."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from adc.library.numpy.axes import as_shape
from adc.library.numpy.dtypes import array_or_scalar
from adc.specializer.registry import implements


@implements(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    if num < 0:
        raise ValueError("Number of samples must be non-negative.")
    precision = np.result_type(array_or_scalar(start), array_or_scalar(stop), 1.0)
    start, stop = np.asarray(start, precision), np.asarray(stop, precision)
    gaps = num - 1 if endpoint else num
    step = (stop - start) / max(gaps, 1)
    numbers = np.arange(len(range(num)))[(...,) + (None,) * step.ndim]
    points = numbers.astype(precision) * step + start
    if endpoint:
        points = np.where(numbers == max(gaps, 1), stop, points)
    if dtype is not None and np.issubdtype(dtype, np.integer):
        points = np.floor(points)
    points = np.asarray(np.moveaxis(points, 0, axis), dtype)
    return (points, step if gaps > 0 else step * math.nan) if retstep else points


@implements(np.logspace)
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    if np.ndim(base):
        start, stop, base = np.broadcast_arrays(start, stop, base)
    return np.asarray(np.moveaxis(np.power(base, linspace(start, stop, num, endpoint)), 0, axis), dtype)


@implements(np.geomspace)
def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Any:
    start, stop = np.asarray(start, float), np.asarray(stop, float)
    if np.any(start == 0) or np.any(stop == 0):
        raise ValueError("Geometric sequence cannot include zero")
    sign = np.sign(start)
    points = sign * logspace(np.log10(start * sign), np.log10(stop * sign), num, endpoint)
    if num > 0:
        points[0] = start
    if num > 1 and endpoint:
        points[-1] = stop
    return np.asarray(np.moveaxis(points, 0, axis), dtype)


def _on_own_axes(vectors: Any, axes: Any) -> Any:
    """Each vector as an array that extends along one axis only."""
    rank = len(vectors)
    return tuple([v[(None,) * k + (slice(None),) + (None,) * (rank - k - 1)] for v, k in zip(vectors, axes)])


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = tuple(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        axes = (1, 0) + axes[2:]
    grids = _on_own_axes([np.reshape(x, -1) for x in xi], axes)
    if not sparse:
        grids = np.broadcast_arrays(*grids)
    return tuple([grid.copy() for grid in grids]) if copy else grids


@implements(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    grids = meshgrid(*[np.arange(n, dtype=dtype) for n in as_shape(dimensions)], sparse=sparse, indexing="ij")
    return grids if sparse else np.array(grids)


def _as_positions(index: Any) -> Any:
    vector = np.asarray(index)
    if vector.ndim != 1:
        raise ValueError("Cross index must be 1 dimensional")
    if isinstance(index, (list, tuple)) and vector.dtype.kind == "f" and not index:
        return vector.astype(int)
    return np.flatnonzero(vector) if vector.dtype == bool else vector


@implements(np.ix_)
def ix_(*args: Any) -> Any:
    return _on_own_axes([_as_positions(index) for index in args], tuple(range(len(args))))


@implements(np.fromfunction)
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, **kwargs: Any) -> Any:
    return function(*indices(shape, dtype), **kwargs)


@implements(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: int = -1) -> Any:
    items = list(iter) if count < 0 else [item for _, item in zip(range(count), iter)]
    if len(items) < count:
        raise ValueError("iterator too short")
    return np.array(items, dtype)
