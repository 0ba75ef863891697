"""Calls to BLAS and LAPACK, and the layouts that they take."""

from __future__ import annotations

from typing import Any

from adc.backends.native.instructions import CALL_BLAS
from adc.backends.native.lowering.arrays import Array, Strided, dense
from adc.backends.native.lowering.loops import whole
from adc.ir import integers
from adc.ir.nodes import ONE, Atom, Const
from adc.ir.types import Type

LARGEST_BLAS_INT = 2**31 - 1
OUTPUT: Any = object()  # stands for the array that a routine overwrites


def call(routine: str, output: Atom, offset: Atom, *operands: Any) -> Atom:
    """Strings are flags, and each buffer is followed by an offset into it."""
    at = next(k for k, operand in enumerate(operands) if operand is OUTPUT)
    atoms = [
        Const(ord(x), Type("int8")) if isinstance(x, str) else offset if x is OUTPUT else x for x in operands
    ]
    name = ("d" if output.type.dtype == "float64" else "s") + routine
    return CALL_BLAS(output, *atoms, routine=name, output_at=at + 1)


def by_columns(matrix: Array) -> bool:
    return (
        isinstance(matrix, Strided)
        and matrix.type.ndim > 1
        and matrix.strides[-1] != ONE == matrix.strides[-2]
    )


def blas_layout(a: Strided) -> Strided:
    """The array with a unit stride along rows or columns that do not overlap; copied if need be."""
    if a.flat:
        return dense(a.buffer, a.shape, None if a.whole else a.offset)
    if a.type.ndim == 1:
        return a if integers.at_most(1, a.strides[0]) else whole(a)
    along, across = (-2, -1) if by_columns(a) else (-1, -2)
    return a if a.strides[along] == ONE and integers.at_most(a.shape[along], a.strides[across]) else whole(a)
