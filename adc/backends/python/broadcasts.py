"""Broadcasting that is decided at run time, written as a call and not as a branch."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from adc.backends.python import helpers
from adc.backends.python.algebra import Algebra, one
from adc.ir.builder import emit
from adc.ir.nodes import Atom, Block, Op, Primitive, Var
from adc.primitives.arithmetic import (
    CAST,
    NE,
    NEG,
    PLUS,
    SCALE,
    SELECT,
    broadcast_shape,
    operands_of,
    was_stretched,
)
from adc.primitives.arrays import BROADCAST, FULL, RESHAPE, SHAPED
from adc.primitives.reductions import SUM

Lengths = dict[int, Atom]  # by axis


def _summed_shape(value: Atom, lengths: Lengths) -> list[Atom]:
    return [lengths.get(axis, n) for axis, n in enumerate(value.shape)]


def _spell_unbroadcast(value: Atom, *lengths: Atom, axes: tuple[int, ...]) -> str:
    entries = [f"{{{1 + axes.index(k)}}}" if k in axes else "None" for k in range(max(axes) + 1)]
    return f"{{{1 + len(axes)}}}({{0}}, {', '.join(entries)})"


# unbroadcast(value, *lengths, axes): the value, summed along each of these axes whose length is to be 1.
UNBROADCAST = Primitive(
    "unbroadcast",
    lambda value, *lengths, axes: (value.type, _summed_shape(value, dict(zip(axes, lengths)))),
    _spell_unbroadcast,
    helper=helpers.unbroadcast,
    view=True,
)


def unstretched(atom: Atom) -> Atom:
    while made_from := operands_of(atom, BROADCAST) or operands_of(atom, FULL):
        atom = made_from[0]
    return atom


def _sums(atom: Atom, op: Op) -> tuple[Atom, list[int], bool] | None:
    """What a branch of `op` sums while keeping its rank, along which axes, and whether it is negated."""
    axes, negated = [], False
    while isinstance(atom, Var) and atom.op and (atom.block in op.blocks or atom.op.prim is NEG):
        step, inner = atom.op, atom.op.args[0]
        if step.prim in (RESHAPE, FULL):
            while sign := operands_of(inner, NEG):
                inner, negated = sign[0], not negated
            total = inner.op if isinstance(inner, Var) else None
            if not total or total.prim is not SUM or len(total.attrs["axes"]) != 1:
                return None
            (axis,), (inner,) = total.attrs["axes"], total.args
            if atom.type != inner.type or getattr(step.args[1 + axis], "value", None) != 1:
                return None
            axes.append(axis)
        elif step.prim not in (NEG, SHAPED):
            return None
        atom, negated = inner, negated != (step.prim is NEG)
    return atom, axes, negated


class Broadcasts(Algebra):
    """Leaves broadcasting to NumPy, and undoes it as late as it can, so that one call serves many terms."""

    def __init__(self, block: Block):
        super().__init__(block)
        self.unsummed: dict[Atom, tuple[Atom, Lengths]] = {}  # what each value would be with nothing undone

    def elementwise(self, prim: Primitive, args: Sequence[Atom], attrs: dict[str, Any]) -> Atom:
        if not any(arg.shape for arg in args):
            return self.rewritten(prim, list(args), attrs) or emit(prim, args, attrs)
        small = list(map(unstretched, args))
        result = self.rewritten(prim, small, attrs) or emit(prim, small, attrs)
        return BROADCAST(result, *broadcast_shape(*[arg.shape for arg in args]))

    def widened(self, atom: Atom) -> tuple[Atom, Lengths]:
        factor, rest = (one(atom.type), atom) if atom in self.unsummed else self.factored(atom, 2)
        if rest not in self.unsummed:
            return atom, {}
        wide, lengths = self.unsummed[rest]
        return self.elementwise(SCALE, [factor, wide], {}), lengths

    def summed_to(self, value: Atom, lengths: Lengths) -> Atom:
        wide, earlier = self.unsummed.get(value, (value, {}))
        lengths = dict(sorted({**earlier, **lengths}.items()))
        if filled := operands_of(wide, FULL):
            total = filled[0]
            for axis, n in lengths.items():
                copies = SELECT(NE(n, wide.shape[axis]), wide.shape[axis], 1)
                total = SCALE(total, CAST(copies, dtype=wide.type.dtype))
            result = FULL(total, *_summed_shape(wide, lengths))
        else:
            result = UNBROADCAST(wide, *lengths.values(), axes=tuple(lengths))
        self.unsummed[result] = wide, lengths
        return result

    def postponed(self, op: Op, args: Sequence[Atom]) -> Atom | None:
        """A linear operation, done before broadcasting is undone in its operand."""
        if op.prim not in (SUM, PLUS, SCALE) or not all(a.type.ndim and a.type.is_float for a in args):
            return None
        if op.prim is SUM:
            wide, lengths = self.widened(args[0])
            if lengths and set(lengths) <= set(op.attrs["axes"]):
                return self.rewritten(SUM, [wide], op.attrs)
            return None
        for own, other in (args, args[::-1]):
            wide, lengths = self.widened(own)
            if not lengths or broadcast_shape(own.shape, other.shape) != own.shape:
                continue
            if op.prim is PLUS:
                other, same = self.widened(other)
                if (other.shape, same) != (wide.shape, lengths):
                    continue
            if broadcast_shape(wide.shape, other.shape) == wide.shape:
                result = self.elementwise(op.prim, [wide, other], {})
                return self.outside(functools.partial(self.summed_to, lengths=lengths), result)
        return None

    def branch(self, op: Op) -> Sequence[Atom]:
        return self.as_calls(op) or super().branch(op)

    def as_calls(self, branch: Op) -> list[Atom] | None:
        """The results of a branch that only undoes broadcasting: see `reductions.unbroadcast`."""
        extents = operands_of(self.read(branch.args)[0], NE)
        if not extents or any(op.prim.effect or op.blocks for block in branch.blocks for op in block.ops):
            return None
        plans = []
        for then, orelse in zip(*(block.results for block in branch.blocks)):
            summed, kept = _sums(then, branch), _sums(orelse, branch)
            if not summed or not kept or kept != (summed[0], [], summed[2]) or not summed[1]:
                return None
            (value,) = self.read([summed[0]])
            lengths = {axis: extents[extents[0] == value.shape[axis]] for axis in summed[1]}
            for axis, length in lengths.items():
                if value.shape[axis] not in extents or not was_stretched(length, value.shape[axis]):
                    return None
            plans.append((functools.partial(self.summed_to, lengths=lengths), value, summed[2]))
        results = [(self.outside(undo, value, uses=2), negated) for undo, value, negated in plans]
        return [-value if negated else value for value, negated in results]
