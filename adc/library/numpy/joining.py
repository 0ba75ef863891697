"""Joining arrays, and inserting and deleting their elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.numpy import operands
from adc.library.numpy.axes import along, axis_of, flat_if_none, with_extent, with_rank
from adc.library.numpy.ufuncs import into
from adc.library.staging import refuse
from adc.primitives.arithmetic import CAST
from adc.primitives.arrays import SHAPED
from adc.primitives.joining import CONCATENATE
from adc.specializer import arrays, calls, exceptions, iteration
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value

_MISMATCH = "all the input array dimensions except for the concatenation axis must match exactly"


@intrinsic
def _is_fixed(m: Machine, sequence: Value) -> bool:
    return iteration.fixed_items(m, sequence) is not None


@intrinsic
def _each(m: Machine, function: Value, sequence: Value) -> Value:
    return tuple(calls.call(m, function, item) for item in iteration.items_of(m, sequence))


def _mapped(function: Any, sequence: Any) -> Any:
    """A long list keeps its known length and shapes, which a comprehension's loop would lose."""
    return _each(function, sequence) if _is_fixed(sequence) else [function(item) for item in sequence]


@intrinsic
def _join_fixed(m: Machine, sequence: Value, axis: Value) -> Value:
    items = iteration.items_of(m, sequence)
    parts = [operands.data(m, item) for item in items]
    exceptions.check(m, not parts, ValueError, "need at least one array to concatenate")
    first = parts[0].shape
    exceptions.check(m, not first, ValueError, "zero-dimensional arrays cannot be concatenated")
    k, dtype = operands.axis_of(m, axis, len(first)), np.result_type(*{p.type.dtype for p in parts}).name
    fitted = []
    for part in parts:
        message = "all the input arrays must have same number of dimensions"
        exceptions.check(m, part.type.ndim != len(first), ValueError, message)
        shape = (*first[:k], part.shape[k], *first[k + 1 :])
        operands.check_same_shape(m, shape, part.shape, _MISMATCH)
        fitted.append(SHAPED(CAST(part, dtype=dtype), *shape))
    return arrays.new(m, CONCATENATE(*fitted, axis=k), operands.is_c_ordered(m, *items))


def _join_growable(parts: Any, axis: int) -> Any:
    if not parts:
        raise ValueError("need at least one array to concatenate")
    first = np.asarray(parts[0])
    axis, total = axis_of(axis, first.ndim), 0
    for part in parts:
        if with_extent(np.shape(part), axis) != with_extent(first.shape, axis):
            raise ValueError(_MISMATCH)
        total += np.shape(part)[axis]
    whole, start = np.empty(with_extent(first.shape, axis, total), first.dtype), 0
    for part in parts:
        stop = start + np.shape(part)[axis]
        whole[along(axis, slice(start, stop))] = part
        start = stop
    return whole


def _join_rows(table: Any, axis: int) -> Any:
    shape = table.shape[1:]
    axis = axis_of(axis, len(shape))
    return np.moveaxis(table, 0, axis).copy().reshape(with_extent(shape, axis, len(table) * shape[axis]))


@implements(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None) -> Any:
    if axis is None:
        arrays, axis = _mapped(np.ravel, arrays), 0
    if isinstance(arrays, np.ndarray):
        whole = _join_rows(arrays, axis)
    else:
        whole = _join_fixed(arrays, axis) if _is_fixed(arrays) else _join_growable(arrays, axis)
    return into(out, np.asarray(whole, dtype))


@implements(np.stack)
def stack(arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None) -> Any:
    if len(arrays) == 0:
        raise ValueError("need at least one array to stack")
    whole = np.moveaxis(np.array(arrays, dtype), 0, axis)
    return into(out, whole.copy("C" if _are_c_ordered(arrays) else "K"))


@intrinsic
def _are_c_ordered(m: Machine, sequence: Value) -> bool:
    return operands.is_c_ordered(m, *iteration.fixed_items(m, sequence) or [sequence])


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None) -> Any:
    if isinstance(tup, np.ndarray):
        return concatenate(tup if tup.ndim > 2 else tup.reshape(len(tup), 1, -1), dtype=dtype)
    return concatenate(_mapped(np.atleast_2d, tup), dtype=dtype)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None) -> Any:
    parts = tup if isinstance(tup, np.ndarray) and tup.ndim > 1 else _mapped(np.atleast_1d, tup)
    return concatenate(parts, 1 if len(parts) and parts[0].ndim > 1 else 0, dtype=dtype)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    return concatenate(_mapped(np.atleast_3d, tup), 2)


def _as_columns(a: Any) -> Any:
    return with_rank(a, 2).T if np.ndim(a) < 2 else a


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return concatenate(_mapped(_as_columns, tup), 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate((arr, values), axis)


def _depth_and_rank(nest: Any) -> Any:
    if isinstance(nest, tuple):
        raise TypeError("only lists can be used to arrange blocks")
    if not isinstance(nest, list):
        return 0, np.ndim(nest)
    if not nest:
        raise ValueError("a list of blocks cannot be empty")
    measures = _each(_depth_and_rank, nest if _is_fixed(nest) else nest[:1])
    depths, ranks = zip(*measures)
    if depths != depths[:1] * len(depths):
        raise ValueError("List depths are mismatched")
    return depths[0] + 1, max(ranks)


def _assembled(nest: Any, depth: int, rank: int) -> Any:
    if depth == 0:
        return with_rank(nest, rank)
    return concatenate(_mapped(lambda each: _assembled(each, depth - 1, rank), nest), -depth)


@implements(np.block)
def block(arrays: Any) -> Any:
    depth, rank = _depth_and_rank(arrays)
    return _assembled(arrays, depth, max(depth, rank)) if depth else np.array(arrays)


def _run(key: slice) -> Any:
    """What a slice stands for in `np.r_` and `np.mgrid`."""
    start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
    if isinstance(step, complex):
        return np.linspace(start, key.stop, int(abs(step)))
    return np.arange(start, key.stop, step)


@member((type(np.r_), type(np.c_)), "__getitem__")
def _join_items(joiner: Any, key: Any) -> Any:
    items = key if isinstance(key, tuple) else (key,)
    axis, rank, place = joiner.axis, joiner.ndmin, joiner.trans1d
    if isinstance(items[0], str):
        if items[0] in ("r", "c"):
            refuse("np.matrix is not supported", "Use arrays.")
        given = tuple([int(number) for number in items[0].split(",")])
        (axis, rank, place), items = given + (axis, rank, place)[len(given) :], items[1:]

    def expanded(item: Any) -> Any:
        a = _run(item) if isinstance(item, slice) else np.asarray(item)
        if a.ndim >= rank:
            return a
        first = place if place >= 0 else place + rank - a.ndim + 1
        return np.moveaxis(with_rank(a, rank), range(rank - a.ndim, rank), range(first, first + a.ndim))

    parts = _each(expanded, items)
    weak = [item if isinstance(item, (int, float)) else part for item, part in zip(items, parts)]
    return concatenate(parts, axis, dtype=np.result_type(*weak))


@member((type(np.mgrid), type(np.ogrid)), "__getitem__")
def _grid(maker: Any, key: Any) -> Any:
    if isinstance(key, slice):
        return _run(key)
    runs = _each(_run, key)
    dtype = np.result_type(*runs)
    grids = np.meshgrid(*[run.astype(dtype) for run in runs], indexing="ij", sparse=maker.sparse)
    return grids if maker.sparse else stack(grids)


def _is_position(obj: Any) -> bool:
    return not isinstance(obj, slice) and np.ndim(obj) == 0


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    a, axis = flat_if_none(arr, axis)
    if _is_position(obj):
        k = range(a.shape[axis])[obj]
        return np.take(a, _skipping(a.shape[axis] - 1, k), axis)
    kept = np.ones(a.shape[axis], bool)
    kept[list(obj) if isinstance(obj, tuple) else obj] = False
    return a[along(axis, kept)]


def _skipping(count: int, position: int) -> Any:
    numbers = np.arange(count)
    return numbers + (numbers >= position)


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    a, axis = flat_if_none(arr, axis)
    n, values = a.shape[axis], with_rank(np.asarray(values, a.dtype), a.ndim)
    before = np.arange(n)[obj] if isinstance(obj, slice) else np.asarray(obj)
    before = np.flatnonzero(before) if before.dtype == bool else before.astype(int)
    if before.ndim > 1:
        raise ValueError("index array argument obj to insert must be one dimensional or scalar")
    if np.any((before < -n) | (before > n)):
        raise IndexError("index is out of bounds for the axis")
    if before.ndim == 0:
        values = np.moveaxis(values, 0, axis)
    count = values.shape[axis] if before.size == 1 else before.size
    before = np.broadcast_to(np.where(before < 0, before + n, before), count)
    added = np.broadcast_to(values, with_extent(a.shape, axis, count))
    order = np.argsort(concatenate((2 * np.arange(n) + 1, 2 * before)), kind="stable")
    return np.take(concatenate((a, added), axis), order, axis)
