"""Tests made before a counted loop that show that the checks in it cannot fail.

An int that is linear in the loop's index lies between its values on the first and last trips. Where those
pass, a copy of the loop without the checks can run, which is shorter and may vectorise.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from adc.backends.native.queries import defined_in, is_counted
from adc.ir import integers
from adc.ir.control import LOOP, REC, RECUR
from adc.ir.nodes import ZERO, Atom, Op, Var
from adc.ir.types import INT
from adc.primitives.arithmetic import AND
from adc.primitives.checks import ADD_OVERFLOWS, CHECK, HOST, SUB_OVERFLOWS, WRAP_INDEX

# The loop is compiled twice, and in a long body the checks matter little.
_LONGEST_BODY = 150
# With the index this small, and the limit that forms put on coefficients, no form wraps twice.
_LARGEST_INDEX = 1 << 40
_LARGEST_TERM = 1 << 61


class Prechecks:
    def __init__(self, loop: Op, lowered: Callable[[Atom], Atom]):
        self.loop, self.lowered = loop, lowered
        body = loop.blocks[0]
        self.index, ops = body.params[0], list(body.walk())
        self.inner = defined_in(body)
        worthwhile = is_counted(loop) and len(ops) <= _LONGEST_BODY and all(map(_is_quick, ops))
        self.checks = [op for op in body.ops if self._is_predictable(op)] if worthwhile else []

    def _is_linear(self, atom: Atom) -> bool:
        terms = integers.form(atom).terms if atom.type == INT else None
        return terms is not None and all(var is self.index or var not in self.inner for var, _ in terms)

    def _is_predictable(self, op: Op) -> bool:
        if op.prim is WRAP_INDEX:
            return self._is_linear(op.args[0]) and op.args[1] not in self.inner
        if op.prim is not CHECK:
            return False
        operands = _overflow_operands(op.args[0])
        return op.args[0] not in self.inner or (bool(operands) and all(map(self._is_linear, operands)))

    def all_pass(self) -> Atom:
        start, stop = map(self.lowered, self.loop.args[:2])
        step = self.loop.attrs["step"]
        last = stop - step if abs(step) == 1 else start + (stop - start - step // abs(step)) // step * step
        tests = [_between(limit, -_LARGEST_INDEX, _LARGEST_INDEX) for limit in (start, stop)]
        for op in self.checks:
            if op.prim is WRAP_INDEX:
                extent = self.lowered(op.args[1])
                tests += [_between(self._at(op.args[0], end), ZERO, extent) for end in (start, last)]
            elif op.args[0] not in self.inner:
                tests.append(~self.lowered(op.args[0]))
            else:
                values = [self._at(a, end) for a in _overflow_operands(op.args[0]) for end in (start, last)]
                tests += [_between(value, -_LARGEST_TERM, _LARGEST_TERM) for value in values]
        return functools.reduce(AND, tests)

    def _at(self, atom: Atom, index: Atom) -> Atom:
        form = integers.form(atom)
        terms = [(index if var is self.index else self.lowered(var)) * times for var, times in form.terms]
        return sum(terms, ZERO + form.constant)


def _between(value: Atom, low: Atom | int, high: Atom | int) -> Atom:
    return (value >= low) & (value < high)


def _is_quick(op: Op) -> bool:
    if op.prim in (LOOP, REC, RECUR, HOST):
        return False
    return bool(op.blocks) or op.prim.consumes or op.prim.view or all(out.type.is_scalar for out in op.outs)


def _overflow_operands(failed: Atom) -> tuple[Atom, ...]:
    made_by = failed.op if isinstance(failed, Var) else None
    return made_by.args if made_by and made_by.prim in (ADD_OVERFLOWS, SUB_OVERFLOWS) else ()
