"""Medians and quantiles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from adc.library.numpy.axes import axes_of
from adc.library.numpy.ufuncs import into
from adc.specializer.registry import implements

# Hyndman and Fan's continuous estimators, by their plotting positions alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_PICKING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _rank(n: Any, q: Any, method: str) -> Any:
    """Where a quantile lies among `n` sorted values, counting from 0. A fraction lies between two."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return n * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return np.ceil(n * q - 1)
    if method == "averaged_inverted_cdf":
        return (np.ceil(n * q - 1) + np.floor(n * q)) / 2
    if method == "closest_observation":
        return np.rint(n * q) - 1
    rank = (n - 1) * q
    if method == "linear":
        return rank
    if method == "midpoint":
        return (np.floor(rank) + np.ceil(rank)) / 2
    if method not in _PICKING:
        raise ValueError(f"{method!r} is not a valid method")
    return np.floor(rank) if method == "lower" else np.ceil(rank) if method == "higher" else np.rint(rank)


class _Samples:
    """The values along some axes, sorted along the last one."""

    def __init__(self, a: Any, axis: Any, keepdims: bool, skip_nan: bool):
        a = np.asarray(a)
        axes = axes_of(axis, a.ndim)
        lines = np.moveaxis(a, axes, range(-len(axes), 0))
        self.shape = lines.shape[: a.ndim - len(axes)]
        lines = lines.reshape(self.shape + (math.prod(lines.shape[len(self.shape) :]),))
        self.new_axes = axes if keepdims else ()
        self.count = np.sum(~np.isnan(lines), -1) if skip_nan else lines.shape[-1]
        self.is_nan = self.count == 0 if skip_nan else np.any(np.isnan(lines), -1) | (self.count == 0)
        # An extra element keeps every look-up within an empty line.
        self.sorted = np.concatenate((np.sort(lines), np.zeros(self.shape + (1,), a.dtype)), -1)

    def at(self, rank: Any) -> Any:
        position = np.maximum(np.minimum(rank.astype(int), self.count - 1), 0)
        return self.sorted[(*np.indices(self.shape, sparse=True), position)]

    def finished(self, values: Any) -> Any:
        if values.dtype.kind == "f":
            values = np.where(self.is_nan, math.nan, values)
        lead = values.ndim - len(self.shape)
        return np.expand_dims(values, tuple([lead + k for k in self.new_axes]))[()]


def _median(samples: _Samples) -> Any:
    count = np.asarray(samples.count)
    low, high = samples.at((count - 1) // 2) * 1.0, samples.at(count // 2)
    return samples.finished(np.where(count % 2 == 1, low, (low + high) / 2))


@implements(np.median)
def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    return into(out, _median(_Samples(a, axis, keepdims, False)))


@implements(np.nanmedian)
def nanmedian(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    return into(out, _median(_Samples(a, axis, keepdims, True)))


def _quantile(samples: _Samples, q: Any, whole: int, method: str) -> Any:
    is_weak = type(q) in (int, float)
    fraction = np.asarray(q) / whole
    if not np.all((fraction >= 0) & (fraction <= 1)):
        raise ValueError(f"{'Percentiles' if whole > 1 else 'Quantiles'} must be in the range [0, {whole}]")
    rank = _rank(samples.count, fraction[(...,) + (None,) * len(samples.shape)].astype(float), method)
    if method in _PICKING or method == "linear" and whole == 1 and np.asarray(q).dtype.kind in "iu":
        return samples.finished(samples.at(rank))
    below = np.floor(rank)
    dtype = np.result_type(samples.sorted, 1.0 if is_weak else fraction)
    low, high = samples.at(below) * 1.0, samples.at(below + 1) * 1.0
    weight = (rank - below).astype(dtype)
    # Starting from the nearer end makes the result exact there.
    nearer_low = weight < 0.5
    return samples.finished(
        np.where(nearer_low, low, high) + (high - low) * np.where(nearer_low, weight, weight - 1)
    )


def _quantile_function(whole: int, skip_nan: bool) -> Any:
    def quantile(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        return into(out, _quantile(_Samples(a, axis, keepdims, skip_nan), q, whole, method))

    return quantile


implements(np.quantile)(_quantile_function(1, False))
implements(np.percentile)(_quantile_function(100, False))
implements(np.nanquantile)(_quantile_function(1, True))
implements(np.nanpercentile)(_quantile_function(100, True))
