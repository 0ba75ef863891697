"""What library code can ask of the compiler."""

from __future__ import annotations

from typing import Any

from adc.ir.nodes import Atom
from adc.specializer import host, iteration, knowledge, operators
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic, raw_intrinsic
from adc.specializer.values import Marker, Opaque, Range, Scalar, Value, scalar

MISSING: Any = Marker("<missing>")  # a default that differs from every argument, None included


@intrinsic
def known(m: Machine, value: Value, what: str) -> Value:
    """An int, a bool or a tuple of them, at compile time. `what` names it if it cannot be had."""
    return knowledge.known(m, value, what)


@intrinsic
def is_known(m: Machine, value: Value) -> bool:
    """Whether a number is a constant."""
    return type(value) is not Scalar or not isinstance(scalar(value.atom), Scalar)


@raw_intrinsic
def refuse(m: Machine, problem: str, remedy: str) -> Value:
    """Stop compiling, with a CompileError at the user's line."""
    raise m.error(problem, remedy)


@intrinsic
def original(m: Machine, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    """Run the function that a replacement stands for, in a case that it lacks. No derivative passes."""
    return host.call(m, function, args, kwargs)


@intrinsic
def is_opaque(m: Machine, value: Value) -> bool:
    """Whether an object exists only at run time."""
    return type(value) is Opaque


@intrinsic
def are_sequences(m: Machine, *values: Value) -> bool:
    """Whether each has a length and can be indexed by position."""
    return all(iteration.is_sequence(m, value) for value in values)


@intrinsic
def positions(m: Machine, count: Value, *sequences: Value) -> Value:
    """`range(count)`, for indexing these sequences: it is unrolled if one of them is a known structure."""
    stop: Atom = operators.as_index(m, count)
    return Range(0, scalar(stop), 1, any(iteration.is_unrolled(m, sequence) for sequence in sequences))
