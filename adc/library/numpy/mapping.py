"""Applying a user's function to each element, line or axis of an array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from adc.library.numpy.axes import as_shape, axis_of
from adc.library.staging import refuse
from adc.specializer import calls
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports
from adc.specializer.values import Value


@implements(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    axis = axis_of(axis, np.ndim(arr))
    lines = np.moveaxis(arr, axis, -1)
    outer = lines.shape[:-1]
    if math.prod(outer) == 0:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    results = np.array([np.array(func1d(lines[index], *args, **kwargs)) for index in np.ndindex(outer)])
    rank = results.ndim - 1
    return np.moveaxis(results.reshape(outer + results.shape[1:]), range(-rank, 0), range(axis, axis + rank))


@implements(np.apply_over_axes)
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    a = np.asarray(a)
    for axis in as_shape(axes):
        result = func(a, axis_of(axis, a.ndim))
        a = result if np.ndim(result) == a.ndim else np.expand_dims(result, axis)
    return a


@implements(np.vectorize)
class Vectorized:
    stands_for = np.vectorize

    def __init__(self, pyfunc: Any, otypes: Any = None, *, excluded: Any = (), signature: Any = None):
        if signature is not None:
            refuse("np.vectorize is not supported with a signature", "Use np.apply_along_axis, or a loop.")
        self.pyfunc, self.otypes, self.excluded = pyfunc, otypes, tuple(excluded or ())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = {**dict(enumerate(args)), **kwargs}
        mapped = {key: np.asarray(value) for key, value in given.items() if key not in self.excluded}
        shape = np.broadcast_shapes(*[a.shape for a in mapped.values()])
        flat = {key: np.broadcast_to(a, shape).reshape(-1) for key, a in mapped.items()}

        def result(k: int) -> Any:
            now = {**given, **{key: a.item(k) for key, a in flat.items()}}
            return self.pyfunc(
                *[now[i] for i in tuple(range(len(args)))], **{key: now[key] for key in kwargs}
            )

        if self.otypes is None and math.prod(shape) == 0:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        results = [result(k) for k in range(math.prod(shape))]
        column = lambda values, j: np.array(values, self.otypes and self.otypes[j]).reshape(shape)
        if results and isinstance(results[0], tuple):
            return tuple([column([each[j] for each in results], j) for j in tuple(range(len(results[0])))])
        return column(results, 0)


@imports(np.vectorize)
def _import_vectorized(m: Machine, value: Any, read: Any) -> Value:
    options = {"excluded": read("excluded"), "signature": read("signature")}
    return calls.call(m, np.vectorize, read("pyfunc"), read("otypes"), **options)
