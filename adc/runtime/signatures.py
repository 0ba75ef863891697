"""The parameters of a generated function, each with an example of its argument."""

from __future__ import annotations

import ast
import enum
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from adc.ir.code import Code
from adc.specializer.quote import literal

Parameter = inspect.Parameter


class Slot(NamedTuple):
    parameter: Parameter
    example: Any
    by_keyword: bool = False  # how the operator is given it, whatever the signature says

    @property
    def name(self) -> str:
        return self.parameter.name


def _spelled(default: Any) -> Code | None:
    """None if a file cannot write this default down."""
    name = getattr(default, "__qualname__", "<")
    if type(default) is float or isinstance(default, enum.Enum | np.ufunc) or "<" not in name:
        return None if default is Parameter.empty else literal(default)
    try:
        return Code.of(repr(default)) if ast.literal_eval(repr(default)) == default else None
    except (ValueError, SyntaxError):
        return None


def slots_of(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> list[Slot]:
    """Variadic parameters are spelled out. One whose default cannot be written down is fixed at it."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        signature = inspect.signature(lambda *args, **kwargs: None)
    given = signature.bind(*args, **kwargs).arguments
    slots: list[Slot] = []
    by_keyword = after_default = False
    for name, parameter in signature.parameters.items():
        default = parameter.default if _spelled(parameter.default) else Parameter.empty
        if parameter.kind is Parameter.VAR_POSITIONAL:
            values = enumerate(given.get(name, ()))
            slots += [Slot(Parameter(f"{name}{k}", Parameter.POSITIONAL_OR_KEYWORD), v) for k, v in values]
        elif parameter.kind is Parameter.VAR_KEYWORD:
            items = given.get(name, {}).items()
            slots += [Slot(Parameter(key, Parameter.KEYWORD_ONLY), v, True) for key, v in items]
        elif name in given or default is not Parameter.empty:
            by_keyword |= parameter.kind is Parameter.KEYWORD_ONLY
            by_keyword |= after_default and default is Parameter.empty
            after_default |= default is not Parameter.empty
            kind = Parameter.KEYWORD_ONLY if by_keyword else parameter.kind
            slots.append(Slot(Parameter(name, kind, default=default), given.get(name, default), by_keyword))
        else:
            by_keyword = True
    return slots


def with_extra(slots: list[Slot], examples: dict[str, Any]) -> list[Slot]:
    """More required parameters, last. They are keyword-only where Python allows nothing else."""
    plain = all(not slot.by_keyword and slot.parameter.default is Parameter.empty for slot in slots)
    kind = Parameter.POSITIONAL_OR_KEYWORD if plain else Parameter.KEYWORD_ONLY
    return [*slots, *[Slot(Parameter(name, kind), value, True) for name, value in examples.items()]]


def signature_code(slots: Sequence[Slot]) -> Code:
    """What stands between the parentheses of the `def`."""
    kinds = [slot.parameter.kind for slot in slots]
    items = [
        Code.of(f"{slot.name}=", default)
        if (default := _spelled(slot.parameter.default))
        else Code.of(slot.name)
        for slot in slots
    ]
    if Parameter.KEYWORD_ONLY in kinds:
        items.insert(kinds.index(Parameter.KEYWORD_ONLY), Code.of("*"))
    if Parameter.POSITIONAL_ONLY in kinds:
        items.insert(kinds.count(Parameter.POSITIONAL_ONLY), Code.of("/"))
    return Code.listing(items)
