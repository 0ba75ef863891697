"""Copies a block with other code in place of some of its loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from adc.ir import control
from adc.ir.copier import Copier
from adc.ir.nodes import TRUE, Atom, Block, Op
from adc.primitives.arithmetic import MINIMUM

Rewrite = Callable[[Copier, Op, Any], Sequence[Atom]]


class _Rewriter(Copier):
    def __init__(self, plans: Mapping[Op, Any], rewrite: Rewrite):
        super().__init__()
        self.plans, self.rewrite = plans, rewrite

    def loop(self, op: Op) -> Sequence[Atom]:
        return self.rewrite(self, op, self.plans[op]) if op in self.plans else super().loop(op)


def rewritten(block: Block, plans: Mapping[Op, Any], rewrite: Rewrite) -> Block:
    """`rewrite(copier, loop, plan)` emits what stands for a loop that has a plan, and gives its results."""
    return _Rewriter(plans, rewrite).copy(block)


def in_strips(copier: Copier, loop: Op, length: int, run: Callable[..., Sequence[Atom]]) -> list[Atom]:
    """For a loop that counts by one. `run(first, end, *carried)` emits up to `length` trips of it."""
    (start, stop, *inits), step = copier.read(loop.args), loop.attrs["step"]
    end = lambda first: first + MINIMUM((stop - first) * step, length) * step
    strip = lambda first, *carried: [TRUE, *run(first, end(first), *carried)]
    return control.loop(start, stop, inits, strip, step * length, loop.blocks[0].params[1:])
