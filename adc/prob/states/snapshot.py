"""Everything that a model can read from outside, as a key for its structure and a vector of its numbers.

Two calls with equal keys differ only in those numbers. Floats that are reached through a class or a module
are part of the key instead, since classes and modules cannot be copied with symbolic numbers in them.
"""

from __future__ import annotations

import dis
import functools
import sys
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from adc.frontend.source import nested_codes
from adc.prob.states.kinds import ARRAY, FUNCTION, Kind, Same, atom_key, hidden_state, kind_of
from adc.prob.weights.reals import Real
from adc.staging import is_foreign, is_library, is_users_class
from adc.staging.numbers import TracedArray, TracedFloat

_LARGEST_SYMBOLIC_ARRAY = 100_000
_EXACT = {int, str, type(None)}
_FLOATS = {float, np.float64, np.float32, TracedFloat}
_CODE = (types.FunctionType, types.BuiltinFunctionType, types.ModuleType, np.ufunc, type)
_unchanging: dict[int, Same] = {}  # by id, code of libraries that has been met, to save looking it over again


class Uses(NamedTuple):
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    imports: tuple[str, ...]


@functools.lru_cache(maxsize=4096)
def uses_of(code: types.CodeType) -> Uses:
    """The globals and modules that a function, or one inside it, names."""
    found: dict[str, dict[str, None]] = {"LOAD": {}, "STOR": {}, "IMPO": {}}
    for each in (code, *nested_codes(code)):
        argument = 0
        for op, low in zip(each.co_code[::2], each.co_code[1::2]):
            argument |= low
            if (name := dis.opname[op]) in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "IMPORT_NAME"):
                found[name[:4]][each.co_names[argument >> (name == "LOAD_GLOBAL")]] = None
            argument = argument << 8 if op == dis.EXTENDED_ARG else 0
    return Uses(*map(tuple, found.values()))


def globals_read(function: Any) -> Iterable[str]:
    names = uses_of(function.__code__).reads
    reads_any = "globals" in names or "eval" in names
    return [name for name in function.__globals__ if not name.startswith("__")] if reads_any else names


@functools.lru_cache(maxsize=4096)
def _is_watched(module: str) -> bool:
    """Installed packages are taken not to change."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return not (is_foreign(module) or is_library(module) or "-packages" in file)


def _is_unchanging(code: Any) -> bool:
    """Whether it is a library's module, or something that one defines at its top."""
    if isinstance(code, types.ModuleType):
        return not _is_watched(code.__name__)
    module = getattr(code, "__module__", None) or ""
    is_defined_there = getattr(sys.modules.get(module), getattr(code, "__name__", ""), None) is code
    return is_defined_there and not _is_watched(module)


def _behind(value: Any) -> list[Any]:
    """What code can reach through a value of no kind."""
    if isinstance(value, type | types.ModuleType):
        is_class = isinstance(value, type)
        module = value.__module__ if is_class else value.__name__
        if not _is_watched(module) or isinstance(value, type) and not is_users_class(value):
            return []
        members = [
            each
            for name, member in vars(value).items()
            if not name.startswith(("__", "_abc_"))
            or is_class
            and callable(member)
            and not _is_generated(member)
            for each in (name, member)
        ]
        return [*members, *getattr(value, "__bases__", ())]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property | functools.partialmethod):
        return [value.func]
    wrapped = [value.__wrapped__] if hasattr(value, "__wrapped__") else []
    return [*wrapped, type(value)] if is_users_class(type(value)) else wrapped


def _is_generated(member: Any) -> bool:
    """Whether `dataclass` or `namedtuple` wrote it. Of these only the constructors hold anything."""
    code = getattr(getattr(member, "__wrapped__", member), "__code__", None)
    return bool(code and code.co_qualname.startswith("__create_fn__") and code.co_name != "__init__")


class Walk:
    """Visits all that some values reach, breadth first. A value's position is its index in `values`."""

    def __init__(self, roots: Iterable[Any], key: list[Any], is_fixed: bool):
        self.values = list(roots)
        self.positions: dict[int, int] = {}  # by id
        self.pieces: dict[int, tuple[Kind, Any, int, int]] = {}  # kind, shape, and where the parts are
        self.slots: dict[int, int] = {}  # of the numbers, and of the first in each array of them
        self.namespaces: dict[int, tuple[dict[str, Any], dict[str, int]]] = {}  # with variables' positions
        self.floats: list[Any] = []  # the numbers and arrays, in order
        self.behind: list[Any] = []  # what is reached through classes and modules
        self.count, self.key, self.is_fixed = 0, key, is_fixed
        for position, value in enumerate(self.values):
            cls = type(value)
            if cls in _EXACT:
                key.append(value)
            elif cls in _FLOATS:
                self._number(position, value)
            elif id(value) in _unchanging:
                key.append(_unchanging[id(value)])
            elif id(value) in self.positions:
                key.append((self.positions[id(value)],))
            else:
                self.positions[id(value)] = position
                self._object(position, value)

    def _number(self, position: int, value: Any) -> None:
        is_array = isinstance(value, np.ndarray)
        if self.is_fixed:
            self.key.append(ARRAY.split(value)[0] if is_array else (type(value), repr(value)))
        else:
            self.key.append((value.dtype, value.shape) if is_array else (value.__class__,))
        if not self.is_fixed or type(value) in (TracedFloat, TracedArray):
            self.slots[position], self.count = self.count, self.count + (value.size if is_array else 1)
            self.floats.append(value)

    def _object(self, position: int, value: Any) -> None:
        cls, values = type(value), self.values
        if (
            cls is TracedArray
            or cls is np.ndarray
            and value.dtype.kind == "f"
            and value.size <= _LARGEST_SYMBOLIC_ARRAY
        ):
            return self._number(position, value)
        if (kind := ARRAY if cls is np.ndarray else kind_of(value)) is None:
            return self._atom(value)
        shape, parts = kind.split(value)
        if len(parts) > 8 and set(map(type, parts)) <= _EXACT:  # observations, typically
            self.pieces[position] = kind, shape, -1, -1
            self.key.append((kind, shape, tuple(parts)))
            return None
        self.pieces[position] = kind, shape, len(values), len(values) + len(parts)
        values += parts
        self.key.append((kind, shape[0] if kind is FUNCTION else shape, len(parts)))  # type: ignore[index]
        if kind is FUNCTION:
            self._globals(value)
        elif cls not in (tuple, list, dict, types.CellType):
            (values if self.is_fixed else self.behind).append(cls)
        return None

    def _atom(self, value: Any) -> None:
        if isinstance(value, _CODE) and _is_unchanging(value):
            del self.positions[id(value)]
            self.key.append(_unchanging.setdefault(id(value), Same(value)))
            return
        state, behind = hidden_state(value), _behind(value)
        self.key += atom_key(value) if state is None else (type(value), state), len(behind)
        (self.values if self.is_fixed else self.behind).extend(behind)

    def _globals(self, function: Any) -> None:
        names = function.__globals__
        variables = self.namespaces.setdefault(id(names), (names, {}))[1]
        self.key.append(list(self.namespaces).index(id(names)))
        for name in globals_read(function):
            if name not in variables:
                self.key.append(name in names)
                if name in names:
                    variables[name] = len(self.values)
                    self.values.append(names[name])
        for module in uses_of(function.__code__).imports:
            (self.values if self.is_fixed else self.behind).append(sys.modules.get(module))


class Snapshot:
    """`free` is what the model reaches directly, and `fixed` what lies behind classes and modules."""

    def __init__(self, call: Any):
        key: list[Any] = []
        self.free = Walk([call], key, is_fixed=False)
        self.fixed = Walk(self.free.behind, key, is_fixed=True)
        self.key = tuple(key)
        floats = self.free.floats + self.fixed.floats
        if _FLOATS.issuperset(map(type, floats)):
            self.numbers = np.array(floats, float)
        else:
            self.numbers = np.concatenate([np.ravel(np.asarray(each, float)) for each in floats])
        self.floats = floats

    @functools.cached_property
    def groups(self) -> Any:
        """For each number, which float or array it is in."""
        return np.repeat(np.arange(len(self.floats)), [np.size(each) for each in self.floats])

    @functools.cached_property
    def sources(self) -> Any:
        """For each number, its place among those that compiled code has computed, or else -1."""
        places = [getattr(each, "places", None) for each in self.floats]
        if not any(each is not None for each in places):
            return np.full(len(self.numbers), -1)
        spread = lambda value, place: np.full(np.size(value), -1) if place is None else np.ravel(place)
        return np.concatenate(list(map(spread, self.floats, places)))


def reals_reached(value: Any) -> list[Real]:
    return [each for each in Walk([value], [], is_fixed=False).values if type(each) is Real]
