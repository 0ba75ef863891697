"""Values on their way between Python and native code: arguments, results and calls to the host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from adc.backends.native import host
from adc.backends.native.instructions import BOX_RESULTS, CALL_PYTHON, flat_types
from adc.backends.native.lowering.arrays import Array, Strided, dense
from adc.backends.native.lowering.lists import ArrayList, ScalarList, from_array
from adc.backends.native.lowering.loops import whole
from adc.ir.builder import parameter
from adc.ir.nodes import ZERO, Atom, Const
from adc.ir.types import INT, OBJECT, Type
from adc.primitives.checks import WITHIN

_LARGEST_EXTENT = Const(1 << 48, INT)


def outside_type(type: Type) -> Type:
    """To Python, a list of scalars is a vector, and a list of arrays is a tuple of two vectors."""
    if type.is_list:
        return OBJECT if type.ndim else Type(type.dtype, 1)
    return type


def extent(n: Atom) -> Atom:
    """The same number, with the bounds that every extent has."""
    return n if isinstance(n, Const) else WITHIN(n, ZERO, _LARGEST_EXTENT)


def _flatten(value: Atom) -> list[Atom]:
    if isinstance(value, ArrayList):
        vectors = [dense(value.data, [value.used]), dense(value.table, [value.length * 2])]
        return call(lambda *pair: (pair,), vectors, [OBJECT])
    if isinstance(value, ScalarList):
        value = value.as_array()
    return [whole(value).buffer, *value.shape] if isinstance(value, Array) else [value]


def _assemble(type: Type, flat: Iterator[Atom]) -> Atom:
    first = next(flat)
    if type.is_list and type.ndim:
        data, table = call(lambda pair: pair, [first], [Type(type.dtype, 1), Type("int64", 1)])
        assert isinstance(data, Strided) and isinstance(table, Strided)
        return ArrayList(type, [table.shape[0] // 2, data.buffer, data.shape[0], table.buffer])
    if type.is_scalar:
        return first
    array = dense(first, [extent(next(flat)) for _ in range(type.rank)])
    return from_array(array) if type.is_list else array


def arguments(types: Sequence[Type]) -> list[Atom]:
    """Adds the parameters of the current block, and gives the values that they make up."""
    flat = iter([parameter(type, shape=()) for type in flat_types([outside_type(type) for type in types])])
    return [_assemble(type, flat) for type in types]


def result(values: Sequence[Atom]) -> Atom:
    flat = [part for value in values for part in _flatten(value)]
    return BOX_RESULTS(*flat, types=tuple(outside_type(value.type) for value in values))


def call(function: Callable[..., Any], operands: Sequence[Atom], types: Sequence[Type]) -> list[Atom]:
    """Run a Python function, which gives a sequence with a value of each of `types`."""
    site = host.Site(function, [outside_type(a.type) for a in operands], [outside_type(t) for t in types])
    flat = iter(CALL_PYTHON(*[part for a in operands for part in _flatten(a)], site=site, impure=True))
    return [_assemble(type, flat) for type in types]
