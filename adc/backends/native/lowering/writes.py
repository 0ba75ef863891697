"""Operations that put elements at chosen places, and `gather`, which takes them from there."""

from __future__ import annotations

from collections.abc import Sequence

from adc.backends.native.instructions import STORE
from adc.backends.native.lowering.arrays import (
    Array,
    Computed,
    Index,
    Scalars,
    Shape,
    Strided,
    dense,
    dense_strides,
    elements,
    every_index,
    is_small,
    linear,
)
from adc.backends.native.lowering.loops import (
    Combine,
    evaluated,
    fresh,
    indexable,
    overlaps,
    reusable,
    sweep,
    whole,
    write,
)
from adc.backends.native.lowering.views import broadcast, reshape, select_window
from adc.ir.nodes import ONE, Atom, Const
from adc.ir.types import INT
from adc.primitives.arithmetic import broadcast_shape
from adc.primitives.arrays import size, window, window_shape
from adc.primitives.joining import joined_shape, windows_of


def apart_from(value: Atom, *buffers: Atom) -> Atom:
    """The value, made safe to read while these buffers are being written."""
    return evaluated(value) if isinstance(value, Array) and value.reads_any(buffers) else value


def update(
    a: Array, value: Atom, where: Sequence[Atom], steps: Sequence[int], combine: Combine | None
) -> Array:
    shape = window_shape(where, steps)
    if isinstance(a, Scalars) and all(isinstance(k, Const) for k in where):
        places = [_window_place(where, steps, index) for index in every_index(shape)]
        return _put_in_registers(a, places, elements(broadcast(value, shape)), combine)
    base = whole(a)
    target = select_window(base, where, steps)
    assert isinstance(target, Strided)
    source = broadcast(value, shape)
    if overlaps(source, target):
        source = broadcast(apart_from(value, base.buffer), shape)
    return dense(write(target, source if is_small(shape) else indexable(source), combine), a.shape)


def _window_place(where: Sequence[Atom], steps: Sequence[int], index: Index) -> Index:
    along = iter(index)
    return [start + next(along) * step if step else start for start, _, step in window(where, steps)]


def _put_in_registers(
    a: Scalars, places: Sequence[Index], values: Sequence[Atom], combine: Combine | None
) -> Array:
    items = list(a.items)
    for place, value in zip(places, values):
        position = linear(place, dense_strides(a.shape))
        if isinstance(position, Const) and 0 <= (k := position.value) < len(items):
            items[k] = combine(items[k], value) if combine else value
    return Scalars(a.type.dtype, a.shape, items)


def stack(*items: Atom) -> Array:
    dtype, inner = items[0].type.dtype, items[0].shape
    shape = (Const(len(items), INT), *inner)
    if is_small(shape):
        return Scalars(dtype, shape, [x for item in items for x in elements(broadcast(item, inner))])
    buffer = fresh(dtype, shape).buffer
    for k, item in enumerate(items):
        buffer = write(dense(buffer, inner, size(inner) * k), broadcast(item, inner))
    return dense(buffer, shape)


def concatenate(*parts: Array, axis: int) -> Array:
    dtype, shape = parts[0].type.dtype, joined_shape(parts, axis)
    blank = [Const(0, parts[0].type.element)] * len(every_index(shape)) if is_small(shape) else None
    result: Array = fresh(dtype, shape) if blank is None else Scalars(dtype, shape, blank)
    for part, where in zip(parts, windows_of(parts, axis)):
        result = update(result, part, where, (1,) * len(shape), None)
    return result


def _spread_indices(a: Array, indices: Sequence[Atom]) -> tuple[Shape, list[Array]]:
    """The shape of what the indices select, and each of them broadcast to it."""
    trailing = a.shape[len(indices) :]
    shape = (*broadcast_shape(*[index.shape for index in indices]), *trailing)
    padded = [
        reshape(index, (*index.shape, *[ONE] * len(trailing)))
        if isinstance(index, Array) and trailing
        else index
        for index in indices
    ]
    spread = [broadcast(index, shape) for index in padded]
    return shape, spread if is_small(shape) else [indexable(index) for index in spread]


def _place(a: Array, indices: Sequence[Array], index: Index) -> Index:
    trailing = a.type.ndim - len(indices)
    return [*[each.at(index) for each in indices], *index[len(index) - trailing :]]


def _known_places(a: Array, indices: Sequence[Array]) -> list[Index] | None:
    """Every place that the indices select, if those are few and known at compile time."""
    if not is_small(indices[0].shape):
        return None
    places = [_place(a, indices, index) for index in every_index(indices[0].shape)]
    return places if all(isinstance(k, Const) for place in places for k in place) else None


def gather(a: Array, *indices: Atom) -> Array:
    shape, spread = _spread_indices(a, indices)
    source = a if _known_places(a, spread) else reusable(a)
    element = lambda index: source.at(_place(source, spread, index))
    return Computed(a.type.dtype, shape, element, [source, *spread], cost=2)


def scatter(a: Array, value: Atom, indices: Sequence[Atom], combine: Combine | None) -> Array:
    if isinstance(a, Scalars):
        shape, spread = _spread_indices(a, indices)
        if places := _known_places(a, spread):
            return _put_in_registers(a, places, elements(broadcast(value, shape)), combine)
    base = whole(a)
    shape, spread = _spread_indices(a, [apart_from(index, base.buffer) for index in indices])
    source = indexable(broadcast(apart_from(value, base.buffer), shape))

    def visit(index: Index, buffer: Atom) -> list[Atom]:
        target, place, element = dense(buffer, a.shape), _place(a, spread, index), source.at(index)
        return [
            STORE(buffer, target.position(place), combine(target.at(place), element) if combine else element)
        ]

    ordered = len(shape) - (a.type.ndim - len(indices))
    return dense(sweep(shape, [base.buffer], visit, [source, *spread], ordered)[0], a.shape)
