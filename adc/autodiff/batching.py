"""Runs a derivative for many seeds at once, so that its matrix-vector products become matrix products.

Whatever depends on the seed gains a last axis. Positions, windows and reduced axes count from the first, so
most operations only have to leave that axis alone. No branch or loop depends on a seed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from adc.ir import control
from adc.ir.builder import emit
from adc.ir.control import IF, LOOP
from adc.ir.copier import Copier
from adc.ir.flow import dependents, handovers, steering
from adc.ir.nodes import ONE, ZERO, Atom, Block, Op, Var, static_shape
from adc.primitives import arrays, lists
from adc.primitives.arithmetic import broadcast_shape
from adc.primitives.arrays import BROADCAST, DIM, RESHAPE, TRANSPOSE
from adc.primitives.joining import CONCATENATE
from adc.primitives.linalg import SOLVE, SOLVE_TRIANGULAR
from adc.primitives.reductions import CUMSUM, MATMUL, SUM, swap_last

_SMALL_MATRIX = 256  # elements; back ends unroll its products
_SOLVES = (SOLVE, SOLVE_TRIANGULAR)
_WRITES = (arrays.UPDATE, arrays.ADD_AT, arrays.SCATTER, arrays.SCATTER_ADD)
_WINDOWED = (arrays.INDEX, arrays.UPDATE, arrays.ADD_AT)
_GIVEN_A_SHAPE = (arrays.SHAPED, BROADCAST, RESHAPE, lists.LIST_GET)
_UNCHANGED = (arrays.STACK, arrays.GATHER, SUM, CUMSUM, CONCATENATE)
_LIST_WRITES = (
    lists.LIST_PUSH,
    lists.LIST_SET,
    lists.LIST_ADD,
    lists.LIST_CLEAR,
    lists.LIST_PLUS,
    lists.LIST_RESIZE,
)
_LINEAR = {
    *_SOLVES,
    *_WRITES,
    *_WINDOWED,
    *_GIVEN_A_SHAPE,
    *_UNCHANGED,
    *_LIST_WRITES,
    arrays.FULL,
    TRANSPOSE,
}


class Batch:
    """A block whose one parameter is a seed."""

    def __init__(self, block: Block):
        self.block = block
        self.seeded = dependents(block, block.params, lambda op: () if op.prim is DIM else op.args)
        self.has_loops = any(op.prim is LOOP for op in block.walk())

    def pays(self, with_loops: bool) -> bool:
        """`with_loops`: whether it is enough that the primal's loops would run once."""
        ops = [op for op in self.block.walk() if not self.seeded.isdisjoint((*op.args, *op.outs))]
        return all(map(self._is_possible, ops)) and (
            with_loops and self.has_loops or any(map(self._sweeps_a_matrix, ops))
        )

    def _is_possible(self, op: Op) -> bool:
        lifted: Sequence[Atom]
        if op.prim in (IF, LOOP):
            lifted = [source for source, destination in handovers(op) if destination in self.seeded]
            return self.seeded.isdisjoint(steering(op)) and all(map(self._can_lift, lifted))
        if op.prim is MATMUL:
            return not self.seeded.issuperset(op.args) and all(arg.type.ndim <= 2 for arg in op.args)
        if op.prim not in _LINEAR:
            return op.prim.elementwise or op.prim is DIM
        assert op.prim.linear
        lifted = op.args[op.prim.linear]
        others = [arg for k, arg in enumerate(op.args) if k not in range(len(op.args))[op.prim.linear]]
        return self.seeded.isdisjoint(others) and all(map(self._can_lift, lifted))

    def _can_lift(self, atom: Atom) -> bool:
        made_by = atom.op if isinstance(atom, Var) else None
        return (
            atom in self.seeded or not atom.type.is_list or bool(made_by and made_by.prim is lists.LIST_ZEROS)
        )

    def _sweeps_a_matrix(self, op: Op) -> bool:
        """Whether it reads a whole matrix for the sake of one vector, and that is large or is done often."""
        if op.prim is not MATMUL and op.prim not in _SOLVES:
            return False
        matrix, vector = op.args[:2] if op.args[1] in self.seeded else op.args[1::-1]
        shape = static_shape(matrix)
        is_large = self.has_loops or shape is None or math.prod(shape) > _SMALL_MATRIX
        return matrix.type.ndim == 2 and is_large and (vector.type.ndim == 1 or vector.shape[-1] == ONE)

    def __call__(self, seeds: Atom) -> list[Atom]:
        """Emit the results for these seeds. Both have a last axis that runs over the seeds."""
        batcher = _Batcher(self.seeded, seeds.shape[-1])
        batcher.inline(self.block, [seeds])
        return list(map(batcher.lifted, self.block.results))


class _Batcher(Copier):
    def __init__(self, seeded: set[Atom], width: Atom):
        super().__init__()
        self.seeded, self.width = seeded, width

    def broadcastable(self, old: Atom) -> Atom:
        (new,) = self.read([old])
        return new if old in self.seeded or new.type.is_scalar else RESHAPE(new, *new.shape, ONE)

    def lifted(self, old: Atom) -> Atom:
        """With the last axis, even if it is the same for every seed."""
        (new,) = self.read([old])
        if old in self.seeded:
            return new
        if new.type.is_list:
            return lists.zeros(new.type._replace(ndim=new.type.ndim + 1), new.shape)
        return BROADCAST(self.broadcastable(old), *new.shape, self.width)

    def handed_to(self, destinations: Sequence[Var], sources: Sequence[Atom]) -> list[Atom]:
        return [
            self.lifted(old) if to in self.seeded else new
            for to, old, new in zip(destinations, sources, self.read(sources))
        ]

    def primitive(self, op: Op) -> Sequence[Atom]:
        if self.seeded.isdisjoint(op.outs):
            return super().primitive(op)
        if op.prim.elementwise:
            result = emit(op.prim, list(map(self.broadcastable, op.args)), op.attrs)
            # Folding may have left only an operand that has no seed in it.
            shape = broadcast_shape(*[self.broadcastable(arg).shape for arg in op.args])
            return [BROADCAST(result, *shape)]
        return [self.product(op) if op.prim is MATMUL else self.linear(op)]

    def linear(self, op: Op) -> Atom:
        prim, args, attrs = op.prim, self.read(op.args), dict(op.attrs)
        assert prim.linear
        if prim in _WRITES:
            args[:2] = self.lifted(op.args[0]), self.broadcastable(op.args[1])
        else:
            args[prim.linear] = map(self.lifted, op.args[prim.linear])
        if prim is arrays.FULL:
            return BROADCAST(*args, self.width)
        if prim in _SOLVES:
            shape = args[1].shape
            args[1] = RESHAPE(args[1], *shape[:-2], shape[-2] * self.width)
            return RESHAPE(emit(prim, args, attrs), *shape)
        if prim in _WINDOWED:
            args, attrs["steps"] = [*args, ZERO, self.width], (*attrs["steps"], 1)
        elif prim in _GIVEN_A_SHAPE:
            args.append(self.width)
        elif prim is TRANSPOSE:
            attrs["axes"] += (len(attrs["axes"]),)
        return emit(prim, args, attrs)

    def product(self, op: Op) -> Atom:
        a, b = self.read(op.args)
        if op.args[1] in self.seeded:
            return _times_seeded(a, b, op.attrs["chain"])
        # The transpose of a product is the product of the transposes.
        turned = lambda x: TRANSPOSE(x, axes=(1, 0, 2)) if x.type.ndim == 3 else x
        return turned(_times_seeded(swap_last(b) if b.type.ndim == 2 else b, turned(a), op.attrs["chain"]))

    def branch(self, op: Op) -> Sequence[Atom]:
        def arm(block: Block) -> list[Atom]:
            self.run(block)
            return self.handed_to(op.outs, block.results)

        outs = control.branch(self.read(op.args)[0], lambda: arm(op.blocks[0]), lambda: arm(op.blocks[1]))
        return [
            arrays.SHAPED(new, *new.shape[:-1], self.width)
            if old in self.seeded and not new.type.is_list
            else new
            for old, new in zip(op.outs, outs)
        ]

    def loop(self, op: Op) -> Sequence[Atom]:
        body = op.blocks[0]
        params = body.params[1:]

        def trip(*carried: Atom) -> list[Atom]:
            return [self.inline(body, carried)[0], *self.handed_to(params, body.results[1:])]

        start, stop = self.read(op.args[:2])
        return control.loop(start, stop, self.handed_to(params, op.args[2:]), trip, op.attrs["step"], params)


def _times_seeded(plain: Atom, seeded: Atom, chain: bool) -> Atom:
    columns = RESHAPE(seeded, seeded.shape[0], arrays.size(seeded.shape[1:]))
    return RESHAPE(MATMUL(plain, columns, chain=chain), *plain.shape[:-1], *seeded.shape[1:])
