"""Picking elements by position or by condition, and putting them back."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.numpy import operands
from adc.library.numpy.axes import along, as_shape, axis_of, flat_if_none
from adc.library.numpy.dtypes import array_or_scalar
from adc.library.numpy.indexing import true_positions
from adc.library.numpy.ufuncs import ARRAYS, into
from adc.library.staging import refuse
from adc.primitives.arithmetic import CAST
from adc.specializer import arrays, exceptions
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value


@implements(np.nonzero)
@member(ARRAYS, "nonzero")
@intrinsic
def nonzero(m: Machine, a: Value) -> Value:
    mask = CAST(operands.data(m, a), dtype="bool")
    exceptions.check(m, not mask.type.ndim, ValueError, "Calling nonzero on 0d arrays is not allowed.")
    return tuple(arrays.new(m, positions) for positions in true_positions(mask))


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return nonzero(np.reshape(a, -1))[0]


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    return np.transpose(nonzero(a)) if np.ndim(a) else np.argwhere(np.reshape(a, 1))[:, :0]


def _within(indices: Any, extent: int, mode: str) -> Any:
    """Indices as an int array, brought into range as `mode` says."""
    if isinstance(indices, ARRAYS) and indices.dtype.kind == "f":
        raise TypeError("Cannot cast array data from a float dtype to dtype('int64')")
    indices = np.asarray(indices, int)
    if mode == "raise":
        return indices
    if mode not in ("wrap", "clip"):
        raise ValueError("clipmode must be one of 'clip', 'raise', or 'wrap'")
    return indices % extent if mode == "wrap" else np.clip(indices, 0, extent - 1)


@implements(np.take)
@member(ARRAYS, "take")
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    a, axis = flat_if_none(a, axis)
    return into(out, a[along(axis, _within(indices, a.shape[axis], mode))].copy())


def _index_along(shape: Any, indices: Any, axis: int) -> Any:
    if indices.ndim != len(shape):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    grids = np.ix_(*[np.arange(n) for n in shape])
    return grids[:axis] + (indices,) + grids[axis + 1 :]


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    arr, axis = flat_if_none(arr, axis)
    return arr[_index_along(arr.shape, indices, axis)]


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    if axis is None:
        put(arr, indices, np.broadcast_to(values, indices.shape))
    else:
        arr[_index_along(arr.shape, indices, axis_of(axis, arr.ndim))] = values


def unravelled(flat: Any, shape: Any) -> Any:
    positions: tuple[Any, ...] = ()
    for n in shape[:0:-1]:
        flat, positions = flat // n, (flat % n, *positions)
    return flat + 0, *positions


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    flat, shape = _within(indices, 0, "raise"), as_shape(shape)
    if np.any((flat < 0) | (flat >= np.prod(shape))):
        raise ValueError("index is out of bounds for an array of this size")
    return unravelled(flat, shape[::-1])[::-1] if order in ("F", "f") else unravelled(flat, shape)


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    shape = as_shape(dims)
    modes = (mode,) * len(shape) if isinstance(mode, str) else mode
    if len(multi_index) != len(shape):
        raise ValueError("parameter multi_index must have one item for each dimension")
    flat = 0
    for k in tuple(range(len(shape)))[:: -1 if order in ("F", "f") else 1]:
        positions = _within(multi_index[k], shape[k], modes[k])
        if np.any((positions < 0) | (positions >= shape[k])):
            raise ValueError("invalid entry in coordinates array")
        flat = flat * shape[k] + positions
    return flat


@implements(np.put)
@member(np.ndarray, "put")
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    flat = _within(ind, a.size, mode)
    if np.size(v) > 0:
        a = np.atleast_1d(a)
        a[unravelled(flat, a.shape)] = np.resize(v, flat.shape) if np.ndim(v) else v


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    dtype = np.result_type(dst, src) if isinstance(src, (int, float)) else np.asarray(src).dtype
    if not np.can_cast(dtype, dst.dtype, casting):
        raise TypeError(
            f"Cannot cast array data from {dtype} to {dst.dtype} according to the rule '{casting}'"
        )
    dst[...] = src if where is True else np.where(where, np.asarray(src, dst.dtype), dst)


@implements(np.putmask)
def putmask(a: Any, mask: Any, values: Any) -> None:
    copyto(a, np.resize(values, a.shape), "unsafe", np.reshape(mask, a.shape))


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    put(arr, flatnonzero(np.reshape(mask, arr.shape)), vals)


@implements(np.compress)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, flatnonzero(condition), axis, out)


@member(np.ndarray, "compress")
def _compress(a: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
    return compress(condition, a, axis, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return take(arr, flatnonzero(condition))


@implements(np.trim_zeros)
def trim_zeros(filt: Any, trim: str = "fb") -> Any:
    if np.ndim(filt) != 1:
        refuse("np.trim_zeros is only supported for one dimension", "Slice each axis yourself.")
    filled = flatnonzero(filt)
    start, stop = (filled[0], filled[-1] + 1) if len(filled) else (0, 0)
    return filt[start if "f" in trim.lower() else 0 : stop if "b" in trim.lower() or stop == 0 else len(filt)]


@implements(np.choose)
@member(ARRAYS, "choose")
def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    which = _within(a, len(choices), mode)
    if np.any((which < 0) | (which >= len(choices))):
        raise ValueError("invalid entry in choice array")
    table = choices if isinstance(choices, np.ndarray) else np.stack(np.broadcast_arrays(*choices))
    return into(out, table[(which, *np.indices(table.shape[1:], sparse=True))].copy())


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("list of cases must be same length as list of conditions, and not empty")
    cases = tuple(zip(condlist, [array_or_scalar(each) for each in choicelist]))
    chosen = np.asarray(default, np.result_type(default, *[choice for _, choice in cases]))
    for condition, choice in cases[::-1]:
        chosen = np.where(condition, choice, chosen)
    return chosen


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = np.asarray(x)
    is_single = np.isscalar(condlist) or np.ndim(condlist) == 1 and x.ndim > 0
    masks = [np.asarray(mask, bool) for mask in ([condlist] if is_single else tuple(condlist))]
    if len(funclist) == len(masks) + 1:
        masks.append(~np.any(masks, axis=0))
    if len(funclist) != len(masks):
        raise ValueError("there must be as many functions as conditions, or one more")
    y = np.zeros_like(x)
    for mask, piece in zip(masks, funclist):
        if not callable(piece):
            y[mask] = piece
        elif np.any(mask):
            y[mask] = piece(x[mask], *args, **kw)
    return y
