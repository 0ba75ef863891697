"""`np.pad`."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.numpy.axes import along, with_extent
from adc.library.staging import refuse
from adc.specializer.registry import implements

_STATISTICS: dict[str, Any] = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}
_OPTIONS = {
    **dict.fromkeys(_STATISTICS, "stat_length"),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(("edge", "wrap", "empty"), ""),
    "constant": "constant_values",
    "linear_ramp": "end_values",
}


def _pair(values: Any, axis: int, rank: int) -> Any:
    """What an argument says for the two ends of an axis. Taking it apart by hand keeps known ints known."""
    depth = np.ndim(values)
    if depth == 0:
        return values, values
    if depth > 2 or depth == 2 and len(values) not in (1, rank):
        raise ValueError("operands could not be broadcast together: give one pair, or one for each axis")
    ends = values if depth == 1 else values[axis % len(values)]
    if len(ends) not in (1, 2):
        raise ValueError("operands could not be broadcast together: an axis has two ends")
    return ends[0], ends[-1]


def _copied(a: Any, axis: int, before: int, after: int, mode: str, odd: bool) -> Any:
    n = a.shape[axis]
    k = np.arange(-before, n + after)
    if mode == "wrap":
        return np.take(a, k % max(n, 1), axis)
    period = max(2 * n if mode == "symmetric" else 2 * n - 2, 1)
    turns, phase = np.divmod(k, period)
    is_mirrored = phase >= n
    values = np.take(a, np.where(is_mirrored, period - phase - (mode == "symmetric"), phase), axis)
    if not odd:
        return values
    # Mirroring about both ends in turn climbs by twice their difference in each period.
    first, last = a[along(axis, slice(1))], a[along(axis, slice(-1, None))]
    spread = (...,) + (None,) * (a.ndim - axis - 1)
    climb = 2 * (last - first) * turns[spread].astype(a.dtype)
    return np.where(is_mirrored[spread], 2 * last - values, values) + climb


def _border(a: Any, axis: int, width: int, mode: str, option: Any) -> Any:
    """What goes before the start of an axis."""
    shape = with_extent(a.shape, axis, width)
    if mode == "linear_ramp":
        return np.linspace(option, a[along(axis, 0)], width, False, dtype=a.dtype, axis=axis)
    if mode in _STATISTICS:
        value = _STATISTICS[mode](a[along(axis, slice(option))], axis, keepdims=True)
        return np.full(shape, np.round(value) if a.dtype.kind in "iu" else value, a.dtype)
    return np.full(shape, a[along(axis, slice(1))] if mode == "edge" else option, a.dtype)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    if not isinstance(mode, str):
        refuse("np.pad cannot take a function as its mode here", "Use a named mode, or np.concatenate.")
    if mode not in _OPTIONS:
        raise ValueError(f"mode '{mode}' is not supported")
    option = kwargs.pop(_OPTIONS[mode], None if mode in _STATISTICS else 0)
    if kwargs:
        raise ValueError(f"unsupported keyword arguments for mode '{mode}'")
    a = np.array(array)
    if isinstance(pad_width, dict):
        by_axis = {k % a.ndim: _pair(width, 0, 1) for k, width in pad_width.items()}
        pad_width = [by_axis.get(k, (0, 0)) for k in tuple(range(a.ndim))]
    for axis in tuple(range(a.ndim)):
        before, after = _pair(pad_width, axis, a.ndim)
        if not isinstance(before + after, (int, np.integer)):
            raise TypeError("`pad_width` must be of integral type.")
        if before < 0 or after < 0:
            raise ValueError("index can't contain negative values")
        if mode not in ("constant", "empty") and a.shape[axis] == 0 and before + after > 0:
            raise ValueError("can't extend an empty axis using modes other than 'constant' or 'empty'")
        if mode in ("wrap", "reflect", "symmetric"):
            a = _copied(a, axis, before, after, mode, option == "odd")
        else:
            first, last = (None, None) if option is None else _pair(option, axis, a.ndim)
            end = np.flip(_border(np.flip(a, axis), axis, after, mode, last), axis)
            a = np.concatenate((_border(a, axis, before, mode, first), a, end), axis)
    return a
