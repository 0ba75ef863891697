"""`scipy.stats`: location, scale, supports and freezing, over the standard forms in `families`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from adc.library import draws
from adc.library.numpy import operands
from adc.library.scipy.families import CONTINUOUS, DISCRETE
from adc.library.staging import original, refuse
from adc.specializer import arrays, calls, exceptions
from adc.specializer.heap import Instance
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports, intrinsic, member
from adc.specializer.values import Value

_FAMILIES = {type(getattr(stats, name)): family for name, family in {**CONTINUOUS, **DISCRETE}.items()}
# The value of each method below the support, and above it.
_OUTSIDE = {
    "pdf": (0.0, 0.0),
    "logpdf": (-math.inf, -math.inf),
    "cdf": (0.0, 1.0),
    "logcdf": (-math.inf, 0.0),
    "sf": (1.0, 0.0),
    "logsf": (0.0, -math.inf),
}
# The methods of a frozen distribution that are its family's, with the parameters after the other arguments.
_UNFROZEN = (*_OUTSIDE, *"pmf logpmf ppf isf interval median mean var std entropy moment support".split())


def _floats(values: Any) -> Any:
    return tuple([np.asarray(value, float)[()] for value in values])


def _within(family: Any, method: str, z: Any, shapes: Any) -> Any:
    """A standard form, continued beyond its support."""
    low, high = family.support(*shapes)
    value = getattr(family, method)(z, *shapes)
    below, above = _OUTSIDE[method]
    closed = method in ("pdf", "logpdf") and not family.is_open
    if np.ndim(high) or high < math.inf or not closed:
        value = np.where(z > high if closed else z >= high, above, value)
    return (
        np.where(z < low if closed else z <= low, below, value) if np.ndim(low) or low > -math.inf else value
    )


def _continuous(family: Any, method: str, x: Any, parameters: Any) -> Any:
    x, *shapes, loc, scale = _floats((x, *parameters))
    if method in ("ppf", "isf"):
        low, high = family.support(*shapes)[:: 1 if method == "ppf" else -1]
        z = np.where(x == 0, low, np.where(x == 1, high, getattr(family, method)(x, *shapes)))
        value = loc + scale * np.where((x >= 0) & (x <= 1), z, math.nan)
    else:
        z = (x - loc) / scale
        value = _within(family, method, z, shapes)
        value = value / scale if method == "pdf" else value - np.log(scale) if method == "logpdf" else value
        value = np.where(np.isnan(z), z, value)
    return np.where(family.is_valid(*shapes) & (scale > 0), value, math.nan)[()]


def _discrete(family: Any, method: str, x: Any, parameters: Any) -> Any:
    x, *shapes, loc = _floats((x, *parameters))
    k, (low, high), (below, above) = np.floor(x - loc), family.support(*shapes), _OUTSIDE[method]
    value = getattr(family, method)(k, *shapes)
    if method in ("pdf", "logpdf"):
        value = np.where((k == x - loc) & (k >= low) & (k <= high), value, below)
    else:
        value = np.where(k < low, below, np.where(k >= high, above, value))
    return np.where(family.is_valid(*shapes) & ~np.isnan(k), value, math.nan)[()]


def _parameters(m: Machine, distribution: Value, args: Sequence[Value], kwargs: dict[str, Value]) -> Any:
    """The shape parameters, the location and any scale."""
    if type(distribution) not in _FAMILIES:
        raise m.error(
            f"the distribution `{m.describe(distribution)}` is not supported",
            "Write its formula with NumPy and scipy.special.",
        )
    defaults = {"loc": 0} if isinstance(distribution, stats.rv_discrete) else {"loc": 0, "scale": 1}
    names = [*_FAMILIES[type(distribution)].shapes, *defaults]
    given = {**defaults, **dict(zip(names, args)), **kwargs}
    if len(args) > len(names) or given.keys() != set(names) or kwargs.keys() & names[: len(args)]:
        exceptions.fail(m, TypeError, f"{distribution.name} takes the parameters {', '.join(names)}")
    return tuple(given[name] for name in names)


def _family(m: Machine, distribution: Value) -> Value:
    return m.allocate(Instance(_FAMILIES[type(distribution)], {}))


def _method(name: str, evaluate: Any, point: str) -> Any:
    def run(m: Machine, distribution: Value, /, *args: Value, **kwargs: Value) -> Value:
        exceptions.check(m, not args and point not in kwargs, TypeError, f"missing the argument '{point}'")
        x, *rest = args or [kwargs.pop(point)]
        parameters = _parameters(m, distribution, rest, kwargs)
        return calls.call(m, m.outside.take(evaluate, None), _family(m, distribution), name, x, parameters)

    return intrinsic(run)


def _moment(family: Any, name: str, parameters: Any) -> Any:
    floats, count = _floats((*parameters, 1.0)), len(family.shapes)  # a discrete family has no scale
    shapes, loc, scale = floats[:count], floats[count], floats[count + 1]
    mean, variance = family.moments(*shapes)
    value = loc + scale * mean if name == "mean" else scale**2 * variance + np.zeros_like(loc)
    value = np.sqrt(value) if name == "std" else value
    return np.where(family.is_valid(*shapes) & (scale > 0), value, math.nan)[()]


def _moment_method(name: str) -> Any:
    def run(m: Machine, distribution: Value, /, *args: Value, **kwargs: Value) -> Value:
        parameters = _parameters(m, distribution, args, kwargs)
        return calls.call(m, m.outside.take(_moment, None), _family(m, distribution), name, parameters)

    return intrinsic(run)


def _interval(distribution: Any, confidence: Any, *args: Any, **options: Any) -> Any:
    if np.any(np.abs(np.subtract(confidence, 0.5)) > 0.5):
        raise ValueError("alpha must be between 0 and 1 inclusive")
    return tuple(
        [distribution.ppf((1 + side * np.asarray(confidence)) / 2, *args, **options) for side in (-1, 1)]
    )


def _median(distribution: Any, *args: Any, **options: Any) -> Any:
    return distribution.ppf(0.5, *args, **options)


def variates(name, *args, **options):  # type: ignore[no-untyped-def]  # pasted into generated files
    import scipy.stats

    return getattr(scipy.stats, name).rvs(*args, **options)


@intrinsic
def _draw(m: Machine, distribution: Value, args: Value, size: Value, state: Value, dtype: str) -> Value:
    options, shape = {"size": size, "random_state": state}, operands.extents(m, size)
    return arrays.result(m, draws.drawn(m, variates, None, (distribution.name, *args), options, dtype, shape))


def _sample(distribution: Any, parameters: Any, size: Any, state: Any) -> Any:
    """SciPy shifts and scales a standard draw, and so does this."""
    if size is None:
        size = np.broadcast_shapes(*[np.shape(each) for each in parameters])
    if isinstance(distribution, stats.rv_discrete):
        counts = _draw(distribution, parameters, size, state, "int64")
        return counts if counts.ndim else int(counts)
    *shapes, loc, scale = _floats(parameters)
    if np.any(scale < 0):
        raise ValueError("Domain error in arguments. The `scale` parameter must be positive")
    if not np.any(scale):  # SciPy draws nothing then
        return (loc + scale * np.zeros(size))[()]
    return loc + scale * _draw(distribution, tuple(shapes), size, state, "float64")


@intrinsic
def _rvs(m: Machine, distribution: Value, /, *args: Value, **kwargs: Value) -> Value:
    size, state = kwargs.pop("size", None), kwargs.pop("random_state", None)
    parameters = _parameters(m, distribution, args, kwargs)
    return calls.call(m, m.outside.take(_sample, None), distribution, parameters, size, state)


def frozen(distribution, args, kwds, generator):  # type: ignore[no-untyped-def]  # pasted into generated files
    made = distribution(*args, **kwds)
    if generator is not None:
        made.random_state = generator
    return made


def own_generator(distribution):  # type: ignore[no-untyped-def]  # pasted into generated files
    import numpy

    return None if distribution.random_state is numpy.random.mtrand._rand else distribution.random_state


class Frozen:
    stands_for, export = stats.distributions.rv_frozen, staticmethod(frozen)

    def __init__(self, dist: Any, args: Any, kwds: Any, generator: Any = None):
        self.dist, self.args, self.kwds, self._generator = dist, args, kwds, generator

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        state = self._generator if random_state is None else random_state
        return self.dist.rvs(*self.args, **self.kwds, size=size, random_state=state)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "random_state":
            refuse("a distribution's generator cannot be set here", "Pass random_state to rvs.")
        object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name not in _UNFROZEN:
            return getattr(original(frozen, self.dist, self.args, self.kwds, self._generator), name)
        method = getattr(self.dist, name)
        return lambda *args, **kwargs: method(*args, *self.args, **kwargs, **self.kwds)


def import_frozen(read: Any, cls: type[Frozen], dist: Value, args: Value, kwds: Value) -> Value:
    return read.by_value(cls, dist=dist, args=args, kwds=kwds, _generator=read(own_generator))


def freezing(distribution: Any, cls: type[Frozen] = Frozen) -> None:
    def freeze(*args: Any, **kwds: Any) -> Frozen:
        return cls(distribution, args, kwds)

    implements(distribution)(freeze)


def _import_distribution(m: Machine, value: Any, read: Any) -> Value:
    """A frozen distribution holds a copy of its family."""
    name = read("name")
    return getattr(stats, name) if type(getattr(stats, name, None)) is type(value) else NotImplemented


@imports(stats.distributions.rv_frozen)
def _import_frozen(m: Machine, value: Any, read: Any) -> Value:
    if type(value.dist) not in _FAMILIES:
        return NotImplemented
    return import_frozen(read, Frozen, read("dist"), read("args"), read("kwds"))


for _name in (*CONTINUOUS, *DISCRETE):
    _class = type(getattr(stats, _name))
    freezing(getattr(stats, _name))
    imports(_class)(_import_distribution)
    member(_class, "rvs")(_rvs)
    for _each in _OUTSIDE:
        if _name in DISCRETE:
            member(_class, _each.replace("pdf", "pmf"))(_method(_each, _discrete, "k"))
        else:
            member(_class, _each)(_method(_each, _continuous, "x"))
    for _each in ("ppf", "isf") if _name in CONTINUOUS else ():
        member(_class, _each)(_method(_each, _continuous, "q"))
    if _name in CONTINUOUS:
        member(_class, "interval")(_interval)
        member(_class, "median")(_median)
    for _each in ("mean", "var", "std") if hasattr(_FAMILIES[_class], "moments") else ():
        member(_class, _each)(_moment_method(_each))
