"""`collections`: deques, counters and what an OrderedDict adds to a dict."""

from __future__ import annotations

import functools
import operator
from collections import Counter, OrderedDict, deque, namedtuple
from collections.abc import Iterator
from typing import Any

from adc.library.python.dicts import drop, new_table
from adc.library.staging import is_known, positions
from adc.specializer import iteration, knowledge
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports, intrinsic, member
from adc.specializer.values import Value

_SLACK = 32  # dropped items that are never worth closing up


def as_deque(slots, head, maxlen):  # type: ignore[no-untyped-def]  # pasted into generated files
    import collections

    return collections.deque(slots[head:], maxlen)


@implements(deque)
class Deque:
    """Its items are `_slots[_head:]`, so that both ends take constant time on average."""

    stands_for, export = deque, staticmethod(as_deque)
    convert_first = "a list"

    def __init__(self, iterable: Any = (), maxlen: int | None = None):
        if maxlen is not None and maxlen < 0:
            raise ValueError("maxlen must be non-negative")
        items = list(iterable)
        self._slots = items if maxlen is None else items[max(len(items) - maxlen, 0) :]
        self._head, self.maxlen = 0, maxlen

    def _is_fixed(self) -> bool:
        """Whether moving its items is free, because the compiler does it."""
        return is_known(len(self._slots)) and is_known(self._head) and self._head == 0

    def _to_change(self) -> list[Any]:
        self._head = self._head  # a write to the deque itself is what gets one from outside written back
        return self._slots

    def _items(self) -> list[Any]:
        return self._slots[self._head :]

    def _become(self, items: list[Any]) -> None:
        self._slots, self._head = items, 0

    def _slot(self, index: int) -> int:
        if not -len(self) <= index < len(self):
            raise IndexError("deque index out of range")
        return index if index < 0 else self._head + index

    def __len__(self) -> int:
        return len(self._slots) - self._head

    def __getitem__(self, index: int) -> Any:
        return self._slots[self._slot(index)]

    def __setitem__(self, index: int, item: Any) -> None:
        self._to_change()[self._slot(index)] = item

    def __delitem__(self, index: int) -> None:
        del self._to_change()[self._slot(index)]

    def __iter__(self) -> Iterator[Any]:
        size = len(self)
        for k in positions(size, self._slots):
            yield self._slots[self._head + k]
            if len(self) != size:
                raise RuntimeError("deque mutated during iteration")

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._items())

    def __array__(self) -> list[Any]:
        return self._items()

    def __eq__(self, other: Any) -> Any:
        return self._items() == other._items() if isinstance(other, deque) else NotImplemented  # type: ignore[attr-defined]

    def __add__(self, other: Any) -> Any:
        return Deque(self._items() + list(other), self.maxlen) if isinstance(other, deque) else NotImplemented

    def __iadd__(self, other: Any) -> Deque:
        self.extend(other)
        return self

    def append(self, item: Any) -> None:
        self._to_change().append(item)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.popleft()

    def appendleft(self, item: Any) -> None:
        if self._is_fixed():
            self._become([item] + self._slots)
        else:
            if self._head == 0:
                self._head = len(self._slots) + 1
                self._slots[:] = [item] * self._head + self._slots
            self._head -= 1
            self._slots[self._head] = item
        if self.maxlen is not None and len(self) > self.maxlen:
            self.pop()

    def pop(self) -> Any:
        if not len(self):
            raise IndexError("pop from an empty deque")
        return self._to_change().pop()

    def popleft(self) -> Any:
        if not len(self):
            raise IndexError("pop from an empty deque")
        item = self._slots[self._head]
        if self._is_fixed():
            self._become(self._slots[1:])
        elif self._head > len(self) + _SLACK:
            self._slots[:] = self._slots[self._head + 1 :]
            self._head = 0
        else:
            self._head += 1
        return item

    def extend(self, items: Any) -> None:
        for item in self._items() if items is self else items:
            self.append(item)

    def extendleft(self, items: Any) -> None:
        for item in self._items() if items is self else items:
            self.appendleft(item)

    def insert(self, index: int, item: Any) -> None:
        if len(self) == self.maxlen:
            raise IndexError("deque already at its maximum size")
        items = self._items()
        items.insert(index, item)
        self._become(items)

    def remove(self, item: Any) -> None:
        del self[self.index(item)]

    def rotate(self, n: int = 1) -> None:
        if items := self._items():
            cut = -n % len(items)
            self._become(items[cut:] + items[:cut])

    def reverse(self) -> None:
        self._become(self._items()[::-1])

    def clear(self) -> None:
        self._become([])

    def index(self, item: Any) -> int:
        return self._items().index(item)

    def count(self, item: Any) -> int:
        return self._items().count(item)

    def copy(self) -> Deque:
        return Deque(self._items(), self.maxlen)

    __copy__ = copy


@imports(deque)
def _import_deque(m: Machine, value: Any, read: Any) -> Value:
    if type(value) is not deque:
        return NotImplemented
    return read.stand_in(Deque, lambda: {"_slots": read(list), "_head": 0, "maxlen": read("maxlen")})


@member(OrderedDict, "move_to_end")
def _move_to_end(table: Any, key: Any, last: bool = True) -> None:
    table[key] = table.pop(key)
    for other in () if last else list(table)[:-1]:
        table[other] = table.pop(other)


@member(OrderedDict, "popitem")
def _pop_item(table: Any, last: bool = True) -> Any:
    if not table:
        raise KeyError("dictionary is empty")
    key = list(table)[-1 if last else 0]
    return key, table.pop(key)


@member(OrderedDict, "__eq__")
def _equal_in_order(table: Any, other: Any) -> Any:
    return (
        dict.__eq__(table, other)
        if type(other) is not OrderedDict
        else list(table.items()) == list(other.items())
    )


@implements(Counter)
def _counter(iterable: Any = None, /, **more: Any) -> Any:
    counts = new_table(Counter)
    counts.update(iterable, **more)
    return counts


@member(Counter, "__getitem__")
def _count(counts: Any, key: Any) -> Any:
    return counts.get(key, 0)


member(Counter, "__delitem__")(drop)


def _tally(combine: Any) -> Any:
    def tally(counts: Any, iterable: Any = None, /, **more: Any) -> None:
        for given in (() if iterable is None else iterable, more):
            for key, amount in given.items() if isinstance(given, dict) else ((key, 1) for key in given):
                counts[key] = combine(counts[key], amount)

    return tally


member(Counter, "update")(_tally(operator.add))
member(Counter, "subtract")(_tally(operator.sub))


@member(Counter, "total")
def _total(counts: Any) -> Any:
    return sum(counts.values())


@member(Counter, "most_common")
def _most_common(counts: Any, n: int | None = None) -> list[Any]:
    ranked = sorted(counts.items(), key=lambda item: item[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


@member(Counter, "elements")
def _elements(counts: Any) -> Iterator[Any]:
    for key, count in counts.items():
        for _ in range(count):
            yield key


def _define_combination(symbol: str, combine: Any) -> None:
    def combined(a: Any, b: Any) -> Any:
        if not isinstance(b, Counter):
            return NotImplemented
        counts = {key: combine(a[key], b[key]) for key in list(a) + list(b)}
        return Counter({key: count for key, count in counts.items() if count > 0})

    def in_place(a: Any, b: Any) -> Any:
        result = combined(a, Counter(b))
        a.clear()
        a.update(result)
        return a

    member(Counter, f"__{symbol}__")(combined)
    member(Counter, f"__i{symbol}__")(in_place)


for _symbol, _combine in {"add": operator.add, "sub": operator.sub, "or": max, "and": min}.items():
    _define_combination(_symbol, _combine)
member(Counter, "__pos__")(lambda counts: counts + Counter())
member(Counter, "__neg__")(lambda counts: Counter() - counts)


@member(Counter, "__eq__")
def _same_counts(a: Any, b: Any) -> Any:
    return all(a[key] == b[key] for key in list(a) + list(b)) if isinstance(b, Counter) else dict.__eq__(a, b)


_record_class = functools.cache(namedtuple)  # one class, however often the compiler passes the call


@implements(namedtuple)
@intrinsic
def _namedtuple(
    m: Machine, typename: str, field_names: Value, *, rename: bool = False, defaults: Value = None
) -> Value:
    names = field_names if isinstance(field_names, str) else tuple(iteration.items_of(m, field_names))
    given = knowledge.known(m, tuple(iteration.items_of(m, defaults or ())), "the default of this field")
    return _record_class(typename, names, rename=rename, defaults=given)
