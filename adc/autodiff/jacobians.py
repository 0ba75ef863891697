"""Whole Jacobians, from one sweep for each unit vector or for each batch of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from adc import optimize
from adc.autodiff.batching import Batch
from adc.autodiff.rules import as_block
from adc.ir import control
from adc.ir.copier import Copier
from adc.ir.nodes import ZERO, Atom, Const
from adc.optimize.prune import prune
from adc.primitives.arithmetic import CAST, EQ, MAXIMUM, MINIMUM
from adc.primitives.arrays import FULL, IOTA, RESHAPE, TRANSPOSE, UPDATE, row_window, size
from adc.primitives.joining import span
from adc.primitives.matrices import as_column

# A batch takes as many times the memory of one sweep as it is wide, and a loop's tapes may be long.
_WIDEST, _WIDEST_WITH_LOOPS = 128, 8


def for_each_unit(moved: Atom, others: Sequence[Atom], run: Callable[[Atom], Sequence[Atom]]) -> list[Atom]:
    """Run on each unit vector shaped like `moved`. Gives arrays of shape `moved.shape + other.shape`."""
    if not moved.type.ndim:
        return list(run(Const(1, moved.type)))
    count = size(moved.shape)
    batch = Batch(prune(as_block([moved], lambda seeds: run(seeds[0]))))
    empty = [FULL(Const(0, other.type.element), count, *other.shape) for other in others]
    fill = _in_batches if optimize.ENABLED and batch.pays() else _one_by_one
    return [RESHAPE(table, *moved.shape, *table.shape[1:]) for table in fill(batch, moved, count, empty)]


def _one_by_one(batch: Batch, moved: Atom, count: Atom, empty: Sequence[Atom]) -> list[Atom]:
    def write(table: Atom, found: Atom, k: Atom) -> Atom:
        where, steps = row_window(table, k)
        return UPDATE(table, found, *where, steps=steps)

    def trip(k: Atom, *tables: Atom) -> list[Any]:
        unit = RESHAPE(CAST(EQ(IOTA(count), k), dtype=moved.type.dtype), *moved.shape)
        return [True, *[write(*pair, k) for pair in zip(tables, Copier().inline(batch.block, [unit]))]]

    return control.loop(ZERO, count, empty, trip)


def _in_batches(batch: Batch, moved: Atom, count: Atom, empty: Sequence[Atom]) -> list[Atom]:
    widest = _WIDEST_WITH_LOOPS if batch.has_loops else _WIDEST
    trips = (count + (widest - 1)) // widest
    width = (count + trips - 1) // MAXIMUM(trips, 1)

    def write(table: Atom, found: Atom, first: Atom) -> Atom:
        last = found.type.ndim - 1
        rows = TRANSPOSE(found, axes=(last, *range(last)))
        return UPDATE(table, rows, *span(table.shape, 0, first, width), steps=(1,) * table.type.ndim)

    def trip(k: Atom, *tables: Atom) -> list[Any]:
        first = MINIMUM(k * width, count - width)  # the last batch may overlap the one before
        units = CAST(EQ(as_column(IOTA(count)), IOTA(width) + first), dtype=moved.type.dtype)
        found = batch(RESHAPE(units, *moved.shape, width))
        return [True, *[write(*pair, first) for pair in zip(tables, found)]]

    return control.loop(ZERO, trips, empty, trip)
