"""Decides each thing once: drops the tests whose outcome is known, and joins branches on one test."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from adc.backends.python.broadcasts import Broadcasts
from adc.ir import control
from adc.ir.builder import cursor, recall
from adc.ir.nodes import Atom, Block, Const, Op
from adc.ir.types import BOOL, INT
from adc.primitives.arithmetic import AND, BROADCAST_EXTENT, EQ, NE, NOT, OR, SELECT, operands_of
from adc.primitives.checks import CHECK


def _are_opposite(a: Atom, b: Atom) -> bool:
    for x, y in ((a, b), (b, a)):
        sides = operands_of(x, EQ)
        if operands_of(x, NOT) == (y,) or sides and set(sides) == set(operands_of(y, NE) or ()):
            return True
    return False


def _given(test: Atom, truth: bool, atom: Atom) -> Atom:
    """What `atom` is wherever `test` has this value."""
    return Const(truth == (atom == test), BOOL) if atom == test or _are_opposite(test, atom) else atom


def _representative(number: Atom) -> Atom:
    """One of the ints that the checks so far have shown to equal this one."""
    while (same := recall(("equals", number))) is not None:
        number = same
    return number


def _note_equal(a: Atom, b: Atom) -> None:
    if (a := _representative(a)) != (b := _representative(b)):
        cursor.block.memo["equals", a] = b


def _scalar_test(op: Op) -> Atom | Op:
    """Branches that give arrays are left apart, since they may become calls that undo broadcasting."""
    return op.args[0] if op.prim is control.IF and all(out.type.is_scalar for out in op.outs) else op


class Decisions(Broadcasts):
    def __init__(self, block: Block):
        super().__init__(block)
        runs = (list(run) for each in self.blocks for _, run in itertools.groupby(each.ops, _scalar_test))
        self.runs = {run[0]: run for run in runs if len(run) > 1}  # of adjacent branches on one test
        self.joined: dict[Op, list[Atom]] = {}  # the results of each branch of a run

    def settled(self, op: Op, args: Sequence[Atom]) -> Atom | None:
        """The result of a test, if it can be had more simply. Notes what the operation shows."""
        if op.prim is CHECK and (sides := operands_of(args[0], NE)) and sides[0].type == INT:
            _note_equal(*sides)
        elif op.prim in (EQ, NE, BROADCAST_EXTENT) and args[0].type == args[1].type == INT:
            if _representative(args[0]) == _representative(args[1]):
                if op.prim is not BROADCAST_EXTENT:
                    return Const(op.prim is EQ, BOOL)
                _note_equal(BROADCAST_EXTENT(*args), args[0])
        elif op.prim in (SELECT, AND, OR) and all(arg.type == BOOL for arg in args):
            arms = zip((op.prim is not OR, False), args[1:])
            return op.prim(args[0], *[_given(args[0], truth, arm) for truth, arm in arms])
        return None

    def branch(self, op: Op) -> Sequence[Atom]:
        """A forward branch and its reverse one then share what both compute."""
        if run := self.runs.get(op):
            sides = (functools.partial(self.side, run, k) for k in range(2))
            results = iter(control.branch(self.read(op.args)[0], *sides))
            self.joined.update((each, [next(results) for _ in each.outs]) for each in run)
        return self.joined.pop(op) if op in self.joined else super().branch(op)

    def side(self, run: Sequence[Op], k: int) -> list[Atom]:
        for op in run:
            self.bind(op.outs, self.inline(op.blocks[k]))
        return self.read(out for op in run for out in op.outs)
