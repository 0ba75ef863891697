"""Elementwise operations, on scalars and as array elements that are computed where they are used."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from adc.backends.native.instructions import TIMES
from adc.backends.native.lowering import vector_math
from adc.backends.native.lowering.arrays import Array, Computed, Index, is_small
from adc.backends.native.lowering.loops import indexable, reusable
from adc.backends.native.lowering.reductions import all_within, extreme
from adc.backends.native.lowering.views import broadcast
from adc.ir import control
from adc.ir.builder import decided
from adc.ir.code import Code
from adc.ir.nodes import TRUE, Atom, Const, Primitive
from adc.primitives.arithmetic import (
    ABS,
    EQ,
    FLOORDIV,
    MOD,
    NE,
    POW,
    SCALE,
    SELECT,
    SHIFT_RIGHT,
    XOR,
    broadcast_shape,
)
from adc.primitives.checks import CHECK
from adc.primitives.functions import COPYSIGN, FLOOR, FMOD, SQRT

COSTLY = 20  # the cost of a library function, where an addition's is 1
_HIGHEST_POWER = 16
_OUT_OF_BOUNDS = Code.error(IndexError, "index {} is out of bounds for size {}", 2)


def zero_wins(a: Atom, b: Atom) -> Atom:
    return SELECT(EQ(a, 0) | EQ(b, 0), 0, TIMES(a, b))


def _float_divmod(a: Atom, b: Atom) -> tuple[Atom, Atom]:
    """As CPython and NumPy compute them."""
    remainder = FMOD(a, b)
    crosses = NE(remainder, 0) & XOR(b < 0, remainder < 0)
    near = (a - remainder) / b
    near = SELECT(crosses, near - 1, near)
    rounded = SELECT(near - FLOOR(near) > 0.5, FLOOR(near) + 1, FLOOR(near))
    quotient = SELECT(EQ(b, 0), a / b, SELECT(EQ(near, 0), COPYSIGN(0, a / b), rounded))
    return quotient, SELECT(EQ(remainder, 0), COPYSIGN(0, b), SELECT(crosses, remainder + b, remainder))


def _int_power(base: Atom, exponent: Atom) -> Atom:
    def square(_: Atom, result: Atom, factor: Atom, rest: Atom) -> list[Atom]:
        result, rest = SELECT(NE(rest & 1, 0), result * factor, result), SHIFT_RIGHT(rest, 1)
        return [rest > 0, result, factor * factor, rest]

    return control.loop(0, 64, [Const(1, base.type), base, exponent], square)[0]


def _plain_exponent(exponent: Atom) -> float:
    """Its value if products and a square root give the power to within a few ulp, and otherwise zero."""
    value = exponent.value if isinstance(exponent, Const) and exponent.type.is_scalar else 0
    return value if exponent.type.is_float and abs(value) <= _HIGHEST_POWER and value % 0.5 == 0 else 0


def _by_products(base: Atom, exponent: float) -> Atom:
    if exponent < 0:
        return 1 / _by_products(base, -exponent)
    if exponent.is_integer():
        half = exponent // 2
        return base if exponent == 1 else _by_products(base, half) * _by_products(base, exponent - half)
    root = SELECT(EQ(base, -math.inf), math.inf, ABS(SQRT(base)))
    return root if exponent == 0.5 else _by_products(ABS(base), exponent - 0.5) * root


def scalar(prim: Primitive, args: Sequence[Atom], attrs: dict[str, Any], careful: bool) -> Atom:
    if prim is SCALE and careful:
        return zero_wins(*args)
    if prim in (FLOORDIV, MOD) and args[0].type.is_float:
        return _float_divmod(*args)[prim is MOD]
    if prim is POW and (exponent := _plain_exponent(args[1])):
        return _by_products(args[0], exponent)
    if prim is POW and args[0].type.is_int:
        return _int_power(*args)
    return prim(*args, **attrs)


def mapped(function: Callable[..., Atom], dtype: str, args: Sequence[Atom], cost: int) -> Array:
    shape = broadcast_shape(*[arg.shape for arg in args])
    sources = {arg: broadcast(arg, shape) for arg in dict.fromkeys(args)}
    if not is_small(shape):
        sources = {arg: indexable(source) for arg, source in sources.items()}

    def element(index: Index) -> Atom:
        found = {arg: source.at(index) for arg, source in sources.items()}
        return function(*[found[arg] for arg in args])

    return Computed(dtype, shape, element, list(sources.values()), cost, aligned=True)


def elementwise(
    prim: Primitive, dtype: str, args: Sequence[Atom], attrs: dict[str, Any], careful: bool, exact: bool
) -> Array:
    """If `exact`, the last bit matters, so functions are left to the C library."""
    cost = COSTLY if prim.costly else 4 if prim.name in ("div", "sqrt", "floordiv", "mod") else 1
    if prim is POW and _plain_exponent(args[1]):
        cost = 8
    first = args[0]
    if isinstance(first, Array) and not is_small(first.shape) and not exact:
        if prim in vector_math.EVERYWHERE:
            return mapped(vector_math.EVERYWHERE[prim], dtype, args, cost)
        if prim in vector_math.PERIODIC:
            return _periodic(prim, reusable(first))
    return mapped(lambda *operands: scalar(prim, operands, attrs, careful), dtype, args, cost)


def _periodic(prim: Primitive, angles: Array) -> Array:
    """Reducing a huge angle takes a table and branches, so an array that has one goes to the C library."""
    moderate = all_within(angles, vector_math.LARGEST_ANGLE)
    function = lambda x: vector_math.PERIODIC[prim](x) if decided(moderate) == TRUE else prim(x)
    result = mapped(function, angles.type.dtype, [angles], COSTLY)
    result.hopes |= {moderate}
    return result


def wrap_index(index: Atom, extent: Atom) -> Atom:
    wrapped = lambda k: SELECT(k < 0, k + extent, k)
    if not isinstance(index, Array):
        position = wrapped(index)
        CHECK((position < 0) | (position >= extent), index, extent, error=_OUT_OF_BOUNDS)
        return position
    indices = index if is_small(index.shape) else reusable(index)
    low, high = (extreme(indices, range(index.type.ndim), largest).at(()) for largest in (False, True))
    CHECK(high >= extent, high, extent, error=_OUT_OF_BOUNDS)
    CHECK(low < -extent, low, extent, error=_OUT_OF_BOUNDS)
    return mapped(wrapped, "int64", [indices], cost=1)
