"""Adds up the outer products of a strip of trips with one matrix product.

They are the derivative of the matrix in a recurrence such as `state = tanh(weights @ state)`.
"""

from __future__ import annotations

from adc.backends.native.lowering.accumulators import accumulations
from adc.backends.native.lowering.arrays import static_size
from adc.backends.native.lowering.usage import Usage
from adc.backends.native.queries import counts_by_one
from adc.backends.native.rewriting import in_strips, rewritten
from adc.ir import control
from adc.ir.control import LOOP
from adc.ir.copier import Copier
from adc.ir.nodes import ONE, ZERO, Atom, Block, Const, Op
from adc.optimize import optimize
from adc.primitives.arithmetic import MAXIMUM, PLUS, SCALE, operands_of
from adc.primitives.arrays import FULL, RESHAPE, TRANSPOSE, UPDATE, row_window
from adc.primitives.reductions import MATMUL

_STRIP = 64
_LEAST_SIZE = 100  # of a matrix whose size is known

Factors = dict[int, tuple[Atom, Atom]]  # the column and the row that are added to each carried matrix


def batch_outer_products(block: Block) -> Block:
    loops = [op for op in block.walk() if op.prim is LOOP and any(out.type.ndim == 2 for out in op.outs)]
    usage = Usage(block) if loops else None
    found = {loop: factors for loop in loops if usage and (factors := _factors(loop, usage))}
    return optimize(rewritten(block, found, _batched)) if found else block


def _factors(loop: Op, usage: Usage) -> Factors:
    """A loop that does nothing but add is left alone, since its trips can share lanes and threads."""
    body, sums, found = loop.blocks[0], accumulations(loop, usage), {}
    totals = [op.args[k] for op, k in sums.items()]
    if not counts_by_one(loop) or not any(
        usage.counts[p] > 1 and p.type.ndim for p in body.params if p not in totals
    ):
        return {}
    for op, k in sums.items():
        total, product = op.args[k], operands_of(op.args[1 - k], SCALE) or ()
        if usage.counts[op.outs[0]] > 1 or static_size(total.shape) < _LEAST_SIZE:
            continue
        for standing, row in (product, product[::-1]) if product else ():
            column, *shape = operands_of(standing, RESHAPE) or [row]
            if (
                shape == [*column.shape, ONE]
                and column.type.ndim == row.type.ndim == 1
                and total.shape == column.shape + row.shape
            ):
                found[body.results.index(op.outs[0]) - 1] = column, row
    return found


def _batched(copier: Copier, loop: Op, factors: Factors) -> list[Atom]:
    body, step, count = loop.blocks[0], loop.attrs["step"], len(loop.outs)

    def strip(first: Atom, end: Atom, *carried: Atom) -> list[Atom]:
        def trip(index: Atom, *values: Atom) -> list[Atom]:
            results = copier.inline(body, [index, *values[:count]])
            for k in factors:
                results[k + 1] = values[k]
            vectors = copier.read(vector for pair in factors.values() for vector in pair)
            for table, vector in zip(values[count:], vectors):
                where, steps = row_window(table, (index - first) * step)
                results.append(UPDATE(table, vector, *where, steps=steps))
            return results

        rows = MAXIMUM((end - first) * step, ZERO)
        empty = [FULL(Const(0, carried[k].type.element), rows, n) for k in factors for n in carried[k].shape]
        outs = control.loop(first, end, [*carried, *empty], trip, step, body.params[1:])
        for k, left, right in zip(factors, outs[count::2], outs[count + 1 :: 2]):
            outs[k] = PLUS(carried[k], MATMUL(TRANSPOSE(left, axes=(1, 0)), right, chain=True))
        return outs[:count]

    return in_strips(copier, loop, _STRIP, strip)
