"""Adds up the outer products of a strip of trips with one matrix product.

They are the derivative of the matrix in a recurrence such as `state = tanh(weights @ state)`.
"""

from __future__ import annotations

from collections.abc import Sequence

from adc.backends.native.lowering.accumulators import accumulations
from adc.backends.native.lowering.arrays import static_size
from adc.backends.native.lowering.usage import Usage
from adc.ir import control
from adc.ir.control import FOREVER, LOOP
from adc.ir.copier import Copier
from adc.ir.nodes import ONE, TRUE, ZERO, Atom, Block, Const, Op, const
from adc.optimize import optimize
from adc.primitives.arithmetic import MINIMUM, PLUS, SCALE, operands_of
from adc.primitives.arrays import FULL, INDEX, RESHAPE, TRANSPOSE, UPDATE, row_window
from adc.primitives.reductions import MATMUL

_STRIP = 64
_LEAST_SIZE = 100  # of a matrix whose size is known

Factors = dict[int, tuple[Atom, Atom]]  # the column and the row that are added to each carried matrix


def batch_outer_products(block: Block) -> Block:
    loops = [op for op in block.walk() if op.prim is LOOP and any(out.type.ndim == 2 for out in op.outs)]
    usage = Usage(block) if loops else None
    found = {loop: factors for loop in loops if usage and (factors := _factors(loop, usage))}
    return optimize(_Rewriter(found).copy(block)) if found else block


def _factors(loop: Op, usage: Usage) -> Factors:
    """A loop that does nothing but add is left alone, since its trips can share lanes and threads."""
    body, sums, found = loop.blocks[0], accumulations(loop, usage), {}
    is_counted = body.results[0] == TRUE and loop.args[1] != FOREVER and abs(loop.attrs["step"]) == 1
    totals = [op.args[k] for op, k in sums.items()]
    if not is_counted or not any(usage.counts[p] > 1 and p.type.ndim for p in body.params if p not in totals):
        return {}
    for op, k in sums.items():
        total, product = op.args[k], operands_of(op.args[1 - k], SCALE) or ()
        if usage.counts[op.outs[0]] > 1 or static_size(total.shape) < _LEAST_SIZE:
            continue
        for standing, row in (product, product[::-1]) if product else ():
            column, *shape = operands_of(standing, RESHAPE) or [row]
            if (
                shape == [*column.shape, ONE]
                and row.type.ndim == 1
                and total.shape == column.shape + row.shape
            ):
                found[body.results.index(op.outs[0]) - 1] = column, row
    return found


class _Rewriter(Copier):
    def __init__(self, found: dict[Op, Factors]):
        super().__init__()
        self.found = found

    def loop(self, op: Op) -> Sequence[Atom]:
        if op not in self.found:
            return super().loop(op)
        body, step, factors = op.blocks[0], op.attrs["step"], self.found[op]
        start, stop, *inits = self.read(op.args)

        def strip(first: Atom, *carried: Atom) -> list[Atom]:
            trips = MINIMUM((stop - first) * step, _STRIP)

            def trip(index: Atom, *values: Atom) -> list[Atom]:
                results = self.inline(body, [index, *values[: len(inits)]])
                for k in factors:
                    results[k + 1] = values[k]
                vectors = self.read(vector for pair in factors.values() for vector in pair)
                for table, vector in zip(values[len(inits) :], vectors):
                    where, steps = row_window(table, (index - first) * step)
                    results.append(UPDATE(table, vector, *where, steps=steps))
                return results

            zeros = lambda k, n: FULL(Const(0, inits[k].type.element), const(_STRIP), n)
            empty = [zeros(k, n) for k in factors for n in inits[k].shape]
            outs = control.loop(first, first + trips * step, [*carried, *empty], trip, step, body.params[1:])
            tables = (INDEX(t, ZERO, trips, ZERO, t.shape[1], steps=(1, 1)) for t in outs[len(inits) :])
            for k in factors:
                product = MATMUL(TRANSPOSE(next(tables), axes=(1, 0)), next(tables), chain=True)
                outs[k] = PLUS(carried[k], product)
            return [TRUE, *outs[: len(inits)]]

        return control.loop(start, stop, inits, strip, step * _STRIP, body.params[1:])
