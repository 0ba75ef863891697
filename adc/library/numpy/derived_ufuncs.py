"""The ufuncs that are written in terms of other elementwise operations."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from adc.ir.nodes import Atom, Const
from adc.library.numpy.ufuncs import define
from adc.primitives.arithmetic import ABS, CAST, EQ, MAXIMUM, MINIMUM, NE, POW, SCALE, SELECT, SIGN
from adc.primitives.functions import COPYSIGN, EXP, EXP2, FMOD, LOG1P, TRUNC
from adc.primitives.linalg import differentiated_by
from adc.primitives.representation import EXPONENT, GCD, NEXTAFTER, SPACING


@differentiated_by(lambda y, dx, x: SCALE(dx, y * logistic(-x)))
def logistic(x: Atom) -> Atom:
    return 1 / (1 + EXP(-x))


def _log_of_sum(exp: Callable[[Atom], Atom], scale: float) -> Callable[[Atom, Atom], Atom]:
    def of_any(a: Atom, b: Atom, may_be_infinite: bool) -> Atom:
        # Choosing one operand, where np.maximum would share a tie, keeps every derivative exact.
        high, low = SELECT(a > b, a, b), SELECT(a > b, b, a)
        # Comparing the two with each other would keep all that they come of exact, and out of vector lanes.
        both = lambda limit: EQ(a, limit) & EQ(b, limit)
        gap = SELECT(both(math.inf) | both(-math.inf), 0, low - high) if may_be_infinite else low - high
        return high + LOG1P(exp(gap)) * scale

    def against(level: Const) -> Callable[..., Atom]:
        return differentiated_by(lambda y, dx, x: SCALE(dx, logistic((x - level) * (1 / scale))))(of_any)

    def rule(a: Atom, b: Atom) -> Atom:
        for level, x in ((a, b), (b, a)):
            if isinstance(level, Const) and level.type.is_scalar and math.isfinite(level.value):
                return against(level)(x, level, False)
        return of_any(a, b, True)

    return rule


def _skipping_nan(extreme: Callable[[Atom, Atom], Atom]) -> Callable[[Atom, Atom], Atom]:
    def rule(a: Atom, b: Atom) -> Atom:
        if not a.type.is_float:
            return extreme(*[CAST(x, dtype="uint8") if x.type.dtype == "bool" else x for x in (a, b)])
        return SELECT(NE(b, b), a, SELECT(NE(a, a), b, extreme(a, b)))

    return rule


def _reciprocal(x: Atom) -> Atom:
    return 1 / (CAST(x, dtype="float64") if x.type.is_int else x)


def _fmod(a: Atom, b: Atom) -> Atom:
    return FMOD(a, b) if a.type.is_float else SIGN(a) * (ABS(a) % ABS(b))


def _modf(x: Atom) -> tuple[Atom, Atom]:
    fraction = SELECT(EQ(ABS(x), math.inf), 0, x - TRUNC(x))
    return SELECT(EQ(fraction, 0) & _signbit(x), -(TRUNC(fraction) - fraction), fraction), TRUNC(x)


def _signbit(x: Atom) -> Atom:
    return COPYSIGN(1, x) < 0


def _ldexp(x: Atom, exponent: Atom) -> Atom:
    # No one power of two spans the range from the smallest float to the largest, but three do.
    power = MINIMUM(MAXIMUM(CAST(exponent, dtype="int64"), -2200), 2200)
    last = MINIMUM(MAXIMUM(power, -1022), 1023)
    half = (power - last) // 2
    scaled = CAST(x, dtype="float64")
    for part in (half, power - last - half, last):
        scaled = scaled * EXP2(CAST(part, dtype="float64"))
    return scaled


def _frexp(x: Atom) -> tuple[Atom, Atom]:
    return _ldexp(x, -EXPONENT(x)), EXPONENT(x)


def _heaviside(x: Atom, at_zero: Atom) -> Atom:
    return SELECT(EQ(x, 0), at_zero, MAXIMUM(SIGN(x), Const(0, x.type.element)))


def _lcm(a: Atom, b: Atom) -> Atom:
    return ABS(a // GCD(a, b) * b)


_RULES: dict[np.ufunc, Callable[..., Any]] = {
    np.logaddexp: _log_of_sum(EXP, 1),
    np.logaddexp2: _log_of_sum(EXP2, 1 / math.log(2)),
    np.fmax: _skipping_nan(MAXIMUM),
    np.fmin: _skipping_nan(MINIMUM),
    np.reciprocal: _reciprocal,
    np.float_power: POW,
    np.heaviside: _heaviside,
    np.divmod: lambda a, b: (a // b, a % b),
    np.fmod: _fmod,
    np.modf: _modf,
    np.ldexp: _ldexp,
    np.frexp: _frexp,
    np.signbit: _signbit,
    np.nextafter: NEXTAFTER,
    np.spacing: SPACING,
    np.gcd: GCD,
    np.lcm: _lcm,
    **dict.fromkeys((np.deg2rad, np.radians), lambda x: x * (math.pi / 180)),
    **dict.fromkeys((np.rad2deg, np.degrees), lambda x: x * (180 / math.pi)),
}
for _ufunc, _rule in _RULES.items():
    define(_ufunc, _rule)
