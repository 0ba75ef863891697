"""Finds where Python's own arithmetic cannot raise, and which products of the chain rule need a guard."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from adc.backends.python import domains
from adc.backends.python.facts import Facts
from adc.backends.python.intervals import (
    ANYTHING,
    EMPTY,
    INF,
    MOVES,
    Infinite,
    Range,
    Zero,
    cannot_raise,
    classes_of,
    joined,
    of_constant,
    of_integer,
    of_result,
    spanning,
    widened,
)
from adc.backends.python.replays import replays
from adc.ir.control import IF, LOOP, REC
from adc.ir.flow import handovers, is_control
from adc.ir.nodes import Atom, Block, Const, Op, Var, is_const
from adc.ir.types import BOOL, FLOAT
from adc.primitives.arithmetic import ABS, AND, CAST, EQ, LE, LT, MUL, NE, NOT, OR, SELECT, operands_of
from adc.primitives.checks import CHECK, HOST


class _Scope:
    """What the checks and branches around a point have established: ranges of atoms, and safe calls."""

    def __init__(self, outer: _Scope | None = None):
        self._notes: list[Any] = []
        self._outer = outer
        self._opened: int = len(outer._notes) if outer else 0
        self._latest: dict[Any, int] = {}

    def note(self, key: Any, fact: Any = True) -> None:
        self._latest[key] = len(self._notes)
        self._notes.append(fact)

    def recall(self, key: Any) -> Any:
        """What an outer scope has noted since this one was opened does not hold here."""
        scope: _Scope | None = self
        count = len(self._notes)
        while scope:
            if (position := scope._latest.get(key, count)) < count:
                return scope._notes[position]
            count = scope._opened
            scope = scope._outer
        return None

    def learn(self, test: Atom, truth: bool) -> _Scope:
        op = test.op if isinstance(test, Var) and test.type.element == BOOL else None
        if op and (op.prim is NOT or op.prim is (AND if truth else OR)):
            for part in op.args:
                self.learn(part, truth != (op.prim is NOT))
        elif op and op.prim in (EQ, NE) and truth == (op.prim is NE):
            for a, b in (op.args, op.args[::-1]):
                if is_const(b, 0):
                    self.bound(a, -INF, INF, nonzero=True)
        elif op and op.prim in (LT, LE):
            small, large = op.args if truth else op.args[::-1]
            strict = (op.prim is LT) == truth
            if isinstance(small, Const) and small.type.is_scalar:
                self.bound(large, math.nextafter(small.value, INF) if strict else small.value, INF)
            elif isinstance(large, Const) and large.type.is_scalar:
                self.bound(small, -INF, math.nextafter(large.value, -INF) if strict else large.value)
        return self

    def bound(self, atom: Atom, low: float, high: float, nonzero: bool = False) -> None:
        if not low <= high:  # a comparison with NaN
            return
        old_low, old_high, was_nonzero = self.recall(atom) or (-INF, INF, False)
        self.note(atom, (max(low, old_low), min(high, old_high), nonzero or was_nonzero))
        if inner := operands_of(atom, ABS):
            self.bound(inner[0], -high, high, nonzero or low > 0)
        factors = low > 0 and operands_of(atom, MUL) or ()
        for constant, other in zip(factors, factors[::-1]):
            if isinstance(constant, Const) and constant.type == FLOAT and 0 < constant.value < INF:
                self.bound(other, math.ulp(0), INF)

    def narrowed(self, atom: Atom, known: Range) -> Range:
        if isinstance(atom, Const) or not (fact := self.recall(atom)):
            return known
        low, high, nonzero = fact
        return known.within(low, high)._replace(zero=Zero.NEVER) if nonzero else known.within(low, high)


class Ranges:
    def __init__(self, facts: Facts, given: Mapping[Atom, Range]):
        """Parameters that are not `given` are arguments."""
        block = facts.blocks[0]
        self._raisers, self._replays = set(facts.implicit.values()), replays(block, facts.tapes)
        self._inputs: dict[Op, tuple[list[Range], bool]] = {}  # from which each result was last worked out
        self._at_end: dict[Block | None, _Scope] = {}
        self._ranges: dict[Atom, Range] = {
            param: given.get(param) or Range(python=param.type.is_scalar, numpy=not param.type.is_scalar)
            for param in block.params
            if param.type.is_float
        }
        self.operands: dict[Op, list[Range]] = {}  # as they are where the operation runs
        self.in_domain: set[Op] = set()  # their Python spellings raise only if the user's program does
        self.idle: set[Op] = set()  # checks that cannot fail
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(block, _Scope())
        self.results = joined(self._of(atom) for atom in block.results if atom.type.is_float)

    def _of(self, atom: Atom) -> Range:
        if atom not in self._ranges and (isinstance(atom, Const) or not atom.type.is_float):
            self._ranges[atom] = of_constant(atom.value) if isinstance(atom, Const) else of_integer(atom)
        return self._ranges.get(atom, EMPTY)

    def _visit(self, block: Block, scope: _Scope) -> None:
        for op in block.ops:
            if op.prim is CHECK:
                (self.idle.add if self._is_false(op.args[0], scope) else self.idle.discard)(op)
                scope.learn(op.args[0], False)
                for call in domains.calls_covered(op):
                    scope.note(call)
            elif is_control(op):
                self._control(op, scope)
            elif op.outs and (op.prim.scalar or op.prim is CAST or any(out.type.is_float for out in op.outs)):
                self._primitive(op, scope)
        self._at_end[block] = scope

    def _read(self, atom: Atom, scope: _Scope) -> Range:
        known = scope.narrowed(atom, self._of(atom))
        replay = self._replays.get(atom)
        if replay and (earlier := self._at_end.get(replay.block)):
            return earlier.narrowed(replay.original, known)
        return known

    def _is_false(self, test: Atom, scope: _Scope) -> bool:
        """Whether it is sure to be, for a comparison of a float with zero."""
        op = test.op if isinstance(test, Var) else None
        if not op or op.prim not in (EQ, LE, LT) or op.args[0].type != FLOAT or not is_const(op.args[1], 0):
            return False
        known = self._read(op.args[0], scope)
        return (op.prim is LT or not known.zero) and (op.prim is EQ or known.low >= 0)

    def _is_checked(self, op: Op, scope: _Scope) -> bool:
        call = domains.call_of(op)
        if op in self._raisers or call and scope.recall(call):
            return True
        replay = call and self._replays.get(call[1])
        earlier = replay and self._at_end.get(replay.block)
        return bool(replay and earlier and earlier.recall((op.prim, replay.original)))

    def _control(self, op: Op, scope: _Scope) -> None:
        if op.prim in (LOOP, REC):
            self._hand_over(op)
        for block, truth in zip(op.blocks, (True, False)):
            self._visit(block, _Scope(scope).learn(op.args[0], truth) if op.prim is IF else _Scope(scope))
        changed = self._hand_over(op)
        self._changed |= changed and op.prim is not IF

    def _hand_over(self, op: Op) -> bool:
        """Whether it has widened anything."""
        changed = False
        for source, destination in handovers(op):
            if destination.type.is_float:
                old = self._of(destination)
                self._ranges[destination] = new = widened(old, self._of(source))
                changed |= new != old
        return changed

    def _primitive(self, op: Op, scope: _Scope) -> None:
        name = op.prim.name
        operands = [self._read(arg, scope) for arg in op.args if op.prim.elementwise or arg.type.is_float]
        if op.prim is SELECT:
            arms = zip(op.args[1:], operands[1:], (True, False))
            operands = [_Scope().learn(op.args[0], truth).narrowed(arm, known) for arm, known, truth in arms]
        checked = self._is_checked(op, scope)
        if self._inputs.get(op) == (operands, checked):
            return
        self.operands[op], self._inputs[op] = operands, (operands, checked)
        in_domain = checked or op.prim.elementwise and cannot_raise(op, operands)
        (self.in_domain.add if in_domain else self.in_domain.discard)(op)
        if op.prim is HOST:
            result = Range(python=True)
        elif name in ("list_zeros", "list_resize", "list_clear"):
            is_empty = name == "list_zeros" and is_const(op.args[0], 0)
            result = EMPTY if is_empty else joined(operands).either(of_constant(0.0))
        elif not operands:
            result = ANYTHING
        elif op.prim is CAST:
            result = operands[0]
        elif name not in MOVES and any(each[:4] == EMPTY[:4] for each in operands):
            result = EMPTY  # nothing has reached it yet
        else:
            result = of_result(op, operands, checked)
        for out in op.outs:
            if out.type.is_float:
                if out.type.dtype != FLOAT.dtype and result != EMPTY:  # it rounds and overflows sooner
                    result = spanning([-INF, INF], result.zero, result.infinite)
                python, numpy = classes_of(op, out, operands, in_domain)
                self._ranges[out] = Range(*result[:4], python, numpy)

    def is_python(self, atom: Atom) -> bool:
        return atom.type == FLOAT and not self._of(atom).numpy

    def any_singular(self) -> bool:
        return any(known.infinite is Infinite.SINGULAR for known in self._ranges.values())

    def needs_guard(self, op: Op) -> bool:
        """Whether a zero may meet an infinity in this product, in a run that is otherwise sound."""
        a, b = self.operands[op]
        return any(x.zero and y.infinite and x.zero + y.infinite > 2 for x, y in ((a, b), (b, a)))
