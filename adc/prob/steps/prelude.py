"""Builtins that consume an iterator, as loops that are cut like the user's own, so that states merge.

The common iterators of `itertools` are here too, since from Python 3.14 their own cannot be copied.
"""

import functools
import itertools
import math
from typing import Any

import numpy as np

_NOTHING = object()


def _sum(items: Any, /, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def _prod(items: Any, /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def _any(items: Any, /) -> bool:
    return any(item for item in items)


def _all(items: Any, /) -> bool:
    return all(item for item in items)


def _extreme(choose: Any, items: Any, /, *, key: Any = None, **options: Any) -> Any:
    """`key` is called once for each item, since it may make a choice."""
    best: Any = _NOTHING
    top: Any = None
    for item in items:
        if key is None:
            best = item if best is _NOTHING else choose(best, item)
            continue
        rank = key(item)
        if best is _NOTHING or (rank > top if choose is max else rank < top):
            best, top = item, rank
    return choose((), **options) if best is _NOTHING else best


def _collect(make: Any, items: Any, /, **options: Any) -> Any:
    return make([item for item in items], **options)


def _set(make: Any, items: Any, /) -> Any:
    return make({item for item in items})


def reduce(function: Any, items: Any, value: Any = _NOTHING, /) -> Any:
    for item in items:
        value = item if value is _NOTHING else function(value, item)
    return functools.reduce(function, ()) if value is _NOTHING else value


def with_parameters(method: Any, parameters: Any, /, *args: Any, **options: Any) -> Any:
    return method(*args, *parameters, **options)


def _count(start: Any = 0, step: Any = 1) -> Any:
    while True:
        yield start
        start = start + step


def _repeat(object: Any, times: int | None = None) -> Any:
    while times is None:
        yield object
    for _ in range(times):
        yield object


def _cycle(items: Any, /) -> Any:
    seen = []
    for item in items:
        seen.append(item)
        yield item
    while seen:
        for item in seen:  # noqa: UP028
            yield item


def _flattened(groups: Any, /) -> Any:
    for items in groups:
        for item in items:  # noqa: UP028, as a function with `yield from` is not cut
            yield item


def _chain(*groups: Any) -> Any:
    return _flattened(groups)


def _islice(items: Any, /, *bounds: Any) -> Any:
    itertools.islice((), *bounds)  # checks them
    part = slice(*bounds)
    start, step, place = part.start or 0, part.step or 1, 0
    end = None if part.stop is None else max(start, part.stop)
    for item in items if end != 0 else ():
        if place >= start and (place - start) % step == 0:
            yield item
        place += 1
        if place == end:
            return


def _ndenumerate(arr: Any) -> Any:
    arr = np.asarray(arr)
    for index in np.ndindex(arr.shape):
        yield index, arr[index]


STAND_INS: dict[Any, Any] = {
    np.ndenumerate: _ndenumerate,
    functools.reduce: reduce,
    itertools.count: _count,
    itertools.repeat: _repeat,
    itertools.cycle: _cycle,
    itertools.chain: _chain,
    itertools.chain.from_iterable: _flattened,
    itertools.islice: _islice,
}
# By builtin: the loop, and the arguments that come before the builtin's own.
CONSUMERS: dict[Any, tuple[Any, ...]] = {
    sum: (_sum,),
    math.prod: (_prod,),
    any: (_any,),
    all: (_all,),
    **{choose: (_extreme, choose) for choose in (min, max)},
    **{make: (_collect, make) for make in (list, tuple, sorted, dict, math.fsum)},
    **{make: (_set, make) for make in (set, frozenset)},
}
