"""`random`. Where Python shifts and scales a standard draw, so does this, and the derivative follows."""

from __future__ import annotations

import math
import random
from typing import Any

from adc.library import draws
from adc.specializer import arrays, operators
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic
from adc.specializer.values import Value, scalar

sampler = draws.samplers(random.Random, random)
sampler("seed")(draws.seed)


def _as_it_is(name: str, dtype: str) -> Any:
    return intrinsic(lambda m, rng, *args, **kwargs: scalar(draws.drawn(m, rng, name, args, kwargs, dtype)))


for _name in ("random", "betavariate", "vonmisesvariate"):
    sampler(_name)(_as_it_is(_name, "float64"))
for _name in ("randint", "randrange", "binomialvariate"):
    sampler(_name)(_as_it_is(_name, "int64"))
_gauss, _normal, _gamma = (_as_it_is(name, "float64") for name in ("gauss", "normalvariate", "gammavariate"))
_choice = _as_it_is("choice", "int64")


@sampler()
def uniform(rng: Any, a: float, b: float) -> float:
    return a + (b - a) * rng.random()


@sampler()
def gauss(rng: Any, mu: float = 0.0, sigma: float = 1.0) -> float:
    return mu + _gauss(rng, 0.0, 1.0) * sigma


@sampler()
def normalvariate(rng: Any, mu: float = 0.0, sigma: float = 1.0) -> float:
    return mu + _normal(rng, 0.0, 1.0) * sigma


@sampler()
def lognormvariate(rng: Any, mu: float, sigma: float) -> float:
    return math.exp(rng.normalvariate(mu, sigma))


@sampler()
def expovariate(rng: Any, lambd: float = 1.0) -> float:
    return -math.log(1.0 - rng.random()) / lambd


@sampler()
def gammavariate(rng: Any, alpha: float, beta: float) -> float:
    if beta <= 0:
        raise ValueError("gammavariate: alpha and beta must be > 0.0")
    return _gamma(rng, alpha, 1.0) * beta


@sampler()
def paretovariate(rng: Any, alpha: float) -> float:
    return (1.0 - rng.random()) ** (-1.0 / alpha)


@sampler()
def weibullvariate(rng: Any, alpha: float, beta: float) -> float:
    return alpha * expovariate(rng) ** (1.0 / beta)


@sampler()
def triangular(rng: Any, low: float = 0.0, high: float = 1.0, mode: Any = None) -> float:
    u, width = rng.random(), high - low
    if width == 0:
        return low
    peak = 0.5 if mode is None else (mode - low) / width
    return low + width * math.sqrt(u * peak) if u <= peak else high - width * math.sqrt((1 - u) * (1 - peak))


def random_positions(rng, name, n, **options):  # type: ignore[no-untyped-def]  # pasted into generated files
    import numpy

    positions = list(range(n)) if name == "shuffle" else range(n)
    picked = getattr(rng, name)(positions, **options)
    return numpy.array(positions if name == "shuffle" else picked, "int64")


# These draw positions and then index, so that what is picked keeps its derivative.
@intrinsic
def _positions(m: Machine, count: Value, /, *args: Value, **options: Value) -> Value:
    shape = [operators.as_index(m, count)]
    return arrays.new(m, draws.drawn(m, random_positions, None, args, options, "int64", shape))


@sampler()
def choice(rng: Any, seq: Any) -> Any:
    return seq[_choice(rng, range(len(seq)))]


@sampler()
def choices(rng: Any, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> Any:
    picked = _positions(
        max(k, 0), rng, "choices", len(population), weights=weights, cum_weights=cum_weights, k=k
    )
    return [population[position] for position in picked]


@sampler()
def sample(rng: Any, population: Any, k: int, *, counts: Any = None) -> Any:
    return [
        population[position] for position in _positions(k, rng, "sample", len(population), k=k, counts=counts)
    ]


@sampler()
def shuffle(rng: Any, x: Any) -> None:
    draws.rearrange(x, _positions(len(x), rng, "shuffle", len(x)))
