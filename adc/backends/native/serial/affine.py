"""Makes a recurrence of derivatives, which is linear, one multiply-add deep for each value that it carries.

The coefficients take more arithmetic than before, but no trip has to wait for the last to begin on them.
"""

from __future__ import annotations

import functools

from adc.backends.native.instructions import MULTIPLY_ADD, TIMES
from adc.backends.native.serial.recurrence import Recurrence
from adc.ir.builder import inside
from adc.ir.nodes import Atom, Block, Const, Op
from adc.ir.types import FLOAT
from adc.primitives.arithmetic import NEG, PLUS, SCALE, SELECT

_MOST_CARRIED = 4  # the work grows with their number
_ZERO, _ONE = Const(0, FLOAT), Const(1, FLOAT)

Form = list[Atom]  # a constant term, and the coefficient of each carried value


def flattened(found: Recurrence) -> Op | None:
    """Another loop with the same parameters and results, if this one is such a recurrence."""
    state, body = list[Atom](found.state), found.loop.blocks[0]
    if len(state) > _MOST_CARRIED or any(param.type != FLOAT for param in state) or not _is_derivative(found):
        return None
    forms: dict[Atom, Form] = {p: [_ZERO, *[_ONE if q is p else _ZERO for q in state]] for p in state}
    form = lambda atom: forms.get(atom) or [atom, *[_ZERO] * len(state)]
    offsets: list[Atom] = [_ZERO] * len(state)
    with inside(Block()) as new:
        for op in found.chain:
            varying = [arg in forms for arg in op.args]
            linear, other = (op.args[0], op.args[-1]) if varying[0] else (op.args[-1], op.args[0])
            is_only_use = linear in state and found.readers[linear] == [op] and linear not in body.results
            if op.prim is PLUS and is_only_use and not all(varying):
                # Left until the end, this term costs a product or two, and not a pass through all the rest.
                forms[op.outs[0]], offsets[state.index(linear)] = forms[linear], other
            elif op.prim in (PLUS, NEG):
                forms[op.outs[0]] = list(map(op.prim, *map(form, op.args)))
            elif op.prim in (SCALE, TIMES) and not all(varying):
                forms[op.outs[0]] = [SCALE(part, other) for part in forms[linear]]
            elif op.prim is SELECT and not varying[0] and op.outs[0].type == FLOAT:
                forms[op.outs[0]] = [SELECT(op.args[0], *pair) for pair in zip(*map(form, op.args[1:]))]
            else:
                return None
        new.results = list(body.results)
        for param in found.state:
            total, *coefficients = form(found.following[param])
            total = functools.reduce(PLUS, map(SCALE, coefficients, offsets), total)
            for coefficient, carried in zip(coefficients, state):
                total = total if coefficient == _ZERO else MULTIPLY_ADD(coefficient, carried, total)
            new.results[body.params.index(param)] = total
    new.params, new.ops = body.params, body.ops + new.ops
    return Op(found.loop.prim, found.loop.args, found.loop.attrs, found.loop.outs, (new,), found.loop.span)


def _is_derivative(found: Recurrence) -> bool:
    """Whether all of the state passes through the chain rule. The user's own arithmetic keeps its order."""
    scaled = set[Atom]()
    for op in found.chain:
        if op.prim is SCALE or not scaled.isdisjoint(op.args):
            scaled.update(op.outs)
    return all(found.following[param] in scaled for param in found.state)
