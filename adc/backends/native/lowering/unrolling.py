"""Unrolls loops of a few trips, such as those over the rows of a small Jacobian, whose seeds then fold."""

from __future__ import annotations

from collections.abc import Sequence

from adc.backends.native.rewriting import rewritten
from adc.ir.control import LOOP
from adc.ir.copier import Copier
from adc.ir.nodes import TRUE, Atom, Block, Const, Op
from adc.ir.types import INT

_MOST_TRIPS, _MOST_OPERATIONS = 4, 800


def unroll_short_loops(block: Block) -> Block | None:
    """A new block, if there are any."""
    plans = {op: indices for op in block.walk() if (indices := _indices(op))}
    return rewritten(block, plans, _unrolled) if plans else None


def _indices(op: Op) -> range:
    """Empty unless it is a loop to unroll."""
    if op.prim is LOOP and op.blocks[0].results[0] == TRUE:
        start, stop = op.args[:2]
        if (
            isinstance(start, Const)
            and isinstance(stop, Const)
            and abs(stop.value - start.value) <= _MOST_TRIPS
        ):
            indices, ops = range(start.value, stop.value, op.attrs["step"]), list(op.blocks[0].walk())
            if len(indices) * len(ops) <= _MOST_OPERATIONS and not any(each.prim is LOOP for each in ops):
                return indices
    return range(0)


def _unrolled(copier: Copier, loop: Op, indices: range) -> Sequence[Atom]:
    carried = copier.read(loop.args[2:])
    for index in indices:
        carried = copier.inline(loop.blocks[0], [Const(index, INT), *carried])[1:]
    return carried
