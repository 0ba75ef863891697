"""Splits the work that leads into a recurrence, and the work that hangs off it, into loops of their own.

Their trips are independent, so they can run in lanes. The three loops take turns, a strip of trips at a time,
and hand values on in short buffers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from adc.backends.native.instructions import LOAD, OWN, STORE, allocate
from adc.backends.native.rewriting import in_strips
from adc.backends.native.serial.bailing import Bailing
from adc.backends.native.serial.recurrence import Recurrence, has_effect
from adc.ir import control
from adc.ir.copier import Copier
from adc.ir.nodes import TRUE, Atom, Op, Var, const
from adc.primitives.arithmetic import DIV

STRIP = 128


class Stage(NamedTuple):
    ops: list[Op]
    carried: list[Var]
    takes: list[Var]  # from earlier stages
    gives: list[Var]


def split(found: Recurrence) -> tuple[Stage, Stage, Stage] | None:
    body, late, makers, state = found.loop.blocks[0], found.late, found.makers, found.state
    # A position that has to wait is guarded by a check that has to wait too, which the last stage makes.
    positions = [op.args[1] for op in body.walk() if op.prim in (LOAD, STORE)]
    if any(param.type.ndim for param in state) or not late.isdisjoint(positions):
        return None
    is_early = lambda v: v in makers and v not in late and v.type.is_float and v.type.is_scalar
    is_slow = lambda value: is_early(value) and (makers[value].prim.costly or makers[value].prim is DIV)
    middle, inputs = found.needed_for(
        [found.following[param] for param in state], lambda v: is_early(v) and makers[v].prim is not LOAD
    )
    chained = [*state, *[out for op in found.chain for out in op.outs]]
    ready, others = {*inputs, *chained}, [param for param in found.following if param not in state]
    checks = [op for op in body.ops if has_effect(op)]
    goals = [*[found.following[p] for p in others], *[op for op in checks if op in late and op not in middle]]
    last, taken = found.needed_for(goals, lambda value: value in ready or is_slow(value))
    early = list(dict.fromkeys(value for value in (*inputs, *taken) if value not in late))
    first, _ = found.needed_for([*early, *[op for op in checks if op not in late]])
    if any(value.type.ndim for value in taken):
        return None
    return (
        Stage(first, [], [], early),
        Stage(middle, state, inputs, [value for value in taken if value in late]),
        Stage(last, others, taken, []),
    )


def in_stages(outside: Copier, found: Recurrence, stages: Sequence[Stage]) -> list[Atom]:
    """Emits the loop, and gives its results."""
    step = found.loop.attrs["step"]

    def strip(first: Atom, end: Atom, *carried: Atom) -> list[Atom]:
        lowest = first if step > 0 else end + 1
        values, buffers = dict(zip(found.following, carried)), dict[Var, Atom]()

        def run(stage: Stage) -> None:
            def trip(index: Atom, *parts: Atom) -> list[Atom]:
                copier, slot = Bailing(outside), index - lowest
                copier.bind(found.loop.blocks[0].params[:1], [index])
                copier.bind(stage.carried, parts[len(stage.gives) :])
                copier.bind(stage.takes, [LOAD(buffers[value], slot) for value in stage.takes])
                copier.emit(stage.ops)
                given = copier.read(stage.gives)
                filled = [STORE(OWN(part, index), slot, value) for part, value in zip(parts, given)]
                return [TRUE, *filled, *copier.read(found.following[param] for param in stage.carried)]

            empty = [allocate(value.type.dtype, const(STRIP)) for value in stage.gives]
            outs = control.loop(first, end, [*empty, *[values[param] for param in stage.carried]], trip, step)
            buffers.update(zip(stage.gives, outs))
            values.update(zip(stage.carried, outs[len(empty) :]))

        for stage in stages:
            run(stage)
        return list(values.values())

    return in_strips(outside, found.loop, STRIP, strip)
