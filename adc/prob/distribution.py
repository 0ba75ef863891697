"""A mapping from results to probabilities. It is a plain class, so that compiled code can use it too."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from adc import display
from adc.prob.states.kinds import Record, kind_of
from adc.prob.weights.reals import value_of
from adc.staging import in_python

_MOST_ROWS = 40


class _List(list[Any]):
    """A list among the results. It can be a key, and stands for the tuple of its items."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(canonical(self))

    def __eq__(self, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class _Dict(dict[Any, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(canonical(self))


def as_key(value: Any) -> Any:
    """The result, with its lists, dicts and sets made hashable."""
    if type(value) in (list, tuple):
        return (_List if type(value) is list else tuple)(map(as_key, value))
    return _Dict(value) if type(value) is dict else frozenset(value) if type(value) is set else value


def canonical(value: Any) -> Any:
    """Equal for results that count as one."""
    if type(value) in (int, bool, str):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(canonical, value))
    if isinstance(value, np.ndarray):
        return canonical(value.tolist())
    if isinstance(value, dict):
        return dict, frozenset(zip(value, map(canonical, value.values())))
    if isinstance(value, set):
        return frozenset(value)
    try:
        hash(value)
    except TypeError:
        shape, parts = kind.split(value) if (kind := kind_of(value)) else (id(value), ())
        return type(value), shape, tuple(map(canonical, parts))
    return value


def places_of(support: Iterable[Any]) -> dict[Hashable, int]:
    return {canonical(result): k for k, result in enumerate(support)}


@in_python(("int64", 0))
def _place(places: dict[Hashable, int], result: Any) -> tuple[int]:
    return (places.get(canonical(result), -1),)


class Distribution(Record):
    """`support` has the results, and `probabilities` is an array in the same order.

    A result that never occurs has probability 0. It prints as a table.
    """

    def __init__(self, support: Any, probabilities: Any, places: Any):
        self.support, self.probabilities, self._places = support, probabilities, places

    def _place(self, result: Any) -> int:
        return int(_place(self._places, result)[0])

    def get(self, result: Any, default: Any = None) -> Any:
        place = self._place(result)
        return self.probabilities[place].item() if place >= 0 else default

    def __getitem__(self, result: Any) -> float:
        return self.get(result, 0.0)

    def __contains__(self, result: Any) -> bool:
        return self._place(result) >= 0

    def __len__(self) -> int:
        return len(self.probabilities)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.support)

    def keys(self) -> Any:
        return _Keys(self)

    def values(self) -> list[float]:
        return [p.item() for p in self.probabilities]

    def items(self) -> Any:
        return _Items(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return len(self) == len(other) and all(key in self and self[key] == p for key, p in other.items())

    def _rows(self) -> tuple[list[tuple[str, float]], int]:
        """The likeliest results, in their order, and how many are left out."""
        chances = [value_of(p) for p in self.values()]
        kept = sorted(sorted(range(len(self)), key=lambda k: -chances[k])[:_MOST_ROWS])
        label = lambda result: result if type(result) is str and result else repr(result)
        return [(label(self.support[k]), chances[k]) for k in kept], len(self) - len(kept)

    def __repr__(self) -> str:
        rows, others = self._rows()
        rows += [(f"({others:,} more)", max(1 - sum(p for _, p in rows), 0.0))] if others else []
        return display.table(["result", "probability"], [(label, f"{p:.6g}") for label, p in rows])

    def plot(self, ax: Any = None) -> Any:
        """Bars, on these matplotlib axes or on new ones, which are returned."""
        ax = ax or display.drawing("matplotlib.pyplot").subplots(layout="constrained")[1]
        rows, others = self._rows()
        ax.bar(range(len(rows)), [p for _, p in rows])
        slant = {"rotation": 45, "ha": "right"} if sum(len(label) + 2 for label, _ in rows) > 70 else {}
        ax.set_xticks(range(len(rows)), [label for label, _ in rows], parse_math=False, **slant)
        ax.set(
            xlabel=f"result ({others:,} less likely ones are left out)" if others else "result",
            ylabel="probability",
        )
        return ax


class _View(Record):
    def __init__(self, distribution: Distribution):
        self.distribution = distribution

    def __len__(self) -> int:
        return len(self.distribution)

    def __repr__(self) -> str:
        return repr(list(self))  # type: ignore[call-overload]

    def __eq__(self, other: object) -> bool:
        return set(self) == set(other) if isinstance(other, Iterable) else NotImplemented  # type: ignore[call-overload]


class _Keys(_View):
    def __iter__(self) -> Iterator[Any]:
        return iter(self.distribution)


class _Items(_View):
    def __iter__(self) -> Iterator[tuple[Any, float]]:
        return iter(zip(self.distribution.support, self.distribution.values()))


Mapping.register(Distribution)
