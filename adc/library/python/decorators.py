"""What the standard library's decorators make of a function."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from adc.ir.code import Named
from adc.ir.immutable import immutable
from adc.specializer import objects
from adc.specializer.machine import Machine
from adc.specializer.registry import imports, raw_intrinsic
from adc.specializer.values import Partial, Value

Importer = Callable[[Machine, Any, Any], Value]
_WRAPPERS: dict[types.CodeType, Importer] = {}


@immutable
class Decorated(Partial):
    """A wrapper. Its first argument is the function that it wraps and is named after."""

    binds_like_a_method = True

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "__wrapped__":
            return self.args[0]
        if name.startswith("__"):
            return objects.find_attribute(m, self.args[0], name)
        raise m.error(
            f"`{name}` of a decorated function is not supported", "Use it outside the compiled function."
        )


@raw_intrinsic
def decorated(m: Machine, wrapper: Value, wrapped: Value, *args: Value) -> Value:
    """A function that calls `wrapper(wrapped, *args, ...)`."""
    return Decorated(m.outside.take(wrapper, None) if callable(wrapper) else wrapper, (wrapped, *args))


def imports_wrappers_of(decorator: Callable[[Any], Any]) -> Callable[[Importer], Importer]:
    """As `imports`, for the plain functions that a decorator returns."""

    def register(importer: Importer) -> Importer:
        _WRAPPERS[decorator(lambda: None).__code__] = importer
        return importer

    return register


@imports(types.FunctionType)
def _import_wrapper(m: Machine, value: Any, read: Any) -> Value:
    if value.__code__ not in _WRAPPERS:
        return NotImplemented
    if source := read.source:
        m.outside.guard(
            f"{source.label} has the same decorator", source.code, ".__code__ is ", Named(value.__code__)
        )
    return _WRAPPERS[value.__code__](m, value, read)
