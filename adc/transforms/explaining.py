"""Says what the compiler made of a call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

from adc.ir.nodes import Op
from adc.primitives.checks import HOST
from adc.primitives.lists import LIST_PUSH
from adc.runtime.compiled import Compiled
from adc.runtime.dispatch import compile_call, describe_call
from adc.transforms import jit


class Explanation(str):
    """Text that shows as itself at the prompt."""

    def __repr__(self) -> str:
        return str(self)


def _where(op: Op) -> str:
    return f"{os.path.basename(op.span.file)}:{op.span.line}: {op.span.text}" if op.span else "(in adc)"


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return [f"{title}:", *[f"  {line}" for line in dict.fromkeys(lines) or ["nothing"]]]


def explain(g: Callable[..., Any], /, *example_args: Any, **example_kwargs: Any) -> str:
    """What is assumed for these arguments, what is called back in Python, what reverse mode stores, and why
    `g` has been recompiled so far. It does not run `g`."""
    compiled: Any = g if isinstance(g, Compiled) else jit(g)
    plan, dispatcher = compiled.plan, compiled.dispatcher
    call = describe_call(plan.operator, compiled.subject, plan.options, example_args, example_kwargs)
    program = compile_call(call, dispatcher.history)
    ops = list(program.block.walk())
    taped = [op for op in ops if op.prim is LIST_PUSH and op.outs[0].name.endswith("tape")]
    values = [(op, op.args[1], getattr(op.args[1], "op", None) or op) for op in taped]
    lines = [
        f"{compiled!r}: {len(ops)} operations, {compiled.backend} back end",
        *_section(
            "Assumed, and checked at each call", [step.reason for step in program.steps if step.reason]
        ),
        *_section("Called back in Python", [_where(op) for op in ops if op.prim is HOST]),
        *_section(
            "Stored on the tape, once for each trip or call",
            [
                f"{getattr(value, 'name', '') or 'a temporary'} ({value.type}), {_where(made)}"
                for _, value, made in values
            ],
        ),
        *_section("Recompiled because it was no longer true that", dispatcher.reasons),
    ]
    return Explanation("\n".join(lines))
