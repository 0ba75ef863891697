"""Bounds, for models too wide to solve: by mini-buckets, and for counts by splitting the graph into parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from adc.graphical import counts, optima, sums
from adc.graphical.entries import Entries
from adc.graphical.errors import ModelError, TooLarge
from adc.graphical.graph import Graph, Scope
from adc.graphical.layout import Layout
from adc.graphical.planning import Need, Options, Plan, Planner, Stages, in_bytes, memory_for
from adc.graphical.question import Question
from adc.graphical.repair import repaired
from adc.graphical.schedule import Fits

_DEFAULT_TABLE = 1 << 16
_SETTLING_WORK = 10**8  # operations spent on making the copies of split variables agree
_FEWEST_ROUNDS = 8


def _fits(graph: Graph, ibound: int | None) -> Fits:
    if ibound is None:
        return lambda scope: len(scope) <= 64 and graph.size(scope) <= _DEFAULT_TABLE
    if ibound < 1:
        raise ModelError(f"the i-bound is a number of variables, at least 1, and not {ibound}")
    return lambda scope: len(scope) <= ibound


class MiniBuckets:
    """A bucket that is too large is split, as if each part had a copy of its variable.

    Letting the copies differ gives a bound on one side. Fixing them gives one on the other.
    """

    def __init__(self, layout: Layout, states: np.ndarray, options: Options, ibound: int | None):
        self.layout, self.states = layout, states
        self.plan = layout.planner.sliced(states, options._replace(restarts=options.restarts or 0), Stages())
        self.schedule = self.plan.scheduled(_fits(self.plan.graph, ibound))
        if (memory := memory_for(self.schedule, Need(16, True))) > options.memory:
            raise TooLarge(
                f"these mini-buckets need about {in_bytes(memory)}, and the limit is "
                f"{in_bytes(options.memory)}. You can allow more memory, or lower the i-bound."
            )

    def _question(self) -> Question:
        return Question(self.plan, self.states, self.schedule)

    def least_cost(self, entries: Entries) -> tuple[float, np.ndarray | None]:
        """A lower bound, and an assignment if one is found."""
        (costs, semiring), question = optima.as_costs(entries), self._question()
        solve = lambda: question.gradient(costs, semiring, semiring)
        lower, votes = solve()
        if lower == math.inf:
            return lower, None
        found = question.marked(self._settle(question, solve, votes))
        if entries.need_long_costs:  # the sum was rounded
            lower = math.nextafter(lower, -math.inf)
        if self.schedule.split:
            return lower, repaired(entries, found, self.plan.order.variables[::-1])
        return lower, found

    def _settle(
        self, question: Question, solve: Callable[[], tuple[float, np.ndarray]], votes: np.ndarray
    ) -> np.ndarray:
        """The gradient shows the state that each copy took. Those that disagree are fixed, some at a time."""
        plan, split = self.plan, self.schedule.split
        rounds = max(_FEWEST_ROUNDS, _SETTLING_WORK // (self.schedule.work + 100 * len(question.on)))
        batch = len(split) // rounds + 1
        for _ in range(rounds):
            taken = np.bincount(plan.variables[votes[: len(question.on)] > 0], minlength=len(self.states))
            if not (disputed := [v for v in reversed(split) if taken[v] > 1][:batch]):
                break
            before, question.on = question.on, question.on.copy()
            for variable in disputed:
                start, stop = plan.indicator_starts[variable : variable + 2]
                favourite = start + np.argmax(votes[start:stop])
                question.on[start:stop] = np.arange(start, stop) == favourite
            cost, new_votes = solve()
            if cost == math.inf and len(disputed) > 1:
                question.on, batch = before, len(disputed) // 2
                continue
            if cost == math.inf:
                question.on, before[favourite] = before, False
                cost, new_votes = solve()
            if cost == math.inf:
                break
            votes = new_votes
        return votes

    def fixed(self, entries: Entries) -> Question | None:
        """The model with its split variables at good states, which is narrow enough to solve."""
        _, found = self.least_cost(entries)
        if found is None:
            return None
        states = self.states.copy()
        states[self.schedule.split] = found[self.schedule.split]
        return self.in_same_order(self.layout.planner, states)

    def in_same_order(self, planner: Planner, states: np.ndarray) -> Question:
        """An exact question about a narrower graph."""
        order = tuple(dict.fromkeys([*self.plan.order.variables, *range(len(states))]))
        options = self.plan.options._replace(order=order, method="auto")
        return Question(planner.sliced(states, options, Stages()), states)

    def log_partition(self, entries: Entries) -> tuple[float, float]:
        upper = sums.log_sum(self._question(), entries, sums.MAX)
        if not self.schedule.split or upper == -math.inf:
            return upper, upper
        lower, fixed = sums.log_sum(self._question(), entries, sums.MIN), self.fixed(entries)
        return min(upper, max(lower, sums.log_sum(fixed, entries) if fixed else lower)), upper


class _Part:
    """Tables whose clusters, along one order, all fit."""

    def __init__(self, plan: Plan, fits: Fits):
        self.position = {variable: k for k, variable in enumerate(plan.order.variables)}.__getitem__
        self.fits = fits
        self.tables: list[int] = []
        self.clusters: dict[int, frozenset[int]] = {}

    def take(self, tables: Sequence[int], scopes: Iterable[Scope]) -> bool:
        grown: dict[int, frozenset[int]] = {}
        for scope in map(frozenset, scopes):
            while scope:
                first = min(scope, key=self.position)
                cluster = grown.get(first) or self.clusters.get(first, frozenset())
                if scope <= cluster:
                    break
                grown[first] = cluster | scope
                if self.tables and not self.fits(grown[first]):
                    return False
                scope = grown[first] - {first}
        self.clusters.update(grown)
        self.tables += tables
        return True


def _split_into_parts(layout: Layout, plan: Plan, fits: Fits) -> list[list[int]]:
    """A clause stays with its gates."""
    by_factor: dict[int, list[int]] = {}
    for table, owner in enumerate(layout.owners):
        by_factor.setdefault(owner, []).append(table)
    parts = [_Part(plan, fits)]
    for tables in by_factor.values():
        scopes = [plan.graph.scopes[table] for table in tables]
        if not any(part.take(tables, scopes) for part in parts):
            parts.append(_Part(plan, fits))
            parts[-1].take(tables, scopes)
    return [part.tables for part in parts]


def _count_part(layout: Layout, entries: Entries, buckets: MiniBuckets, tables: Collection[int]) -> int:
    graph, own = layout.graph, len(layout.names.sizes)
    scopes = [graph.scopes[table] for table in tables]
    used = set().union(*scopes)
    sizes = [size if v < own or v in used else 1 for v, size in enumerate(graph.sizes)]
    part = Graph(sizes, scopes, [graph.starts[table] for table in tables], graph.length)
    return counts.count(buckets.in_same_order(Planner(part), buckets.states), entries)


def count(layout: Layout, entries: Entries, buckets: MiniBuckets, ibound: int | None) -> tuple[int, int, int]:
    """A lower bound, an upper one and an estimate.

    A solution solves every part, so no part has fewer. The estimate takes the parts to be independent.
    """
    plan = buckets.plan
    parts = _split_into_parts(layout, plan, _fits(plan.graph, ibound))
    found = [_count_part(layout, entries, buckets, tables) for tables in parts]
    everything = math.prod(plan.graph.sizes[: len(layout.names.sizes)])
    lower, upper = max(0, everything - sum(everything - each for each in found)), min(found)
    if lower < upper and (fixed := buckets.fixed(entries)):
        lower = max(lower, counts.count(fixed, entries))
    estimate = -(-math.prod(found) // everything ** (len(found) - 1))
    return lower, upper, max(lower, estimate)
