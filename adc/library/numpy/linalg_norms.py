"""Norms of vectors and matrices. Each has slope 0 where it is 0."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.numpy.axes import axes_of
from adc.library.staging import known
from adc.specializer.registry import implements


def _euclidean(x: Any, axes: tuple[int, ...]) -> Any:
    # The square root is infinitely steep at 0, but there every element is a zero factor, which wins.
    return np.sqrt(x @ x if x.ndim == 1 else np.sum(x * x, axes))


def _of_vectors(x: Any, ord: Any, axes: tuple[int, ...]) -> Any:
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order '{ord}' for vectors")
    if ord is None or ord == 2:
        return _euclidean(x, axes)
    sizes = np.abs(x)
    if ord == np.inf:
        return np.max(sizes, axes)
    if ord == -np.inf:
        return np.min(sizes, axes)
    if ord == 0:
        return np.sum(sizes != 0, axes).astype(sizes.dtype)
    if ord == 1:
        return np.sum(sizes, axes)
    return np.sum(sizes ** float(ord), axes) ** (1 / float(ord))


def _of_matrices(x: Any, ord: Any, axes: tuple[int, ...]) -> Any:
    if ord is None or ord in ("fro", "f"):
        return _euclidean(x, axes)
    x = np.moveaxis(x, axes, (-2, -1))
    if ord == "nuc":
        return np.sum(np.abs(np.linalg.svdvals(x)), -1)
    if ord == 2 or ord == -2:
        sizes = np.abs(np.linalg.svdvals(x))  # for the slope at 0
    elif ord == 1 or ord == -1:
        sizes = np.sum(np.abs(x), -2)
    elif ord == np.inf or ord == -np.inf:
        sizes = np.sum(np.abs(x), -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return np.max(sizes, -1) if ord > 0 else np.min(sizes, -1)


def _norm(measure: Any, x: Any, ord: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    result = measure(x if x.dtype.kind == "f" else x.astype(float), ord, axes)
    if not known(keepdims, "`keepdims`"):
        return result
    return np.reshape(result, [1 if k in axes else n for k, n in enumerate(x.shape)])


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = np.asarray(x)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 1 or axis is None and ord is None:
        return _norm(_of_vectors, x, ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    return _norm(_of_matrices, x, ord, axes, keepdims)


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = np.asarray(x)
    return _norm(_of_vectors, x, ord, axes_of(axis, x.ndim), keepdims)


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)
