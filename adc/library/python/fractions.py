"""`fractions`: beside a float, a Fraction is a float."""

from __future__ import annotations

import operator
from fractions import Fraction
from typing import Any

from adc.library.staging import original
from adc.specializer.registry import member


def _register(name: str, combine: Any) -> None:
    exact = getattr(Fraction, name)

    @member(Fraction, name)
    def method(fraction: Any, other: Any) -> Any:
        return (
            combine(float(fraction), other) if isinstance(other, float) else original(exact, fraction, other)
        )


def _reflected(combine: Any) -> Any:
    return lambda a, b: combine(b, a)


for _name in ("add", "sub", "mul", "truediv"):
    _register(f"__{_name}__", getattr(operator, _name))
    _register(f"__r{_name}__", _reflected(getattr(operator, _name)))
