"""The error for programs that adc cannot compile."""

import linecache
from collections.abc import Sequence
from typing import Any, NamedTuple


class Span(NamedTuple):
    """A place in the user's source."""

    file: str
    line: int
    function: str = ""

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip()


class CompileError(Exception):
    """Something adc cannot do: where it is, why, and what to write instead."""

    def __init__(self, at: Span | None, problem: str, remedy: str, calls: Sequence[Span] = ()):
        self.at, self.problem, self.remedy, self.calls = at, problem, remedy, tuple(calls)
        self.file: str | None = at.file if at else None
        self.line: int | None = at.line if at else None
        lines = [f"{at.file}:{at.line}: {problem}" if at else problem]
        if at and at.text:
            lines.append(f"    {at.text}")
        lines += [f"  called from {call.file}:{call.line}, in {call.function}" for call in calls]
        super().__init__("\n".join([*lines, remedy]))

    def __reduce__(self) -> tuple[Any, ...]:
        return CompileError, (self.at, self.problem, self.remedy, self.calls)
