"""What stands for an array while it is being lowered: a way to get the element at an index."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence

from adc.backends.native.instructions import LOAD
from adc.ir.builder import recall
from adc.ir.nodes import ONE, ZERO, Atom, Const
from adc.ir.types import INT, Type
from adc.primitives.arithmetic import EQ, SELECT

# An array with at most this many elements, known at compile time, is kept in registers.
SMALL = 16

Index = Sequence[Atom]
Shape = Sequence[Atom]
# A buffer, and (offset, strides) if element i reads only the place that those give for i.
Read = tuple[Atom, tuple[Atom, tuple[Atom, ...]] | None]


class Array(Atom):
    """It is an Atom only so that a primitive's own rules can work out shapes from it."""

    cost = 0  # the arithmetic in getting one element
    depth = 0  # how deeply the calls nest in getting one
    reads: frozenset[Read] = frozenset()
    # Tests that nearly always hold, and under which `at` gives simpler code.
    hopes: frozenset[Atom] = frozenset()
    # Whether, given the hopes, (0, ..., 0, i) is an index of the i-th element in C order.
    flat = False
    stored_axes = 0  # the most axes along which one of the arrays in memory that it reads varies

    def __init__(self, dtype: str, shape: Shape):
        self.type, self.shape = Type(dtype, len(shape)), tuple(shape)

    def at(self, index: Index) -> Atom:
        raise NotImplementedError

    @property
    def is_outer(self) -> bool:
        """Whether it has more axes than anything that it reads, as an outer product does."""
        return 0 < self.stored_axes < sum(n != ONE for n in self.shape)

    def reads_any(self, buffers: Iterable[Atom]) -> bool:
        return not {buffer for buffer, _ in self.reads}.isdisjoint(buffers)


class Strided(Array):
    """Elements in a buffer. It is `whole` if it is all that the buffer holds, in C order."""

    def __init__(
        self,
        buffer: Atom,
        shape: Shape,
        offset: Atom,
        strides: Shape,
        flat: bool = False,
        whole: bool = False,
    ):
        super().__init__(buffer.type.dtype, shape)
        self.buffer, self.offset, self.strides = buffer, offset, tuple(strides)
        self.flat, self.whole = flat, whole
        self.stored_axes = sum(n != ONE and stride != ZERO for n, stride in zip(shape, strides))
        self.reads = frozenset([(buffer, (offset, self.strides))])

    def position(self, index: Index) -> Atom:
        return linear(index, self.strides, self.offset)

    def at(self, index: Index) -> Atom:
        # A loop that updates the buffer in place has noted which value now stands for it.
        return LOAD(recall((Strided, self.buffer)) or self.buffer, self.position(index))


class Scalars(Array):
    """A small array, as its elements in C order."""

    def __init__(self, dtype: str, shape: Shape, items: Sequence[Atom]):
        super().__init__(dtype, shape)
        self.items = list(items)

    def at(self, index: Index) -> Atom:
        position = linear(index, dense_strides(self.shape))
        # A position outside the array stands behind a check that fails first.
        chosen = self.items[0] if self.items else Const(0, self.type.element)
        if isinstance(position, Const):
            return self.items[position.value] if 0 <= position.value < len(self.items) else chosen
        for k, item in enumerate(self.items[1:], 1):
            chosen = SELECT(EQ(position, k), item, chosen)
        return chosen


class Computed(Array):
    """Elements worked out where they are used. If `aligned`, element i uses only element i of each source."""

    def __init__(
        self,
        dtype: str,
        shape: Shape,
        element: Callable[[Index], Atom],
        sources: Sequence[Array] = (),
        cost: int = 0,
        aligned: bool = False,
    ):
        super().__init__(dtype, shape)
        self.element, self.cost = element, cost + sum(source.cost for source in sources)
        self.depth = 1 + max((source.depth for source in sources), default=0)
        self.stored_axes = max((source.stored_axes for source in sources), default=0)
        self.hopes = frozenset(hope for source in sources for hope in source.hopes)
        self.reads = frozenset(
            (buffer, place if aligned else None) for source in sources for buffer, place in source.reads
        )
        self.flat = aligned and all(source.flat for source in sources)

    def at(self, index: Index) -> Atom:
        return self.element(index)


def linear(index: Index, strides: Shape, offset: Atom = ZERO) -> Atom:
    for position, stride in zip(index, strides):
        if position != ZERO and stride != ZERO:
            offset = offset + position * stride
    return offset


def dense_strides(shape: Shape) -> list[Atom]:
    strides: list[Atom] = [ONE]
    for extent in reversed(shape[1:]):
        strides.insert(0, extent * strides[0])
    return strides if shape else []


def dense(buffer: Atom, shape: Shape, offset: Atom | None = None) -> Strided:
    """The whole of a buffer, or the part of it from `offset` on."""
    return Strided(buffer, shape, offset or ZERO, dense_strides(shape), flat=True, whole=offset is None)


def uniform(value: Atom, shape: Shape) -> Array:
    return Computed(value.type.dtype, shape, lambda index: value, aligned=True)


def static_size(shape: Shape) -> float:
    """The number of elements; infinite if it is not known."""
    extents = [int(n.value) for n in shape if isinstance(n, Const)]
    return math.prod(max(n, 0) for n in extents) if len(extents) == len(shape) else math.inf


def is_small(shape: Shape) -> bool:
    return static_size(shape) <= SMALL


def every_index(shape: Shape) -> list[Index]:
    """The indices of a static shape, in C order."""
    if not static_size(shape):
        return []
    extents = [n.value for n in shape if isinstance(n, Const)]
    return list(itertools.product(*[[Const(k, INT) for k in range(n)] for n in extents]))


def elements(array: Array, shape: Shape | None = None) -> list[Atom]:
    return [array.at(index) for index in every_index(array.shape if shape is None else shape)]
