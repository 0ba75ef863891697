"""Finds where a sweep's tests of its index change, as at the edges of a stencil. Between, all lanes agree."""

from __future__ import annotations

from adc.backends.native.instructions import BELOW, array_loop_kind
from adc.backends.native.parallel.variation import Variation
from adc.backends.native.queries import defined_in
from adc.ir import integers
from adc.ir.nodes import ZERO, Atom, Op
from adc.ir.types import INT
from adc.primitives.arithmetic import LE, LT


def borders(variation: Variation) -> dict[Op, list[tuple[Atom, int]]]:
    """For each such test, the indices at which it has just changed, each as a bound plus a shift."""
    loop = variation.found.loop
    if not variation.divergent or not array_loop_kind(loop):
        return {}
    body, found = loop.blocks[0], {}
    inner = defined_in(body)
    for op in body.walk():
        if op.prim in (LT, LE, BELOW) and op.args[0].type == INT:
            for side, (moving, bound) in enumerate((op.args, op.args[::-1])):
                offset = integers.difference(moving, body.params[0])
                if offset is not None and bound not in inner and variation.strides.get(moving) == 1:
                    if op.prim is not BELOW:
                        found[op] = [(bound, ((op.prim is LE) ^ side) - offset)]
                    elif not side:
                        found[op] = [(ZERO, -offset), (bound, -offset)]
    return found
