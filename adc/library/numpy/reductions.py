"""Sums and extremes along axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.ir.nodes import ONE, Atom, Primitive
from adc.library.numpy import operands
from adc.library.numpy.ufuncs import ARRAYS, deliver
from adc.primitives.arithmetic import CAST, EQ
from adc.primitives.arrays import RESHAPE, size
from adc.primitives.reductions import MAX, MIN, SUM
from adc.specializer import exceptions
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value, scalar


def _reduced(m: Machine, prim: Primitive, data: Atom, axis: Value, keepdims: Value) -> Atom:
    axes = tuple(sorted(operands.axes_of(m, axis, data.type.ndim)))
    for k in axes if prim is not SUM else ():
        exceptions.check(
            m,
            EQ(data.shape[k], 0),
            ValueError,
            f"zero-size array to reduction operation {prim.name}imum which has no identity",
        )
    result = prim(data, axes=axes)
    return (
        RESHAPE(result, *[ONE if k in axes else n for k, n in enumerate(data.shape)]) if keepdims else result
    )


@implements(np.sum)
@member(ARRAYS, "sum")
@intrinsic
def sum_(
    m: Machine, a: Value, axis: Value = None, dtype: Value = None, out: Value = None, keepdims: Value = False
) -> Value:
    data = operands.data(m, a)
    wanted = np.sum(np.zeros(1, data.type.dtype), dtype=dtype).dtype
    summed_as = wanted.name if wanted.kind == "f" else "uint64" if wanted.kind == "u" else "int64"
    total = _reduced(m, SUM, CAST(CAST(data, dtype=wanted.name), dtype=summed_as), axis, keepdims)
    return deliver(m, CAST(total, dtype=wanted.name), out, c_order=operands.is_c_ordered(m, a))


def _extreme(prim: Primitive) -> Any:
    def run(m: Machine, a: Value, axis: Value = None, out: Value = None, keepdims: Value = False) -> Value:
        data = operands.data(m, a)
        ordered = CAST(data, dtype="int64") if data.type.dtype == "bool" else data
        result = CAST(_reduced(m, prim, ordered, axis, keepdims), dtype=data.type.dtype)
        return deliver(m, result, out, c_order=operands.is_c_ordered(m, a))

    return intrinsic(run)


implements(np.max, np.amax)(member(ARRAYS, "max")(_extreme(MAX)))
implements(np.min, np.amin)(member(ARRAYS, "min")(_extreme(MIN)))


@implements(np.any)
@member(ARRAYS, "any")
def any_(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(np.asarray(a, bool), axis, keepdims=keepdims) > 0


@implements(np.all)
@member(ARRAYS, "all")
def all_(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(~np.asarray(a, bool), axis, keepdims=keepdims) == 0


@implements(np.mean)
@member(ARRAYS, "mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    a = np.asarray(a)
    total = np.sum(a, axis, float if dtype is None and a.dtype.kind != "f" else dtype, keepdims=keepdims)
    return total / count(a, axis)


@intrinsic
def count(m: Machine, a: Value, axis: Value) -> Value:
    """How many elements a reduction over these axes combines."""
    shape = operands.data(m, a).shape
    return scalar(size([shape[k] for k in operands.axes_of(m, axis, len(shape))]))
