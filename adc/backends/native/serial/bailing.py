"""Copies code that will run out of order. A check that fails there may not be the first, so it bails out."""

from __future__ import annotations

from collections.abc import Sequence

from adc.backends.native.instructions import BAIL_IF
from adc.ir.builder import cursor
from adc.ir.copier import Copier
from adc.ir.nodes import Atom, Op
from adc.primitives.arithmetic import SELECT
from adc.primitives.checks import CHECK, WRAP_INDEX


class Bailing(Copier):
    def __init__(self, outside: Copier):
        """`outside` has copied what comes before."""
        self.env = dict(outside.env)

    def emit(self, ops: Sequence[Op]) -> None:
        for op in ops:
            cursor.span = op.span or cursor.span
            self.bind(op.outs, self.operation(op))

    def primitive(self, op: Op) -> Sequence[Atom]:
        if op.prim is CHECK:
            return BAIL_IF(*self.read(op.args[:1]))
        if op.prim is WRAP_INDEX:
            index, extent = self.read(op.args)
            position = SELECT(index < 0, index + extent, index)
            BAIL_IF((position < 0) | (position >= extent))
            return [position]
        return super().primitive(op)
