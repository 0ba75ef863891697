"""`heapq`."""

from __future__ import annotations

import dataclasses
import heapq
from collections.abc import Iterator
from typing import Any

from adc.library.python.sequences import replace_items
from adc.library.python.sorting import in_columns
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import Ref, Scalar, Value, parts_of


@intrinsic
def _leads_with_unknown(m: Machine, item: Value) -> bool:
    is_record = dataclasses.is_dataclass(m.class_of(item)) and type(item) is Ref
    fields = parts_of(m.load(item)) if is_record else item if isinstance(item, tuple) else ()
    return bool(fields) and type(fields[0]) is Scalar


def _rise(heap: list[Any], item: Any, hole: int, top: int) -> None:
    while hole > top and item < heap[(hole - 1) // 2]:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = item


def _settle(heap: list[Any], item: Any, top: int) -> None:
    """Put `item` in the hole at `top`. Going down to a leaf and back breaks ties as `heapq` does."""
    hole, size = top, len(heap)
    while (child := 2 * hole + 1) < size:
        if child + 1 < size and not heap[child] < heap[child + 1]:
            child += 1
        heap[hole] = heap[child]
        hole = child
    _rise(heap, item, hole, top)


@implements(heapq.heappush)
def _push(heap: list[Any], item: Any, /) -> None:
    heap.append(item)
    if _leads_with_unknown(item):  # or each order that its items may be in would be a case
        replace_items(heap, in_columns(heap))
    _rise(heap, item, len(heap) - 1, 0)


@implements(heapq.heapreplace)
def _replace(heap: list[Any], item: Any, /) -> Any:
    least = heap[0]
    _settle(heap, item, 0)
    return least


@implements(heapq.heappop)
def _pop(heap: list[Any], /) -> Any:
    last = heap.pop()
    return _replace(heap, last) if heap else last


@implements(heapq.heappushpop)
def _push_and_pop(heap: list[Any], item: Any, /) -> Any:
    return _replace(heap, item) if heap and heap[0] < item else item


@implements(heapq.heapify)
def _heapify(heap: list[Any], /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _settle(heap, heap[top], top)


@implements(heapq.nsmallest)
def _smallest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted(iterable, key=key)[: max(n, 0)]


@implements(heapq.nlargest)
def _largest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


@implements(heapq.merge)
def _merge(*iterables: Any, key: Any = None, reverse: bool = False) -> Iterator[Any]:
    yield from sorted([item for each in iterables for item in each], key=key, reverse=reverse)
