"""Determinants. They are polynomials, so they have derivatives of every order at singular matrices too."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from adc.ir import control
from adc.ir.nodes import ONE, Atom, Const
from adc.primitives.arithmetic import ABS, CAST, EQ, LOG, NE, SCALE, SELECT, STOP_GRADIENT
from adc.primitives.arrays import FULL, IOTA, RESHAPE, STACK, TRANSPOSE
from adc.primitives.functions import COS, EXP, SIN
from adc.primitives.linalg import LU, differentiated_by, factors, inverse
from adc.primitives.matrices import (
    as_column,
    as_matrix,
    as_row,
    diagonal,
    element,
    sum_last,
    triangle,
)
from adc.primitives.reductions import MATMUL, MAX, MIN, SUM, swap_last
from adc.primitives.spectral import SVD

_LARGEST_EXPANDED = 3  # the order up to which cofactors written as polynomials are as accurate as any
_LONGEST_PRODUCT = 4


def _count(tests: Atom) -> Atom:
    return sum_last(CAST(tests, dtype="int64"))


def anywhere(tests: Atom) -> Atom:
    return sum_last(CAST(tests, dtype="int64"), tests.type.ndim) > 0


def _sign(flips: Atom, like: Atom) -> Atom:
    return SELECT(EQ(flips & 1, 0), Const(1, like.type.element), -1)


def _swaps(pivots: Atom) -> Atom:
    return _count(NE(CAST(pivots, dtype="int64"), IOTA(pivots.shape[-1])))


def sign_of_determinant(a: Atom) -> Atom:
    lu, pivots = factors(a)
    along = diagonal(lu)
    return SELECT(_count(EQ(along, 0)) > 0, 0, _sign(_swaps(pivots) + _count(along < 0), a))


@differentiated_by(lambda result, da, a: sum_last(SCALE(da, swap_last(inverse(a))), 2))
def log_determinant(a: Atom) -> Atom:
    """Of its absolute value."""
    return sum_last(LOG(ABS(diagonal(LU(a)[0]))))


def _product_of_pivots(a: Atom) -> Atom:
    (lu, pivots), n = LU(a), a.shape[-1]
    if isinstance(n, Const) and n.value <= _LONGEST_PRODUCT:
        return math.prod([element(lu, k, k) for k in range(n.value)], start=_sign(_swaps(pivots), a))  # type: ignore[return-value,type-var]
    # A longer product could overflow on the way.
    return _sign(_swaps(pivots) + _count(diagonal(lu) < 0), a) * EXP(sum_last(LOG(ABS(diagonal(lu)))))


def _with_gradient(cofactors: Callable[[Atom], Atom]) -> Callable[[Atom], Atom]:
    return differentiated_by(lambda result, da, a: sum_last(SCALE(da, cofactors(a)), 2))(_product_of_pivots)


def _cofactors(a: Atom) -> Atom:
    n = a.shape[-1]
    if isinstance(n, Const) and n.value <= _LARGEST_EXPANDED:
        return _expanded_cofactors(a, int(n.value))
    # A pivot that is tiny beside the terms that cancelled to give it would ruin the second derivative.
    sizes = ABS(factors(a)[0])
    cancelled = sum_last(triangle(sizes, lower=True, strict=True) * swap_last(sizes))
    singular = anywhere(diagonal(sizes) <= cancelled * _tolerance(a))
    return control.branch(singular, lambda: [_interpolated_cofactors(a)], lambda: [_regular_cofactors(a)])[0]


def _tolerance(a: Atom) -> float:
    return float(np.finfo(a.type.dtype).eps) ** (2 / 3)


def _expanded_cofactors(a: Atom, n: int) -> Atom:
    if n < 2:
        return FULL(Const(1, a.type.element), *a.shape)

    def cofactor(i: int, j: int) -> Atom:
        after = lambda down, across: element(a, (i + down) % n, (j + across) % n)
        if n == 2:
            return after(1, 1) if i == j else -after(1, 1)
        return after(1, 1) * after(2, 2) - after(1, 2) * after(2, 1)

    stacked = STACK(*[cofactor(i, j) for i in range(n) for j in range(n)])
    return RESHAPE(TRANSPOSE(stacked, axes=(*range(1, stacked.type.ndim), 0)), *a.shape)


def _regular_cofactors(a: Atom) -> Atom:
    return as_matrix(_regular_determinant(a)) * swap_last(inverse(a))


def _interpolated_cofactors(a: Atom) -> Atom:
    """With `shift` of rank r, those of a + t * shift have degree r in t. Chebyshev nodes avoid t = 0."""
    u, s, vh, _ = SVD(STOP_GRADIENT(a), full=False, separate=False, driver=None)
    missing = s <= as_column(sum_last(s)) * _tolerance(a)
    least = MIN(SELECT(missing, math.inf, s), axes=(s.type.ndim - 1,))
    amounts = SELECT(missing, as_column(SELECT(least < math.inf, least, 1)), 0)
    shift = MATMUL(u * as_row(amounts), vh, chain=False)
    ranks = _count(missing)
    count = (MAX(ranks, axes=tuple(range(ranks.type.ndim))) // 2 + 1) * 2
    numbers = RESHAPE(IOTA(count), count, *[ONE] * a.type.ndim)
    angles = (CAST(numbers, dtype=a.type.dtype) + 0.5) * math.pi / CAST(count, dtype=a.type.dtype)
    weights = _sign(numbers, a) * SIN(angles) / COS(angles)
    samples = _regular_cofactors(a + COS(angles) * shift)
    return SUM(weights * samples, axes=(0,)) / sum_last(weights, weights.type.ndim)


determinant, _regular_determinant = _with_gradient(_cofactors), _with_gradient(_regular_cofactors)
