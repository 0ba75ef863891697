"""Lets a library keep its structure in Python and compile only its numbers. They work uncompiled too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from adc.library.staging import in_python as in_python
from adc.specializer import calls
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports, intrinsic, is_foreign_class, is_library
from adc.specializer.values import Opaque, Value

F = TypeVar("F", bound=Callable[..., Any])


def opaque(cls: F) -> F:
    """Compiled code only passes instances of this class on, so one compilation serves them all."""

    def take(m: Machine, value: Any, read: Any) -> Value:
        if read.source is None:
            return value
        m.outside.guard_type(read.source, type(value))
        return Opaque(m.outside.handle(read.source), type(value))

    imports(cls)(take)  # type: ignore[arg-type]
    return cls


def for_any_sizes(compiled: F) -> F:
    """Have this compiled function assume nothing about lengths and ints, so that it compiles only once."""
    compiled.dispatcher.assumes_typical = False  # type: ignore[attr-defined]
    return compiled


def open_derivatives() -> int:
    """How many times the code at hand may be differentiated."""
    return 0


implements(open_derivatives)(intrinsic(lambda m: m.orders))


def with_spare_orders(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function whose reverse rule calls one with a reverse rule. Forward mode uses up both at once."""
    return function(*args)


@implements(with_spare_orders)
@intrinsic
def _with_spare_orders(m: Machine, function: Value, *args: Value) -> Value:
    orders, m.orders = m.orders, 2 * m.orders
    try:
        return calls.call(m, function, *args)
    finally:
        m.orders = orders


def not_compiled(problem: str, remedy: str) -> None:
    """Does nothing in Python, and is a CompileError in compiled code."""


@implements(not_compiled)
@intrinsic
def _refuse(m: Machine, problem: str, remedy: str) -> Value:
    raise m.error(problem, remedy)


def is_users_class(cls: type) -> bool:
    return not is_foreign_class(cls) and not is_library(cls.__module__)


implements(is_users_class)(intrinsic(lambda m, cls: isinstance(cls, type) and is_users_class(cls)))
