"""The patterns of `match`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from adc.ir.nodes import Atom
from adc.specializer import calls, iteration, objects, operators, paths, tables
from adc.specializer.expressions import evaluate, store_name
from adc.specializer.heap import FixedList, Table
from adc.specializer.machine import Machine
from adc.specializer.values import UNBOUND, Value

Test = Atom | bool
_MATCH_THEMSELVES = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


def _both(m: Machine, first: Test, second: Callable[[], Test]) -> Test:
    return operators.truth(m, paths.fork(m, first, lambda: operators.boolean(second()), lambda: False))


def _all(m: Machine, pairs: Sequence[tuple[ast.pattern, Value]], then: Callable[[], Test]) -> Test:
    if not pairs:
        return then()
    rest = lambda: _all(m, pairs[1:], then)
    one = lambda value: operators.boolean(matches(m, pairs[0][0], value, rest))
    return operators.truth(m, paths.cases(m, one, pairs[0][1]))


def matches(m: Machine, pattern: ast.pattern, value: Value, then: Callable[[], Test]) -> Test:
    """Whether the value matches, binding the pattern's names, and `then()` holds too."""
    match pattern:
        case ast.MatchValue():
            return _both(
                m, operators.truth(m, operators.binary(m, "eq", value, evaluate(m, pattern.value))), then
            )
        case ast.MatchSingleton():
            return _both(m, operators.truth(m, operators.identical(m, value, pattern.value)), then)
        case ast.MatchAs() | ast.MatchStar():
            if pattern.name:
                store_name(m, pattern.name, value)
            inner = getattr(pattern, "pattern", None)
            return matches(m, inner, value, then) if inner else then()
        case ast.MatchOr(patterns=[first, *others]):
            orelse = lambda: (
                bool(others) and operators.boolean(matches(m, ast.MatchOr(others), value, lambda: True))
            )
            either = paths.fork(m, matches(m, first, value, lambda: True), lambda: True, orelse)
            return _both(m, operators.truth(m, either), then)
        case ast.MatchSequence():
            return issubclass(m.class_of(value) or object, tuple | list | range) and _sequence(
                m, pattern, value, then
            )
        case ast.MatchMapping():
            return issubclass(m.class_of(value) or object, dict) and _mapping(m, pattern, m.load(value), then)
    assert isinstance(pattern, ast.MatchClass)
    cls = evaluate(m, pattern.cls)
    return _both(
        m,
        operators.truth(m, calls.call(m, isinstance, value, cls)),
        lambda: _fields(m, pattern, cls, value, then),
    )


def _sequence(m: Machine, pattern: ast.MatchSequence, value: Value, then: Callable[[], Test]) -> Test:
    items, patterns = list(iteration.items_of(m, value)), pattern.patterns
    star = next((k for k, each in enumerate(patterns) if isinstance(each, ast.MatchStar)), None)
    if star is not None and len(items) >= len(patterns) - 1:
        rest = slice(star, len(items) - (len(patterns) - 1 - star))
        items[rest] = [m.allocate(FixedList(tuple(items[rest])))]
    return len(items) == len(patterns) and _all(m, list(zip(patterns, items)), then)


def _mapping(m: Machine, pattern: ast.MatchMapping, table: Table, then: Callable[[], Test]) -> Test:
    keys = [tables.hashable(m, evaluate(m, key)) for key in pattern.keys]
    if not all(key in table.entries for key in keys):
        return False
    if pattern.rest:
        store_name(
            m,
            pattern.rest,
            m.allocate(Table(dict, {k: v for k, v in table.entries.items() if k not in keys})),
        )
    return _all(m, [(each, table.entries[key][1]) for each, key in zip(pattern.patterns, keys)], then)


def _fields(m: Machine, pattern: ast.MatchClass, cls: type, value: Value, then: Callable[[], Test]) -> Test:
    if cls in _MATCH_THEMSELVES:
        return _all(m, [(each, value) for each in pattern.patterns], then)
    names = [*getattr(cls, "__match_args__", ())[: len(pattern.patterns)], *pattern.kwd_attrs]
    values = [objects.find_attribute(m, value, name) for name in names]
    present = all(each is not UNBOUND for each in values)
    return present and _all(m, list(zip([*pattern.patterns, *pattern.kwd_patterns], values)), then)
