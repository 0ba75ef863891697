"""NumPy's functions on complex arrays. Most are linear, and the real versions serve, a part at a time."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from adc.library.complex_numbers.dispatch import (
    as_dtype,
    for_complex,
    for_complex_method,
    is_complex_dtype,
    unsupported,
)
from adc.library.complex_numbers.values import (
    TAKE_A_PART,
    NumPyParts,
    Parts,
    holds_complex,
    imaginary_part,
    pack,
    real_part,
)
from adc.library.staging import refuse
from adc.specializer import calls
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value

Place = int | str  # an argument's position or keyword
Arguments = dict[Place, Value]


def _apply(m: Machine, function: Any, arguments: Arguments) -> Value:
    keywords = {place: value for place, value in arguments.items() if isinstance(place, str)}
    args = [value for place, value in arguments.items() if isinstance(place, int)]
    return calls.apply(m, m.outside.take(function, None), args, keywords)


def _taken(m: Machine, part: Any, arguments: Arguments, places: Collection[Place]) -> Arguments:
    return {at: _apply(m, part, {0: value}) if at in places else value for at, value in arguments.items()}


def _with_real_dtype(m: Machine, function: Any, arguments: Arguments) -> Arguments:
    for place, value in arguments.items():
        is_dtype = as_dtype(value) is not None or place == "dtype" and value is not None
        if is_dtype and not is_complex_dtype(value):
            raise unsupported(m, function, " with a real dtype, which would drop the imaginary part")
    return {
        at: np.finfo(value).dtype if is_complex_dtype(value) else value for at, value in arguments.items()
    }


def _widened(real: Any) -> Any:
    return pack(real.copy(), imaginary_part(real))


def _linear(function: Any, *places: Place, writes: bool = False) -> None:
    """The function is linear in these arguments taken together. With `writes`, it changes the first."""

    def run(m: Machine, /, *args: Value, **kwargs: Value) -> Value:
        arguments = _with_real_dtype(m, function, dict([*enumerate(args), *kwargs.items()]))
        found = {place for place, value in arguments.items() if holds_complex(m, value)}
        if not found <= set(places) or writes and 0 not in found:
            raise unsupported(m, function, " in this argument")
        if not found:
            return _apply(m, _widened, {0: _apply(m, function, arguments)})
        parts = [
            _apply(m, function, _taken(m, part, arguments, places)) for part in (real_part, imaginary_part)
        ]
        return None if writes else pack.run(m, *parts)

    for_complex(function)(intrinsic(run))


_LINEAR = """
    array asarray asanyarray ascontiguousarray asfortranarray astype copy reshape ravel transpose
    matrix_transpose swapaxes moveaxis rollaxis squeeze expand_dims broadcast_to atleast_1d atleast_2d
    flip fliplr flipud rot90 roll tile repeat resize take take_along_axis delete
    concatenate stack hstack vstack dstack column_stack block split array_split hsplit vsplit dsplit unstack
    diag diagflat diagonal trace triu tril mean cumsum gradient trapezoid round around
"""
for _name in _LINEAR.split():
    if hasattr(np, _name):
        _linear(getattr(np, _name), 0)
for _name in ("zeros", "ones", "empty", "eye", "identity", "tri", "arange"):
    _linear(getattr(np, _name))
_linear(np.sum, 0, 5, "a", "initial")
_linear(np.diff, 0, 3, 4, "a", "prepend", "append")
_linear(np.full, 1, "fill_value")
_linear(np.where, 1, 2)
_linear(np.append, 0, 1, "arr", "values")
_linear(np.insert, 0, 2, "arr", "values")
_linear(np.linspace, 0, 1, "start", "stop")
_linear(np.interp, 2, 3, 4, "fp", "left", "right")
_linear(np.select, 1, 2, "choicelist", "default")
_linear(np.fill_diagonal, 0, 1, "val", writes=True)
_linear(np.copyto, 0, 1, "src", writes=True)


def _plus_i_times(a: Any, b: Any) -> Any:
    if isinstance(a, Parts):
        return pack(a.re - b.im, a.im + b.re)
    return pack(a, b)


def _multilinear(function: Any, factors: Collection[Place] | None = (0, 1)) -> None:
    """The function is linear in each of these arguments, or in every array that it is given."""

    def expanded(m: Machine, arguments: Arguments) -> Value:
        place = next((at for at, value in arguments.items() if holds_complex(m, value)), None)
        if place is None:
            return _apply(m, function, arguments)
        if place not in (factors or range(len(arguments))):
            raise unsupported(m, function, " in this argument")
        terms = [expanded(m, _taken(m, part, arguments, [place])) for part in (real_part, imaginary_part)]
        return _apply(m, _plus_i_times, dict(enumerate(terms)))

    def run(m: Machine, /, *args: Value, **kwargs: Value) -> Value:
        result = expanded(m, _with_real_dtype(m, function, dict([*enumerate(args), *kwargs.items()])))
        return result if holds_complex(m, result) else _apply(m, _widened, {0: result})

    for_complex(function)(intrinsic(run))


for _name in ("matmul", "dot", "inner", "outer", "kron", "tensordot", "cross", "convolve", "matvec"):
    if hasattr(np, _name):
        _multilinear(getattr(np, _name))
_multilinear(np.einsum, None)


def _as_function(function: Any) -> Any:
    return intrinsic(lambda m, *args, **kwargs: calls.apply(m, function, args, kwargs))


def _on_each_part(name: str) -> Any:
    def method(z: Any, *args: Any, **kwargs: Any) -> Any:
        return pack(getattr(z.re, name)(*args, **kwargs), getattr(z.im, name)(*args, **kwargs))

    return method


_METHODS = (
    "sum mean cumsum prod cumprod var std trace diagonal dot conj conjugate astype round take repeat any all"
)
for _name in [*_METHODS.split(), "min", "max"]:
    member(NumPyParts, _name)(_as_function(getattr(np, _name)))
for _name in "reshape transpose ravel flatten copy squeeze swapaxes item tolist".split():
    member(NumPyParts, _name)(_on_each_part(_name))


def _at(ufunc: Any, a: Any, indices: Any, b: Any = None) -> None:
    if not isinstance(a, Parts) or not (ufunc is np.add or ufunc is np.subtract):
        refuse("with complex numbers, `.at` can only add to or subtract from a complex array", TAKE_A_PART)
    b = np.array(b)
    ufunc.at(a.re, indices, real_part(b))
    ufunc.at(a.im, indices, imaginary_part(b))


for_complex_method((np.ufunc,), "at", _at)
for_complex_method((np.ndarray, np.generic), "astype", np.astype)
for_complex_method((np.ndarray, np.generic), "dot", np.dot)


def _scalar_type(cls: type) -> Any:
    def convert(value: Any = 0) -> Any:
        return np.array(value, cls)[()]

    return convert


for _cls in (np.complex128, np.complex64):
    for_complex(_cls)(implements(_cls)(_scalar_type(_cls)))


def _attribute(name: str) -> Any:
    def get(z: Any) -> Any:
        return getattr(z if isinstance(z, Parts) and name in ("real", "imag") else np.asarray(z), name)

    return get


for _name in ("real", "imag", "shape", "ndim", "size"):
    for_complex(getattr(np, _name))(_attribute(_name))
_is_complex = intrinsic(holds_complex)
for_complex(np.iscomplexobj)(implements(np.iscomplexobj)(_is_complex))


@for_complex(np.isrealobj)
@implements(np.isrealobj)
def isrealobj(x: Any) -> bool:
    return not _is_complex(x)


def _of_truth(function: Any) -> Any:
    def version(z: Any, *args: Any, **kwargs: Any) -> Any:
        return function(np.not_equal(z, 0), *args, **kwargs)

    return version


for _function in (np.any, np.all, np.nonzero, np.count_nonzero):
    for_complex(_function)(_of_truth(_function))


@for_complex(np.result_type)
@intrinsic
def result_type(m: Machine, *values: Value) -> Value:
    reals: Arguments = {k: np.finfo(v).dtype if is_complex_dtype(v) else v for k, v in enumerate(values)}
    return np.result_type(_apply(m, np.result_type, _taken(m, real_part, reals, reals)), 1j)


@for_complex(np.angle)
@implements(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    z = np.asarray(z)
    radians = np.arctan2(z.imag, z.real)
    return radians * (180 / np.pi) if deg else radians


@for_complex(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    a = np.asarray(a)
    return np.full(a.shape if shape is None else shape, fill_value, a.dtype if dtype is None else dtype)


@for_complex(np.zeros_like, np.empty_like)
def zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return full_like(a, 0, dtype, shape=shape)


@for_complex(np.ones_like)
def ones_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return full_like(a, 1, dtype, shape=shape)


@for_complex(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        refuse(f"the mode '{mode}' is not supported for complex numbers", TAKE_A_PART)
    z: Any = np.asarray(array)
    if not isinstance(z, Parts):
        refuse("a real array cannot be padded with a complex number", "Convert it with .astype(complex).")
    if mode != "constant":
        return pack(np.pad(z.re, pad_width, mode), np.pad(z.im, pad_width, mode))
    return pack(
        np.pad(z.re, pad_width, constant_values=real_part(constant_values)),
        np.pad(z.im, pad_width, constant_values=imaginary_part(constant_values)),
    )


def _continued(function: Any) -> Any:
    def version(x: Any) -> Any:
        x = np.asarray(x)
        return function(x + 0j if np.isrealobj(x) and np.any(x < 0) else x)

    return version


for _name in ("sqrt", "log", "log2", "log10"):
    _function = getattr(np.emath, _name)
    for_complex(_function)(implements(_function)(_continued(getattr(np, _name))))
