"""Estimates the work in a loop from what is known before it starts."""

from __future__ import annotations

from typing import NamedTuple

from adc.backends.native.queries import defined_in, known_trips
from adc.ir.control import FOREVER, LOOP
from adc.ir.nodes import Block, Op

CHUNK_WORK = 1 << 20  # operations that are worth handing to a thread
_USUAL_TRIPS = 8


class Work(NamedTuple):
    """`fixed` operations, and for each of some loops, so much work for every trip that it makes."""

    fixed: float
    loops: list[tuple[Op, Work]]


def work_of_trip(loop: Op) -> Work:
    body = loop.blocks[0]
    index, inner = body.params[0], defined_in(body)

    def measure(block: Block, times: float) -> Work:
        fixed, loops = 0.0, []
        for op in block.ops:
            fixed += times * (40 if op.prim.costly else 1)
            for region in op.blocks:
                trips = known_trips(op) if op.prim is LOOP else 1
                if trips is None and op.args[1] != FOREVER and inner.isdisjoint(op.args[:2]):
                    loops.append((op, measure(region, times / abs(op.attrs["step"]))))
                elif trips is None and index in op.args[:2]:  # a triangle
                    loops.append((loop, measure(region, times / 2)))
                else:
                    part = measure(region, times * (_USUAL_TRIPS if trips is None else trips))
                    fixed, loops = fixed + part.fixed, loops + part.loops
        return Work(fixed, loops)

    return measure(body, 1.0)
