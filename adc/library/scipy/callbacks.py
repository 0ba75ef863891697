"""What the versions of SciPy's solvers share. SciPy itself finds the answer, and they add its derivatives."""

from __future__ import annotations

from typing import Any

from adc.ir.types import Type
from adc.library.numpy import operands
from adc.library.numpy.operands import constant
from adc.primitives.arithmetic import CAST, STOP_GRADIENT
from adc.specializer import arrays, calls, derivatives, opaques, rules
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic
from adc.specializer.values import Opaque, Value, scalar


@intrinsic
def orders(m: Machine) -> int:
    """How many times this code may be differentiated."""
    return m.orders


@intrinsic
def found(m: Machine, answer: Value, rank: int = 0, dtype: str = "float64") -> Value:
    """Part of what SciPy gave, as a number or an array through which no derivative passes."""
    atom = opaques.coerced(answer, Type(dtype, rank)) if type(answer) is Opaque else operands.data(m, answer)
    data = STOP_GRADIENT(CAST(atom, dtype=dtype))
    return arrays.new(m, data) if rank else scalar(data)


@intrinsic
def jacobian(m: Machine, function: Value, x: Value) -> Value:
    return derivatives.jacobian(m, function, (x,), "forward", True)


@intrinsic
def gradient(m: Machine, function: Value, x: Value) -> Value:
    return derivatives.jacobian(m, function, (x,), "reverse", True)


@intrinsic
def slope(m: Machine, function: Value) -> Value:
    """The derivative of a function of one number, at zero."""
    return derivatives.forward(m, function, (0.0,), (1.0,), lambda leaf: None)[1]


@intrinsic
def _call_again(m: Machine, function: Value, *args: Value) -> Value:
    before = dict(m.state.heap)
    result = calls.call(m, function, *args)
    if rules.has_written(m, before):
        raise m.error(
            "the function given to this solver changes something outside itself",
            "Have it only return a value: its derivative takes more calls than SciPy makes.",
        )
    return result


def with_arguments(function: Any, args: Any) -> Any:
    return lambda *x: _call_again(function, *x, *(args if isinstance(args, tuple) else (args,)))


def moving(value: Any, like: Any) -> Any:
    """One's value, with the other's derivatives."""
    return value + (like - constant(like))


def updated_result(answer, parts):  # type: ignore[no-untyped-def]  # pasted into generated files
    import copy

    result = copy.copy(answer)
    for name, value in parts.items():
        setattr(result, name, value)
    return result


class Result:
    """SciPy's record of an answer, some parts of which have derivatives."""

    stands_for, export = dict, staticmethod(updated_result)

    def __init__(self, answer: Any, **parts: Any):
        self._answer, self._parts = answer, parts

    def __getattr__(self, name: str) -> Any:
        return self._parts[name] if name in self._parts else getattr(self._answer, name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)
