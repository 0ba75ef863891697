"""What a float can be: between which bounds, whether zero, whether infinite, and of which class.

These are the rules for one operation. `ranges` applies them to a block.
"""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from adc.backends.python import domains
from adc.ir import integers
from adc.ir.nodes import Atom, Const, Op
from adc.ir.types import FLOAT
from adc.primitives.arithmetic import CAST, operands_of

INF = math.inf


class Zero(enum.IntEnum):
    NEVER = 0
    BY_CHANCE = 1
    # It stands for something that the result ignores: a branch not taken, a mask, a tail of `exp`.
    DISCARDING = 2


class Infinite(enum.IntEnum):
    """NaN counts too."""

    NEVER = 0
    INHERITED = 1  # only from an argument that is not finite, or from a sum or product that overflows
    SINGULAR = 2  # also at a pole, outside a domain, or from an exponential


class Range(NamedTuple):
    """Of a number, or of every element. The bounds say nothing of NaN."""

    low: float = -INF
    high: float = INF
    zero: Zero = Zero.BY_CHANCE
    infinite: Infinite = Infinite.INHERITED
    # The classes that a scalar may have: Python's floats raise where NumPy's give an infinity.
    python: bool = False
    numpy: bool = True

    def within(self, low: float, high: float) -> Range:
        low, high = max(low, self.low), min(high, self.high)
        if low > high:  # only a NaN gets here, if anything does
            return self
        return Range(low, high, self.zero if low <= 0 <= high else Zero.NEVER, *self[3:])

    def either(self, other: Range) -> Range:
        return Range(
            other.low if other.low < self.low else self.low,
            other.high if other.high > self.high else self.high,
            other.zero if other.zero > self.zero else self.zero,
            other.infinite if other.infinite > self.infinite else self.infinite,
            self.python or other.python,
            self.numpy or other.numpy,
        )


EMPTY = Range(INF, -INF, Zero.NEVER, Infinite.NEVER, False, False)
ANYTHING = Range(zero=Zero.DISCARDING, infinite=Infinite.SINGULAR, python=True)

# The functions that are finite wherever their operands are, with their bounds.
_TOTAL: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("sin", "cos", "tanh", "erf", "sign"), (-1, 1)),
    **dict.fromkeys(("atan", "atan2"), (-4, 4)),
    **dict.fromkeys(("asinh", "cbrt", "copysign", "floor", "ceil", "trunc", "rint", "tan"), (-INF, INF)),
    **dict.fromkeys(("abs", "hypot"), (0, INF)),
    "erfc": (0, 2),
}
# Their results are elements of their float operands.
MOVES = {
    *("shaped", "copy", "full", "broadcast", "reshape", "transpose", "stack", "concatenate", "swap_rows"),
    *("index", "update", "gather", "scatter", "select", "settle", "maximum", "minimum"),
    *("max", "min", "extreme_from", "list_push", "list_get", "list_set", "list_to_array", "array_to_list"),
}
_KEEP_CLASS = {"select", "settle", "copy", "list_push", "list_get", "list_set", "list_add"}
_OPERATORS = {"add", "plus", "sub", "mul", "div", "neg", "abs"}
_ACCUMULATIONS = {"sum", "cumsum", "unbroadcast", "add_at", "scatter_add", "list_add", "list_plus"}
_PRODUCTS = {"matmul", "correlate", "prod", "cumprod"}


def of_constant(value: object) -> Range:
    if isinstance(value, int | float) and math.isfinite(value):
        return Range(value, value, Zero.NEVER if value else Zero.DISCARDING, Infinite.NEVER, True, False)
    array = np.asarray(value, float)
    known = array[~np.isnan(array)]
    zero = Zero.NEVER if array.all() else Zero.DISCARDING
    infinite = Infinite.NEVER if np.isfinite(array).all() else Infinite.SINGULAR
    low, high = float(known.min(initial=INF)), float(known.max(initial=-INF))
    return Range(low, high, zero, infinite, not array.ndim, bool(array.ndim))


def of_integer(atom: Atom) -> Range:
    if atom.type.dtype == "bool":
        return Range(0, 1, Zero.DISCARDING, Infinite.NEVER, True, False)
    least = next((k for k in (1, 0) if atom.type.is_scalar and integers.at_most(k, atom)), -(2.0**64))
    return Range(-INF, INF, Zero.BY_CHANCE, Infinite.NEVER, True, False).within(least, 2.0**64)


def spanning(ends: Sequence[float], zero: Zero, infinite: Infinite) -> Range:
    low, high = (-INF, INF) if any(map(math.isnan, ends)) else (min(ends), max(ends))
    if not -INF < low <= high < INF:
        infinite = max(infinite, Infinite.INHERITED)
    return Range(zero=max(zero, Zero.BY_CHANCE), infinite=infinite).within(low, high)


def _product(a: Range, b: Range) -> Range:
    ends = [x * y if x and y else 0.0 for x in a[:2] for y in b[:2]]
    return spanning(ends, max(a.zero, b.zero), max(a.infinite, b.infinite))


def _quotient(op: Op, a: Range, b: Range) -> Range:
    # Dividing by a count of nothing is no pole: the sum above it is empty.
    is_count = b.infinite is Infinite.NEVER and operands_of(op.args[1], CAST)
    infinite = Infinite.SINGULAR if b.zero and not is_count else b.infinite
    saturates = b.infinite is Infinite.SINGULAR or b.infinite and op.args[1].type.ndim
    zero = max(a.zero, Zero.DISCARDING if saturates else Zero.BY_CHANCE)
    ends = [x / y for x in a[:2] for y in b[:2]] if b.low > 0 or b.high < 0 else [-INF, INF]
    return spanning(ends, zero, max(a.infinite, infinite))


def joined(ranges: Iterable[Range]) -> Range:
    return functools.reduce(Range.either, ranges, EMPTY)


def of_result(op: Op, operands: Sequence[Range], checked: bool) -> Range:
    """Of an operation on floats, but for its class. A `checked` one has no pole or overflow."""
    name, a, b = op.prim.name, operands[0], operands[-1]
    every = joined(operands)
    if name in ("maximum", "minimum"):
        choose = max if name == "maximum" else min
        return every.within(choose(a.low, b.low), choose(a.high, b.high))
    if name in MOVES:
        return every
    if name == "neg":
        return a._replace(low=-a.high, high=-a.low)
    if name in ("add", "plus"):
        return spanning([a.low + b.low, a.high + b.high], min(a.zero, b.zero), every.infinite)
    if name == "sub":  # as in `1 - mask`, a constant keeps what the other side discards
        zero = b.zero if isinstance(op.args[0], Const) else min(a.zero, b.zero)
        return spanning([a.low - b.high, a.high - b.low], zero, every.infinite)
    if name in ("mul", "scale"):
        return _product(a, b).within(0 if op.args[0] is op.args[1] else -INF, INF)
    if name == "where_above":
        return spanning([-INF, INF], Zero.DISCARDING, a.infinite)
    if name == "div":
        return _quotient(op, a, b)
    if name in _ACCUMULATIONS:
        return spanning(
            [0 if every.low >= 0 else -INF, 0 if every.high <= 0 else INF], a.zero, every.infinite
        )
    if name in _PRODUCTS:
        return spanning([-INF, INF], every.zero, every.infinite)
    if name == "sqrt":
        infinite = a.infinite if a.low >= 0 else Infinite.SINGULAR
        return spanning([math.sqrt(max(end, 0)) for end in a[:2]], a.zero, infinite)
    singular = every.infinite if checked else Infinite.SINGULAR
    if name == "exp":
        ends = [math.exp(end) if end < domains.LARGEST_EXPONENT else INF for end in a[:2]]
        return spanning(ends, Zero.DISCARDING, a.infinite if ends[1] < INF else singular)
    # An array may hold infinities where a function of it is flat, and there a guard costs little.
    zero = Zero.DISCARDING if op.outs[0].type.ndim or name == "sign" else Zero.BY_CHANCE
    if name in _TOTAL:
        return spanning(_TOTAL[name], zero, every.infinite)
    if op.prim in domains.LOGARITHMS and a.low > 0:
        singular = a.infinite
    return spanning([0 if name == "pow" and a.low >= 0 else -INF, INF], zero, singular)


def cannot_raise(op: Op, operands: Sequence[Range]) -> bool:
    """Whether the operands are sure to be in the domain of the operation's `scalar` spelling."""
    name, x = op.prim.name, operands[-1]
    if op.prim in domains.DIVISIONS:
        return not x.zero
    if op.prim in domains.PERIODIC:
        return x.low > -INF and x.high < INF
    if op.prim in domains.LOGARITHMS:
        return x.low >= 0 and not x.zero
    if name in ("exp", "expm1"):
        return x.high < domains.LARGEST_EXPONENT
    if name == "pow":  # a root cannot overflow
        return operands[0].low >= 0 and x.low >= 0 and x.high <= 1
    return x.low >= 0 if name in ("sqrt", "log1p") else name in _TOTAL


def classes_of(op: Op, out: Atom, operands: Sequence[Range], in_domain: bool) -> tuple[bool, bool]:
    """Whether the result may be Python's, and NumPy's, as `spelling` writes it."""
    name, numpy = op.prim.name, any(each.numpy for each in operands)
    all_python = all(each.python for each in operands)
    from_array = name in ("index", "sum", "matmul", "max", "min", "extreme_from")
    if out.type.ndim or out.type.dtype != FLOAT.dtype or from_array:
        return False, True
    if name in ("scale", "list_resize", "list_clear"):  # a guard, or the padding, gives Python's zero
        return True, numpy
    if name in _KEEP_CLASS:
        return any(each.python for each in operands), numpy
    if name in _OPERATORS or op.prim in domains.DIVISIONS and (in_domain or not all_python):
        return all_python, numpy
    is_math = in_domain and bool(op.prim.scalar or name == "pow")
    return True, not (is_math or name in ("cast", "array_to_list", "list_zeros"))


def widened(old: Range, new: Range) -> Range:
    """Bounds that move go straight to zero or infinity, so that loops settle."""
    if old.low > old.high:
        return old.either(new)
    both = old.either(new)
    low = old.low if both.low == old.low else 0.0 if both.low >= 0 else -INF
    high = old.high if both.high == old.high else 0.0 if both.high <= 0 else INF
    return both._replace(low=low, high=high)
