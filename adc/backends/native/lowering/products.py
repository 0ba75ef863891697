"""Matrix products: loops for small ones, BLAS for large ones."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from adc.backends.native.instructions import TIMES
from adc.backends.native.lowering.arithmetic import zero_wins
from adc.backends.native.lowering.arrays import (
    Array,
    Computed,
    Index,
    Shape,
    Strided,
    dense,
    is_small,
    static_size,
)
from adc.backends.native.lowering.blas_calls import LARGEST_BLAS_INT, OUTPUT, blas_layout, by_columns, call
from adc.backends.native.lowering.bundles import reduce_in_bundles
from adc.backends.native.lowering.loops import Combine, fresh, in_memory, indexable, marked, sweep, whole
from adc.backends.native.lowering.reductions import has_nan, reduce, total
from adc.ir import control
from adc.ir.nodes import ONE, ZERO, Atom, Const
from adc.ir.types import BOOL
from adc.primitives.arithmetic import AND, CAST, EQ, MAXIMUM, OR, PLUS, SELECT, broadcast_shape
from adc.primitives.arrays import size

# The multiplications from which a call to BLAS pays, for matrices and for a matrix with a vector.
_MATRIX_WORK, _VECTOR_WORK = 256, 4096


def matmul(a: Array, b: Array, careful: bool) -> Array:
    """If `careful`, an exactly zero factor wins over an infinite or NaN one."""
    times: Combine = AND if a.type.element == BOOL else zero_wins if careful else TIMES
    if b.type.ndim == 1 == a.type.ndim:
        return _dot(a, b, times)
    batch = broadcast_shape(a.shape[:-2], b.shape[:-2])
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.type.ndim > 1 else ()
    shape = (*batch, *rows, *columns)
    if is_small(a.shape) and is_small(b.shape) and is_small(shape):
        return _by_loops(a, b, batch, times)
    a, b = in_memory(a), in_memory(b)
    least_work = _MATRIX_WORK if rows and columns else _VECTOR_WORK
    extents = [*rows, a.shape[-1], *columns]
    if not a.type.is_float or static_size(extents) < least_work:
        return _by_loops(
            a, b, batch, times, in_cache=static_size(extents) < least_work and not (rows and columns)
        )
    left, right = blas_layout(a), blas_layout(b)
    work = functools.reduce(TIMES, [CAST(n, dtype="float64") for n in extents])
    largest = functools.reduce(MAXIMUM, [*extents, *left.strides[-2:], *right.strides[-2:]])
    by_loops = lambda in_cache=False: [whole(_by_loops(left, right, batch, times, in_cache)).buffer]

    def by_blas() -> Sequence[Atom]:
        product = dense(_by_blas(left, right, batch, shape), shape)
        return (
            control.branch(has_nan(product), by_loops, lambda: [product.buffer])
            if careful
            else [product.buffer]
        )

    # Matrices that BLAS is not worth calling for are not worth the time that vectorising takes either.
    notes: dict[str, object] = {"kind": "cold"} if rows and columns else {"short": True}
    tiny = lambda: marked(lambda: by_loops(True), **notes)
    pays = size(extents) >= least_work if static_size(extents) < LARGEST_BLAS_INT else work >= least_work
    return dense(control.branch(pays & (largest <= LARGEST_BLAS_INT), by_blas, tiny)[0], shape)


def _sum(terms: Array, axis: int, in_cache: bool = False) -> Array:
    combine = OR if terms.type.element == BOOL else PLUS
    return reduce(terms, [axis], Const(0, terms.type.element), combine, in_cache)


def _dot(a: Array, b: Array, times: Combine) -> Array:
    if not is_small(a.shape):
        a, b = indexable(a), indexable(b)
    terms = Computed(a.type.dtype, a.shape, lambda i: times(a.at(i), b.at(i)), [a, b])
    return total(terms, [0]) if a.type.is_float else _sum(terms, 0)


def _batch_index(operand: Array, index: Index) -> list[Atom]:
    return [SELECT(EQ(n, 1), ZERO, position) for n, position in zip(operand.shape[:-2], index)]


def _by_loops(a: Array, b: Array, batch: Shape, times: Combine, in_cache: bool = False) -> Array:
    """Sums over an index space whose last axis is the one along which memory runs."""
    extents = {"i": a.shape[-2:-1], "k": a.shape[-1:], "j": b.shape[-1:] if b.type.ndim > 1 else ()}
    if b.type.ndim == 1:
        order = "ki" if by_columns(a) else "ik"
    else:
        order = ("i" if extents["i"] else "") + ("jk" if by_columns(b) else "kj")

    def term(index: Index) -> Atom:
        at = dict(zip(order, index[len(batch) :]))
        left = a.at([*_batch_index(a, index), *[at[axis] for axis in "ik" if axis in at]])
        return times(left, b.at([*_batch_index(b, index), *[at[axis] for axis in "kj" if axis in at]]))

    shape = [*batch, *[extents[axis][0] for axis in order]]
    terms, axis = Computed(a.type.dtype, shape, term, [a, b]), len(batch) + order.index("k")
    if in_cache and _suits_bundles(terms):
        return reduce_in_bundles(terms, [axis], Const(0, a.type.element), PLUS)
    return _sum(terms, axis, in_cache)


def _suits_bundles(terms: Array) -> bool:
    """For a matrix with a vector. Extents that are known are too short to fill many bundles."""
    return terms.type.ndim == 2 and terms.type.is_float and not any(isinstance(n, Const) for n in terms.shape)


def _matrix(a: Strided, index: Index, transposed: bool = False) -> tuple[str, list[Atom]]:
    """To BLAS, whose matrices are stored by columns, the transpose of `a`: a flag, and where it is."""
    turned = by_columns(a)
    return "T" if turned != transposed else "N", [*_start(a, index), a.strides[-1 if turned else -2]]


def _start(a: Strided, index: Index) -> list[Atom]:
    return [a.buffer, a.position(_batch_index(a, index))]


def _by_blas(a: Strided, b: Strided, batch: Shape, shape: Shape) -> Atom:
    result = fresh(a.type.dtype, shape)
    one, zero = Const(1, a.type.element), Const(0, a.type.element)

    if 1 in (a.type.ndim, b.type.ndim):
        matrix, vector = (a, b) if b.type.ndim == 1 else (b, a)
        flag, place = _matrix(matrix, (), transposed=matrix is a)
        stored = matrix.shape if by_columns(matrix) else matrix.shape[::-1]
        operands = [flag, *stored, one, *place, *_start(vector, ()), vector.strides[0]]
        return call("gemv", result.buffer, ZERO, *operands, zero, OUTPUT, ONE)

    def one_product(index: Index, buffer: Atom) -> list[Atom]:
        (flag_a, place_a), (flag_b, place_b) = _matrix(a, index), _matrix(b, index)
        operands = [flag_b, flag_a, shape[-1], shape[-2], a.shape[-1], one, *place_b, *place_a]
        return [call("gemm", buffer, result.position(index), *operands, zero, OUTPUT, shape[-1])]

    return sweep(batch, [result.buffer], one_product, ordered=len(batch))[0]
