"""Questions about dtypes and kinds of value, all answered at compile time."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.numpy import operands
from adc.specializer import arrays, exceptions, iteration
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import Abstract, Array, Value, class_of_number, is_number


def _example(m: Machine, value: Value) -> Any:
    """A real object of the same type, where the numbers in it make no difference."""
    if is_number(value):
        return class_of_number(value)(0)
    if isinstance(value, Abstract):
        data = operands.data(m, value)
        return np.zeros((1,) * data.type.ndim, data.type.dtype)
    return value


def _by_example(function: Any) -> Any:
    def run(m: Machine, *args: Value, **options: Value) -> Value:
        examples = [_example(m, arg) for arg in args]
        try:
            return m.outside.fresh(function(*examples, **options))
        except (TypeError, ValueError) as error:
            exceptions.fail(m, type(error), *error.args)

    return intrinsic(run)


for _function in (np.result_type, np.can_cast, np.common_type, np.finfo, np.iinfo):
    implements(_function)(_by_example(_function))


@implements(np.isscalar)
@intrinsic
def isscalar(m: Machine, element: Value) -> bool:
    return issubclass(m.class_of(element) or object, (int, float, complex, str, bytes, np.generic))


@implements(np.iterable)
@intrinsic
def iterable(m: Machine, y: Value) -> bool:
    if type(y) is Array:
        return bool(arrays.shape(m, y))
    return iteration.is_sequence(m, y) or hasattr(m.class_of(y), "__iter__")


def array_or_scalar(value: Any) -> Any:
    """`np.asarray`, but a Python number stays one, so that it still defers to the dtype of an array."""
    return value if np.isscalar(value) else np.asarray(value)
