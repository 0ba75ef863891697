"""`scipy.stats`: statistics of samples."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from adc.specializer.registry import implements


@implements(stats.entropy)
def entropy(pk: Any, qk: Any = None, base: Any = None, axis: Any = 0) -> Any:
    if base is not None and base <= 0:
        raise ValueError("`base` must be a positive number or `None`.")
    normalised = lambda weights: weights / np.sum(weights, axis, keepdims=True)
    if qk is None:
        terms = special.entr(normalised(np.asarray(pk)))
    else:
        terms = special.rel_entr(*[normalised(each) for each in np.broadcast_arrays(pk, qk)])
    return np.sum(terms, axis) / (1 if base is None else float(np.log(base)))


def _centred(a: Any, axis: Any) -> Any:
    return np.asarray(a) - np.mean(a, axis, keepdims=True)


@implements(stats.zscore)
def zscore(a: Any, axis: Any = 0, ddof: int = 0) -> Any:
    return _centred(a, axis) / np.std(a, axis, ddof=ddof, keepdims=True)


def _standard_moment(a: Any, order: int, axis: Any) -> Any:
    return np.mean(zscore(a, axis) ** order, axis)


@implements(stats.skew)
def skew(a: Any, axis: Any = 0) -> Any:
    return _standard_moment(a, 3, axis)


@implements(stats.kurtosis)
def kurtosis(a: Any, axis: Any = 0, fisher: bool = True) -> Any:
    return _standard_moment(a, 4, axis) - (3 if fisher else 0)


@implements(stats.gmean)
def gmean(a: Any, axis: Any = 0, *, weights: Any = None) -> Any:
    return np.exp(np.average(np.log(a), axis, weights))


class Correlation(NamedTuple):
    statistic: Any
    pvalue: Any

    @property
    def correlation(self) -> Any:
        return self.statistic


@implements(stats.pearsonr)
def pearsonr(x: Any, y: Any, *, axis: int = 0) -> Any:
    n = np.shape(x)[axis]
    if np.shape(y)[axis] != n or n < 2:
        raise ValueError("`x` and `y` must have the same length, of at least 2.")
    r = np.clip(np.mean(zscore(x, axis) * zscore(y, axis), axis), -1, 1)
    tail = special.betainc(n / 2 - 1, n / 2 - 1, (1 - np.abs(r)) / 2)
    return Correlation(r, np.where(n == 2, 1, 2 * tail)[()])
