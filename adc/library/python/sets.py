"""Sets and frozensets."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

from adc.library.python.dicts import drop, new_table, put
from adc.specializer.registry import implements, member

SETS = (set, frozenset)


def _filled(cls: type, *iterables: Any) -> Any:
    made = new_table(cls)
    _update(made, *iterables)
    return made


@implements(set)
def set_(iterable: Any = (), /) -> Any:
    return _filled(set, iterable)


@implements(frozenset)
def frozenset_(iterable: Any = (), /) -> Any:
    return _filled(frozenset, iterable)


@member(set, "add")
def _add(items: Any, item: Any) -> None:
    put(items, item, None)


member(set, "discard")(drop)


@member(set, "remove")
def _remove(items: Any, item: Any) -> None:
    if item not in items:
        raise KeyError(item)
    drop(items, item)


@member(set, "pop")
def _pop(items: Any) -> Any:
    if not items:
        raise KeyError("pop from an empty set")
    item = list(items)[0]
    drop(items, item)
    return item


@member(set, "update")
def _update(items: Any, *others: Any) -> None:
    for other in others:
        for item in other:
            put(items, item, None)


@member(set, "difference_update")
def _subtract(items: Any, *others: Any) -> None:
    for other in others:
        for item in other:
            drop(items, item)


@member(set, "intersection_update")
def _intersect(items: Any, *others: Any) -> None:
    for other in others:
        _subtract(items, set(items).difference(other))


@member(set, "symmetric_difference_update")
def _toggle(items: Any, other: Any) -> None:
    for item in set(other):
        if item in items:
            drop(items, item)
        else:
            put(items, item, None)


def _define(method: str, symbol: str, change: Any) -> None:
    def changed_copy(items: Any, *others: Any) -> Any:
        made = items.copy()
        change(made, *others)
        return made

    def operator(items: Any, other: Any) -> Any:
        return changed_copy(items, other) if isinstance(other, SETS) else NotImplemented

    def in_place(items: Any, other: Any) -> Any:
        if not isinstance(other, SETS):
            return NotImplemented
        change(items, other)
        return items

    member(SETS, method)(changed_copy)
    member(SETS, f"__{symbol}__")(operator)
    member(set, f"__i{symbol}__")(in_place)


_define("union", "or", _update)
_define("intersection", "and", _intersect)
_define("difference", "sub", _subtract)
_define("symmetric_difference", "xor", _toggle)


@member(SETS, "isdisjoint")
def _is_disjoint(items: Any, other: Any) -> bool:
    return not any(item in items for item in other)


@member(SETS, "issuperset")
def _is_superset(items: Any, other: Any) -> bool:
    return all(item in items for item in other)


@member(SETS, "issubset")
def _is_subset(items: Any, other: Any) -> bool:
    return _is_superset(set(other), items)


def _comparison(holds: Any) -> Any:
    def compare(a: Any, b: Any) -> Any:
        return holds(a, b) if isinstance(b, Set) else NotImplemented

    return compare


for _name, _holds in {
    "eq": lambda a, b: len(a) == len(b) and _is_superset(a, b),
    "ge": lambda a, b: _is_superset(a, b),
    "gt": lambda a, b: len(a) > len(b) and _is_superset(a, b),
    "le": lambda a, b: _is_superset(b, a),
    "lt": lambda a, b: len(a) < len(b) and _is_superset(b, a),
}.items():
    member(SETS, f"__{_name}__")(_comparison(_holds))
