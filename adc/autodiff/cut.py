"""Chooses the cheapest set of values to save, from which a backpropagator can recompute the rest."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from adc.ir.nodes import Var, static_shape

_SOURCE, _SINK = "source", "sink"


def _cost(var: Var) -> float:
    if var.type.is_list:
        return 1e15
    shape = static_shape(var)
    return (1000**var.type.ndim if shape is None else math.prod(shape)) * (
        1 if var.type.dtype == "bool" else 2
    )


def cheapest_to_save(needs: Iterable[Var], inputs_of: Callable[[Var], Sequence[Var] | None]) -> set[Var]:
    """A minimum cut between the values that cannot be recomputed, for which `inputs_of` is None, and `needs`.

    Of equal cuts it takes the one nearest the needs, which recomputes least.
    """
    # Edges run from each need towards its inputs; (var, 0) -> (var, 1) is the cost of saving.
    room: dict[Any, dict[Any, float]] = defaultdict(dict)

    def connect(a: Any, b: Any, capacity: float = math.inf) -> None:
        room[a][b] = capacity
        room[b].setdefault(a, 0)

    pending = list(needs)
    variables = dict.fromkeys(pending)
    for var in pending:
        connect(_SOURCE, (var, 0))
    while pending:
        var = pending.pop()
        connect((var, 0), (var, 1), _cost(var))
        inputs = inputs_of(var)
        if inputs is None:
            connect((var, 1), _SINK)
        for each in inputs or ():
            connect((var, 1), (each, 0))
            if each not in variables:
                variables[each] = None
                pending.append(each)

    # A node that once could not reach the sink never can, so all searches share the dead ends.
    stuck: set[Any] = {_SOURCE}
    for start in list(room[_SOURCE]):
        while start not in stuck:
            came_from = _search(start, room, stuck)
            if _SINK not in came_from:
                stuck.update(came_from)
                break
            path, node = [], _SINK
            while node != start:
                path.append((came_from[node], node))
                node = came_from[node]
            flow = min(room[a][b] for a, b in path)
            for a, b in path:
                room[a][b] -= flow
                room[b][a] += flow
    return {var for var in variables if (var, 0) in stuck and (var, 1) not in stuck}


def _search(start: Any, room: dict[Any, dict[Any, float]], stuck: set[Any]) -> dict[Any, Any]:
    came_from, frontier = {start: None}, [start]
    for node in frontier:
        for neighbour, capacity in room[node].items():
            if capacity > 0 and neighbour not in came_from and neighbour not in stuck:
                came_from[neighbour] = node
                if neighbour == _SINK:
                    return came_from
                frontier.append(neighbour)
    return came_from
