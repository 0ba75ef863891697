"""A compiled function as a standalone Python module."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple

from adc.backends.interface import Interface
from adc.errors import CompileError
from adc.ir.code import Code, Named
from adc.runtime.compiled import Compiled
from adc.runtime.dispatch import compile_call, describe_call, written_function
from adc.runtime.signatures import Slot, signature_code, slots_of
from adc.specializer.inputs import name_for
from adc.specializer.program import RESULTS, Program


class Captured(NamedTuple):
    """In place of a module's number: the function is a closure, and this input is one of its variables."""

    position: int


class Unit(NamedTuple):
    """One generated function."""

    program: Program
    interface: Interface


@dataclass
class Request:
    """What to generate. The examples in `slots` give the types, ranks and structure of the arguments."""

    function: Compiled
    slots: list[Slot]
    name: str
    doc: str
    known: Sequence[str] = ()  # labels of inputs, such as `x.shape[0]`, to fix at their examples
    host: ModuleType | None = None  # the module whose text the function becomes part of

    def compiled(self) -> Unit:
        flags = [slot.name for slot in self.slots if type(slot.example) is bool]
        try:
            program = self._program(self.known)
        except CompileError:
            if not flags:
                raise
            program = self._program([*self.known, *flags])  # one may select code that adc cannot compile
        return Unit(program, self._interface(program))

    def _program(self, known: Sequence[str]) -> Program:
        plan, positional = self.function.plan, [slot for slot in self.slots if not slot.by_keyword]
        args = [slot.example for slot in positional]
        kwargs = {slot.name: slot.example for slot in self.slots if slot.by_keyword}
        call = describe_call(plan.operator, self.function.subject, plan.options, args, kwargs)
        names = [call.names[0], *[slot.name for slot in positional]]
        call = replace(call, names=names, known=known, live_numbers=self.host is not None)
        return compile_call(call, [], standalone=True)

    def _interface(self, program: Program) -> Interface:
        parameters = [slot.name for slot in self.slots]
        count, inputs = len(program.labels), len(program.operands)
        # What each local of the program is in the file: a parameter, a path from one, or a variable.
        meanings = {k: Code.of(name) for k, name in enumerate(parameters, 1)}
        meanings.update((RESULTS + k, Code.of(count + inputs + k)) for k in range(len(program.block.results)))

        def spelled(code: Code) -> Code:
            parts = self._at_home(code, parameters).parts
            return Code.of(*[meanings.get(part, part) if isinstance(part, int) else part for part in parts])

        # The epilogue may rebind an attribute or item, so it cannot follow a path through one.
        kept = {part for code in program.epilogue for part in code.parts}
        prologue = []
        for step in program.steps:
            if step.local is None:
                message = f"{self.name} assumes that {step.reason}"
                prologue.append(Code.of("if not (", spelled(step.code), f"): raise TypeError({message!r})"))
            elif step.checks or step.local in kept or not _is_path(step.code):
                prologue.append(Code.of(step.local, " = ", spelled(step.code)))
            else:
                meanings[step.local] = spelled(step.code)
        prologue += [
            Code.of(count + k, " = ", spelled(code))
            for k, code in enumerate(program.operands)
            if k not in program.constants
        ]
        captured = [k for k, value in program.constants.items() if isinstance(value, Captured)]
        return Interface(
            self.name,
            self.doc,
            signature_code(self.slots),
            parameters,
            list(map(name_for, program.labels)),
            prologue,
            list(map(spelled, program.epilogue)),
            {k: value for k, value in program.constants.items() if k not in captured},
            captured,
        )

    def _at_home(self, code: Code, parameters: Sequence[str]) -> Code:
        """Inside a module, its variables are plain globals."""
        parts = list(code.parts)
        for k, part in enumerate(parts[:-1]):
            if self.host and part == Named(self.host) and (name := str(parts[k + 1])[1:]).isidentifier():
                is_plain = name not in parameters and parts[k + 2 : k + 3] != [" = "]
                parts[k : k + 2] = name if is_plain else f"globals()[{name!r}]", ""
        return Code(tuple(parts))


def _is_path(code: Code) -> bool:
    """Whether it only fetches an attribute or an item."""
    return bool(re.match(r"[.\[]", str(code.parts[1:2] and code.parts[1])))


def module_text(units: Sequence[Unit], doc: str = "") -> str:
    from adc.backends.python import render_sections

    return render_sections([(unit.program.block, unit.interface) for unit in units]).module(doc)


class SourceText(str):
    """Python source that a notebook displays highlighted."""

    def _repr_markdown_(self) -> str:
        fence = "`" * max([3, *[len(run) + 1 for run in re.findall("`+", self)]])
        return f"{fence}python\n{self}{fence}"

    def _repr_html_(self) -> str:
        from IPython.display import Code as Highlighted

        return Highlighted(data=str(self), language="python")._repr_html_()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self)


def module_source(function: Compiled, args: tuple[Any, ...], kwargs: dict[str, Any]) -> SourceText:
    written = getattr(written_function(function), "__name__", "f")
    operators, inner = [], function
    while isinstance(inner, Compiled):
        operators.append(inner.plan.name.strip("_"))
        inner = inner.subject
    operators = [operator for operator in operators if operator != "jit"]
    name = "_".join([written if written.isidentifier() else "f", *operators[::-1]])
    doc = f"{' of '.join([*operators, written])}, generated by adc."
    request = Request(function, slots_of(function.subject, args, kwargs), name, doc)
    return SourceText(module_text([request.compiled()]))
