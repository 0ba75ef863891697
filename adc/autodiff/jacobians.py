"""Whole Jacobians, from one sweep for each unit vector or for each batch of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from adc import optimize
from adc.autodiff.batching import Batch
from adc.autodiff.rules import as_block
from adc.ir import control
from adc.ir.copier import Copier
from adc.ir.nodes import ZERO, Atom, Block, Const
from adc.optimize.prune import prune
from adc.primitives.arithmetic import CAST, EQ, MAXIMUM, MINIMUM
from adc.primitives.arrays import FULL, IOTA, RESHAPE, TRANSPOSE, UPDATE, row_window, size
from adc.primitives.joining import span
from adc.primitives.matrices import as_column

# A batch takes as many times the memory of one sweep as it is wide, and a loop's tapes may be long.
_WIDEST, _WIDEST_WITH_LOOPS = 128, 8
_FEW = (
    3  # seeds, too few for vector lanes. Machine code keeps a batch of them in registers, but NumPy is slow.
)


def for_each_unit(
    moved: Atom, others: Sequence[Atom], run: Callable[[Atom], Sequence[Atom]], for_file: bool
) -> list[Atom]:
    """Run on each unit vector shaped like `moved`. Gives arrays of shape `moved.shape + other.shape`."""
    if not moved.type.ndim:
        return list(run(Const(1, moved.type)))
    sweep = prune(as_block([moved], lambda seeds: run(seeds[0])))
    are_few = isinstance(count := size(moved.shape), Const) and 1 < count.value <= _FEW
    if optimize.ENABLED and (batch := Batch(sweep)).pays(are_few and not for_file):
        return _in_batches(batch, moved, others)
    return _one_by_one(sweep, moved, others)


def rotated(a: Atom, count: int) -> Atom:
    """With its first `count` axes last."""
    return TRANSPOSE(a, axes=(*range(count, a.type.ndim), *range(count)))


def _one_by_one(sweep: Block, moved: Atom, others: Sequence[Atom]) -> list[Atom]:
    count = size(moved.shape)

    def write(table: Atom, found: Atom, k: Atom) -> Atom:
        where, steps = row_window(table, k)
        return UPDATE(table, found, *where, steps=steps)

    def trip(k: Atom, *tables: Atom) -> list[Any]:
        unit = RESHAPE(CAST(EQ(IOTA(count), k), dtype=moved.type.dtype), *moved.shape)
        return [
            True,
            *[write(table, found, k) for table, found in zip(tables, Copier().inline(sweep, [unit]))],
        ]

    empty = [FULL(Const(0, other.type.element), count, *other.shape) for other in others]
    return [RESHAPE(table, *moved.shape, *table.shape[1:]) for table in control.loop(0, count, empty, trip)]


def _in_batches(batch: Batch, moved: Atom, others: Sequence[Atom]) -> list[Atom]:
    count, widest = size(moved.shape), _WIDEST_WITH_LOOPS if batch.has_loops else _WIDEST
    trips = (count + (widest - 1)) // widest
    width = (count + trips - 1) // MAXIMUM(trips, 1)

    def write(table: Atom, found: Atom, first: Atom) -> Atom:
        rank = table.type.ndim
        return UPDATE(table, found, *span(table.shape, rank - 1, first, width), steps=(1,) * rank)

    def trip(k: Atom, *tables: Atom) -> list[Any]:
        first = MINIMUM(k * width, count - width)  # the last batch may overlap the one before
        units = CAST(EQ(as_column(IOTA(count)), IOTA(width) + first), dtype=moved.type.dtype)
        found = batch(RESHAPE(units, *moved.shape, width))
        return [True, *[write(table, each, first) for table, each in zip(tables, found)]]

    empty = [FULL(Const(0, other.type.element), *other.shape, count) for other in others]
    return [
        rotated(RESHAPE(table, *table.shape[:-1], *moved.shape), table.type.ndim - 1)
        for table in control.loop(ZERO, trips, empty, trip)
    ]
