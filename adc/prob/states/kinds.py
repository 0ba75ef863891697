"""How each kind of value is taken apart into a shape and parts, and put together again."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import gc
import inspect
import pickle
import types
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from adc.prob.errors import ModelError, model_line
from adc.prob.weights.reals import Real
from adc.staging import is_foreign, is_library, is_users_class

Parts = Sequence[Any]
Split = tuple[Hashable, Parts]


class Record:
    """The base of the explorer's own objects that a state can hold."""

    __slots__ = ()


class Same:
    """Compares by the identity of an object, which it keeps alive."""

    __slots__ = ("value",)

    def __init__(self, value: Any):
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: Any) -> bool:
        return type(other) is Same and self.value is other.value


class Kind:
    """The values of one class. One that can change is made `blank` and then filled, so it may hold itself."""

    is_mutable = False
    is_shareable = True  # whether equal ones can stand for each other until one of them is changed

    def __init__(self, cls: Any):
        self.cls = cls

    def split(self, value: Any) -> Split:
        raise NotImplementedError

    def blank(self, shape: Any) -> Any:
        return self.cls()

    def fill(self, value: Any, shape: Any, parts: Parts) -> None:
        raise NotImplementedError

    def make(self, shape: Any, parts: Parts) -> Any:
        self.fill(value := self.blank(shape), shape, parts)
        return value


class _Immutable(Kind):
    def __init__(self, cls: Any, split: Callable[[Any], Split], make: Callable[[Any, Parts], Any]):
        self.cls, self.split, self.make = cls, split, make  # type: ignore[method-assign,assignment]


class _List(Kind):
    is_mutable = True

    def split(self, value: Any) -> Split:
        return None, tuple(value)

    def fill(self, value: Any, shape: Any, parts: Parts) -> None:
        value[:] = parts


class _Cell(Kind):
    is_mutable = True

    def split(self, value: Any) -> Split:
        return None, gc.get_referents(value)

    def fill(self, value: Any, shape: Any, parts: Parts) -> None:
        value.cell_contents = parts[0] if parts else None
        if not parts:
            del value.cell_contents


class _Object(Kind):
    """Attributes, and the items of the container that the class derives from, if any."""

    is_mutable = True

    def __init__(self, cls: Any):
        self.cls, self.base = cls, next(base for base in cls.__mro__ if base in _BASES)
        members = [item for base in cls.__mro__ if base not in _BASES for item in vars(base).items()]
        self.slots = [name for name, member in members if type(member) is types.MemberDescriptorType]
        self.slots += {collections.defaultdict: ["default_factory"], BaseException: ["args"]}.get(
            self.base, []
        )
        self.is_mapping, self.has_dict = issubclass(cls, dict), bool(cls.__dictoffset__)
        self.has_items = self.is_mapping or self.base in (list, set, collections.deque)
        # Reading a defaultdict changes it, and `==` tells apart objects that compare by identity.
        self.is_shareable = self.base is BaseException or (
            self.base is not collections.defaultdict and cls.__eq__ is not object.__eq__
        )

    def split(self, value: Any) -> Split:
        attributes = dict(vars(value)) if self.has_dict else {}
        for name in self.slots:
            with contextlib.suppress(AttributeError):
                attributes[name] = object.__getattribute__(value, name)
        parts = list(attributes.values())
        if self.is_mapping:
            parts += [each for item in self.base.items(value) for each in item]
        elif self.has_items:
            parts += sorted(value, key=hash) if self.base is set else self.base.__iter__(value)
        return (tuple(attributes), value.maxlen if self.base is collections.deque else None), parts

    def blank(self, shape: Any) -> Any:
        value = (self.cls if self.base is BaseException else self.base).__new__(self.cls)
        if self.base is collections.deque:
            self.base.__init__(value, (), shape[1])
        return value

    def fill(self, value: Any, shape: Any, parts: Parts) -> None:
        names, items = shape[0], parts[len(shape[0]) :]
        if self.has_dict:
            vars(value).clear()
        for name, part in zip(names, parts):
            if name in self.slots:
                object.__setattr__(value, name, part)
            else:
                vars(value)[name] = part
        if self.has_items:
            self.base.clear(value)
            if self.is_mapping:
                for key, item in zip(items[::2], items[1::2]):
                    self.base.__setitem__(value, key, item)
            else:
                (set.update if self.base is set else self.base.extend)(value, items)


class _Array(Kind):
    """An array as the owner of its items."""

    is_mutable = True

    def split(self, value: Any) -> Split:
        order = "F" if value.flags.f_contiguous and not value.flags.c_contiguous else "C"
        if value.dtype == object:
            return (value.dtype, value.shape, order, None), value.ravel().tolist()
        return (value.dtype, value.shape, order, value.tobytes()), ()

    def blank(self, shape: Any) -> Any:
        return np.empty(shape[1], shape[0], shape[2])

    def fill(self, value: Any, shape: Any, parts: Parts) -> None:
        flat = (
            np.fromiter(parts, object, len(parts)) if shape[3] is None else np.frombuffer(shape[3], shape[0])
        )
        value[...] = flat.reshape(value.shape)


class _Iterator(Kind):
    """One of Python's own. It changes whenever it is used, so states never share it."""

    is_shareable = False

    def split(self, value: Any) -> Split:
        try:
            with warnings.catch_warnings(action="ignore") if self.cls.__module__ != "builtins" else _QUIETLY:
                make, args, *state = value.__reduce__()
        except Exception:  # each class refuses in its own way
            raise cannot_be_kept(value) from None
        if state and state[-1] is not None and not hasattr(value, "__setstate__"):
            raise cannot_be_kept(value)
        return (make, len(args)), (*args, *state)

    def make(self, shape: Any, parts: Parts) -> Any:
        value = shape[0](*parts[: shape[1]])
        if len(parts) > shape[1] and parts[-1] is not None:
            value.__setstate__(parts[-1])
        return value


def cannot_be_kept(iterator: Any) -> ModelError:
    problem = f"an iterator of type {type(iterator).__name__} cannot be kept across a random choice"
    return ModelError(model_line(), problem, "Turn it into a list first.")


def _split_function(f: Any) -> Split:
    items = lambda mapping: tuple(mapping.items()) if mapping else None
    parts = f.__defaults__, items(f.__kwdefaults__), items(f.__dict__), *(f.__closure__ or ())
    return (f.__code__, f.__name__, Same(f.__globals__)), parts


def _make_function(shape: Any, parts: Parts) -> Any:
    f = types.FunctionType(shape[0], shape[2].value, shape[1], parts[0], tuple(parts[3:]))
    f.__kwdefaults__, f.__dict__ = parts[1] and dict(parts[1]), dict(parts[2] or ())
    return f


def _split_view(view: Any) -> Split:
    offset = view.__array_interface__["data"][0] - view.base.__array_interface__["data"][0]
    return (view.shape, view.dtype, offset, view.strides), (view.base,)


def _split_partial(f: Any) -> Split:
    return tuple(f.keywords), (f.func, f.args, *f.keywords.values())


_QUIETLY = contextlib.nullcontext()
_BASES = {list, dict, set, collections.deque, collections.defaultdict, collections.OrderedDict}
_BASES |= {types.SimpleNamespace, BaseException, object}  # type: ignore[arg-type]
_OPEN_MODULES = ("collections", "collections.abc", "abc", "typing")  # their classes hide nothing
ARRAY, CELL = _Array(np.ndarray), _Cell(types.CellType)
FUNCTION = _Immutable(types.FunctionType, _split_function, _make_function)
VIEW = _Immutable(np.ndarray, _split_view, lambda s, parts: np.ndarray(s[0], s[1], parts[0], s[2], s[3]))
_BOUND = _Immutable(None, lambda f: (f.__name__, (f.__self__,)), lambda name, parts: getattr(parts[0], name))
_DICT_VIEW = _Immutable(
    None,
    lambda view: (type(view).__name__.removeprefix("dict_"), gc.get_referents(view)),
    lambda name, parts: getattr(parts[0], name)(),
)
_FIXED_KINDS: dict[type, Kind] = {
    list: _List(list),
    types.CellType: CELL,
    frozenset: _Immutable(
        frozenset, lambda s: (None, sorted(s, key=hash)), lambda _, parts: frozenset(parts)
    ),
    slice: _Immutable(slice, lambda s: (None, (s.start, s.stop, s.step)), lambda _, parts: slice(*parts)),
    types.MethodType: _Immutable(
        types.MethodType,
        lambda f: (None, (f.__func__, f.__self__)),
        lambda _, parts: types.MethodType(*parts),
    ),
    functools.partial: _Immutable(
        functools.partial,
        _split_partial,
        lambda names, parts: functools.partial(parts[0], *parts[1], **dict(zip(names, parts[2:]))),
    ),
    **dict.fromkeys([type({}.keys()), type({}.values()), type({}.items())], _DICT_VIEW),
}


@functools.lru_cache(maxsize=4096)
def _kind_of_class(cls: type) -> Kind | None:
    if cls in _FIXED_KINDS:
        return _FIXED_KINDS[cls]
    if issubclass(cls, tuple) and (cls is tuple or hasattr(cls, "_fields") or is_users_class(cls)):
        return _Immutable(cls, lambda value: (None, value), lambda _, parts: tuple.__new__(cls, parts))
    is_open = lambda base: (
        base in _BASES
        or issubclass(base, Record | BaseException)
        or base.__module__ in _OPEN_MODULES
        or is_users_class(base)
        and (base.__dictoffset__ or "__slots__" in vars(base))
    )
    if cls is not object and all(map(is_open, cls.__mro__)) and not issubclass(cls, type):
        return _Object(cls)
    return _Iterator(cls) if issubclass(cls, Iterator) and not hasattr(cls, "readable") else None


def kind_of(value: Any) -> Kind | None:
    """None for a value that has no parts to be seen."""
    cls = type(value)
    if cls is np.ndarray:
        base = value.base
        is_view = type(base) is np.ndarray and (base.flags.c_contiguous or base.flags.f_contiguous)
        return VIEW if is_view else ARRAY
    if cls is types.FunctionType:
        module = value.__globals__.get("__name__")
        return None if is_foreign(module) or is_library(module) else FUNCTION
    if cls is types.BuiltinFunctionType:
        return _BOUND if kind_of(value.__self__) else None
    return _kind_of_class(cls)  # type: ignore[arg-type]


def atom_key(value: Any) -> Any:
    """For a value of no kind: equal only where one can stand for the other."""
    cls = type(value)
    if isinstance(value, float | complex | np.inexact) and cls is not Real:
        return cls, value.hex() if isinstance(value, float) else repr(value)
    if cls is not Real and cls.__hash__ not in (None, object.__hash__):
        with contextlib.suppress(TypeError):
            return cls, value, hash(value)
    return Same(value)


def hidden_state(value: Any) -> Hashable:
    """The contents of a value of no kind, if it could change. Where they cannot be had, a new object."""
    cls = type(value)
    is_inert = (
        cls in (object, Real, np.ufunc, type(np.sum), types.ModuleType, property)
        or type(atom_key(value)) is not Same
        or isinstance(value, type | enum.Enum)
        or inspect.isroutine(value)
        or inspect.isdatadescriptor(value)
        or hasattr(value, "__wrapped__")
        or is_library(cls.__module__)
        or cls.__module__.startswith(("scipy.stats", "typing", "logging", "_abc"))
        and not hasattr(value, "kwds")
    )
    if is_inert:
        return None
    try:
        return pickle.dumps(value)
    except Exception:  # each class refuses in its own way
        return object()


def copy_of(value: Any, copies: dict[int, Any], atom: Callable[[Any], Any] = lambda value: value) -> Any:
    """A deep copy. `copies` has, by id, the objects and namespaces whose copies are settled."""
    if id(value) in copies:
        return copies[id(value)]
    if (kind := kind_of(value)) is None:
        return atom(value)
    shape, parts = kind.split(value)
    copies[-id(value)] = value  # kept alive, so that no other object gets its id
    if kind is FUNCTION:
        shape = *shape[:2], Same(copies.get(id(value.__globals__), value.__globals__))  # type: ignore[index]
    if kind.is_mutable:
        copies[id(value)] = copy = kind.blank(shape)
        kind.fill(copy, shape, [copy_of(part, copies, atom) for part in parts])
        return copy
    made = kind.make(shape, [copy_of(part, copies, atom) for part in parts])
    return copies.setdefault(id(value), made)
