"""What the versions of SciPy's solvers share. SciPy itself finds the answer, and they add its derivatives."""

from __future__ import annotations

from typing import Any

from adc.ir.types import Type
from adc.primitives.arithmetic import STOP_GRADIENT
from adc.specializer import arrays, calls, derivatives, host, rules
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic
from adc.specializer.values import Value, scalar


@intrinsic
def orders(m: Machine) -> int:
    """How many times this code may be differentiated."""
    return m.orders


@intrinsic
def found(m: Machine, answer: Value, rank: int = 0) -> Value:
    """Part of what SciPy gave, as a float or an array through which no derivative passes."""
    data = STOP_GRADIENT(host.coerced(answer, Type("float64", rank)))
    return arrays.new(m, data) if rank else scalar(data)


@intrinsic
def jacobian(m: Machine, function: Value, x: Value) -> Value:
    return derivatives.jacobian(m, function, (x,), "forward", True)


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
    return lambda x: _call_again(function, x, *(args if isinstance(args, tuple) else (args,)))
