"""Elementwise functions of floats."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from adc.ir.nodes import Atom, Primitive
from adc.primitives.arithmetic import EQ, SCALE, SELECT, SIGN, elementwise


def _function(
    name: str, *partials: Callable[..., Any] | None, numpy: str = "", costly: bool = True
) -> Primitive:
    """A function that `math` calls `name`."""
    operands = "({0}, {1})" if len(partials) == 2 else "({0})"
    return elementwise(
        name, (numpy or f"np.{name}") + operands, f"math.{name}{operands}", *partials, costly=costly
    )


def _over(a: Atom, length: Atom) -> Atom:
    """a / length, and 0 where the length is: the slope of a norm at its kink."""
    return a / SELECT(EQ(length, 0), 1, length)


FLOOR = elementwise("floor", "np.floor({0})")
CEIL = elementwise("ceil", "np.ceil({0})")
TRUNC = elementwise("trunc", "np.trunc({0})")
RINT = elementwise("rint", "np.rint({0})")

SQRT = _function("sqrt", lambda y, x: 0.5 * (1 / y), costly=False)
CBRT = _function("cbrt", lambda y, x: 1 / (3 * y * y))
EXP = _function("exp", lambda y, x: y)
EXP2 = _function("exp2", lambda y, x: y * math.log(2))
# Not y + 1, which cancels to zero when x is very negative.
EXPM1 = _function("expm1", lambda y, x: EXP(x))
LOG2 = _function("log2", lambda y, x: (1 / math.log(2)) / x)
LOG10 = _function("log10", lambda y, x: (1 / math.log(10)) / x)
LOG1P = _function("log1p", lambda y, x: 1 / (1 + x))

SIN = _function("sin", lambda y, x: COS(x))
COS: Primitive = _function("cos", lambda y, x: -SIN(x))
TAN = _function("tan", lambda y, x: 1 + y * y)
ASIN = _function("asin", lambda y, x: 1 / SQRT((1 - x) * (1 + x)), numpy="np.arcsin")
ACOS = _function("acos", lambda y, x: -1 / SQRT((1 - x) * (1 + x)), numpy="np.arccos")
ATAN = _function("atan", lambda y, x: 1 / (1 + x * x), numpy="np.arctan")
SINH = _function("sinh", lambda y, x: COSH(x))
COSH: Primitive = _function("cosh", lambda y, x: SINH(x))
TANH = _function("tanh", lambda y, x: 1 - y * y)
ASINH = _function("asinh", lambda y, x: 1 / HYPOT(x, 1), numpy="np.arcsinh")
ACOSH = _function("acosh", lambda y, x: 1 / (SQRT(x - 1) * SQRT(x + 1)), numpy="np.arccosh")
ATANH = _function("atanh", lambda y, x: 1 / ((1 - x) * (1 + x)), numpy="np.arctanh")

HYPOT: Primitive = _function("hypot", lambda y, a, b: _over(a, y), lambda y, a, b: _over(b, y))
# Two divisions by the length, because its square may overflow or underflow.
ATAN2 = _function(
    "atan2",
    lambda y, a, b: _over(_over(b, HYPOT(a, b)), HYPOT(a, b)),
    lambda y, a, b: -_over(_over(a, HYPOT(a, b)), HYPOT(a, b)),
    numpy="np.arctan2",
)
COPYSIGN = _function("copysign", lambda y, a, b: SIGN(a) * SIGN(y), None, costly=False)
FMOD = _function("fmod", lambda y, a, b: 1, lambda y, a, b: -RINT((a - y) / b))

ERF = _function("erf", lambda y, x: 2 / math.sqrt(math.pi) * EXP(-(x * x)), numpy="scipy.special.erf")
ERFC = _function("erfc", lambda y, x: -2 / math.sqrt(math.pi) * EXP(-(x * x)), numpy="scipy.special.erfc")
LGAMMA = _function("lgamma", lambda y, x: POLYGAMMA(x, order=0), numpy="scipy.special.gammaln")
GAMMA = _function("gamma", lambda y, x: SCALE(y, POLYGAMMA(x, order=0)), numpy="scipy.special.gamma")
POLYGAMMA: Primitive = elementwise(
    "polygamma",
    lambda x, order: (
        f"np.{x.type.dtype}(scipy.special.polygamma({order}, {{0}}))"
        if order
        else "scipy.special.digamma({0})"
    ),
    "",
    lambda y, x, order: POLYGAMMA(x, order=order + 1),
    costly=True,
)
