"""Factorisations and solves of tiny matrices, as straight-line arithmetic on their elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from adc.backends.native.instructions import STORE, TIMES
from adc.backends.native.lowering.arrays import (
    Array,
    Index,
    Scalars,
    Shape,
    dense,
    every_index,
    is_small,
    static_size,
)
from adc.backends.native.lowering.loops import fresh, indexable, over
from adc.backends.native.lowering.views import swap_last
from adc.ir.nodes import Atom, Const
from adc.ir.types import Type
from adc.primitives.arithmetic import ABS, EQ, PLUS, SELECT
from adc.primitives.functions import SQRT

LARGEST = 4  # above this order, the code would take longer to compile than it saves

Vector = list[Atom]
_PIVOT = Type("int32")


def applies(a: Array) -> bool:
    n = a.shape[-1]
    return isinstance(n, Const) and 0 < int(n.value) <= LARGEST


def _tabulate(
    outer: Shape,
    sources: Sequence[Array],
    kernel: Callable[..., Sequence[Vector]],
    *results: tuple[str, Shape],
) -> list[Array]:
    """`kernel(index, *sources)` gives, for each result's dtype and inner shape, its elements in C order."""
    shapes = [(*outer, *inner) for _, inner in results]
    if static_size(outer) <= LARGEST and all(map(is_small, shapes)):
        made = [kernel(index, *sources) for index in every_index(outer)]
        return [
            Scalars(dtype, shapes[k], [x for each in made for x in each[k]])
            for k, (dtype, _) in enumerate(results)
        ]
    sources = [indexable(source) if outer else source for source in sources]
    targets = [fresh(dtype, shape) for (dtype, _), shape in zip(results, shapes)]

    def visit(index: Index, *carried: Atom) -> list[Atom]:
        buffers = list(carried)
        for k, items in enumerate(kernel(index, *sources)):
            for inner, item in zip(every_index(results[k][1]), items):
                buffers[k] = STORE(buffers[k], targets[k].position([*index, *inner]), item)
        return buffers

    return list(map(dense, over(outer, [target.buffer for target in targets], visit, "parallel"), shapes))


def _vector(a: Array, index: Index) -> Vector:
    return [a.at([*index, *inner]) for inner in every_index(a.shape[-1:])]


def _rows(a: Array, index: Index) -> list[Vector]:
    return [_vector(a, [*index, *row]) for row in every_index(a.shape[-2:-1])]


def _less_products(start: Atom, left: Vector, right: Vector) -> Atom:
    for a, b in zip(left, right):
        start = PLUS(start, TIMES(-a, b))
    return start


def cholesky(a: Array) -> Array:
    def kernel(index: Index, a: Array) -> list[Vector]:
        rows: list[Vector] = []
        for i, given in enumerate(_rows(a, index)):
            row: Vector = []
            for j, above in enumerate(rows):
                row.append(_less_products(given[j], row, above) / above[j])
            square = _less_products(given[i], row, row)
            row.append(SQRT(SELECT(square < 0, 0, square)))
            rows.append(row + [Const(0, square.type)] * (len(given) - i - 1))
        return [[x for row in rows for x in row]]

    return _tabulate(a.shape[:-2], [a], kernel, (a.type.dtype, a.shape[-2:]))[0]


def _swap(x: Vector, k: int, pivot: Atom) -> None:
    for i in range(k + 1, len(x)):
        chosen = EQ(pivot, i)
        x[k], x[i] = SELECT(chosen, x[i], x[k]), SELECT(chosen, x[k], x[i])


def lu(a: Array) -> list[Array]:
    def kernel(index: Index, transposed: Array) -> list[Vector]:
        columns, pivots = _rows(transposed, index), []
        for k, column in enumerate(columns):
            pivot, largest = Const(k, _PIVOT), ABS(column[k])
            for i in range(k + 1, len(column)):
                larger = ABS(column[i]) > largest
                pivot, largest = (
                    SELECT(larger, Const(i, _PIVOT), pivot),
                    SELECT(larger, ABS(column[i]), largest),
                )
            pivots.append(pivot)
            for each in columns:
                _swap(each, k, pivot)
            for i in range(k + 1, len(column)):
                column[i] = column[i] / SELECT(EQ(column[k], 0), 1, column[k])
                for later in columns[k + 1 :]:
                    before, later[i] = later[i], later[i] - column[i] * later[k]
                    if later is columns[k + 1]:  # a pivot that is only rounding error is no pivot
                        noise = ABS(before) * (4 * float(np.finfo(a.type.dtype).eps))
                        later[i] = SELECT(ABS(later[i]) < noise, 0, later[i])
        return [[x for row in zip(*columns) for x in row], pivots]

    results = (a.type.dtype, a.shape[-2:]), (_PIVOT.dtype, a.shape[-1:])
    return _tabulate(a.shape[:-2], [swap_last(a)], kernel, *results)


def _by_column(b: Array, other: Array, change: Callable[[Index, Array, Vector], Vector]) -> Array:
    columns = swap_last(b)
    kernel = lambda index, columns, other: [change(index[:-1], other, _vector(columns, index))]
    return swap_last(
        _tabulate(columns.shape[:-1], [columns, other], kernel, (b.type.dtype, b.shape[-2:-1]))[0]
    )


def swap_rows(b: Array, pivots: Array, undo: bool) -> Array:
    def change(batch: Index, pivots: Array, x: Vector) -> Vector:
        for k, pivot in list(enumerate(_vector(pivots, batch)))[:: -1 if undo else 1]:
            _swap(x, k, pivot)
        return x

    return _by_column(b, pivots, change)


def solve_triangular(a: Array, b: Array, lower: bool, unit: bool) -> Array:
    def change(batch: Index, a: Array, x: Vector) -> Vector:
        for k, row in list(enumerate(_rows(a, batch)))[:: 1 if lower else -1]:
            solved = slice(k) if lower else slice(k + 1, None)
            rest = _less_products(x[k], row[solved], x[solved])
            x[k] = rest if unit else rest / row[k]
        return x

    return _by_column(b, a, change)
