"""A graphical model, and the questions that it answers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from adc.graphical import bounds, building, counts, learning, optima, sums
from adc.graphical.answers import BestBounds, Bounds, Cheapest, CountBounds, Likeliest
from adc.graphical.entries import Entries
from adc.graphical.errors import Impossible, ModelError, only_outside
from adc.graphical.graph import Scope
from adc.graphical.layout import Layout
from adc.graphical.names import Evidence, Name, Variables
from adc.graphical.planning import Need, Plan, Report, Stages
from adc.graphical.question import Question
from adc.graphical.records import encoded, planned
from adc.graphical.semirings import MIN_SUM, Semiring
from adc.staging import compiling

_ONE_STAGE = Stages()


class Model:
    """Variables with finite domains, and factors whose product is an assignment's weight.

    `variables` maps each name to its states, or to their number. A factor is a `Factor`, a pair
    (scope, table) or a `Clause`. With `costs`, tables add up to a cost instead, and the weight is exp(-cost).

    Every question takes the options `method`, `order`, `memory`, `seed` and `restarts`.
    """

    # What a file may say besides.
    cost_limit: float = math.inf  # an assignment that costs this much is forbidden
    shown: Sequence[Name] | None = None  # the variables that `count` projects on
    task = "mar"  # what `adc infer` does by default
    is_formula = False  # `mpe` falsifies as few factors as it can

    def __init__(self, variables: Variables, factors: Iterable[Any], costs: bool = False):
        self.has_costs = costs
        self.layout, self.values = building.build(variables, factors, costs)

    def with_tables(self, tables: Mapping[Any, Any]) -> Model:
        """This model with new numbers for the factors of these names. It shares this one's plans."""
        return _Variant(self, building.replaced(self.layout, self.values, self.has_costs, tables))

    @property
    def variables(self) -> dict[Any, Sequence[Name]]:
        """The states of each variable."""
        return dict(self.layout.names.states)

    @property
    def tables(self) -> dict[Name, np.ndarray]:
        """A copy of each table, by its factor's name or else its position. A clause has its weight."""
        only_outside()
        values, places = self.values.copy(), self._clause_places
        values[places] = 0.0 - self._entries.log_weights[places]
        return {name: parts[0] for name, parts in self.layout.split(values).items()}

    @property
    def _clause_places(self) -> np.ndarray:
        """Those that hold exp(-weight), and not the weight as it was given."""
        places, of_clause = self.layout.places(self.layout.factors)
        return places[of_clause & (not self.has_costs)]

    def __repr__(self) -> str:
        return f"<Model of {len(self.layout.names.sizes)} variables and {len(self.layout.factors)} factors>"

    @cached_property
    def _entries(self) -> Entries:
        return self._as_entries(self.values, self.has_costs)

    def _as_entries(self, values: np.ndarray, are_costs: bool) -> Entries:
        only_outside()
        return Entries(values, are_costs, self.layout.graph, self.layout.gates_start)

    def _ask(self, evidence: Evidence, options: dict[str, Any], stages: Stages = _ONE_STAGE) -> Question:
        only_outside()
        states = self.layout.encode(evidence)
        return Question(self.layout.planner.plan(states, self.layout.options(options), stages), states)

    # Sums

    def log_partition(self, evidence: Evidence = None, **options: Any) -> float:
        """The log of the total weight of the assignments that agree with the evidence, which may be -inf."""
        if compiling():
            return self.log_likelihood([evidence], **options)
        return sums.log_sum(self._ask(evidence, options), self._entries)

    def log_likelihood(self, records: Any, **options: Any) -> float:
        """The sum of `log_partition` over records of evidence, or over the rows that `encode` gives."""
        if compiling():
            return learning.log_likelihood(self.values, self.has_costs, self.layout, records, options)
        plan, rows, repeats = planned(self.layout, records, options)
        return math.fsum(
            n * sums.log_sum(Question(plan, row), self._entries) for row, n in zip(rows, repeats)
        )

    def encode(self, records: Iterable[Evidence]) -> np.ndarray:
        """A row for each record and a column for each variable: the number of its state, or -1."""
        return encoded(self.layout, records)

    def marginals(self, evidence: Evidence = None, **options: Any) -> dict[Any, np.ndarray]:
        """For each variable, the probabilities of its states in order."""
        return self.log_partition_and_marginals(evidence, **options)[1]

    def log_partition_and_marginals(
        self, evidence: Evidence = None, **options: Any
    ) -> tuple[float, dict[Any, np.ndarray]]:
        question = self._ask(evidence, options)
        log_z, probabilities = sums.marginals(question, self._entries)
        if log_z == -math.inf:
            raise _impossible(evidence)
        return log_z, {name: probabilities[part] for name, part in self._parts}

    @cached_property
    def _parts(self) -> list[tuple[Name, slice]]:
        names = self.layout.names
        limits = itertools.pairwise([0, *itertools.accumulate(names.sizes)])
        return list(zip(names.variables, itertools.starmap(slice, limits)))

    def sensitivities(self, evidence: Evidence = None, **options: Any) -> dict[Name, np.ndarray]:
        """The slope of `log_partition` in each entry of `tables`."""
        only_outside()
        likelihood = learning.Likelihood(self.layout, self.has_costs, [evidence], options)
        log_z, slopes = likelihood.expansion(self._entries.floats, ())
        if log_z == -math.inf:
            raise _impossible(evidence)
        slopes[self._clause_places] *= -self._entries.floats[self._clause_places]
        return {name: sum(parts[1:], parts[0]) for name, parts in self.layout.split(slopes).items()}

    # Optima

    def mpe(self, evidence: Evidence = None, **options: Any) -> Likeliest | Cheapest:
        """A best assignment of every variable, with its `log_p`; or its `cost`, if the model has costs."""
        return self._best(self._objective, evidence, options)

    def fewest_violations(self, evidence: Evidence = None, **options: Any) -> Likeliest | Cheapest:
        """An assignment that as few factors as possible forbid, and their number as its `cost`."""
        return self._best(self._violations, evidence, options)

    @property
    def _objective(self) -> Entries:
        return self._violations if self.is_formula else self._entries

    @cached_property
    def _violations(self) -> Entries:
        is_gate = np.arange(len(self.values)) >= self.layout.gates_start
        return self._as_entries(np.where(self._entries.allowed, 0.0, np.where(is_gate, math.inf, 1.0)), True)

    def _best(self, entries: Entries, evidence: Evidence, options: dict[str, Any]) -> Likeliest | Cheapest:
        states = optima.cheapest(self._ask(evidence, options), entries)
        cost = math.inf if states is None else entries.cost_of(states)
        if states is None or entries is self._entries and cost >= self.cost_limit:
            raise _impossible(evidence)
        assignment = self.layout.names.decode(states)
        return Cheapest(assignment, cost) if entries.are_costs else Likeliest(assignment, 0.0 - cost)

    def marginal_map(self, query: Iterable[Name], evidence: Evidence = None, **options: Any) -> Likeliest:
        """The states of the `query` variables that weigh most when the others are summed out."""
        chosen = self.layout.names.scope(query)
        question = self._ask(evidence, options, self._maximising(chosen))
        log_p, states = sums.marginal_map(question, self._entries)
        if log_p == -math.inf:
            raise _impossible(evidence)
        return Likeliest(self.layout.names.decode(states, chosen), log_p)

    def _maximising(self, chosen: Scope) -> Stages:
        return Stages(_last(self.layout, chosen), frozenset(chosen))

    # Counts and other semirings

    def count(self, evidence: Evidence = None, shown: Iterable[Name] | None = None, **options: Any) -> int:
        """How many assignments are not forbidden; with `shown`, how many of those variables extend to one."""
        stages = self._projecting(shown)
        question = self._ask(evidence, options, stages)
        if not self._limit_matters:
            return counts.count(question, self._entries)
        if stages.chosen:
            raise ModelError("a projected count is not supported where sums of costs can reach the limit")
        return counts.count_cheaper_than(question, self._entries, self.cost_limit)

    def _projecting(self, shown: Iterable[Name] | None) -> Stages:
        shown, names = self.shown if shown is None else shown, self.layout.names
        if shown is None or len(kept := names.scope(shown)) == len(names.sizes):
            return _ONE_STAGE
        ranks = _last(self.layout, kept)
        return Stages(ranks, frozenset(v for v, rank in enumerate(ranks) if not rank))

    @property
    def _limit_matters(self) -> bool:
        return self.cost_limit < math.inf and self._entries.dearest >= self.cost_limit

    def eliminate(self, semiring: Semiring, evidence: Evidence = None, **options: Any) -> Any:
        """The semiring's sum of products of factors, over the assignments that agree with the evidence."""
        if not isinstance(semiring, Semiring):
            raise ModelError(f"expected a Semiring, such as adc.graphical.MAX_PRODUCT, and not {semiring!r}")
        if semiring is MIN_SUM and self._entries.are_integers:
            states = optima.cheapest(self._ask(evidence, options), self._entries)
            return math.inf if states is None else self._entries.cost_of(states)
        total, _ = self._ask(evidence, options).total(self._entries.lifted(semiring), semiring, None)
        with np.errstate(divide="ignore"):
            result = semiring.finish(total)
        return result.item() if isinstance(result, np.generic) else result

    # Bounds

    def _mini_buckets(self, evidence: Evidence, ibound: int | None, options: Any) -> bounds.MiniBuckets:
        only_outside()
        return bounds.MiniBuckets(
            self.layout, self.layout.encode(evidence), self.layout.options(options), ibound
        )

    def log_partition_bounds(
        self, evidence: Evidence = None, ibound: int | None = None, **options: Any
    ) -> Bounds:
        """By mini-buckets of at most `ibound` variables, or by default 65,536 entries."""
        return Bounds(*self._mini_buckets(evidence, ibound, options).log_partition(self._entries))

    def mpe_bounds(self, evidence: Evidence = None, ibound: int | None = None, **options: Any) -> BestBounds:
        entries = self._objective
        least, states = self._mini_buckets(evidence, ibound, options).least_cost(entries)
        if least >= self.cost_limit:
            raise _impossible(evidence)
        assignment, cost = None, math.inf
        if states is not None and entries.cost_of(states) < self.cost_limit:
            assignment, cost = self.layout.names.decode(states), entries.cost_of(states)
        least = min(int(least) if entries.are_integers else float(least), cost)
        lower, upper = (least, cost) if entries.are_costs else (-cost, -least)
        return BestBounds(lower, upper, assignment)

    def count_bounds(
        self, evidence: Evidence = None, ibound: int | None = None, **options: Any
    ) -> CountBounds:
        """By splitting the factors into parts whose clusters have at most `ibound` variables."""
        buckets = self._mini_buckets(evidence, ibound, options)
        lower, upper, estimate = bounds.count(self.layout, self._entries, buckets, ibound)
        if self._limit_matters:  # what was counted may cost too much
            lower = 0
        elif self.shown is not None:  # each projection stands for at least one solution, and at most so many
            kept, sizes = set(self.layout.names.scope(self.shown)), buckets.plan.graph.sizes
            others = math.prod(size for v, size in enumerate(sizes[: len(self.variables)]) if v not in kept)
            lower, upper = -(-lower // others), min(upper, math.prod(sizes[v] for v in kept))
        return CountBounds(lower, upper, min(estimate, upper))

    # Plans

    def ordered(self, evidence: Evidence = None, **options: Any) -> Plan:
        """The graph without the observed variables, and its elimination order."""
        return self.layout.planner.sliced(
            self.layout.encode(evidence), self.layout.options(options), _ONE_STAGE
        )

    def induced_width(self, evidence: Evidence = None, **options: Any) -> int:
        """The most neighbours that a variable has when it is eliminated."""
        return self.ordered(evidence, **options).order.width

    def plan(
        self, task: str = "mar", evidence: Evidence = None, query: Iterable[Name] = (), **options: Any
    ) -> Report:
        """The method, width and memory for a task of `adc infer`, before anything large is allocated."""
        need, stages = Need(gradient=task not in ("pr", "count")), _ONE_STAGE
        if task == "mar":
            need = need._replace(searches=sum(self.layout.graph.sizes) + 1)
        elif task == "mmap":
            stages = self._maximising(self.layout.names.scope(query))
        elif task == "count":
            stages = self._projecting(None)
        elif task not in ("pr", "mpe"):
            raise ModelError(f"there is no task {task!r}; choose from: pr, mar, mpe, mmap, count")
        return self._ask(evidence, options, stages).plan.report(need)


class _Variant(Model):
    def __init__(self, model: Model, values: np.ndarray):
        self.layout, self.values, self.has_costs = model.layout, values, model.has_costs
        if not compiling():
            self.cost_limit, self.shown = model.cost_limit, model.shown


def _last(layout: Layout, variables: Iterable[int]) -> tuple[int, ...]:
    """Ranks that put these variables after all others."""
    last = set(variables)
    return tuple(int(v in last) for v in range(len(layout.graph.sizes)))


def _impossible(evidence: Evidence) -> Impossible:
    if evidence is not None and len(evidence):
        return Impossible("the evidence is impossible: every assignment that agrees with it is ruled out")
    return Impossible("the model has no solution: every assignment is ruled out")
