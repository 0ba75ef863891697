"""Indexing, transposing, broadcasting and reshaping, as index arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from adc.backends.native.lowering.arrays import (
    Array,
    Computed,
    Index,
    Scalars,
    Shape,
    Strided,
    dense,
    elements,
    is_small,
    uniform,
)
from adc.backends.native.lowering.loops import indexable, reusable, whole
from adc.ir.nodes import ONE, TRUE, ZERO, Atom
from adc.primitives.arithmetic import EQ, SELECT
from adc.primitives.arrays import may_be_one, window, window_shape


class Along(NamedTuple):
    """The position on one axis of a source: `start`, plus `step` for each along the view's `axis`."""

    axis: int | None
    start: Atom = ZERO
    step: int = 1

    def position(self, index: Index) -> Atom:
        return self.start if self.axis is None else self.start + index[self.axis] * self.step


def view(source: Array, shape: Shape, axes: Sequence[Along], flat: bool = False) -> Array:
    """`flat` says that the view is a run of the source's elements in C order."""
    if isinstance(source, Strided):
        strides: list[Atom] = [ZERO] * len(shape)
        for along, stride in zip(axes, source.strides):
            if along.axis is not None:
                strides[along.axis] = stride * along.step
        offset = source.position([along.start for along in axes])
        return Strided(source.buffer, shape, offset, strides, flat and source.flat)
    base = source if is_small(shape) else indexable(source)
    element = lambda index: base.at([along.position(index) for along in axes])
    return Computed(base.type.dtype, shape, element, [base])


def select_window(a: Array, where: Sequence[Atom], steps: Sequence[int]) -> Array:
    axes: list[Along] = []
    rank, flat = 0, True
    for (start, count, step), extent in zip(window(where, steps), a.shape):
        flat = flat and ((start, count, step) == (ZERO, extent, 1) if rank else step in (0, 1))
        axes.append(Along(rank if step else None, start, step))
        rank += bool(step)
    return view(a, window_shape(where, steps), axes, flat)


def transpose(a: Array, axes: Sequence[int]) -> Array:
    if list(axes) == sorted(axes):
        return a
    return view(a, [a.shape[k] for k in axes], [Along(axes.index(k)) for k in range(len(axes))])


def swap_last(a: Array) -> Array:
    rank = a.type.ndim
    return transpose(a, (*range(rank - 2), rank - 1, rank - 2))


def broadcast(a: Atom, shape: Shape) -> Array:
    if not isinstance(a, Array):
        return uniform(a, shape)
    if a.shape == tuple(shape):
        return a
    lead = len(shape) - len(a.shape)
    # NumPy lets a value that is assigned have extra leading axes of extent 1.
    axes = [Along(None if k < 0 or n == ONE != shape[k] else k) for k, n in enumerate(a.shape, lead)]
    repeats = lead > 0 or any(n == ONE != m for n, m in zip(a.shape[::-1], shape[::-1]))
    if not is_small(shape):
        a = reusable(a) if repeats else indexable(a)
    # An extent that is not known may turn out to be 1, and then every position reads element 0.
    full_length = [
        EQ(n, shape[along.axis]) if along.axis is not None and may_be_one(n) else TRUE
        for n, along in zip(a.shape, axes)
    ]
    if all(test == TRUE for test in full_length):
        return view(a, shape, axes, flat=not repeats and not lead)
    source = a

    def element(index: Index) -> Atom:
        return source.at(
            [SELECT(test, along.position(index), ZERO) for test, along in zip(full_length, axes)]
        )

    stretched = Computed(a.type.dtype, shape, element, [a])
    stretched.hopes |= set(full_length) - {TRUE}
    stretched.flat = a.flat and not repeats and not lead
    return stretched


def reshape(a: Array, shape: Shape) -> Array:
    if isinstance(a, Strided) and a.flat:
        return dense(a.buffer, shape, None if a.whole else a.offset)
    if is_small(a.shape) and is_small(shape):
        return Scalars(a.type.dtype, shape, elements(a))
    kept = [k for k, n in enumerate(shape) if n != ONE]
    if [shape[k] for k in kept] == [n for n in a.shape if n != ONE]:
        targets = iter(kept)
        return view(a, shape, [Along(None if n == ONE else next(targets)) for n in a.shape])
    return dense(whole(a).buffer, shape)


def with_extents(a: Atom, shape: Shape) -> Atom:
    """The same value, with other names for its extents."""
    if not isinstance(a, Array):
        return a
    if isinstance(a, Strided) and a.flat:
        return reshape(a, shape)
    source = a if is_small(shape) else indexable(a)
    return Computed(a.type.dtype, shape, source.at, [source], aligned=True)
