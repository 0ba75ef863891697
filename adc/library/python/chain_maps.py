"""`collections.ChainMap`."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from typing import Any

from adc.specializer.machine import Machine
from adc.specializer.registry import implements, imports
from adc.specializer.values import Value


def as_chain_map(maps):  # type: ignore[no-untyped-def]  # pasted into generated files
    import collections

    return collections.ChainMap(*maps)


@implements(ChainMap)
class Chain:
    """Reads search the maps in order, and writes go to the first."""

    stands_for, export = ChainMap, staticmethod(as_chain_map)
    convert_first = "a dict"

    def __init__(self, *maps: Any):
        self.maps = list(maps) or [{}]

    def __getitem__(self, key: Any) -> Any:
        for each in self.maps:
            try:
                return each[key]  # which a defaultdict answers though it lacks the key
            except KeyError:
                pass
        raise KeyError(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.maps[0][key] = value

    def __delitem__(self, key: Any) -> None:
        del self.maps[0][key]

    def __contains__(self, key: Any) -> bool:
        return any(key in each for each in self.maps)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())

    def __eq__(self, other: Any) -> Any:
        return dict(self) == dict(other) if isinstance(other, (dict, ChainMap)) else NotImplemented

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default

    def keys(self) -> Any:
        return {key: None for each in self.maps[::-1] for key in each}.keys()

    def values(self) -> Any:
        return dict(self).values()

    def items(self) -> Any:
        return dict(self).items()

    def update(self, other: Any = (), /, **more: Any) -> None:
        self.maps[0].update(other, **more)

    def pop(self, key: Any, *default: Any) -> Any:
        return self.maps[0].pop(key, *default)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def clear(self) -> None:
        self.maps[0].clear()

    def copy(self) -> Chain:
        return Chain(self.maps[0].copy(), *self.maps[1:])

    __copy__ = copy

    def new_child(self, m: Any = None, **more: Any) -> Chain:
        child = Chain({} if m is None else m, *self.maps)
        child.update(more)
        return child

    @property
    def parents(self) -> Chain:
        return Chain(*self.maps[1:])


@imports(ChainMap)
def _import_chain_map(m: Machine, value: Any, read: Any) -> Value:
    if type(value) is not ChainMap:
        return NotImplemented
    return read.stand_in(Chain, lambda: {"maps": read("maps")})
