"""Arrays of strings or dates. NumPy works on them at run time, and numeric results are compiled again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from adc.specializer import host, iteration, opaques, operators, registry
from adc.specializer.heap import FixedList
from adc.specializer.machine import Machine
from adc.specializer.values import Opaque, Value


def _is_labels(m: Machine, value: Value) -> bool:
    if type(value) is Opaque:
        return opaques.holds_labels(m, value)
    is_list = isinstance(value, tuple) or type(m.content(value)) is FixedList
    items = iteration.items_of(m, value) if is_list else ()
    return bool(items) and all(operators.is_word(item) or _is_labels(m, item) for item in items)


def _override(m: Machine, function: Any, args: Sequence[Value], kwargs: dict[str, Value]) -> Any:
    if getattr(function, "__module__", None) != "numpy" or not any(_is_labels(m, arg) for arg in args[:2]):
        return None
    return registry.Intrinsic(lambda m, *args, **kwargs: host.call(m, function, args, kwargs))


registry.OVERRIDES.append(_override)
