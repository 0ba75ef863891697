"""`scipy.spatial`: distances between points."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial import distance

from adc.library.staging import original
from adc.specializer.registry import implements


def _cosine(u: Any, v: Any) -> Any:
    return 1 - np.sum(u * v, -1) / (np.linalg.norm(u, axis=-1) * np.linalg.norm(v, axis=-1))


_METRICS = {
    "euclidean": lambda u, v: np.linalg.norm(u - v, axis=-1),
    "sqeuclidean": lambda u, v: np.sum((u - v) ** 2, -1),
    "cityblock": lambda u, v: np.sum(np.abs(u - v), -1),
    "chebyshev": lambda u, v: np.max(np.abs(u - v), -1),
    "cosine": _cosine,
}


def _points(x: Any) -> Any:
    if np.ndim(x) != 2:
        raise ValueError("A 2-dimensional array must be passed.")
    return np.asarray(x, float)


@implements(distance.cdist)
def cdist(XA: Any, XB: Any, metric: Any = "euclidean") -> Any:
    if not isinstance(metric, str) or metric not in _METRICS:
        return original(distance.cdist, XA, XB, metric)
    u, v = _points(XA), _points(XB)
    if u.shape[1] != v.shape[1]:
        raise ValueError("XA and XB must have the same number of columns")
    return _METRICS[metric](u[:, None], v)


@implements(distance.pdist)
def pdist(X: Any, metric: Any = "euclidean") -> Any:
    if not isinstance(metric, str) or metric not in _METRICS:
        return original(distance.pdist, X, metric)
    rows, columns = np.triu_indices(len(X), 1)
    return _METRICS[metric](_points(X)[rows], _points(X)[columns])
