"""Joining arrays end to end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from adc.ir.nodes import ZERO, Atom, Inferred, Primitive
from adc.primitives.arrays import INDEX, holes, shaped_like


def span(shape: Sequence[Atom], axis: int, start: Atom, count: Atom) -> list[Atom]:
    """The window that is whole but for a run of one axis."""
    return [x for k, n in enumerate(shape) for x in ((start, count) if k == axis else (ZERO, n))]


def windows_of(parts: Sequence[Atom], axis: int) -> Iterator[list[Atom]]:
    """The window that each part takes up in the whole."""
    start: Atom = ZERO
    for part in parts:
        yield span(parts[0].shape, axis, start, part.shape[axis])
        start = start + part.shape[axis]


def joined_shape(parts: Sequence[Atom], axis: int) -> list[Atom]:
    total = sum((part.shape[axis] for part in parts), ZERO)
    return [total if k == axis else n for k, n in enumerate(parts[0].shape)]


def _infer(*parts: Atom, axis: int) -> Inferred:
    return shaped_like(parts[0], joined_shape(parts, axis))


def _simplify(*parts: Atom, axis: int) -> Atom | None:
    filled = [part for part in parts if part.shape[axis] != ZERO] or [parts[0]]
    if len(filled) == 1:
        return filled[0]
    return CONCATENATE(*filled, axis=axis) if len(filled) < len(parts) else None


def _transpose(bars: Any, bar: Atom, *parts: Atom, axis: int) -> None:
    for part, where in zip(parts, windows_of(parts, axis)):
        bars.add(part, lambda where=where: INDEX(bar, *where, steps=(1,) * bar.type.ndim))


# The parts have one dtype, and the same extents on the other axes.
CONCATENATE = Primitive(
    "concatenate",
    _infer,
    lambda *parts, axis: f"np.concatenate([{holes(0, len(parts))}]{f', axis={axis}' if axis else ''})",
    simplify=_simplify,
    linear=slice(None),
    transpose=_transpose,
)
