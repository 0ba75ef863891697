"""Sorting and searching. A sorted array is a gather, so derivatives follow the elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.numpy import operands
from adc.library.numpy.axes import axis_of, flat_if_none
from adc.library.staging import known
from adc.primitives.arithmetic import CAST
from adc.primitives.reductions import ARGPARTITION, ARGSORT, SEARCHSORTED
from adc.specializer import arrays
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value


@intrinsic
def _sorting_order(m: Machine, a: Value, stable: bool) -> Value:
    return arrays.new(m, ARGSORT(operands.data(m, a), stable=stable))


@implements(np.argsort)
@member(np.ndarray, "argsort")
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    a, axis = flat_if_none(a, axis)
    stable = bool(known(stable, "`stable`")) or kind is not None and kind[0] in "sSmM"  # or "mergesort"
    order = _sorting_order(np.moveaxis(a, axis, -1), stable)
    return np.moveaxis(order, -1, axis)


@implements(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    a, axis = flat_if_none(a, axis)
    # A stable order sends the derivative of tied elements to the same places on every machine.
    return np.take_along_axis(a, argsort(a, axis, stable=True), axis)


@member(np.ndarray, "sort")
def _sort_in_place(a: Any, axis: int = -1, kind: Any = None, *, stable: Any = None) -> None:
    a[...] = sort(a, axis_of(axis, a.ndim))


@implements(np.lexsort)
def lexsort(keys: Any, axis: int = -1) -> Any:
    keys = tuple(keys)
    order = argsort(keys[0], axis, stable=True)
    for key in keys[1:]:
        by_key = argsort(np.take_along_axis(np.asarray(key), order, axis), axis, stable=True)
        order = np.take_along_axis(order, by_key, axis)
    return order


@intrinsic
def _partitioning_order(m: Machine, a: Value, kth: Value) -> Value:
    return arrays.new(m, ARGPARTITION(operands.data(m, a), operands.data(m, kth)))


@implements(np.argpartition)
@member(np.ndarray, "argpartition")
def argpartition(a: Any, kth: Any, axis: Any = -1) -> Any:
    a, axis = flat_if_none(a, axis)
    kth, n = np.asarray(kth), a.shape[axis]
    if kth.dtype.kind not in "iu":
        raise TypeError("Partition index must be integer")
    if kth.ndim > 1 or a.size > 0 and np.any((kth < -n) | (kth >= n)):
        raise ValueError("kth out of bounds")
    return np.moveaxis(_partitioning_order(np.moveaxis(a, axis, -1), kth), -1, axis)


@implements(np.partition)
def partition(a: Any, kth: Any, axis: Any = -1) -> Any:
    a, axis = flat_if_none(a, axis)
    return np.take_along_axis(a, argpartition(a, kth, axis), axis)


@member(np.ndarray, "partition")
def _partition_in_place(a: Any, kth: Any, axis: int = -1) -> None:
    a[...] = partition(a, kth, axis_of(axis, a.ndim))


@implements(np.searchsorted)
@member(np.ndarray, "searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    if np.ndim(a) != 1:
        raise ValueError("object too deep for desired array")
    return _insertion_points(a if sorter is None else np.take(a, sorter), v, side)


@intrinsic
def _insertion_points(m: Machine, a: Value, v: Value, side: str) -> Value:
    table, sought = operands.data(m, a), operands.data(m, v)
    dtype = np.result_type(table.type.dtype, sought.type.dtype, np.uint8).name
    return arrays.result(m, SEARCHSORTED(CAST(table, dtype=dtype), CAST(sought, dtype=dtype), side=side))


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    bins, side = np.asarray(bins), "left" if right else "right"
    if np.all(bins[1:] >= bins[:-1]):
        return searchsorted(bins, x, side)
    if not np.all(bins[1:] <= bins[:-1]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    return len(bins) - searchsorted(bins[::-1], x, side)


@implements(np.unique)
def unique(
    ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    flat = np.reshape(ar, -1)
    order = argsort(flat, stable=True)
    ranked = flat[order]
    is_first = np.ones(flat.size, bool)
    is_first[1:] = (ranked[1:] != ranked[:-1]) & ~np.isnan(ranked[:-1])
    starts = np.flatnonzero(is_first)
    results = [ranked[starts]]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        groups = np.empty(flat.size, int)
        groups[order] = np.cumsum(is_first) - 1
        results.append(groups.reshape(np.shape(ar)))
    if return_counts:
        results.append(np.append(starts, flat.size)[1:] - starts)
    return tuple(results) if len(results) > 1 else results[0]
