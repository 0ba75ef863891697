"""Puts arithmetic that works on vectors in place of calls to the C library, where a last bit cannot tell."""

from __future__ import annotations

from collections import defaultdict

from adc.backends.native.lowering import vector_math
from adc.ir import control
from adc.ir.builder import inside
from adc.ir.flow import handovers, is_control, reachable
from adc.ir.nodes import Atom, Block, Const, Op, Var
from adc.primitives.arithmetic import ABS, CAST, EQ, FLOORDIV, MOD, NE
from adc.primitives.functions import CEIL, FLOOR, FMOD, RINT, TRUNC

INLINE = {*vector_math.EVERYWHERE, *vector_math.PERIODIC}
_ROUNDING = FLOOR, CEIL, TRUNC, RINT, FMOD, FLOORDIV, MOD


def wanted_exactly(program: Block, equality: bool = True) -> set[Atom]:
    """The floats that go into something that jumps, such as `int(log(8) / log(2))` or an `equality`."""
    sources: dict[Atom, list[Atom]] = defaultdict(list)
    jumps: list[Atom] = []
    for op in program.walk():
        if is_control(op):
            pairs = list(handovers(op))
        else:
            pairs = [(arg, out) for arg in op.args for out in op.outs]
        for source, destination in pairs:
            if source.type.is_float:
                sources[destination].append(source)
        if op.prim in _ROUNDING or op.prim is CAST and op.outs[0].type.is_int:
            jumps += op.args
        elif equality and op.prim in (EQ, NE) and op.args[0] is not op.args[1]:
            jumps += op.args if not any(isinstance(arg, Const) for arg in op.args) else ()
    return reachable([atom for atom in jumps if atom.type.is_float], sources)


def inline(block: Block, exact: set[Atom]) -> None:
    """Changes the block in place."""
    ops, block.ops, block.memo = block.ops, [], {}
    for op in ops:
        for inner in op.blocks:
            inline(inner, exact)
        if op.prim in INLINE and op.outs[0] not in exact and isinstance(op.args[0], Var):
            with inside(Block()) as scratch:
                value = _without_calls(op)
            block.ops += [*scratch.ops, Op(CAST, (value,), {"dtype": value.type.dtype}, op.outs)]
        else:
            block.ops.append(op)


def _without_calls(op: Op) -> Atom:
    (x,) = op.args
    if op.prim in vector_math.EVERYWHERE:
        return vector_math.EVERYWHERE[op.prim](x)
    usual = vector_math.PERIODIC[op.prim](x)
    return control.branch(ABS(x) >= vector_math.LARGEST_ANGLE, lambda: [op.prim(x)], lambda: [usual])[0]
