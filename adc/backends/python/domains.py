"""Finds the checks that the plain variant can leave to `math`, which raises in just the same cases."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence

from adc.ir.flow import is_control
from adc.ir.nodes import Atom, Block, Op, const, is_const
from adc.ir.types import FLOAT
from adc.primitives import arithmetic, functions
from adc.primitives.arithmetic import operands_of
from adc.primitives.checks import CHECK

_PERIODIC = (functions.SIN, functions.COS, functions.TAN)


def tested_for_infinity(test: Atom) -> Atom | None:
    """x, if this is `abs(x) > LARGEST` for a float."""
    sides = operands_of(test, arithmetic.LT)
    magnitude = sides and is_const(sides[0], sys.float_info.max) and operands_of(sides[1], arithmetic.ABS)
    return magnitude[0] if magnitude and magnitude[0].type == FLOAT else None


def tested_for_finiteness(test: Atom) -> Atom | None:
    """x, if this is `abs(x) <= LARGEST` for a float."""
    sides = operands_of(test, arithmetic.LE)
    magnitude = sides and is_const(sides[1], sys.float_info.max) and operands_of(sides[0], arithmetic.ABS)
    return magnitude[0] if magnitude and magnitude[0].type == FLOAT else None


def _raises_if(op: Op, test: Atom) -> bool:
    if len(op.args) != 1 or (x := op.args[0]).type != FLOAT:
        return False
    if op.prim in _PERIODIC:
        return tested_for_infinity(test) is x
    if op.prim is functions.EXP:
        both = {operands_of(each, arithmetic.LT) for each in operands_of(test, arithmetic.AND) or ()}
        return both == {(const(math.log(sys.float_info.max)), x), (x, const(math.inf))}
    comparison = {functions.SQRT: arithmetic.LT, arithmetic.LOG: arithmetic.LE}.get(op.prim)
    sides = comparison and operands_of(test, comparison)
    return bool(sides and sides[0] is x and is_const(sides[1], 0))


def _until_an_effect(ops: Sequence[Op], positions: range) -> Iterator[Op]:
    for op in map(ops.__getitem__, positions):
        if op.prim.effect or is_control(op):
            return
        yield op


def checks_left_to_math(blocks: Sequence[Block]) -> dict[Op, Op]:
    """Each such check, with the operation beside it that raises."""
    found = {}
    for ops in (block.ops for block in blocks):
        for k, check in enumerate(ops):
            if check.prim is CHECK:
                for positions in (range(k - 1, -1, -1), range(k + 1, len(ops))):
                    for op in _until_an_effect(ops, positions):
                        if _raises_if(op, check.args[0]):
                            found[check] = op
    return found
