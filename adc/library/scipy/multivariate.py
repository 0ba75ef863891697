"""The multivariate densities of `scipy.stats`."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special, stats

from adc.library.scipy.families import LOG_ROOT_TWO_PI
from adc.library.scipy.stats import Frozen, freezing, import_frozen
from adc.library.staging import refuse
from adc.specializer.machine import Machine
from adc.specializer.registry import imports, member
from adc.specializer.values import Value

_NORMAL, _DIRICHLET = type(stats.multivariate_normal), type(stats.dirichlet)
_NO_KEYWORDS: dict[str, Any] = {}


def _moments(mean: Any = None, cov: Any = 1) -> Any:
    """A vector and a matrix. `cov` may be a variance, or a vector of them."""
    cov = np.asarray(1.0 if cov is None else cov, float)
    mean = np.zeros(len(cov) if cov.ndim else 1) if mean is None else np.atleast_1d(np.asarray(mean, float))
    cov = cov if cov.ndim > 1 else np.diag(cov) if cov.ndim else cov * np.eye(len(mean))
    if mean.ndim != 1 or cov.shape != (len(mean), len(mean)):
        raise ValueError("'mean' must be a vector, and 'cov' a square matrix of its length")
    return mean, cov


@member(_NORMAL, "logpdf")
def _normal_logpdf(self: Any, x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    if allow_singular:
        refuse("a singular covariance is not supported", "Add a small multiple of the identity to it.")
    mean, cov = _moments(mean, cov)
    x, root = np.asarray(x, float), np.linalg.cholesky(cov)
    points = x[:, None] if x.ndim == 1 and len(mean) == 1 else x
    white = (points - mean) @ np.linalg.inv(root).T
    normaliser = np.sum(np.log(np.diagonal(root))) + len(mean) * LOG_ROOT_TWO_PI
    return np.squeeze(-np.sum(white * white, axis=-1) / 2 - normaliser)[()]


@member(_NORMAL, "rvs")
def _normal_rvs(self: Any, mean: Any = None, cov: Any = 1, size: Any = 1, random_state: Any = None) -> Any:
    rng = np.random.RandomState(random_state) if isinstance(random_state, (int, np.integer)) else random_state
    mean, cov = _moments(mean, cov)
    return np.squeeze((np.random if rng is None else rng).multivariate_normal(mean, cov, size))[()]


@member(_DIRICHLET, "logpdf")
def _dirichlet_logpdf(self: Any, x: Any, alpha: Any) -> Any:
    """The components are along the first axis, and the last of them may be left out."""
    x, alpha = np.asarray(x, float), np.asarray(alpha, float)
    if alpha.ndim != 1 or np.any(alpha <= 0):
        raise ValueError("All parameters must be greater than 0, in a vector")
    if len(x) + 1 == len(alpha):
        x = np.concatenate([x, 1 - np.sum(x, axis=0, keepdims=True)])
    if len(x) != len(alpha):
        raise ValueError("'x' must have as many entries as 'alpha', or one fewer")
    if np.any((x < 0) | (x > 1) | (x == 0) & (alpha < 1).reshape((-1,) + (1,) * (x.ndim - 1))):
        raise ValueError(
            "Each entry in 'x' must be between zero and one, and above zero if its alpha is below one"
        )
    if np.any(np.abs(np.sum(x, axis=0) - 1) > 1e-9):
        raise ValueError("The input vector 'x' must lie within the normal simplex")
    normaliser = np.sum(special.gammaln(alpha)) - special.gammaln(np.sum(alpha))
    return np.squeeze(np.sum(special.xlogy(alpha - 1, x.T), axis=-1).T - normaliser)[()]


@member((_NORMAL, _DIRICHLET), "pdf")
def _pdf(self: Any, *args: Any, **kwargs: Any) -> Any:
    return np.exp(self.logpdf(*args, **kwargs))


class FrozenNormal(Frozen):
    @property
    def mean(self) -> Any:
        return _moments(*self.args, **self.kwds)[0]

    @property
    def cov(self) -> Any:
        return _moments(*self.args, **self.kwds)[1]

    def rvs(self, size: Any = 1, random_state: Any = None) -> Any:
        return super().rvs(size, random_state)


freezing(stats.multivariate_normal, FrozenNormal)
freezing(stats.dirichlet)


@imports(type(stats.multivariate_normal()))
def _import_normal(m: Machine, value: Any, read: Any) -> Value:
    if read("allow_singular"):
        return NotImplemented
    args, kwds = (read("mean"), read("cov")), m.outside.take(_NO_KEYWORDS, None)
    return import_frozen(read, FrozenNormal, stats.multivariate_normal, args, kwds)


@imports(type(stats.dirichlet([1.0])))
def _import_dirichlet(m: Machine, value: Any, read: Any) -> Value:
    return import_frozen(read, Frozen, stats.dirichlet, (read("alpha"),), m.outside.take(_NO_KEYWORDS, None))
