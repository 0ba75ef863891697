"""Copies a block into the form that is printed: lists as vectors at its edges, and writes in place."""

from __future__ import annotations

from collections.abc import Sequence

from adc.ir.builder import emit, inside, named, parameter
from adc.ir.control import LOOP
from adc.ir.copier import Copier
from adc.ir.flow import uses
from adc.ir.nodes import Atom, Block, Op
from adc.ir.types import Type
from adc.optimize.ownership import make_in_place
from adc.optimize.prune import prune
from adc.primitives.arithmetic import broadcast_shape, operands_of
from adc.primitives.arrays import ADD_AT, BROADCAST, FULL, SCATTER, SCATTER_ADD, UPDATE
from adc.primitives.lists import ARRAY_TO_LIST, LIST_PUSH, LIST_TO_ARRAY


def _unstretched(atom: Atom) -> Atom:
    while made_from := operands_of(atom, BROADCAST) or operands_of(atom, FULL):
        atom = made_from[0]
    return atom


class _LateBroadcasts(Copier):
    """Leaves broadcasting to the operations that do it anyway."""

    def primitive(self, op: Op) -> Sequence[Atom]:
        args = self.read(op.args)
        if op.prim in (UPDATE, ADD_AT, SCATTER, SCATTER_ADD):
            return [emit(op.prim, [args[0], _unstretched(args[1]), *args[2:]], op.attrs)]
        if op.prim.elementwise and not op.prim.view and (small := list(map(_unstretched, args))) != args:
            shape = broadcast_shape(*[arg.shape for arg in args])
            return [BROADCAST(emit(op.prim, small, op.attrs), *shape)]
        return super().primitive(op)


def _push_early(body: Block) -> None:
    """Put each scalar on its tape as soon as it exists, so that its variable is free for its next value."""
    ready: dict[Atom, int] = {}  # the last operation that makes each value, or that touches each list
    order: dict[Op, tuple[int, bool]] = {}
    for position, op in enumerate(body.ops):
        early = op.prim is LIST_PUSH and op.args[1].type.is_scalar
        if early:
            position = max(ready.get(arg, -1) for arg in op.args)
        order[op] = position, early
        ready.update(dict.fromkeys([*op.outs, *[var for var in uses(op) if var.type.is_list]], position))
    body.ops.sort(key=order.__getitem__)


def _crosses_as_vector(type: Type) -> bool:
    return type.is_list and not type.ndim


def prepare(block: Block) -> Block:
    with inside(Block()) as copy:
        args = []
        for param in block.params:
            if _crosses_as_vector(param.type):
                args.append(ARRAY_TO_LIST(parameter(Type(param.type.dtype, 1), param.name)))
            else:
                args.append(parameter(param.type, param.name))
        for result in _LateBroadcasts().inline(block, args):
            if _crosses_as_vector(result.type):
                result = named(LIST_TO_ARRAY(result), getattr(result, "name", ""))
            copy.results.append(result)
    for op in prune(copy).walk():
        if op.prim is LOOP:
            _push_early(op.blocks[0])
    return make_in_place(copy)
