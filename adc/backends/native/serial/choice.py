"""Chooses how to run each recurrence, by a rough count of the cycles in a trip."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from adc.backends.native.instructions import LOAD, OWN, STORE
from adc.backends.native.parallel.functions import INLINE
from adc.backends.native.queries import known_trips
from adc.backends.native.rewriting import rewritten
from adc.backends.native.serial.affine import flattened
from adc.backends.native.serial.recurrence import Recurrence, has_effect, is_plain_loop
from adc.backends.native.serial.stages import STRIP, Stage, in_stages, split
from adc.ir.control import IF
from adc.ir.copier import Copier
from adc.ir.flow import uses
from adc.ir.nodes import Atom, Block, Op
from adc.optimize import optimize
from adc.primitives.arithmetic import NEG

_LEAST_GAIN = 1.25
_LONGEST_BODY = 400  # which would be compiled again, in vectors
_MOST_SPLIT = 4  # loops in a program, since each takes a twentieth of a second more to compile


class _Cycles(NamedTuple):
    wait: float  # from the operands to the result
    alone: float  # the processor's time, for a scalar
    in_lanes: float


_FREE, _USUAL, _DIVISION = _Cycles(0, 0, 0), _Cycles(3.5, 0.5, 0.13), _Cycles(14, 4.5, 1.3)
_FUNCTION, _LIBRARY_CALL = _Cycles(50, 20, 5), _Cycles(50, 20, 25)
_HANDING_ON = 0.5


class _Plan(NamedTuple):
    cycles: float
    found: Recurrence
    stages: Sequence[Stage] = ()


def speed_up_recurrences(block: Block, has_lanes: bool) -> Block:
    """For a lowered block that may bail out."""
    plans = {
        loop: plan for loop, repeated in _loops(block) if (plan := _best(loop, has_lanes and not repeated))
    }
    staged = sorted((loop for loop in plans if plans[loop].stages), key=lambda loop: -plans[loop].cycles)
    for loop in staged[_MOST_SPLIT:]:
        del plans[loop]
    return optimize(rewritten(block, plans, _emit)) if plans else block


def _loops(block: Block, repeated: bool = False) -> Iterator[tuple[Op, bool]]:
    for op in block.ops:
        if is_plain_loop(op):
            yield op, repeated
        else:
            for inner in op.blocks:
                yield from _loops(inner, repeated or op.prim is not IF)


def _best(loop: Op, may_split: bool) -> _Plan | None:
    """A loop inside another is not split. It may be short, and the other may want the lanes."""
    if len(loop.blocks[0].ops) > _LONGEST_BODY or not (found := Recurrence(loop)).state:
        return None
    trips, flat, plans = known_trips(loop), flattened(found), list[_Plan]()
    for each in [found, Recurrence(flat)] if flat else [found]:
        checks = filter(has_effect, each.loop.blocks[0].ops)
        plans.append(_Plan(_serial(each, each.needed_for([*each.following.values(), *checks])[0]), each))
        if may_split and (trips is None or trips >= STRIP / 4) and (stages := split(each)):
            first, middle, last = stages
            lanes = sum(_cycles(op).in_lanes for op in _flat(first.ops + last.ops))
            handed = sum(len(stage.gives) for stage in stages) * _HANDING_ON
            plans.append(_Plan(_serial(each, middle.ops) + lanes + handed, each, stages))
    best = min(plans, key=lambda plan: plan.cycles)
    return best if best.cycles * _LEAST_GAIN < plans[0].cycles else None


def _flat(ops: Iterable[Op]) -> list[Op]:
    return [each for op in ops for each in (op, *[inner for block in op.blocks for inner in block.walk()])]


def _cycles(op: Op) -> _Cycles:
    if op.prim.costly:
        return _FUNCTION if op.prim in INLINE else _LIBRARY_CALL
    if op.prim in (OWN, NEG) or op.prim not in (LOAD, STORE) and not any(a.type.is_float for a in op.args):
        return _FREE
    return _DIVISION if op.prim.name in ("div", "sqrt") else _USUAL


def _serial(found: Recurrence, ops: list[Op]) -> float:
    """A trip takes as long as its chain, or as its work if that is more."""
    ready: dict[Atom, float] = dict.fromkeys(found.state, 0.0)
    for op in found.chain:
        wait = max(ready.get(var, 0) for var in uses(op)) + sum(_cycles(each).wait for each in _flat([op]))
        ready.update(dict.fromkeys(op.outs, wait))
    costs = list(map(_cycles, _flat(ops)))
    dividing = costs.count(_DIVISION) * _DIVISION.alone  # which goes on beside the rest
    return max(*ready.values(), dividing, sum(cost.alone for cost in costs) - dividing)


def _emit(copier: Copier, loop: Op, plan: _Plan) -> Sequence[Atom]:
    return in_stages(copier, plan.found, plan.stages) if plan.stages else Copier.loop(copier, plan.found.loop)
