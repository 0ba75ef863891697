"""Sums, products and extremes along axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from adc.ir.nodes import ONE, Atom, Const, Primitive
from adc.library.numpy import operands
from adc.library.numpy.axes import flat_if_none
from adc.library.numpy.ufuncs import ARRAYS, into
from adc.primitives.arithmetic import CAST, EQ, MAXIMUM, MINIMUM, SELECT
from adc.primitives.arrays import BROADCAST, RESHAPE
from adc.primitives.joining import CONCATENATE
from adc.primitives.reductions import ARGMAX, ARGMIN, MAX, MIN, SUM
from adc.primitives.scans import PROD
from adc.specializer import arrays, exceptions, knowledge
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value

Axes = tuple[int, ...]


def _axes(m: Machine, axis: Value, rank: int) -> Axes:
    if not rank and type(axis) is int and axis in (0, -1):  # NumPy lets these pass on a scalar
        return ()
    return tuple(sorted(operands.axes_of(m, axis, rank)))


def _masked(m: Machine, data: Atom, where: Value, neutral: Atom) -> Atom:
    if where is True:
        return data
    return SELECT(operands.fitted(m, operands.data(m, where), data.shape, "bool"), data, neutral)


def _finished(m: Machine, result: Atom, a: Value, axes: Axes, keepdims: Value, out: Value) -> Value:
    if knowledge.known(m, keepdims, "`keepdims`"):
        result = RESHAPE(result, *[ONE if k in axes else n for k, n in enumerate(operands.data(m, a).shape)])
    return into.run(m, out, arrays.result(m, result, operands.is_c_ordered(m, a)), "unsafe")


def accumulated(m: Machine, a: Value, dtype: Value) -> tuple[Atom, str]:
    """An operand in the dtype that sums and products are computed in, and the dtype of their result."""
    data = operands.data(m, a)
    wanted = np.sum(np.zeros(1, data.type.dtype), dtype=dtype).dtype
    working = wanted.name if wanted.kind in "fc" else "uint64" if wanted.kind == "u" else "int64"
    return CAST(CAST(data, dtype=wanted.name), dtype=working), wanted.name


def _product(data: Atom, axes: Axes) -> Atom:
    for axis in reversed(axes):
        data = PROD(data, axis=axis)
    return data


def _arithmetic(reduce: Callable[..., Atom], combine: Callable[[Atom, Atom], Atom], identity: int) -> Any:
    def run(
        m: Machine,
        a: Value,
        axis: Value = None,
        dtype: Value = None,
        out: Value = None,
        keepdims: Value = False,
        initial: Value = None,
        where: Value = True,
    ) -> Value:
        data, wanted = accumulated(m, a, dtype)
        axes = _axes(m, axis, data.type.ndim)
        result = reduce(_masked(m, data, where, Const(identity, data.type.element)), axes=axes)
        if initial is not None:
            result = combine(result, operands.fitted(m, operands.data(m, initial), (), data.type.dtype))
        return _finished(m, CAST(result, dtype=wanted), a, axes, keepdims, out)

    return intrinsic(run)


sum_ = implements(np.sum)(member(ARRAYS, "sum")(_arithmetic(SUM, Atom.__add__, 0)))
prod = implements(np.prod)(member(ARRAYS, "prod")(_arithmetic(_product, Atom.__mul__, 1)))


def _lengthened(data: Atom, axes: Axes, filler: Atom) -> Atom:
    """With one more element on each of these axes, so that none is empty."""
    for k in axes:
        data = CONCATENATE(data, BROADCAST(filler, *data.shape[:k], ONE, *data.shape[k + 1 :]), axis=k)
    return data


def _extreme(prim: Primitive, combine: Primitive) -> Any:
    def run(
        m: Machine,
        a: Value,
        axis: Value = None,
        out: Value = None,
        keepdims: Value = False,
        initial: Value = None,
        where: Value = True,
    ) -> Value:
        given = operands.data(m, a)
        data = CAST(given, dtype="int64") if given.type.dtype == "bool" else given
        axes, name = _axes(m, axis, data.type.ndim), f"reduction operation {combine.name}"
        if initial is None:
            exceptions.check(m, where is not True, ValueError, f"{name} needs 'initial' to use a where mask")
            for k in axes:
                message = f"zero-size array to {name} which has no identity"
                exceptions.check(m, EQ(data.shape[k], 0), ValueError, message)
            result = prim(data, axes=axes)
        else:
            dtype = data.type.dtype
            ends = (-np.inf, np.inf) if data.type.is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            neutral = Const(ends[prim is MIN], data.type.element)
            result = prim(_lengthened(_masked(m, data, where, neutral), axes, neutral), axes=axes)
            result = combine(result, operands.fitted(m, operands.data(m, initial), (), dtype))
        return _finished(m, CAST(result, dtype=given.type.dtype), a, axes, keepdims, out)

    return intrinsic(run)


implements(np.max, np.amax)(member(ARRAYS, "max")(_extreme(MAX, MAXIMUM)))
implements(np.min, np.amin)(member(ARRAYS, "min")(_extreme(MIN, MINIMUM)))


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return np.subtract(np.max(a, axis, None, keepdims), np.min(a, axis, None, keepdims), out)


@intrinsic
def _search_last_axis(m: Machine, a: Value, largest: bool) -> Value:
    data, prim = operands.data(m, a), ARGMAX if largest else ARGMIN
    exceptions.check(m, EQ(data.shape[-1], 0), ValueError, f"attempt to get {prim.name} of an empty sequence")
    return arrays.result(m, prim(CAST(data, dtype="uint8") if data.type.dtype == "bool" else data))


def _position(a: Any, axis: Any, keepdims: bool, largest: bool) -> Any:
    lines, k = flat_if_none(a, axis)
    positions = _search_last_axis(np.moveaxis(lines, k, -1), largest)
    if keepdims:
        return np.reshape(positions, (1,) * np.ndim(a)) if axis is None else np.expand_dims(positions, k)
    return positions


@implements(np.argmax)
@member(ARRAYS, "argmax")
def argmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return into(out, _position(a, axis, keepdims, True))


@implements(np.argmin)
@member(ARRAYS, "argmin")
def argmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return into(out, _position(a, axis, keepdims, False))


_COUNTS_AS_INT = type(np.count_nonzero([1])) is int  # as before NumPy 2.3


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    count = np.sum(np.asarray(a, bool), axis, keepdims=keepdims)
    return int(count) if _COUNTS_AS_INT and axis is None and not keepdims else count


@implements(np.any)
@member(ARRAYS, "any")
def any_(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    return into(out, np.sum(np.asarray(a, bool), axis, keepdims=keepdims, where=where) > 0)


@implements(np.all)
@member(ARRAYS, "all")
def all_(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    return into(out, np.sum(~np.asarray(a, bool), axis, keepdims=keepdims, where=where) == 0)
