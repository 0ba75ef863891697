"""Finds what each trip of a lowered loop has to wait for from the one before it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from adc.backends.native.instructions import BAIL_IF, LOAD, OWN, STORE
from adc.backends.native.queries import counts_by_one
from adc.ir.control import IF
from adc.ir.flow import handovers, reachable, uses
from adc.ir.nodes import Atom, Op, Var
from adc.primitives.arithmetic import ADD, PLUS, SUB
from adc.primitives.checks import ADD_OVERFLOWS, CHECK, MUL_OVERFLOWS, SUB_OVERFLOWS

_UNDERSTOOD = {IF, LOAD, STORE, OWN, CHECK, BAIL_IF, ADD_OVERFLOWS, SUB_OVERFLOWS, MUL_OVERFLOWS}


def is_plain_loop(op: Op) -> bool:
    """Whether it is counted, and only loads, computes, checks and stores."""
    return counts_by_one(op) and all(
        (each.prim.elementwise or each.prim in _UNDERSTOOD)
        and all(atom.type.dtype != "object" for atom in (*each.args, *each.outs))
        for each in op.blocks[0].walk()
    )


class Recurrence:
    """The loop's `state` is what it carries, apart from the totals and buffers that only collect results."""

    def __init__(self, loop: Op):
        self.loop, body = loop, loop.blocks[0]
        self.following: dict[Var, Atom] = dict(zip(body.params[1:], body.results[1:]))
        self.makers: dict[Atom, Op] = {out: op for op in body.ops for out in op.outs}
        self._reads = {op: uses(op) for op in body.ops}
        self.readers: dict[Atom, list[Op]] = defaultdict(list)
        later: dict[Any, list[Any]] = defaultdict(list)
        for op in body.walk():
            later[op] += op.outs
            for var in self._reads.get(op, op.args):
                self.readers[var].append(op)
                later[var].append(op)
            for source, destination in handovers(op):
                later[source].append(destination)
        self.late: set[Any] = reachable(self.following, later)  # the values and operations that have to wait
        needs: dict[Any, list[Any]] = {**self._reads, **{out: [op] for out, op in self.makers.items()}}
        needs.update((param, [result]) for param, result in self.following.items())
        needed: set[Any] = reachable([p for p in self.following if not self._only_collects(p)], needs)
        self.state = [param for param in self.following if param in needed]
        self.chain = [op for op in body.ops if op in needed and op in self.late]

    def _only_collects(self, param: Var) -> bool:
        """A guess at whether it suits vector lanes, which is proved later. No result depends on it."""
        value: Atom = param
        if param.type.ndim:
            return all(op.prim is OWN for op in self.readers[param]) or self._is_added_to(param)
        steps = 0
        while len(readers := self.readers[value]) == 1 and readers[0].prim in (PLUS, ADD, SUB):
            value, steps = readers[0].outs[0], steps + (readers[0].prim is not PLUS)
        return not readers and value is self.following[param] and steps <= (self.loop.attrs["step"] > 0)

    def _is_added_to(self, buffer: Atom) -> bool:
        while readers := self.readers[buffer]:
            if [op.prim for op in readers] != [LOAD, STORE] or readers[0].args != readers[1].args[:2]:
                return False
            buffer = readers[1].outs[0]
        return True

    def needed_for(
        self, goals: Iterable[Any], is_given: Callable[[Atom], bool] = lambda atom: False
    ) -> tuple[list[Op], list[Var]]:
        """The operations of a trip that the goals need, and the given values that those need in turn."""
        body = self.loop.blocks[0]
        needs: dict[Any, list[Any]] = {out: [op] for out, op in self.makers.items() if not is_given(out)}
        needs.update(self._reads)
        needed: set[Any] = reachable(goals, needs)
        values = [*body.params, *[out for op in body.ops for out in op.outs]]
        return [op for op in body.ops if op in needed], [v for v in values if v in needed and is_given(v)]


def has_effect(op: Op) -> bool:
    return op.prim.effect or any(each.prim.effect for block in op.blocks for each in block.walk())
