"""Means and spreads, and the reductions that skip NaN."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from adc.library.numpy.axes import axes_of, with_rank
from adc.library.numpy.ufuncs import ARRAYS, into
from adc.specializer.registry import implements, member


def _counted(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return np.size(a, axis)
    return np.sum(np.broadcast_to(where, a.shape), axis, keepdims=keepdims)


def _per(total: Any, number: Any) -> Any:
    """A quotient that keeps the precision of the total."""
    return total / np.asarray(number, total.real.dtype) if total.dtype.kind in "fc" else total / number


@implements(np.mean)
@member(ARRAYS, "mean")
def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    a = np.asarray(a)
    if dtype is None and a.dtype.kind not in "fc":
        dtype = float
    total = np.sum(a, axis, dtype, None, keepdims, where=where)
    return into(
        out, _per(total, _counted(a, axis, keepdims, where)).astype(total.dtype, copy=False), "unsafe"
    )


@implements(np.var)
@member(ARRAYS, "var")
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    a = np.asarray(a)
    gaps = a - (np.mean(a, axis, dtype, None, True, where=where) if mean is None else mean)
    squares = gaps.real**2 + gaps.imag**2 if gaps.dtype.kind == "c" else gaps * gaps
    freedom = _counted(a, axis, keepdims, where) - (ddof if correction is None else correction)
    return into(out, _per(np.sum(squares, axis, dtype, None, keepdims, where=where), np.maximum(freedom, 0)))


@implements(np.std)
@member(ARRAYS, "std")
def std(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **options: Any) -> Any:
    return np.sqrt(var(a, axis, dtype, None, *args, **options), out)


@implements(np.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    a = np.asarray(a)
    if weights is None:
        result = mean(a, axis, keepdims=keepdims)
        total = np.size(a, axis)
    else:
        weights = np.asarray(weights)
        dtype = np.result_type(a, weights) if a.dtype.kind in "fc" else np.result_type(a, weights, float)
        weights = _aligned(weights.astype(dtype), a, axis)
        total = np.sum(weights, axis, keepdims=keepdims)
        if np.any(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        result = np.sum(a * weights, axis, keepdims=keepdims) / total
    return (result, np.full_like(result, total)[()]) if returned else result


def _aligned(weights: Any, a: Any, axis: Any) -> Any:
    """Weights have the shape of the array, or that of the axes being averaged."""
    if weights.ndim < a.ndim and axis is not None:
        axes = axes_of(axis, a.ndim)
        if weights.shape != tuple([a.shape[k] for k in axes]):
            raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
        return np.moveaxis(with_rank(weights, a.ndim), range(-len(axes), 0), axes)
    if weights.shape != a.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    return weights


def without_nan(a: Any, filler: Any) -> Any:
    a = np.asarray(a)
    return np.where(np.isnan(a), filler, a) if a.dtype.kind in "fc" else a


def _present(a: Any, where: Any) -> Any:
    return ~np.isnan(a) if where is True else ~np.isnan(a) & where


@implements(np.nansum)
def nansum(a: Any, *args: Any, **options: Any) -> Any:
    return np.sum(without_nan(a, 0), *args, **options)


@implements(np.nanprod)
def nanprod(a: Any, *args: Any, **options: Any) -> Any:
    return np.prod(without_nan(a, 1), *args, **options)


@implements(np.nanmean)
def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    return mean(a, axis, dtype, out, keepdims, where=_present(a, where))


@implements(np.nanvar)
def nanvar(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    a, ddof = np.asarray(a), ddof if correction is None else correction
    present = _present(a, where)
    spread = var(without_nan(a, 0), axis, dtype, None, ddof, keepdims, where=present, mean=mean)
    return into(out, np.where(_counted(a, axis, keepdims, present) > ddof, spread, math.nan)[()])


@implements(np.nanstd)
def nanstd(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **options: Any) -> Any:
    return np.sqrt(nanvar(a, axis, dtype, None, *args, **options), out)


def _nan_extreme(
    extreme: Any, filler: float, a: Any, axis: Any, keepdims: bool, initial: Any, where: Any
) -> Any:
    if np.asarray(a).dtype.kind != "f":
        return extreme(a, axis, None, keepdims, initial, where)
    start = None if initial is None else without_nan(initial, filler)
    result = extreme(without_nan(a, filler), axis, None, keepdims, start, where)
    is_missing = np.all(np.isnan(a), axis, keepdims=keepdims, where=where)
    return np.where(is_missing & (initial is None or np.isnan(initial)), math.nan, result)[()]


@implements(np.nanmax)
def nanmax(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Any:
    return into(out, _nan_extreme(np.max, -math.inf, a, axis, keepdims, initial, where))


@implements(np.nanmin)
def nanmin(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Any:
    return into(out, _nan_extreme(np.min, math.inf, a, axis, keepdims, initial, where))


def _searchable(a: Any, axis: Any, filler: float) -> Any:
    if np.any(np.all(np.isnan(a), axis)):
        raise ValueError("All-NaN slice encountered")
    return without_nan(a, filler)


@implements(np.nanargmax)
def nanargmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return np.argmax(_searchable(a, axis, -math.inf), axis, out, keepdims=keepdims)


@implements(np.nanargmin)
def nanargmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return np.argmin(_searchable(a, axis, math.inf), axis, out, keepdims=keepdims)
