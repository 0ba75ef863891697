"""Running sums, products and extremes."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.ir.nodes import Primitive
from adc.library.numpy import operands
from adc.library.numpy.axes import flat_if_none, with_extent
from adc.library.numpy.reductions import accumulated
from adc.library.numpy.statistics import without_nan
from adc.library.numpy.ufuncs import ARRAYS, into
from adc.primitives.arithmetic import CAST
from adc.primitives.reductions import CUMSUM
from adc.primitives.scans import CUMLOGSUMEXP, CUMMAX, CUMMIN, CUMPROD
from adc.specializer import arrays
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value


def _running(prim: Primitive) -> Any:
    def run(m: Machine, a: Value, axis: int, dtype: Value) -> Value:
        data, wanted = accumulated(m, a, dtype)
        return arrays.new(m, CAST(prim(data, axis=axis), dtype=wanted), operands.is_c_ordered(m, a))

    return intrinsic(run)


running_sum, running_product = _running(CUMSUM), _running(CUMPROD)
running_max, running_min, running_log_sum = _running(CUMMAX), _running(CUMMIN), _running(CUMLOGSUMEXP)


@implements(np.cumsum)
@member(ARRAYS, "cumsum")
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return into(out, running_sum(*flat_if_none(a, axis), dtype), "unsafe")


@implements(np.cumprod)
@member(ARRAYS, "cumprod")
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return into(out, running_product(*flat_if_none(a, axis), dtype), "unsafe")


@implements(np.nancumsum)
def nancumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return cumsum(without_nan(a, 0), axis, dtype, out)


@implements(np.nancumprod)
def nancumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return cumprod(without_nan(a, 1), axis, dtype, out)


def _led_by(identity: int, x: Any, axis: Any, include_initial: bool) -> Any:
    if axis is None and np.ndim(x) > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    x, axis = flat_if_none(x, axis)
    if include_initial:
        return np.concatenate((np.full(with_extent(x.shape, axis, 1), identity, x.dtype), x), axis)
    return x


if hasattr(np, "cumulative_sum"):

    @implements(np.cumulative_sum)
    def cumulative_sum(
        x: Any, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: bool = False
    ) -> Any:
        return cumsum(_led_by(0, x, axis, include_initial), axis, dtype, out)

    @implements(np.cumulative_prod)
    def cumulative_prod(
        x: Any, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: bool = False
    ) -> Any:
        return cumprod(_led_by(1, x, axis, include_initial), axis, dtype, out)
