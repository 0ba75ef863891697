"""`scipy.special`: orthogonal polynomials, and the spherical harmonics that stand on them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import special

from adc.library.numpy.polynomial import FAMILIES
from adc.library.staging import original
from adc.primitives.special import ROOT_PI
from adc.specializer.registry import implements

# P[k + 1] = a * P[k] - b * P[k - 1], for (a, b) = recurrence(k, *parameters, x).
_SHARED = {prefix: recurrence for _, prefix, recurrence in FAMILIES}
_RECURRENCES = {
    "legendre": _SHARED["leg"],
    "chebyt": _SHARED["cheb"],
    "chebyu": lambda k, x: (2 * x, 1),
    "hermite": _SHARED["herm"],
    "hermitenorm": _SHARED["herme"],
    "laguerre": _SHARED["lag"],
    "genlaguerre": lambda k, a, x: ((2 * k + 1 + a - x) / (k + 1), (k + a) / (k + 1)),
    "gegenbauer": lambda k, a, x: (2 * (k + a) * x / (k + 1), (k + 2 * a - 1) / (k + 1)),
}


def _register_orthogonal(function: Any, recurrence: Any) -> None:
    @implements(function)
    def evaluate(n: Any, *args: Any) -> Any:
        n, args = np.asarray(n), tuple([np.asarray(arg) for arg in args])
        if n.dtype.kind == "f":
            return original(function, n, *args)
        if np.any(n < 0):
            raise ArithmeticError("compiled code has orthogonal polynomials only of degrees from zero up")
        current = np.ones(np.broadcast_shapes(n.shape, *[arg.shape for arg in args]))
        previous = 0 * current
        for k in range(np.max(n)):
            a, b = recurrence(k, *args)
            current, previous = np.where(k < n, a * current - b * previous, current), current
        return current[()]


@implements(special.lpmv)
def lpmv(m: Any, v: Any, x: Any) -> Any:
    if np.any(np.mod(v, 1) != 0) or np.any(np.less(v, 0)):
        raise ArithmeticError("compiled code has lpmv only of whole degrees from zero up")
    x = np.asarray(x)
    return _associated(np.asarray(m, int), np.asarray(v, int), x, np.sqrt((1 - x) * (1 + x)))


def _associated(m: Any, n: Any, cosine: Any, sine: Any) -> Any:
    k = np.abs(m)
    rest = special.eval_gegenbauer(np.maximum(n - k, 0), k + 0.5, cosine) * sine**k
    scale = np.where(m < 0, special.gamma(n - k + 1.0) / special.gamma(n + k + 1.0), (-1.0) ** k)
    return np.where(k <= n, scale * 2.0**k * special.gamma(k + 0.5) / ROOT_PI * rest, 0)[()]


if hasattr(special, "sph_harm_y"):

    @implements(special.sph_harm_y)
    def sph_harm_y(n: Any, m: Any, theta: Any, phi: Any) -> Any:
        n, m = np.asarray(n), np.asarray(m)
        ratio = special.gamma(np.abs(n - m) + 1.0) / special.gamma(np.abs(n + m) + 1.0)
        shape = _associated(m, n, np.cos(theta), np.abs(np.sin(theta)))
        return np.sqrt((2 * n + 1) / (4 * math.pi) * ratio) * shape * np.exp(1j * m * np.asarray(phi))


def _register_object(function: Any, evaluate: Any) -> None:
    @implements(function)
    class Orthogonal:
        def __init__(self, n: int, *parameters: Any):
            self._arguments = int(n), *parameters

        def __call__(self, x: Any) -> Any:
            return evaluate(*self._arguments, x)

        def __getattr__(self, name: str) -> Any:
            return getattr(original(function, *self._arguments), name)


for _name in _RECURRENCES:
    _register_orthogonal(getattr(special, f"eval_{_name}"), _RECURRENCES[_name])
    _register_object(getattr(special, _name), getattr(special, f"eval_{_name}"))
