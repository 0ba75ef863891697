"""`np.random`. Where NumPy shifts and scales a standard draw, so does this, and the derivative follows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from adc.ir.nodes import Atom
from adc.library import draws
from adc.library.numpy import operands
from adc.primitives.arithmetic import CAST
from adc.specializer import arrays
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic
from adc.specializer.values import Value, scalar

draws.constructor(np.random.default_rng, np.random.Generator)
modern, legacy = draws.samplers(np.random.Generator), draws.samplers(np.random.RandomState, np.random)
legacy("seed")(draws.seed)


def both(*names: str) -> Any:
    return lambda version: modern(*names)(legacy(*names)(version))


def _shape(m: Machine, size: Value, parameters: Sequence[Value]) -> Sequence[Atom]:
    if size is not None:
        return operands.extents(m, size)
    return operands.check_broadcast(m, *[operands.data(m, p).shape for p in parameters if p is not None])


def _as_it_is(name: str, parameters: str = "", dtype: Any = float, numpy: bool = False) -> Any:
    """A sampler that has no derivative in its parameters. `size` follows those, and then any `dtype`."""
    names = [*parameters.split(), "size", "dtype"]

    def run(m: Machine, rng: Value, /, *args: Value, **kwargs: Value) -> Value:
        given = {**dict(zip(names, args)), **kwargs}
        if given.get("out") is not None:
            raise m.error(f"`{name}` is not supported with out=", "Assign the draw: out[...] = draw.")
        size, wanted = given.get("size"), given.get("dtype", dtype)
        shape = _shape(m, size, [given.get(parameter) for parameter in names[:-2]])
        atom = draws.drawn(m, rng, name, args, kwargs, operands.dtype_name(m, wanted), shape)
        if shape:
            return arrays.new(m, atom)
        if size is not None:
            raise m.error("a draw of size () is not supported", "Leave the size out.")
        if atom.type.is_float:
            return scalar(CAST(atom, dtype="float64"))
        return scalar(atom, wanted not in (int, bool))

    return intrinsic(run)


for _name, _names in {
    **dict.fromkeys(
        ("random", "random_sample", "standard_normal", "standard_exponential", "standard_cauchy"), ""
    ),
    **dict.fromkeys(("standard_t", "chisquare"), "df"),
    "standard_gamma": "shape",
    "beta": "a b",
    "power": "a",
    "f": "dfnum dfden",
    "vonmises": "mu kappa",
    "wald": "mean scale",
}.items():
    both(_name)(_as_it_is(_name, _names))
for _name, _names in {
    **dict.fromkeys(("binomial", "negative_binomial"), "n p"),
    **dict.fromkeys(("geometric", "logseries"), "p"),
    "poisson": "lam",
    "zipf": "a",
    "hypergeometric": "ngood nbad nsample",
}.items():
    both(_name)(_as_it_is(_name, _names, int))
modern("integers")(_as_it_is("integers", "low high", np.int64))
legacy("randint")(_as_it_is("randint", "low high", int))


@legacy()
def rand(rng: Any, *shape: int) -> Any:
    return rng.random_sample(shape or None)


@legacy()
def randn(rng: Any, *shape: int) -> Any:
    return rng.standard_normal(shape or None)


@intrinsic
def _draw(m: Machine, rng: Value, name: str, dtype: type, shape: Value, *args: Value) -> Value:
    atom = draws.drawn(m, rng, name, args, {}, np.dtype(dtype).name, operands.extents(m, shape))
    return arrays.new(m, atom) if atom.shape else scalar(atom)


def _as_shape(size: Any) -> Any:
    return () if size is None else tuple(size) if hasattr(size, "__len__") else (size,)


def _parameters(size: Any, *values: Any) -> Any:
    """The shape of the draw, or None for one number, then the parameters as float64."""
    floats = tuple([np.asarray(value, float)[()] for value in values])
    shape = np.broadcast_shapes(_as_shape(size), *[value.shape for value in floats])
    if size is not None and shape != _as_shape(size):
        raise ValueError("the size is not compatible with the shapes of the parameters")
    return shape or None, *floats


def _not_negative(value: Any, name: str) -> None:
    if np.any(value < 0):
        raise ValueError(name + " < 0")


def _result(value: Any) -> Any:
    return value if value.ndim else float(value)


def _location_and_scale(name: str) -> None:
    def version(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        size, loc, scale = _parameters(size, loc, scale)
        _not_negative(scale, "scale")
        return _result(loc + scale * _draw(rng, name, float, size or (), 0.0, 1.0, size))

    both(name)(version)


for _name in ("normal", "laplace", "gumbel", "logistic"):
    _location_and_scale(_name)


@both()
def lognormal(rng: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return _result(np.exp(rng.normal(mean, sigma, size)))


@both()
def uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    size, low, high = _parameters(size, low, high)
    if not np.all(np.isfinite(high - low)):
        raise OverflowError("Range exceeds valid bounds")
    if isinstance(rng, np.random.Generator):
        _not_negative(high - low, "high - low")
    return _result(low + (high - low) * rng.random(size))


@both()
def exponential(rng: Any, scale: Any = 1.0, size: Any = None) -> Any:
    size, scale = _parameters(size, scale)
    _not_negative(scale, "scale")
    return _result(scale * rng.standard_exponential(size))


@both()
def rayleigh(rng: Any, scale: Any = 1.0, size: Any = None) -> Any:
    size, scale = _parameters(size, scale)
    _not_negative(scale, "scale")
    return _result(scale * _draw(rng, "rayleigh", float, size or (), 1.0, size))


@both()
def gamma(rng: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    size, shape, scale = _parameters(size, shape, scale)
    _not_negative(scale, "scale")
    return _result(scale * rng.standard_gamma(shape, size))


@both()
def weibull(rng: Any, a: Any, size: Any = None) -> Any:
    size, a = _parameters(size, a)
    if np.any(a <= 0):
        raise ValueError("compiled code needs a > 0")
    return _result(rng.standard_exponential(size) ** (1 / a))


@both()
def pareto(rng: Any, a: Any, size: Any = None) -> Any:
    size, a = _parameters(size, a)
    if np.any(a <= 0):
        raise ValueError("a <= 0")
    return _result(np.expm1(rng.standard_exponential(size) / a))


@both()
def triangular(rng: Any, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
    size, left, mode, right = _parameters(size, left, mode, right)
    if np.any((left > mode) | (mode > right) | (left == right)):
        raise ValueError("left <= mode <= right and left < right must hold")
    u, width = rng.random(size), right - left
    rising, falling = (
        left + np.sqrt(u * width * (mode - left)),
        right - np.sqrt((1 - u) * width * (right - mode)),
    )
    return _result(np.where(u * width <= mode - left, rising, falling))


@both()
def multivariate_normal(rng: Any, mean: Any, cov: Any, size: Any = None, *, method: str = "svd") -> Any:
    mean, cov = np.asarray(mean, float), np.asarray(cov, float)
    if mean.ndim != 1 or cov.shape != (len(mean), len(mean)):
        raise ValueError("mean must be a vector, and cov a square matrix of its length")
    z = rng.standard_normal((*_as_shape(size), len(mean)))
    if method == "cholesky":
        return mean + z @ np.linalg.cholesky(cov).T
    if method == "eigh":
        variances, axes = np.linalg.eigh(cov)
    elif method == "svd":
        left, variances, right = np.linalg.svd(cov)
        axes = left if isinstance(rng, np.random.Generator) else right.T
    else:
        raise ValueError("method must be one of {'eigh', 'svd', 'cholesky'}")
    return mean + (z * np.sqrt(np.abs(variances))) @ axes.T


@both()
def dirichlet(rng: Any, alpha: Any, size: Any = None) -> Any:
    return _draw(rng, "dirichlet", float, (*_as_shape(size), len(alpha)), alpha, size)


@both()
def multinomial(rng: Any, n: Any, pvals: Any, size: Any = None) -> Any:
    pvals = np.asarray(pvals)
    batch = np.broadcast_shapes(np.shape(n), pvals.shape[:-1]) if size is None else _as_shape(size)
    return _draw(rng, "multinomial", int, (*batch, pvals.shape[-1]), n, pvals, size)


# These draw positions and then index, so that what is picked keeps its derivative.
@both()
def permutation(rng: Any, x: Any, axis: int = 0) -> Any:
    if isinstance(x, (int, np.integer)):
        return _draw(rng, "permutation", int, max(x, 0), x)
    return np.take(x, rng.permutation(np.shape(x)[axis]), axis)


@both()
def shuffle(rng: Any, x: Any, axis: int = 0) -> None:
    if isinstance(x, np.ndarray):
        x[...] = permutation(rng, x, axis)
    else:
        draws.rearrange(x, rng.permutation(len(x)))


@both()
def choice(
    rng: Any,
    a: Any,
    size: Any = None,
    replace: bool = True,
    p: Any = None,
    axis: int = 0,
    shuffle: bool = True,
) -> Any:
    is_modern = isinstance(rng, np.random.Generator)
    options = (size, replace, p, 0, shuffle) if is_modern else (size, replace, p)
    if isinstance(a, (int, np.integer)):
        return _draw(rng, "choice", int, _as_shape(size), a, *options)
    if (
        size is None
        and isinstance(a, (list, tuple))
        and not isinstance(a[0], (int, float, np.generic, np.ndarray, list, tuple))
    ):
        return a[_draw(rng, "choice", int, (), len(a), *options)]
    if not is_modern and np.ndim(a) != 1:
        raise ValueError("a must be 1-dimensional")
    return np.take(a, _draw(rng, "choice", int, _as_shape(size), np.shape(a)[axis], *options), axis)
