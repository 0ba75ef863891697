"""Enums. Their members are constants; those that are also numbers compute as their values."""

from __future__ import annotations

import enum
import operator
from typing import Any

from adc.specializer import exceptions, operators
from adc.specializer.expressions import BINARY
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic, member
from adc.specializer.values import Abstract, Value


def _folded(function: Any) -> Any:
    def run(m: Machine, *args: Value) -> Value:
        if any(isinstance(arg, Abstract) for arg in args):
            raise m.error("this operation on an enum needs constants", "Use the member's value instead.")
        try:
            return function(*args)
        except (KeyError, TypeError, ValueError) as error:
            exceptions.fail(m, type(error), *error.args)

    return intrinsic(run)


member(enum.EnumMeta, "__getitem__")(_folded(operator.getitem))
member((enum.EnumMeta, enum.Flag), "__contains__")(_folded(operator.contains))
member(enum.EnumMeta, "__reversed__")(lambda cls: reversed(tuple(cls)))
for _name in ("or", "and", "xor", "invert"):
    member(enum.Flag, f"__{_name}__")(_folded(getattr(operator, f"__{_name}__")))


@member(enum.EnumMeta, "__call__")
def _with_value(cls: Any, value: Any) -> Any:
    """`cls(value)`, for a value that is only known at run time."""
    for each in cls:
        if each.value == value:
            return each
    raise ValueError(f"{value!r} is not a valid {cls.__name__}")


def _as_number(name: str, reflected: bool) -> Any:
    def run(m: Machine, own: Any, other: Value) -> Value:
        return operators.binary(m, name, *((other, own.value) if reflected else (own.value, other)))

    return intrinsic(run)


for _name in BINARY.values():
    member(enum.IntEnum, f"__{_name}__")(_as_number(_name, False))
    if hasattr(int, f"__r{_name}__"):
        member(enum.IntEnum, f"__r{_name}__")(_as_number(_name, True))
