"""`sorted`, `list.sort` and `bisect`."""

from __future__ import annotations

import bisect
import functools
import inspect
from typing import Any

import numpy as np

from adc.library.python.sequences import replace_items
from adc.library.staging import positions
from adc.specializer import exceptions, growable, iteration, layouts, limits
from adc.specializer.heap import FixedList
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Abstract, Value


class _Undecided(Exception):
    """The order of two keys depends on the data."""


def _compare_known(a: Value, b: Value) -> int:
    if isinstance(a, tuple) and isinstance(b, tuple) and type(a).__lt__ is tuple.__lt__:
        return next(filter(None, map(_compare_known, a, b)), len(a) - len(b))
    if any(isinstance(key, Abstract) or inspect.isfunction(type(key).__lt__) for key in (a, b)):
        raise _Undecided
    return 0 if a == b else -1 if a < b else 1


@intrinsic
def _known_order(m: Machine, keys: Value) -> Value:
    """The sorted positions, if what is known of the keys settles them; else None."""
    items = iteration.fixed_items(m, keys)
    if items is None:
        return None
    by_key: Any = functools.cmp_to_key(_compare_known)
    try:
        return tuple(sorted(range(len(items)), key=lambda k: by_key(items[k])))
    except _Undecided:
        return None
    except TypeError as error:
        exceptions.fail(m, TypeError, *error.args)


@intrinsic
def _permuted(m: Machine, items: Value, order: tuple[int, ...]) -> Value:
    fixed = iteration.items_of(m, items, len(order))
    return m.allocate(FixedList(tuple(fixed[k] for k in order)))


@intrinsic
def _are_numbers(m: Machine, items: Value) -> bool:
    return type(growable.layout_of_list(m, m.load(items))) is layouts.Number


@intrinsic
def in_columns(m: Machine, items: Value, least: int = 0) -> Value:
    """A list to read at unknown positions, with code that does not grow with its length."""
    content = m.load(items)
    if type(content) is FixedList and len(content.items) >= least:
        if layout := growable.layout_of_list(m, content):
            return m.allocate(growable.converted(m, content, layout))
    return items


def _merge_order(keys: list[Any]) -> Any:
    """The sorted positions, by merging runs of doubling width. Like Python, it only asks `<`."""
    count, width = len(keys), 1
    order, merged = np.arange(count), np.arange(count)
    while width < count:
        left = middle = right = end = 0
        for k in range(len(order)):
            if k == end:
                left, middle, end = k, min(k + width, count), min(k + 2 * width, count)
                right = middle
            if left == middle or right < end and keys[order[right]] < keys[order[left]]:
                merged[k] = order[right]
                right += 1
            else:
                merged[k] = order[left]
                left += 1
        order[:] = merged
        width *= 2
    return order


@implements(sorted)
def sorted_(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(iterable)
    keys = items if key is None else [key(item) for item in items]
    if reverse:  # turning it round before and after keeps equal items in their order
        items, keys = items[::-1], keys[::-1]
    order = _known_order(keys)
    if order is not None:
        return _permuted(items, order[::-1] if reverse else order)
    if _are_numbers(keys):
        order = np.argsort(np.array(keys), kind="stable")
    else:
        order = _merge_order(in_columns(keys))
    items, last = in_columns(items, limits.LONG_LIST), len(items) - 1
    return [items[order[last - k if reverse else k]] for k in positions(len(items), items)]


@member(list, "sort")
def _sort(items: list[Any], *, key: Any = None, reverse: bool = False) -> None:
    replace_items(items, sorted(items, key=key, reverse=reverse))


def _boundary(items: Any, goes_left: Any, low: int, high: int | None, key: Any) -> int:
    if low < 0:
        raise ValueError("lo must be non-negative")
    end = len(items) if high is None else high
    while low < end:
        middle = (low + end) // 2
        if goes_left(items[middle] if key is None else key(items[middle])):
            end = middle
        else:
            low = middle + 1
    return low


@implements(bisect.bisect_left)
def _bisect_left(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _boundary(a, lambda item: not item < x, lo, hi, key)


@implements(bisect.bisect_right)
def _bisect_right(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _boundary(a, lambda item: x < item, lo, hi, key)


def _inserter(find: Any) -> Any:
    def insort(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> None:
        a.insert(find(a, x if key is None else key(x), lo, hi, key=key), x)

    return insort


implements(bisect.insort_left)(_inserter(bisect.bisect_left))
implements(bisect.insort_right)(_inserter(bisect.bisect_right))
