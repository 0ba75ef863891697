"""Lets a block run many times with its effects happening once: the first run records, the rest replay."""

from __future__ import annotations

from collections.abc import Sequence

from adc.autodiff.rules import CALL, has_effects, without_prints
from adc.ir.builder import child_block, inside, parameter
from adc.ir.code import Code, Named
from adc.ir.copier import Copier
from adc.ir.nodes import Atom, Block, Op
from adc.ir.types import OBJECT
from adc.primitives.checks import HOST


def _is_effect(op: Op) -> bool:
    return op.prim is HOST and op.attrs["impure"]


def _private(code: Code, *args: Atom) -> Atom:
    return HOST(*args, code=Code.of("(", code, ",)"), types=(OBJECT,), impure=True, sink=True)[0]


class _Journalled(Copier):
    def __init__(self, journal: Atom, replaying: bool):
        super().__init__()
        self.journal, self.replaying = journal, replaying

    def primitive(self, op: Op) -> Sequence[Atom]:
        if op.prim is CALL and self.replaying:
            return without_prints(op, self.read(op.args)) or super().primitive(op)
        if not _is_effect(op) or not (op.outs or self.replaying):
            return super().primitive(op)
        if not op.outs:
            return ()
        # A replay keeps the operands, so that a derivative through the call is still refused.
        journal = len(op.args)
        record = Code.of(journal, ".append(", op.attrs["code"], ") or ", journal, "[-1]")
        code = Code.of(Named(next), "(", journal, ")") if self.replaying else record
        return HOST(*self.read(op.args), self.journal, **{**op.attrs, "code": code})


def record(block: Block, args: Sequence[Atom]) -> tuple[list[Atom], Atom | None]:
    """Emit the first run. Gives its results, and a journal if it has effects."""
    if not has_effects(block):
        return Copier().inline(block, args), None
    journal = _private(Code.of("[]"))
    return _Journalled(journal, False).inline(block, args), journal


def replaying(block: Block, journal: Atom | None) -> Block:
    """The block for a later run."""
    if journal is None:
        return block
    with inside(child_block()) as again:
        params = [parameter(param.type, param.name) for param in block.params]
        cursor = _private(Code.of(Named(iter), "(", 0, ")"), journal)
        again.results = _Journalled(cursor, True).inline(block, params)
    return again
