"""Finds the maxima that are subtracted only to keep exponentials in range, as in a softmax or a log-sum-exp.

Such a shift cancels, whatever its value. So no derivative need pass through it.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from adc.autodiff import custom
from adc.ir.copier import Copier
from adc.ir.flow import uses
from adc.ir.nodes import ONE, ZERO, Atom, Block, Op
from adc.primitives.arithmetic import ADD, DIV, LOG, MAXIMUM, MINIMUM, MUL, NEG, SUB
from adc.primitives.arrays import DIM, INDEX, RESHAPE, SHAPED, window
from adc.primitives.functions import EXP
from adc.primitives.reductions import MAX, MIN, SUM


class _Effect(NamedTuple):
    """Adding s to the shift adds `times * s` to a value or, if it `scales`, to its logarithm."""

    times: int
    scales: bool
    axes: tuple[int, ...]  # those along which s varies, counted from the end


class Holder(Copier):
    """Copies a block, holding its shifts constant."""

    def __init__(self, block: Block):
        super().__init__()
        self.shifts = {op for each in block.regions() for op in _shifts(each)}

    def primitive(self, op: Op) -> Sequence[Atom]:
        results = super().primitive(op)
        return [custom.HELD(results[0])] if op in self.shifts else results


def _shifts(block: Block) -> list[Op]:
    extremes = [
        op for op in block.ops if op.prim in (MAX, MIN, MAXIMUM, MINIMUM) and op.outs[0].type.is_float
    ]
    users: dict[Atom, list[int]] = defaultdict(list)
    for position, op in enumerate(block.ops if extremes else ()):
        for var in uses(op):
            users[var].append(position)
    return [op for op in extremes if _cancels(op.outs[0], block, users)]


def _cancels(shift: Atom, block: Block, users: dict[Atom, list[int]]) -> bool:
    effects, pending = {shift: _Effect(1, False, _long_axes(shift))}, list(users[shift])
    while pending:
        op = block.ops[heapq.heappop(pending)]
        is_test = op.prim.elementwise and op.outs[0].type.dtype == "bool"
        if op.prim is DIM or is_test or not effects.keys().isdisjoint(op.outs):
            continue
        if (effect := _effect_on(op, [effects.get(arg) for arg in op.args])) is None:
            return False
        if effect.times:
            effects[op.outs[0]] = effect
            for position in users[op.outs[0]]:
                heapq.heappush(pending, position)
    return effects.keys().isdisjoint(block.results)


def _long_axes(atom: Atom) -> tuple[int, ...]:
    return tuple(k for k, n in enumerate(atom.shape, -len(atom.shape)) if n != ONE)


def _effect_on(op: Op, operands: list[_Effect | None]) -> _Effect | None:
    """None if it is not of either kind."""
    prim, moved = op.prim, [effect for effect in operands if effect]
    if op.blocks or not moved or any(effect[1:] != moved[0][1:] for effect in moved):
        return None
    effect, first, last = moved[0], *(each.times if each else 0 for each in (operands[0], operands[-1]))
    if prim.elementwise:
        shapes = [arg.shape for arg, each in zip(op.args, operands) if each]
        if any(shape[k] != op.outs[0].shape[k] for shape in shapes for k in effect.axes):
            return None
        if prim is (LOG if effect.scales else EXP):
            return effect._replace(scales=not effect.scales)
        if effect.scales:
            times = {MUL: first + last, DIV: first - last, **({ADD: first} if first == last else {})}
        else:
            times = {ADD: first + last, SUB: first - last, NEG: -first}
        return effect._replace(times=times[prim]) if prim in times else None
    if prim is SUM and effect.scales:
        rank = op.args[0].type.ndim
        kept = [k - rank for k in range(rank) if k not in op.attrs["axes"]]
        return _moved(effect, kept, range(-len(kept), 0))
    return _moved(effect, _long_axes(op.args[0]), _long_axes(op.outs[0])) if _only_relabels(op) else None


def _moved(effect: _Effect, old: Sequence[int], new: Sequence[int]) -> _Effect | None:
    places = dict(zip(old, new, strict=True))
    return (
        effect._replace(axes=tuple(places[k] for k in effect.axes))
        if places.keys() >= {*effect.axes}
        else None
    )


def _only_relabels(op: Op) -> bool:
    """Whether it adds or drops axes of extent 1, and nothing else."""
    if op.prim is INDEX:
        if any(
            start != ZERO or step not in (0, 1) for start, _, step in window(op.args[1:], op.attrs["steps"])
        ):
            return False
        kept = [k for k, step in enumerate(op.attrs["steps"], -op.args[0].type.ndim) if step]
        if not {*kept} >= {*_long_axes(op.args[0])}:
            return False
    elif op.prim not in (RESHAPE, SHAPED):
        return False
    before, after = ([n for n in atom.shape if n != ONE] for atom in (op.args[0], op.outs[0]))
    return before == after
