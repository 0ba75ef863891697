"""Lets compiled code be freed with its function, by keeping it from referring to that function."""

from __future__ import annotations

import weakref
from dataclasses import replace
from types import CodeType, FunctionType
from typing import Any

from adc.ir.code import Code, Named
from adc.specializer.derivatives import PullbackCode
from adc.specializer.program import Program


class Home:
    """What all closures over one piece of code share. A call brings it along, as `home`."""

    __slots__ = ("code", "names", "is_subjects")

    def __init__(self, function: Any, subject: Any):
        self.is_subjects = function is subject and type(function) is FunctionType
        code = getattr(function, "__code__", None) or getattr(function, "code", None)
        self.code = code if isinstance(code, CodeType | PullbackCode) else type(function)
        self.names = getattr(function, "__globals__", None)

    def taken_out_of(self, program: Program) -> Program:
        """The same program, which finds these objects in its caller's `home`."""
        paths = {Named(value): f"home.{name}" for name in ("code", "names") if (value := getattr(self, name))}
        # A function's class and globals never change, so its address vouches for them.
        vouched = (
            Code.of("type(", 0, ") is ", Named(FunctionType)),
            Code.of(0, ".__globals__ is ", Named(self.names)),
        )
        steps = [step for step in program.steps if not (self.is_subjects and step.code in vouched)]
        moved = lambda code: Code(tuple(paths.get(part, part) for part in code.parts))
        return replace(
            program,
            steps=[step._replace(code=moved(step.code)) for step in steps],
            operands=list(map(moved, program.operands)),
            epilogue=list(map(moved, program.epilogue)),
            written=list(map(moved, program.written)),
        )


class Address:
    """A key for a Home, which does not keep its code or its globals alive."""

    __slots__ = ("code", "_numbers")

    def __init__(self, home: Home):
        self.code, self._numbers = weakref.ref(home.code), (id(home.code), id(home.names), home.is_subjects)

    def __hash__(self) -> int:
        return hash(self._numbers)

    def __eq__(self, other: Any) -> bool:
        return self._numbers == other._numbers and self.code() is other.code()
