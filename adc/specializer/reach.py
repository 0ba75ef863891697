"""What Python code can get at from the objects that it is handed.

Writes wait until the program ends, and reads are made before it starts. So a call that is left to Python
must not look at what has been written, or assign what the program reads.
"""

from __future__ import annotations

import dis
import functools
import gc
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import CellType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from adc.frontend.source import nested_codes
from adc.ir.code import Named
from adc.specializer import registry
from adc.specializer.knowledge import Restart

if TYPE_CHECKING:
    from adc.specializer.machine import Machine

_WATCHED = (list, dict, set, np.ndarray, CellType)
Place = tuple[int, str]  # the id of a module's namespace or of a class, and a variable's name
_HOLDERS = (tuple, list, dict, set, CellType, MethodType, GeneratorType, property, staticmethod, classmethod)


@dataclass
class Reach:
    objects: set[int] = field(default_factory=set)  # by id
    behind_variables: set[int] = field(default_factory=set)  # those for which no copy can stand in
    variables: set[Place] = field(default_factory=set)
    assigned: set[Place] = field(default_factory=set)


def _is_users(module: str | None) -> bool:
    return not registry.is_foreign(module) and not registry.is_library(module)


def _held_by(value: Any) -> Iterable[Any]:
    if isinstance(value, FunctionType):
        return *(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__
    if isinstance(value, functools.partial):
        return value.args, value.keywords, getattr(value, "__wrapped__", value.func)
    module = type(value).__module__
    is_open = isinstance(value, _HOLDERS) or module == "collections" or _is_users(module)
    return gc.get_referents(value) if is_open or registry.is_plain_class(type(value)) else ()


def _reach_of(root: Any, is_opaque: bool) -> Reach:
    reach, pending = Reach(), [(root, is_opaque)]

    def through(owner: Any, names: Any, wanted: Iterable[str]) -> None:
        reach.variables.update((id(owner), name) for name in wanted)
        pending.extend((names.get(name), True) for name in wanted)

    for value, is_behind in pending:
        seen = reach.behind_variables if is_behind else reach.objects
        if type(value) in (int, float, str) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, ModuleType):
            through(vars(value), vars(value), vars(value) if _is_users(value.__name__) else ())
        elif isinstance(value, type):
            for base in value.__mro__:
                through(base, vars(base), vars(base) if _is_users(base.__module__) else ())
        else:
            pending += [(each, is_behind) for each in _held_by(value)]
        if isinstance(value, FunctionType) and _is_users((names := value.__globals__).get("__name__")):
            codes = value.__code__, *nested_codes(value.__code__)
            uses = [each for code in codes for each in dis.get_instructions(code) if "GLOBAL" in each.opname]
            through(names, names, [each.argval for each in uses])
            reach.assigned.update((id(names), each.argval) for each in uses if "LOAD" not in each.opname)
    return reach


def _remembered(m: Machine, root: Any, is_opaque: bool = False) -> Reach:
    return m.outside.once(("reach", id(root), is_opaque), lambda: (_reach_of(root, is_opaque), root))[0]


def reads_variables(m: Machine, roots: Iterable[Any]) -> bool:
    """Whether the code in these objects may do something else at the next call."""
    return any(_remembered(m, root).variables for root in roots)


def holds_a_change(m: Machine, root: Any) -> bool:
    """Whether Python has to be given a copy of this object, in its present state."""
    changed = m.changed()
    return any(id(m.outside.objects[address]) in _remembered(m, root).objects for address in changed)


def insist_on_current(m: Machine, roots: Iterable[Any], opaque: Iterable[Any] = ()) -> list[Any]:
    """Before a call that may run the code in these objects. Gives those that it must not change."""
    outside, watched = m.outside, m.knowledge.watched
    reaches = [*[_remembered(m, root) for root in roots], *[_remembered(m, root, True) for root in opaque]]
    for reach in reaches:
        outside.reached_by_python |= reach.behind_variables
        for place in reach.assigned:
            outside.assigned_by_python[place] = m.error(
                f"this call is left to Python, and assigns `{place[1]}`, which the compiled code uses too",
                "Return the value instead.",
            )
        for address in m.changed():
            owner, name = outside.places.get(address, (None, ""))
            if (id(owner), name) in reach.variables or id(outside.objects[address]) in reach.behind_variables:
                label = source.label if (source := outside.sources[address]) else name
                raise m.error(
                    f"this call is left to Python, where it would not see the change to `{label}`",
                    "Hand the new value to the function as an argument, or through a closure.",
                )
    return [real for key, real in watched.items() if any(key in each.behind_variables for each in reaches)]


def _is_watchable(real: Any) -> bool:
    return isinstance(real, _WATCHED) or registry.is_plain_class(type(real))


def insist_on_no_conflict(m: Machine) -> None:
    """Once the program is known whole."""
    for owner, name in m.outside.places.values():
        if conflict := m.outside.assigned_by_python.get((id(owner), name)):
            raise conflict
    read = {id(real): real for real in m.outside.read_objects() if _is_watchable(real)}
    unwatched = read.keys() & m.outside.reached_by_python - m.knowledge.watched.keys()
    if unwatched and not m.outside.standalone:
        m.knowledge.watched.update((key, read[key]) for key in unwatched)
        raise Restart
    for address, real in m.outside.objects.items():
        if id(real) in m.knowledge.watched and (source := m.outside.sources[address]):
            m.outside.guard(f"{source.label} is the same object", source.code, " is ", Named(real))
