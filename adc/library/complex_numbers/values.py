"""The objects that stand for complex numbers and arrays, and how they come apart and go together."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from adc.library.numpy.attributes import FlatView
from adc.library.staging import refuse
from adc.specializer import calls, trees
from adc.specializer.heap import FixedList, GrowableList, Instance
from adc.specializer.machine import Machine
from adc.specializer.registry import imports, intrinsic
from adc.specializer.values import Array, Choice, Value, dtype_of, is_number, is_numpy

TAKE_A_PART = "Take its .real or .imag, or its abs, first."


def complex_array(real, imag):  # type: ignore[no-untyped-def]  # pasted into generated files
    import numpy

    joined = numpy.empty_like(real, numpy.result_type(real, numpy.complex64))
    joined.real, joined.imag = real, imag
    return joined


def complex_scalar(real, imag):  # type: ignore[no-untyped-def]  # pasted into generated files
    import numpy

    return numpy.result_type(real, numpy.complex64).type(complex(real, imag))


class Parts:
    """Operators are added in `python` and `ufuncs`."""

    is_complex_stand_in = True
    stands_for: ClassVar[type]
    re: Any
    im: Any

    @property
    def real(self) -> Any:
        return self.re

    @property
    def imag(self) -> Any:
        return self.im

    def __bool__(self) -> bool:
        return bool((self.re != 0) | (self.im != 0))

    def __array__(self) -> Any:
        refuse("a complex number cannot be used here, where a real one is needed", TAKE_A_PART)

    def __getattr__(self, name: str) -> Any:
        if hasattr(self.stands_for, name):
            refuse(f"`.{name}` is not supported for complex numbers", TAKE_A_PART)
        raise AttributeError(f"'{self.stands_for.__name__}' object has no attribute '{name}'")


class Complex(Parts):
    stands_for = export = complex

    def conjugate(self) -> Any:
        return pack(self.re, -self.im)


class NumPyParts(Parts):
    @property
    def dtype(self) -> Any:
        return np.dtype(np.complex64 if self.re.dtype == np.float32 else np.complex128)

    @property
    def shape(self) -> Any:
        return self.re.shape

    @property
    def ndim(self) -> int:
        return self.re.ndim

    @property
    def size(self) -> int:
        return self.re.size

    @property
    def T(self) -> Any:
        return pack(self.re.T, self.im.T)

    def __getitem__(self, key: Any) -> Any:
        return pack(self.re[key], self.im[key])

    def __float__(self) -> Any:
        return self.__array__()

    __int__ = __float__


class Complex128(NumPyParts):
    stands_for, export = np.complex128, staticmethod(complex_scalar)


class Complex64(NumPyParts):
    stands_for, export = np.complex64, staticmethod(complex_scalar)


class ComplexArray(NumPyParts):
    """Its parts are arrays of one shape, so a view of both is a view of the whole."""

    stands_for, export = np.ndarray, staticmethod(complex_array)

    @NumPyParts.real.setter  # type: ignore[attr-defined]
    def real(self, value: Any) -> None:
        self.re[...] = value

    @NumPyParts.imag.setter  # type: ignore[attr-defined]
    def imag(self, value: Any) -> None:
        self.im[...] = value

    @property
    def mT(self) -> Any:
        return pack(self.re.mT, self.im.mT)

    @property
    def flat(self) -> Any:
        return FlatView(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        self[...] = np.resize(value, self.shape)

    def __len__(self) -> int:
        return len(self.re)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.re[key] = real_part(value)
        self.im[key] = imaginary_part(value)

    def fill(self, value: Any) -> None:
        self[...] = value


def _by_cases(function: Any) -> Any:
    """Compiled once for each kind of thing that the argument may be, so that `isinstance` is decided."""
    return intrinsic(lambda m, value: calls.call(m, m.outside.take(function, None), value))


def _of_items(part: Any, items: Any) -> Any:
    parts = [part(item) for item in items]
    return tuple(parts) if isinstance(items, tuple) else parts


@_by_cases
def real_part(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return _of_items(real_part, value)
    return value.re if isinstance(value, Parts) else value


@_by_cases
def imaginary_part(value: Any) -> Any:
    """Of a real value, zeros of its own type, which promote as it does."""
    if isinstance(value, (tuple, list)):
        return _of_items(imaginary_part, value)
    if isinstance(value, Parts):
        return value.im
    if value is None:
        return None
    return type(value)(0) if isinstance(value, (int, float, np.generic)) else np.zeros_like(value)


def _pack_each(reals: Any, imaginaries: Any) -> Any:
    items = [pack(re, im) for re, im in zip(reals, imaginaries)]
    return tuple(items) if isinstance(reals, tuple) else items


@intrinsic
def pack(m: Machine, re: Value, im: Value) -> Value:
    """Two floats, two arrays of floats, or two sequences of those, as complex ones. Nothing is copied."""
    cls: type
    if type(re) is Array:
        cls = ComplexArray
    elif not is_number(re):
        return calls.call(m, m.outside.take(_pack_each, None), re, im)
    else:
        cls = Complex if not is_numpy(re) else Complex64 if dtype_of(re) == "float32" else Complex128
    return m.allocate(Instance(cls, {"re": re, "im": im}))


def unpack(m: Machine, value: Value) -> tuple[Value, Value] | None:
    """The parts of a complex number or array."""
    content = m.content(value)
    return (content.attributes["re"], content.attributes["im"]) if _is_instance(content) else None


def _is_instance(content: Any) -> bool:
    return type(content) is Instance and issubclass(content.cls, Parts)


def holds_complex(m: Machine, value: Value) -> bool:
    """Whether it is complex, or may be, or is a sequence with a complex item at some depth."""
    content = m.content(value)
    if type(content) is GrowableList:
        return trees.has_complex(content.layout)
    if type(content) is FixedList:
        value = content.items
    elif type(value) is Choice:
        value = value.options
    return (
        any(holds_complex(m, item) for item in value) if isinstance(value, tuple) else _is_instance(content)
    )


def _imported(cls: type, read: Any) -> Value:
    return read.by_value(cls, re=read("real"), im=read("imag"))


@imports(complex, np.complex128, np.complex64)
def _import_number(m: Machine, value: Any, read: Any) -> Value:
    cls = {np.complex128: Complex128, np.complex64: Complex64}.get(type(value), Complex)
    return _imported(cls, read)


@imports(np.ndarray)
def _import_array(m: Machine, value: Any, read: Any) -> Value:
    if type(value) is not np.ndarray or value.dtype.name not in ("complex64", "complex128"):
        return NotImplemented
    read(np.iscomplexobj)  # a real array has parts too
    return _imported(ComplexArray, read)
