"""Reductions, running sums, searches and matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from adc.ir import control
from adc.ir.nodes import ONE, ZERO, Atom, Inferred, Primitive
from adc.ir.types import Type
from adc.primitives.arithmetic import CAST, EQ, NE, NEG, PLUS, SCALE, SELECT, broadcast_shape, operands_of
from adc.primitives.arrays import (
    BROADCAST,
    FIRST,
    FIRST_TWO,
    INDEX,
    RESHAPE,
    SHAPED,
    TRANSPOSE,
    may_be_one,
    shaped_like,
)


def keep_dims(reduced: Atom, a: Atom, axes: Sequence[int]) -> Atom:
    """A reduction of `a`, shaped to broadcast against it."""
    if tuple(axes) == tuple(range(len(axes))):
        return reduced
    return RESHAPE(reduced, *[ONE if k in axes else n for k, n in enumerate(a.shape)])


def _reduction(name: str, **rules: Any) -> Primitive:
    """`axes` is a sorted tuple. The result has the operand's dtype."""

    def spell(a: Atom, axes: tuple[int, ...]) -> str:
        options = [] if len(axes) == a.type.ndim else [f"axis={axes[0] if len(axes) == 1 else axes}"]
        return f"{{0}}.{name}({', '.join(options)})"

    return Primitive(
        name,
        lambda a, axes: shaped_like(a, [n for k, n in enumerate(a.shape) if k not in axes]),
        spell,
        simplify=rules.pop("simplify", lambda a, axes: None if axes else a),
        costly=True,
        **rules,
    )


def _jvp_extreme(
    results: Sequence[Atom], tangents: Sequence[Atom], a: Atom, axes: tuple[int, ...]
) -> list[Atom]:
    chosen = EQ(a, keep_dims(results[0], a, axes))
    ties = SUM(CAST(chosen, dtype=a.type.dtype), axes=axes)
    return [SCALE(SUM(SELECT(chosen, tangents[0], 0), axes=axes), 1 / ties)]


def _simplify_sum(a: Atom, axes: tuple[int, ...]) -> Atom | None:
    if negated := operands_of(a, NEG):
        return -SUM(negated[0], axes=axes)
    return None if axes else a


# Of floats, int64 or uint64.
SUM = _reduction(
    "sum",
    simplify=_simplify_sum,
    linear=FIRST,
    transpose=lambda bars, bar, a, axes: bars.add(a, lambda: BROADCAST(keep_dims(bar, a, axes), *a.shape)),
)
# The axes have been checked not to be empty. A NaN wins.
MAX = _reduction("max", jvp=_jvp_extreme)
MIN = _reduction("min", jvp=_jvp_extreme)


def unbroadcast(value: Atom, shape: Sequence[Atom]) -> Atom:
    """Sum over the axes along which something of this shape was broadcast to make `value`."""
    if value.shape == tuple(shape):
        return value
    lead = value.type.ndim - len(shape)
    stretched = [k for k, n in enumerate(shape, lead) if n == ONE and value.shape[k] != ONE]
    kept = [ONE if k in stretched else n for k, n in enumerate(value.shape)][lead:]
    value = RESHAPE(SUM(value, axes=(*range(lead), *stretched)), *kept)
    for axis, n in enumerate(shape):
        if n != value.shape[axis] and may_be_one(n):
            value = _sum_if_stretched(value, axis, n)
    return SHAPED(value, *shape)


def _sum_if_stretched(value: Atom, axis: int, extent: Atom) -> Atom:
    shape = [*value.shape[:axis], ONE, *value.shape[axis + 1 :]]
    summed = lambda: [RESHAPE(SUM(value, axes=(axis,)), *shape)]
    return control.branch(NE(extent, value.shape[axis]), summed, lambda: [value])[0]


def flip(a: Atom, axis: int) -> Atom:
    where = [x for k, n in enumerate(a.shape) for x in (n - 1 if k == axis else ZERO, n)]
    return INDEX(a, *where, steps=tuple(-1 if k == axis else 1 for k in range(a.type.ndim)))


CUMSUM: Primitive = Primitive(
    "cumsum",
    lambda a, axis: (a.type, a.shape),
    lambda a, axis: f"np.cumsum({{0}}, axis={axis})",
    linear=FIRST,
    transpose=lambda bars, bar, a, axis: bars.add(a, lambda: flip(CUMSUM(flip(bar, axis), axis=axis), axis)),
    costly=True,
)


def _search(name: str, python: Any, shape: Any) -> Primitive:
    def infer(*args: Atom, **attrs: Any) -> Inferred:
        extents = shape(*args)
        return Type("int64", len(extents)), extents

    return Primitive(name, infer, python, costly=True)


# These four work along the last axis.
ARGMAX = _search("argmax", "np.argmax({0}, axis=-1)", lambda a: a.shape[:-1])
ARGMIN = _search("argmin", "np.argmin({0}, axis=-1)", lambda a: a.shape[:-1])
ARGSORT = _search(
    "argsort", lambda a, stable=True: f"np.argsort({{0}}{', stable=True' * stable})", lambda a: a.shape
)
ARGPARTITION = _search("argpartition", "np.argpartition({0}, {1})", lambda a, kth: a.shape)
# Of a vector of bools.
NONZERO = _search("nonzero", "np.flatnonzero({0})", lambda a: [None])
SEARCHSORTED = _search(
    "searchsorted", lambda a, v, side: f"np.searchsorted({{0}}, {{1}}, {side!r})", lambda a, v: v.shape
)


def swap_last(a: Atom) -> Atom:
    rank = a.type.ndim
    return TRANSPOSE(a, axes=(*range(rank - 2), rank - 1, rank - 2))


def _infer_matmul(a: Atom, b: Atom, chain: bool) -> Inferred:
    columns = b.shape[-1:] if b.type.ndim > 1 else ()
    return shaped_like(a, broadcast_shape(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + columns)


def _jvp_matmul(results: Any, tangents: Sequence[Atom | None], a: Atom, b: Atom, chain: bool) -> list[Atom]:
    da, db = tangents
    terms = [MATMUL(x, y, chain=True) for x, y in ((da, b), (a, db)) if x is not None and y is not None]
    return [PLUS(*terms) if len(terms) == 2 else terms[0]]


def _outer(u: Atom, v: Atom) -> Atom:
    return SCALE(RESHAPE(u, *u.shape, ONE) if u.type.ndim and v.type.ndim else u, v)


def _transpose_matmul(bars: Any, bar: Atom, a: Atom, b: Atom, chain: bool) -> None:
    bars.add(a, lambda: _outer(bar, b) if b.type.ndim == 1 else MATMUL(bar, swap_last(b), chain=True))
    if a.type.ndim == 1:
        bars.add(b, lambda: _outer(a, bar))
    else:
        bars.add(b, lambda: MATMUL(*((bar, a) if b.type.ndim == 1 else (swap_last(a), bar)), chain=True))


# Vectors and matrices in any pairing, or two stacks of matrices of one rank whose batch axes broadcast.
# With `chain`, its products are the chain rule's: see SCALE.
MATMUL = Primitive(
    "matmul",
    _infer_matmul,
    "{0} @ {1}",
    jvp=_jvp_matmul,
    linear=FIRST_TWO,
    transpose=_transpose_matmul,
    costly=True,
)
