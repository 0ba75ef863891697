"""Dicts, whose keys are known."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from dataclasses import replace
from typing import Any

from adc.library.staging import MISSING
from adc.specializer import knowledge, operators, paths, tables
from adc.specializer.heap import Table
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member, raw_intrinsic
from adc.specializer.values import Marker, Scalar, Value, is_number

_ABSENT: Any = Marker("<no such key>")
TABLES = (dict, set, frozenset)


@intrinsic
def new_table(m: Machine, cls: type, factory: Value = None) -> Value:
    return m.allocate(Table(cls, {}, factory))


@intrinsic
def find(m: Machine, table: Value, key: Value) -> Value:
    """The value at a key, or _ABSENT."""
    entries = m.load(table).entries
    if type(key) is not Scalar:
        return entries.get(tables.hashable(m, key), (key, _ABSENT))[1]
    knowledge.try_to_know(m, [key.atom], 64)

    def each_in_turn(end: paths.Target) -> Value:
        for candidate, value in entries.values():
            if is_number(candidate):
                paths.leave_if(
                    m,
                    operators.truth(m, operators.binary(m, "eq", key, candidate)),
                    lambda: paths.park(m, end, value),
                )  # noqa: B023
        return _ABSENT

    return paths.converge(m, each_in_turn)


@member(dict, "__setitem__")
@raw_intrinsic
def put(m: Machine, table: Value, key: Value, value: Value) -> None:
    def with_key(key: Value) -> None:
        content, hashed = m.load(table), tables.hashable(m, key)
        entry = content.entries.get(hashed, (key,))[0], value
        m.store(table, replace(content, entries={**content.entries, hashed: entry}))

    paths.cases(m, with_key, key)


@intrinsic
def drop(m: Machine, table: Value, key: Value) -> None:
    content, hashed = m.load(table), tables.hashable(m, key)
    m.store(
        table, replace(content, entries={k: entry for k, entry in content.entries.items() if k != hashed})
    )


member(TABLES, "__len__")(intrinsic(lambda m, table: len(m.load(table).entries)))
member(TABLES, "copy")(intrinsic(lambda m, table: m.allocate(m.load(table))))
member((dict, set), "clear")(intrinsic(lambda m, table: m.store(table, replace(m.load(table), entries={}))))
member(dict, "items")(intrinsic(lambda m, table: tuple(m.load(table).entries.values())))
member(dict, "values")(
    intrinsic(lambda m, table: tuple(value for _, value in m.load(table).entries.values()))
)
member(dict, "keys")(intrinsic(lambda m, table: tuple(key for key, _ in m.load(table).entries.values())))
member(defaultdict, "default_factory")(property(intrinsic(lambda m, table: m.load(table).factory)))


@member(TABLES, "__contains__")
def _contains(table: Any, key: Any) -> bool:
    return find(table, key) is not _ABSENT


@member(dict, "get")
def _get(table: Any, key: Any, default: Any = None) -> Any:
    value = find(table, key)
    return default if value is _ABSENT else value


@member(dict, "__getitem__")
def _item(table: Any, key: Any) -> Any:
    value = find(table, key)
    if value is not _ABSENT:
        return value
    if not isinstance(table, defaultdict) or table.default_factory is None:
        raise KeyError(key)
    return table.setdefault(key, table.default_factory())


@member(dict, "setdefault")
def _set_default(table: Any, key: Any, default: Any = None) -> Any:
    if key not in table:
        table[key] = default
    return table[key]


@member(dict, "pop")
def _pop(table: Any, key: Any, default: Any = MISSING) -> Any:
    value = table.get(key, default)
    if value is MISSING:
        raise KeyError(key)
    drop(table, key)
    return value


@member(dict, "__delitem__")
def _delete(table: Any, key: Any) -> None:
    table.pop(key)


@member(dict, "popitem")
def _pop_item(table: Any) -> Any:
    if not table:
        raise KeyError("popitem(): dictionary is empty")
    key = tuple(table)[-1]
    return key, table.pop(key)


@member(dict, "update", "__ior__")
def _update(table: Any, other: Any = (), /, **more: Any) -> Any:
    for key, value in other.items() if hasattr(other, "keys") else other:
        table[key] = value
    for key, value in more.items():
        table[key] = value
    return table


@member(dict, "__or__")
def _union(table: Any, other: Any) -> Any:
    return _update(table.copy(), other)


@implements(dict)
def dict_(other: Any = (), /, **more: Any) -> Any:
    return _update(new_table(dict), other, **more)


@implements(OrderedDict)
def _ordered(other: Any = (), /, **more: Any) -> Any:
    return _update(new_table(OrderedDict), other, **more)


@implements(defaultdict)
def _with_default(factory: Any = None, other: Any = (), /, **more: Any) -> Any:
    return _update(new_table(defaultdict, factory), other, **more)


@member(dict, "__eq__")
def _equal(table: Any, other: Any) -> Any:
    if not isinstance(other, dict):
        return NotImplemented
    return len(table) == len(other) and all(
        key in other and value == other[key] for key, value in table.items()
    )
