"""Lays the numbers of a nested structure out in one vector, and back."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

import numpy as np

from adc.staging import is_users_class

Vector = Any  # a float64 array of one dimension


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float, np.integer, np.floating))


def _is_inert(value: Any) -> bool:
    """An object of the user's that can be called, such as a layer, still holds unknowns."""
    if callable(value):
        return not is_users_class(type(value))
    return value is None or isinstance(value, (bool, np.bool_, str))


def _is_row(value: Any) -> bool:
    """A list of numbers is handled whole, so that its length need not be known."""
    return isinstance(value, list) and len(value) > 0 and all([is_number(item) for item in value])


def _fields(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return dict(zip(value._fields, value)) if hasattr(value, "_fields") else dict(enumerate(value))
    return value if isinstance(value, dict) else vars(value)


def _parts(value: Any) -> Any:
    return value if isinstance(value, (list, tuple)) else list(_fields(value).values())


def _joined(vectors: Any) -> Vector:
    return np.concatenate(vectors) if len(vectors) else np.zeros(0)


def flatten(value: Any) -> Vector:
    if _is_inert(value):
        return np.zeros(0)
    if (
        isinstance(value, (complex, np.complexfloating))
        or isinstance(value, np.ndarray)
        and np.iscomplexobj(value)
    ):
        raise TypeError("the solvers work on real numbers: give the real and imaginary parts separately")
    if is_number(value) or isinstance(value, np.ndarray) or _is_row(value):
        return np.array(value, dtype=float).ravel()
    return _joined([flatten(part) for part in _parts(value)])


def spread(bound: Any, like: Any, default: float) -> Vector:
    """`bound` for each number of `like`. A number, or None for the default, may stand for any part."""
    if bound is None or is_number(bound) or _is_inert(like):
        return np.full(len(flatten(like)), float(bound) if is_number(bound) else default)
    if isinstance(like, np.ndarray) and isinstance(bound, (list, tuple)):
        bound = [default if each is None else each for each in bound]
    if isinstance(like, np.ndarray) or isinstance(bound, np.ndarray):
        return np.broadcast_to(np.array(bound, dtype=float), np.shape(like)).flatten()
    if isinstance(bound, dict) and not is_number(like):
        fields = _fields(like)
        if not all([key in fields for key in bound]):
            raise ValueError("the bounds have a key that x0 does not have")
        return _joined([spread(bound.get(key), part, default) for key, part in fields.items()])
    if is_number(like) or len(_parts(bound)) != len(_parts(like)):
        raise ValueError("each of the bounds (lo, hi) has to be a number, or shaped like x0")
    return _joined([spread(each, part, default) for each, part in zip(_parts(bound), _parts(like))])


def row_lengths(value: Any) -> Any:
    """A row is the last axis of an array, or a list, tuple, dict or record that holds only numbers."""
    if _is_inert(value):
        return np.zeros(0, dtype=int)
    if is_number(value) or isinstance(value, np.ndarray) and value.ndim == 0:
        raise ValueError("simplex=True needs rows of numbers, and x0 has a number that is in no row")
    if isinstance(value, np.ndarray):
        return np.full(value.size // max(value.shape[-1], 1), value.shape[-1])
    if all([is_number(part) for part in _parts(value)]):
        return np.full(min(len(_parts(value)), 1), len(_parts(value)))
    return np.concatenate([row_lengths(part) for part in _parts(value)])


def shaped_like(like: Any, vector: Vector, is_result: bool = False) -> Any:
    """A result has Python's floats, and the start's precision. Until then, NumPy's float64 is quicker."""
    return _Reader(vector, is_result).read(like)


class _Reader:
    def __init__(self, vector: Vector, is_result: bool):
        self.vector, self.is_result, self.position = vector, is_result, 0

    def take(self, count: int) -> Vector:
        self.position += count
        return self.vector[self.position - count : self.position].copy()

    def read(self, like: Any) -> Any:
        if _is_inert(like):
            return like
        if is_number(like):
            number = self.take(1)[0]
            return float(number) if self.is_result else number
        if isinstance(like, np.ndarray):
            array = self.take(like.size).reshape(like.shape)
            return array.astype(np.float32) if self.is_result and like.dtype == np.float32 else array
        if _is_row(like):
            row = self.take(len(like))
            return row.tolist() if self.is_result else list(row)
        parts = [self.read(part) for part in _parts(like)]
        if isinstance(like, list):
            return parts
        if isinstance(like, tuple):
            return type(like)(*parts) if hasattr(like, "_fields") else tuple(parts)
        if isinstance(like, dict):
            return {key: parts[k] for k, key in enumerate(like)}
        fields = {name: parts[k] for k, name in enumerate(vars(like))}
        if dataclasses.is_dataclass(like):
            return dataclasses.replace(like, **fields)  # type: ignore[type-var]
        made = copy.copy(like)
        for name, part in fields.items():
            setattr(made, name, part)
        return made
