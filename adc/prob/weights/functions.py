"""Stand-ins for the functions of `math`, NumPy and SciPy that would otherwise need a symbolic number's value.

An array of symbolic numbers is an array of objects, so NumPy itself does the indexing, broadcasting, sums
and products. A stand-in raises for what it does not cover, and then the function is called `whole`.
"""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from adc.prob.states.kinds import copy_of
from adc.prob.weights import formulas as ops
from adc.prob.weights.reals import Real, at_least, keep, operation, value_of

Function = Callable[..., Any]
_STAND_INS: dict[Any, Function] = {}
ARRAY_METHODS: dict[str, Function] = {}


def reals_in(value: Any) -> Iterator[Real]:
    if type(value) is Real:
        yield value
    elif isinstance(value, list | tuple) or type(value) is np.ndarray and value.dtype == object:
        for item in value.flat if type(value) is np.ndarray else value:
            yield from reals_in(item)


def is_symbolic(value: Any) -> bool:
    if type(value) is np.ndarray and value.dtype == object:
        return value.size > 0 and isinstance(value.flat[0], float | int)
    return type(value) is Real or isinstance(value, list | tuple) and any(map(is_symbolic, value))


def lifted(array: Any) -> Any:
    """An array of floats as one that can hold symbolic numbers too."""
    return np.fromiter(array.flat, object, array.size).reshape(array.shape)


def lowered(value: Any) -> Any:
    """An array of objects that are all plain numbers, as an array of floats."""
    return value.astype(float) if type(value) is np.ndarray and is_symbolic(value) else value


def stand_in(function: Any) -> Function | None:
    if "scipy.special" in sys.modules:
        _add_scipy()
    return _STAND_INS.get(function)


def _each(function: Function, arity: int = 1) -> Function:
    ufunc = np.frompyfunc(function, arity, 1)
    as_objects = lambda value: value if type(value) is Real else lifted(np.asarray(value))
    return lambda *operands: ufunc(*map(as_objects, operands))


def _along(function: Callable[[list[Any]], Any]) -> Function:
    """A function of a list, as one of NumPy's reductions."""

    def reduce(array: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        array = np.asarray(array, object)
        axes = tuple(np.atleast_1d(range(array.ndim) if axis is None else axis).astype(int))
        moved = np.moveaxis(array, axes, range(-len(axes), 0))
        shape = moved.shape[: array.ndim - len(axes)]
        rows = moved.reshape(math.prod(shape), -1).tolist()
        result = np.fromiter(map(function, rows), object).reshape(shape)
        return np.expand_dims(result, axes) if keepdims else result[()]

    return reduce


def _larger(a: Any, b: Any) -> Any:
    """As the builtin `max`, in which the first wins a tie."""
    first = at_least(a, b)
    return keep(a, first) + keep(b, 1 - first)


def _largest(items: list[Any]) -> Any:
    """As `np.max`, in which ties share the derivative."""
    top = functools.reduce(_larger, items)
    ties = [at_least(item, top) for item in items]
    return sum(map(keep, items, ties)) / sum(ties)


def _least(items: list[Any]) -> Any:
    return -_largest([-item for item in items])


def _builtin_extreme(original: Function, sign: int) -> Function:
    def extreme(*args: Any, **options: Any) -> Any:
        items = args if len(args) > 1 else args[0]
        if options or not all(isinstance(item, float | int) for item in items):
            return original(*args, **options)
        return sign * functools.reduce(_larger, [sign * item for item in items])

    return extreme


def _log_sum_exp(items: list[Any]) -> Any:
    top = _stop(functools.reduce(_larger, items))
    shift = keep(top, 1 - at_least(-math.inf, top))
    return shift + log(sum(exp(item - shift) for item in items))


def _expit(x: Any) -> Any:
    return exp(-_log_sum_exp([0.0, -x]))


def without_derivative(value: Any) -> Any:
    return copy_of(value, {}, _stop)


def _positive(x: Any) -> Any:
    """Its logarithm is recorded, and a circuit is reused only while what was finite stays so."""
    if not math.isfinite(value_of(log(x))):
        raise ValueError("this is at the edge of the formula's domain, or beyond it")
    return x


def _as_array(original: Function) -> Function:
    def convert(value: Any, dtype: Any = float, **options: Any) -> Any:
        return original(value, object if np.dtype(dtype).kind == "f" else dtype, **options)

    return convert


def _clip(x: Any, low: Any = None, high: Any = None) -> Any:
    x = x if low is None else _STAND_INS[np.maximum](x, low)
    return x if high is None else _STAND_INS[np.minimum](x, high)


_stop = operation(ops.STOP, lambda x: x)
_erf, _erfc = operation(ops.ERF, math.erf), operation(ops.ERFC, math.erfc)
_lgamma = operation(ops.LGAMMA, math.lgamma)
exp, log, log1p = operation(ops.EXP, np.exp), operation(ops.LOG, np.log), operation(ops.LOG1P, np.log1p)


def _elementary(module: Any) -> dict[str, Function]:
    """`math` and NumPy differ in what they raise, so each records its own functions."""
    codes = {"exp": ops.EXP, "expm1": ops.EXPM1, "log": ops.LOG, "log1p": ops.LOG1P, "tanh": ops.TANH}
    codes |= {"sin": ops.SIN, "cos": ops.COS, "atan": ops.ATAN, "pow": ops.POW}
    f: dict[str, Function] = {name: operation(code, getattr(module, name)) for name, code in codes.items()}
    derived: dict[str, Any] = {
        "sqrt": lambda x: f["pow"](x, 0.5),
        "exp2": lambda x: f["pow"](2.0, x),
        "log2": lambda x: f["log"](x) / math.log(2),
        "log10": lambda x: f["log"](x) / math.log(10),
        "tan": lambda x: f["sin"](x) / f["cos"](x),
        "sinh": lambda x: (f["expm1"](x) - f["expm1"](-x)) / 2,
        "cosh": lambda x: (f["exp"](x) + f["exp"](-x)) / 2,
        "hypot": lambda *xs: f["pow"](_positive(sum(x * x for x in xs)), 0.5),
        "fabs": lambda x: abs(x),
    }
    return f | derived


def _add_math_and_numpy() -> None:
    in_math = _elementary(math)
    _STAND_INS.update({getattr(math, name): function for name, function in in_math.items()})
    for name, function in _elementary(np).items():
        ufunc = getattr(np, name)
        _STAND_INS[ufunc] = _each(function, ufunc.nin)
        if ufunc.nin == 1:
            setattr(Real, ufunc.__name__, lambda self, f=function: f(self))  # what NumPy calls on an object
    ARRAY_METHODS.update(max=_along(_largest), min=_along(_least), clip=_clip, astype=_as_array(np.array))
    _STAND_INS.update(
        {
            float: lambda x: x.item() if type(x) is np.ndarray else x,
            np.float64: lambda x: x if type(x) is Real else np.array(x, object),
            type: lambda x: x.__class__,
            max: _builtin_extreme(max, 1),
            min: _builtin_extreme(min, -1),
            print: lambda *values, **options: print(*map(value_of, values), **options),
            math.log: lambda x, *base: in_math["log"](x) / (in_math["log"](*base) if base else 1),
            math.erfc: _erfc,
            math.erf: _erf,
            math.lgamma: _lgamma,
            np.array: _as_array(np.array),
            np.asarray: _as_array(np.asarray),
            np.maximum: _each(lambda a, b: _largest([a, b]), 2),
            np.minimum: _each(lambda a, b: _least([a, b]), 2),
            np.logaddexp: _each(lambda a, b: _log_sum_exp([a, b]), 2),
            np.clip: _clip,
            np.max: ARRAY_METHODS["max"],
            np.amax: ARRAY_METHODS["max"],
            np.min: ARRAY_METHODS["min"],
            np.amin: ARRAY_METHODS["min"],
        }
    )


@functools.cache
def _add_scipy() -> None:
    from scipy import special

    log_sum_exp = _along(_log_sum_exp)
    log_softmax = lambda x, axis=None: np.asarray(x, object) - log_sum_exp(x, axis, keepdims=True)
    _STAND_INS.update(
        {
            special.expit: _each(_expit),
            special.log_expit: _each(lambda x: -_log_sum_exp([0.0, -x])),
            special.logit: _each(lambda p: log(p) - log(1 - p)),
            special.erf: _each(_erf),
            special.erfc: _each(_erfc),
            special.ndtr: _each(_normal_cdf),
            special.gammaln: _each(_lgamma),
            special.logsumexp: log_sum_exp,
            special.log_softmax: log_softmax,
            special.softmax: lambda x, axis=None: _each(exp)(log_softmax(x, axis)),
        }
    )


def _normal_cdf(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return _erfc((loc - x) / _positive(scale) / math.sqrt(2)) / 2


def _normal(x: Any, loc: Any, scale: Any) -> Any:
    return ((x - loc) / scale) ** 2 / -2 - log(_positive(scale)) - math.log(2 * math.pi) / 2


def _is_count(k: Any, most: float = math.inf) -> bool:
    return 0 <= k <= most and k == int(k)


def _poisson(k: Any, mu: Any) -> Any:
    log_mu = log(_positive(mu))
    return k * log_mu - mu - math.lgamma(k + 1) if _is_count(k) else -math.inf


def _binomial(k: Any, n: Any, p: Any) -> Any:
    _positive(p * (1 - p) * _is_count(n))
    if not _is_count(k, n):
        return -math.inf
    ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    return ways + k * log(p) + (n - k) * log1p(-p)


def _methods(name: str, density: str, logs: Function) -> dict[tuple[str, str], Function]:
    return {
        (name, f"log{density}"): logs,
        (name, density): lambda *args, **kwargs: _each(exp)(logs(*args, **kwargs)),
    }


# The methods of `scipy.stats`, by the names of the distribution and the method.
DENSITIES: dict[tuple[str, str], Function] = {
    **_methods("norm", "pdf", lambda x, loc=0.0, scale=1.0: _each(_normal, 3)(x, loc, scale)),
    **_methods("poisson", "pmf", lambda k, mu: _each(_poisson, 2)(k, mu)),
    **_methods("binom", "pmf", lambda k, n, p: _each(_binomial, 3)(k, n, p)),
    **_methods("bernoulli", "pmf", lambda k, p: _each(_binomial, 3)(k, 1, p)),
    ("norm", "cdf"): lambda x, loc=0.0, scale=1.0: _each(_normal_cdf, 3)(x, loc, scale),
}

_add_math_and_numpy()
