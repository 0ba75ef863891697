"""Splitting an array into views."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.numpy.axes import along, axis_of
from adc.library.staging import known
from adc.specializer import knowledge
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import Range, Value


def _pieces(a: Any, axis: int, ends: Any) -> list[Any]:
    return [a[along(axis, slice(ends[k], ends[k + 1]))] for k in _counting(len(ends) - 1)]


@intrinsic
def _counting(m: Machine, count: Value) -> Value:
    """`range(count)`, unrolled so that a list of views can be made."""
    return Range(0, knowledge.known(m, count, "the number of pieces"), 1, True)


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    a = np.asarray(ary)
    axis = axis_of(axis, a.ndim)
    if np.ndim(indices_or_sections):
        return _pieces(a, axis, (0, *indices_or_sections, None))
    count = known(int(indices_or_sections), "the number of pieces")
    if count <= 0:
        raise ValueError("number sections must be larger than 0.")
    each, longer = divmod(a.shape[axis], count)
    return _pieces(a, axis, [k * each + min(k, longer) for k in _counting(count + 1)])


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    if np.ndim(indices_or_sections):
        return array_split(ary, indices_or_sections, axis)
    axis, count = axis_of(axis, ary.ndim), known(int(indices_or_sections), "the number of pieces")
    if ary.shape[axis] % count or count < 0:
        raise ValueError("array split does not result in an equal division")
    each = ary.shape[axis] // count
    return _pieces(ary, axis, [k * each for k in _counting(count + 1)])


@implements(np.hsplit)
def hsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    return split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@implements(np.vsplit)
def vsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    if ary.ndim < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections, 0)


@implements(np.dsplit)
def dsplit(ary: Any, indices_or_sections: Any) -> list[Any]:
    return split(ary, indices_or_sections, 2)


if hasattr(np, "unstack"):

    @implements(np.unstack)
    def unstack(x: Any, *, axis: int = 0) -> Any:
        return tuple(np.moveaxis(x, axis, 0))
