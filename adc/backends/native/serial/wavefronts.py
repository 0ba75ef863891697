"""Fills a dynamic-programming table along its anti-diagonals, whose cells can share vector lanes.

Each cell's arithmetic is unchanged. The lanes have to gather and scatter, which pays only for slow functions.
"""

from __future__ import annotations

from collections.abc import Sequence

from adc.backends.native.parallel.functions import INLINE
from adc.backends.native.rewriting import rewritten
from adc.backends.native.serial.bailing import Bailing
from adc.backends.native.serial.tables import Nest, table_nest
from adc.ir import control
from adc.ir.builder import child_block, cursor, inside
from adc.ir.copier import Copier
from adc.ir.nodes import TRUE, ZERO, Atom, Block, Op
from adc.optimize.prune import prune
from adc.primitives.arithmetic import MAXIMUM, MINIMUM
from adc.primitives.lists import LIST_RESIZE, LIST_SET

_BAND = 32  # rows, which stay in the cache from one diagonal to the next
_STEEPEST = 4


def use_wavefronts(block: Block) -> Block:
    """For a block that may bail out. It must be lowered next, or the mark on each diagonal's loop is lost."""
    nests = {op: nest for op in block.walk() if (nest := table_nest(op)) and _pays(nest)}
    rewrite = lambda copier, loop, nest: _Wavefront(copier, nest).results()
    return prune(rewritten(block, nests, rewrite)) if nests else block


def _pays(nest: Nest) -> bool:
    return nest.skew <= _STEEPEST and any(op.prim in INLINE for op in nest.inner.blocks[0].walk())


class _Wavefront:
    def __init__(self, outside: Copier, nest: Nest):
        self.outside, self.nest = outside, nest
        self.rows, self.columns = (self._trips(loop) for loop in (nest.outer, nest.inner))
        self.inits = outside.read(nest.outer.args[place + 2] for place in nest.places)

    def _trips(self, loop: Op) -> Atom:
        start, stop = self.outside.read(loop.args[:2])
        return MAXIMUM((stop - start) * loop.attrs["step"], ZERO)

    def _index(self, loop: Op, trip: Atom) -> Atom:
        return self.outside.read(loop.args[:1])[0] + trip * loop.attrs["step"]

    def results(self) -> list[Atom]:
        nest, carried = self.nest, list(self.inits)
        start, stop, *inits = self.outside.read(nest.outer.args)
        params = nest.outer.blocks[0].params[1:]
        outs = control.loop(start, stop, inits, self._rest_of_row, nest.outer.attrs["step"], params)
        for k, pushes in nest.tapes.items():
            carried[k] = LIST_RESIZE(carried[k], carried[k].shape[0] + self.rows * self.columns * len(pushes))
        for k, out in enumerate(control.loop(0, self.rows, carried, self._band, _BAND)):
            if k not in nest.counters:
                outs[nest.places[k]] = out
        return outs

    def _rest_of_row(self, *params: Atom) -> list[Atom]:
        """All but its cells."""
        copier, inner, body = Bailing(self.outside), self.nest.inner, self.nest.outer.blocks[0]
        copier.bind(body.params, params)
        copier.emit(body.ops[: body.ops.index(inner)])
        copier.bind(inner.outs, self._counted(copier.read(inner.args[2:]), self.columns))
        copier.emit(body.ops[body.ops.index(inner) + 1 :])
        return copier.read(body.results)

    def _counted(self, values: Sequence[Atom], cells: Atom) -> list[Atom]:
        counters = self.nest.counters
        return [value + cells * counters[k] if k in counters else value for k, value in enumerate(values)]

    def _band(self, top: Atom, *carried: Atom) -> list[Atom]:
        skew, height = self.nest.skew, MINIMUM(self.rows - top, _BAND)

        def diagonal(number: Atom, *inits: Atom) -> list[Atom]:
            first = MAXIMUM((number - self.columns + skew) // skew, ZERO)
            end = MINIMUM(number // skew + 1, height)
            with inside(child_block()) as body:
                row = control.index_parameter(first, end, 1)
                params = [control.carried_parameter(init) for init in inits]
                body.results = [TRUE, *self._cell(top + row, number - row * skew, params)]
            outs = control.close_loop(first, end, 1, inits, body)
            cursor.block.ops[[op.blocks for op in cursor.block.ops].index((body,))].attrs["apart"] = True
            return [TRUE, *outs]

        return [TRUE, *control.loop(0, (height - 1) * skew + self.columns, carried, diagonal)]

    def _cell(self, row: Atom, column: Atom, carried: Sequence[Atom]) -> list[Atom]:
        nest, copier, earlier = self.nest, Bailing(self.outside), row * self.columns + column
        body, counts = nest.inner.blocks[0], self._counted(self.inits, earlier)
        copier.bind(nest.outer.blocks[0].params[:1], [self._index(nest.outer, row)])
        copier.emit(nest.before)
        values = [counts[k] if k in nest.counters else value for k, value in enumerate(carried)]
        copier.bind(body.params, [self._index(nest.inner, column), *values])
        copier.emit([op for op in body.ops if not any(op in pushes for pushes in nest.tapes.values())])
        results = [
            carried[k] if k in nest.counters else x for k, x in enumerate(copier.read(body.results[1:]))
        ]
        for k, pushes in nest.tapes.items():
            results[k], first = carried[k], self.inits[k].shape[0] + earlier * len(pushes)
            for position, value in enumerate(copier.read(push.args[1] for push in reversed(pushes))):
                results[k] = LIST_SET(results[k], value, first + position)
        return results
