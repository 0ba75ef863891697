"""Loop nests over index spaces, and putting arrays into memory with them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from adc.backends.native.instructions import ARRAY_LOOP, LOAD, STORE, allocate
from adc.backends.native.lowering.arrays import (
    Array,
    Index,
    Scalars,
    Shape,
    Strided,
    dense,
    elements,
    every_index,
    is_small,
    static_size,
)
from adc.ir import control
from adc.ir.builder import assume, cursor, decided, recall
from adc.ir.nodes import TRUE, ZERO, Atom, Var
from adc.primitives.arithmetic import AND
from adc.primitives.arrays import size

# Inner axes with at most this many elements are unrolled, so that the loop around them vectorises.
UNROLLED = 4

Visit = Callable[..., Sequence[Atom]]  # (index, *carried) -> carried
Combine = Callable[[Atom, Atom], Atom]


def sweep(
    shape: Shape, inits: Sequence[Atom], visit: Visit, arrays: Sequence[Array] = (), ordered: int = 0
) -> Sequence[Atom]:
    """Visit each index in C order. Only along the first `ordered` axes may one visit see another's stores.

    `arrays` are all that the visits index; naming them lets the nest be specialised and flattened.
    """
    if is_small(shape):
        return _unrolled(shape, (), inits, visit)
    hopes = {hope for array in arrays for hope in array.hopes}
    open_hopes = sorted((h for h in map(decided, hopes) if isinstance(h, Var)), key=lambda h: h.serial)
    kinds = ["serial" if axis < ordered else "parallel" for axis in range(len(shape))]

    def hopeful() -> Sequence[Atom]:
        for hope in open_hopes:
            assume(cursor.block, hope, True)
        flat = all(array.flat and array.shape == tuple(shape) for array in arrays)
        if arrays and flat and not ordered and all(decided(hope) == TRUE for hope in hopes):
            return _nest([size(shape)], ["parallel"], [ZERO] * (len(shape) - 1), inits, visit)
        return _nest(shape, kinds, (), inits, visit)

    general = lambda: _nest(shape, ["cold"] * len(shape), (), inits, visit)
    return control.branch(functools.reduce(AND, open_hopes, TRUE), hopeful, general)


def _unrolled(shape: Shape, outer: Index, carried: Sequence[Atom], visit: Visit) -> Sequence[Atom]:
    for index in every_index(shape):
        carried = visit([*outer, *index], *carried)
    return carried


def _nest(
    shape: Shape, kinds: Sequence[str], outer: Index, inits: Sequence[Atom], visit: Visit
) -> Sequence[Atom]:
    if static_size(shape) <= UNROLLED:
        return _unrolled(shape, outer, inits, visit)

    def trip(position: Atom, *carried: Atom) -> list[Atom]:
        carried_on = _nest(shape[1:], kinds[1:], [*outer, position], carried, visit)
        return [ARRAY_LOOP(position, kind=kinds[0]), *carried_on]

    return control.loop(0, shape[0], inits, trip)


def over(
    shape: Shape, buffers: Sequence[Atom], visit: Visit, kind: str = "serial", outer: Index = ()
) -> Sequence[Atom]:
    """Like `sweep`, for visits that are too long to unroll."""
    if not shape:
        return visit(outer, *buffers)
    trip = lambda k, *carried: [ARRAY_LOOP(k, kind=kind), *over(shape[1:], carried, visit, kind, [*outer, k])]
    return control.loop(0, shape[0], buffers, trip)


def marked(build: Callable[[], Sequence[Atom]], **notes: object) -> Sequence[Atom]:
    """Emit something, with these notes on its array loops."""
    start, results = len(cursor.block.ops), build()
    inner = [op for made in cursor.block.ops[start:] for block in made.blocks for op in block.walk()]
    for op in inner:
        if op.prim is ARRAY_LOOP:
            op.attrs = {**op.attrs, **notes}
    return results


def fold(array: Array, init: Atom, combine: Combine) -> Atom:
    """Combine every element into one value."""
    return sweep(array.shape, [init], lambda index, total: [combine(total, array.at(index))], [array])[0]


def write(target: Strided, value: Array, combine: Combine | None = None) -> Atom:
    """The target's buffer after `value` is put or combined into it."""
    # Where each element is read just before it is written, the reads can follow the changing buffer.
    follows = value.reads_any([target.buffer]) and not overlaps(value, target)

    def visit(index: Index, buffer: Atom) -> list[Atom]:
        if follows:
            cursor.block.memo[Strided, target.buffer] = buffer
        element, position = value.at(index), target.position(index)
        cursor.block.memo.pop((Strided, target.buffer), None)
        return [STORE(buffer, position, combine(LOAD(buffer, position), element) if combine else element)]

    return sweep(target.shape, [target.buffer], visit, [target, value])[0]


def overlaps(value: Array, target: Strided) -> bool:
    """Whether an element of the value may read the target's buffer anywhere but in its own place."""
    return any(buffer == target.buffer for buffer, _ in value.reads - target.reads)


def fresh(dtype: str, shape: Shape) -> Strided:
    return dense(allocate(dtype, *shape), shape)


def current(array: Array) -> Array:
    """The array, or the copy of it that has been made by this point."""
    while (copy := recall(array)) is not None:
        array = copy
    return array


def _remember(array: Array, copy: Array) -> None:
    cursor.block.memo[array] = copy


def whole(array: Array) -> Strided:
    """The array with a buffer to itself, as is needed to write it or hand it on."""
    array = current(array)
    if isinstance(array, Strided) and array.whole:
        return array
    return dense(write(fresh(array.type.dtype, array.shape), array), array.shape)


def in_memory(array: Array) -> Strided:
    array = current(array)
    if isinstance(array, Strided):
        return array
    copy = whole(array)
    if not isinstance(array, Scalars):  # registers stay the better place to read those from
        _remember(array, copy)
    return copy


def in_registers(array: Array) -> Scalars:
    return array if isinstance(array, Scalars) else Scalars(array.type.dtype, array.shape, elements(array))


def evaluated(array: Array) -> Array:
    """The array's elements as they are now, depending on no other array's buffer."""
    array = current(array)
    copy = in_registers(array) if is_small(array.shape) else whole(array)
    if copy is not array:
        _remember(array, copy)
    return copy


def indexable(array: Array) -> Array:
    """The array in a form that a loop can index cheaply."""
    return in_memory(array) if isinstance(array, Scalars) and len(array.items) > UNROLLED else array


def reusable(array: Array) -> Array:
    """The array in a form whose elements are cheap to get many times."""
    return in_memory(array) if array.cost else indexable(array)
