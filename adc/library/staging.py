"""What library code can ask of the compiler."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from adc.ir.nodes import Atom
from adc.ir.types import OBJECT, Type
from adc.specializer import arrays, host, iteration, knowledge, opaques, operators, quote, reach
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, raw_intrinsic
from adc.specializer.values import Marker, Opaque, Range, Scalar, Value, scalar

F = TypeVar("F", bound=Callable[..., Any])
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
    """Have Python run a function, such as the one that a replacement stands for. No derivative passes."""
    return host.call(m, function, args, kwargs)


@intrinsic
def real_object(m: Machine, cls: type, *args: Value) -> Value:
    """An instance that exists only at run time. From constants, `original` would give its stand-in again."""
    return opaques.evaluate(m, cls, *args)


def in_python(*results: tuple[str, int] | None) -> Callable[[F], F]:
    """Compiled code calls this pure function instead of compiling it. No derivative passes through it.

    It returns a tuple, with an array for each (dtype, rank) given here and any object for each None.
    """
    types = [Type(*result) if result else OBJECT for result in results]

    def register(function: F) -> F:
        def call(m: Machine, *args: Value) -> Value:
            quoter = quote.Quoter(m)
            code = quote.call(function, *quoter.all(args))
            reach.insist_on_current(m, quoter.roots)
            made = host.emit(m, quoter.atoms, code, types, impure=False)
            return tuple(Opaque(atom) if atom.type == OBJECT else arrays.new(m, atom, False) for atom in made)

        implements(function)(intrinsic(call))
        return function

    return register


def first(value, *others):  # type: ignore[no-untyped-def]  # pasted into generated files
    return value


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
