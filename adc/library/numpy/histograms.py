"""Counting into bins. The counts are differentiable in the weights, and the edges in the data."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.specializer.registry import implements


def _tally(bins: Any, weights: Any, count: int, dtype: Any) -> Any:
    totals = np.zeros(count, dtype)
    np.add.at(totals, bins, 1 if weights is None else weights)
    return totals


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    x = np.asarray(x)
    if x.dtype.kind == "f" and x.size:
        raise TypeError(
            "Cannot cast array data from dtype('float64') to dtype('int64') according to the rule 'safe'"
        )
    x = x.astype(int)
    if x.ndim != 1 or minlength < 0 or np.any(x < 0):
        raise ValueError("bincount needs a vector, and neither it nor 'minlength' may be negative")
    if weights is not None and np.shape(weights) != x.shape:
        raise ValueError("The weights and list don't have the same length.")
    return _tally(
        x, weights, max(int(np.max(x, initial=-1)) + 1, minlength), int if weights is None else float
    )


def _even_edges(a: Any, count: int, limits: Any) -> Any:
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    dtype = a.dtype if a.dtype.kind == "f" else float
    if limits is None:
        limits = np.array([np.min(a), np.max(a)], dtype) if a.size else np.array([0, 1], dtype)
    low, high = limits
    if not -np.inf < low <= high < np.inf:
        raise ValueError("the range of a histogram must be finite and increasing")
    margin = 0.5 * bool(low == high)
    edges = np.linspace(low - margin, high + margin, count + 1)
    return edges.astype(np.result_type(dtype, low, high))


@implements(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    if weights is not None and np.shape(weights) != np.shape(a):
        raise ValueError("weights should have the same shape as a.")
    a, weights = np.ravel(a), None if weights is None else np.ravel(weights)
    if isinstance(bins, str):
        edges = np.histogram_bin_edges(a, bins, range, weights)
    else:
        edges = np.asarray(bins) if np.ndim(bins) else _even_edges(a, bins, range)
    if edges.ndim != 1 or np.any(edges[:-1] > edges[1:]):
        raise ValueError("`bins` must be 1d and increase monotonically, when an array")
    # What is outside goes into two extra bins. The last edge belongs to the bin before it.
    places = np.where(a == edges[-1], len(edges) - 1, np.searchsorted(edges, a, "right"))
    counts = _tally(places, weights, len(edges) + 1, int if weights is None else weights.dtype)[1:-1].copy()
    return counts / np.diff(edges).astype(float) / np.sum(counts) if density else counts, edges
