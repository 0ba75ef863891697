"""Fills a dynamic-programming table along its anti-diagonals, whose cells can share vector lanes.

Each cell's arithmetic is unchanged. The lanes have to gather and scatter, which pays only for slow functions.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from adc.backends.native.parallel.functions import INLINE
from adc.backends.native.rewriting import rewritten
from adc.backends.native.serial.bailing import Bailing
from adc.backends.native.serial.tables import Nest, table_nest
from adc.ir import control
from adc.ir.builder import child_block, cursor, inside
from adc.ir.copier import Copier
from adc.ir.nodes import TRUE, ZERO, Atom, Block, Const, Op
from adc.optimize.prune import prune
from adc.primitives.arithmetic import MAXIMUM, MINIMUM
from adc.primitives.arrays import FULL, UPDATE, row_window
from adc.primitives.arrays import row as row_of
from adc.primitives.lists import LIST_PUSH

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
        self.pushes = [push for pushes in nest.tapes.values() for push in pushes]

    def _trips(self, loop: Op) -> Atom:
        start, stop = self.outside.read(loop.args[:2])
        return MAXIMUM((stop - start) * loop.attrs["step"], ZERO)

    def _index(self, loop: Op, trip: Atom) -> Atom:
        return self.outside.read(loop.args[:1])[0] + trip * loop.attrs["step"]

    def results(self) -> list[Atom]:
        nest, cells = self.nest, self.rows * self.columns
        start, stop, *inits = self.outside.read(nest.outer.args)
        params = nest.outer.blocks[0].params[1:]
        outs = control.loop(start, stop, inits, self._rest_of_row, nest.outer.attrs["step"], params)
        # What is pushed waits in arrays, which can be filled in any order.
        waiting = [
            FULL(Const(0, push.args[1].type.element), cells, *push.args[1].shape) for push in self.pushes
        ]
        filled = control.loop(
            0, self.rows, [*[self.inits[k] for k in nest.tables], *waiting], self._band, _BAND
        )
        for k, table in zip(nest.tables, filled):
            outs[nest.places[k]] = table
        pushed = dict(zip(self.pushes, filled[len(nest.tables) :]))
        for k, pushes in nest.tapes.items():
            outs[nest.places[k]] = _extended(self.inits[k], [pushed[push] for push in pushes])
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

    def _cell(self, row: Atom, column: Atom, arrays: Sequence[Atom]) -> list[Atom]:
        nest, copier, earlier = self.nest, Bailing(self.outside), row * self.columns + column
        body, tables = nest.inner.blocks[0], dict(zip(nest.tables, arrays))
        copier.bind(nest.outer.blocks[0].params[:1], [self._index(nest.outer, row)])
        copier.emit(nest.before)
        values = [tables.get(k, value) for k, value in enumerate(self._counted(self.inits, earlier))]
        copier.bind(body.params, [self._index(nest.inner, column), *values])
        copier.emit([op for op in body.ops if op not in self.pushes])
        results = copier.read(body.results[k + 1] for k in tables)
        for array, value in zip(arrays[len(tables) :], copier.read(push.args[1] for push in self.pushes)):
            where, steps = row_window(array, earlier)
            results.append(UPDATE(array, value, *where, steps=steps))
        return results


def _extended(tape: Atom, arrays: Sequence[Atom]) -> Atom:
    """With the first row of each array, then the second of each, and so on."""
    push = lambda k, tape: [TRUE, functools.reduce(LIST_PUSH, [row_of(array, k) for array in arrays], tape)]
    return control.loop(0, arrays[0].shape[0], [tape], push)[0]
