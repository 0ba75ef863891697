"""The short way to write what takes several operations."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from adc.backends.python import domains
from adc.ir.nodes import ZERO, Atom, Const, Op, Var, is_const
from adc.ir.types import FLOAT, INT
from adc.primitives import arithmetic, arrays, reductions
from adc.primitives.arithmetic import operands_of


class Idiom(NamedTuple):
    text: str
    operand: Atom
    kind: str = ""


def idiom_for(op: Op) -> Idiom | None:
    """NumPy's own word for a few operations together."""
    first, last = op.args[0], op.args[-1]
    if op.prim is arrays.COPY and isinstance(first, Const) and first.type.dtype == "float64":
        shape = np.shape(first.value)
        is_zeros = shape and not any(first.value.tobytes())
        return Idiom(f"np.zeros({shape if len(shape) > 1 else shape[0]})", ZERO) if is_zeros else None
    if op.prim is arrays.FULL and len(op.args) > 2 and is_const(first, 0) and first.type == FLOAT:
        (like,) = operands_of(last, arrays.DIM) or (last,)
        if like.shape == op.args[1:] and isinstance(like, Var) and not like.op and not like.type.is_list:
            if like.block and not like.block.parent:  # an argument, which lives on anyway
                return Idiom("np.zeros({0}.shape)", like)
    if op.prim in (arithmetic.LT, arithmetic.LE):
        if x := domains.tested_for_infinity(op.outs[0]):
            return Idiom("math.isinf({0})", x)
        if x := domains.tested_for_finiteness(op.outs[0]):
            return Idiom("math.isfinite({0})", x)
    if op.prim is reductions.SUM and (cast := operands_of(first, arithmetic.CAST)):
        if cast[0].type.dtype == "bool" and op.outs[0].type == INT:
            return Idiom("np.count_nonzero({0})", cast[0], "count")
        if cast[0].type.dtype == "bool" and op.outs[0].type.is_scalar:
            return Idiom(f"np.{first.type.dtype}(np.count_nonzero({{0}}))", cast[0])
        if cast[0].type.dtype == "bool":
            method = op.prim.spelling(op.args, op.attrs)[:-1] + f", dtype=np.{first.type.dtype})"
            return Idiom(method.replace("(, ", "("), cast[0])
    if not first.type.is_float:
        return None
    module, negation = ("np", "~") if first.type.ndim else ("math", "not ")
    if op.prim in (arithmetic.EQ, arithmetic.NE):
        if first is last:
            return Idiom(f"{negation * (op.prim is arithmetic.EQ)}{module}.isnan({{0}})", first)
        if is_const(last, 0) and (sides := operands_of(first, arithmetic.SUB)) and sides[0] is sides[1]:
            return Idiom(f"{negation * (op.prim is arithmetic.NE)}{module}.isfinite({{0}})", sides[0])
    if (
        op.prim is arithmetic.LT
        and is_const(last, math.inf)
        and (inner := operands_of(first, arithmetic.ABS))
    ):
        return Idiom(f"{module}.isfinite({{0}})", inner[0])
    return None
