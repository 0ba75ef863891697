"""Work on the places of a matrix's entries. It is left to NumPy, as no derivative passes through it."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.staging import in_python

_INDICES = ("int64", 1)


@in_python(_INDICES, _INDICES)
def matches(left, right):  # type: ignore[no-untyped-def]  # pasted into generated files
    """The positions of every pair of equal keys."""
    import numpy

    order = numpy.argsort(right, kind="stable")
    low, high = (numpy.searchsorted(right[order], left, side) for side in ("left", "right"))
    lefts = numpy.repeat(numpy.arange(len(left)), high - low)
    return lefts, order[numpy.arange(len(lefts)) - (numpy.cumsum(high - low) - high)[lefts]]


@in_python(_INDICES, _INDICES, _INDICES)
def distinct(major, minor, width):  # type: ignore[no-untyped-def]  # pasted into generated files
    """The places in order, each once, and where each entry went."""
    import numpy

    keys, groups = numpy.unique(major * width + minor, return_inverse=True)
    return *numpy.divmod(keys, max(width, 1)), groups


def summed(groups: Any, values: Any, count: int) -> Any:
    """The sum of the values, or rows of values, in each group."""
    if np.iscomplexobj(values):
        return summed(groups, values.real, count) + 1j * summed(groups, values.imag, count)
    sums = np.zeros((count, *values.shape[1:]), values.dtype)
    np.add.at(sums, groups, values)
    return sums


def selection(key: Any, count: int) -> Any:
    """The positions that an index picks along an axis."""
    if isinstance(key, slice):
        return np.arange(count)[key]
    key = np.asarray(key)
    if key.dtype == bool:
        return np.arange(count)[key]
    if np.any((key < -count) | (key >= count)):
        raise IndexError("index out of range")
    return np.asarray(np.where(key < 0, key + count, key), int)


def places(key: Any, shape: Any) -> Any:
    """The rows and columns that a subscript picks, and whether it means every pair of them."""
    i, j = key if isinstance(key, tuple) else (key, slice(None))
    rows, columns = selection(i, shape[0]), selection(j, shape[1])
    if isinstance(i, slice) or isinstance(j, slice):
        return rows, columns, True
    return rows, columns, rows.ndim == 2 and columns.ndim > 0
