"""Log Z inside compiled code, where adc differentiates it in whatever the tables depend on."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

import adc
from adc.graphical.elimination import score
from adc.graphical.entries import Lift, lifts
from adc.graphical.graph import Slices
from adc.graphical.layout import Layout
from adc.graphical.planning import Need
from adc.graphical.question import indicators, kernel_values
from adc.graphical.records import planned
from adc.graphical.semirings import SCALED, SUM_PRODUCT, Semiring
from adc.staging import for_any_sizes, in_python
from adc.staging.apart import call_apart


class _Arrays(NamedTuple):
    rows: np.ndarray
    repeats: np.ndarray
    variables: np.ndarray
    their_states: np.ndarray
    slices: Slices
    steps: np.ndarray
    offsets: np.ndarray


def _total(values: np.ndarray, semiring: Semiring, lift: Lift, arrays: _Arrays) -> float:
    rows, repeats, variables, their_states, slices, steps, offsets = arrays

    @adc.checkpoint  # or the gradient would keep the tables of every record
    def log_z(elements: np.ndarray, states: np.ndarray) -> float:
        on = indicators(states, variables, their_states)
        return score(kernel_values(elements, semiring, slices, states, on, 1), semiring, None, steps, offsets)

    elements, total = lift(values), 0.0
    for k in range(len(rows)):
        total += repeats[k] * log_z(elements, rows[k])
    return total


def _expansion(
    values: np.ndarray, directions: tuple[np.ndarray, ...], *rest: Any
) -> tuple[float, np.ndarray]:
    if not directions:
        return adc.value_and_grad(_total)(values, *rest)
    (total, _), (_, slopes) = adc.jvp(
        lambda x: _expansion(x, directions[1:], *rest), (values,), directions[:1]
    )
    return total, slopes


_compiled_total, _compiled_expansion = for_any_sizes(adc.jit(_total)), for_any_sizes(adc.jit(_expansion))


class Likelihood:
    """The sum of log Z over records, as a function of a model's numbers."""

    def __init__(self, layout: Layout, are_costs: bool, records: Any, options: dict[str, Any]):
        plan, rows, repeats = planned(layout, records, options)
        self._plan, self._lifts = plan, lifts(are_costs)
        plan.report(Need(8, False, None))
        self._arrays = _Arrays(rows, repeats, plan.variables, plan.states, plan.slices, *plan.schedule.arrays)

    def value(self, values: np.ndarray) -> float:
        if math.isnan(total := _compiled_total(values, SCALED, self._lifts[0], self._arrays)):
            self._plan.report(Need(16, False, None))
            total = _compiled_total(values, SUM_PRODUCT, self._lifts[1], self._arrays)
        return float(total)

    def expansion(self, values: np.ndarray, directions: tuple[np.ndarray, ...]) -> tuple[float, np.ndarray]:
        """The value, and the derivative of its gradient along each of the directions in turn."""
        for semiring, lift, size in zip((SCALED, SUM_PRODUCT), self._lifts, (8, 16)):
            self._plan.report(Need(size << len(directions), True, None))
            total, slopes = _compiled_expansion(values, directions, semiring, lift, self._arrays)
            if not math.isnan(total):
                break
        return total, slopes

    def slopes(self, values: np.ndarray, *directions: np.ndarray) -> np.ndarray:
        return self.expansion(values, directions)[1]


@in_python(None)
def _likelihood(layout: Layout, are_costs: bool, records: Any, options: dict[str, Any]) -> tuple[Likelihood]:
    return (Likelihood(layout, are_costs, records, options),)


def log_likelihood(values: np.ndarray, are_costs: bool, layout: Layout, records: Any, options: Any) -> float:
    return call_apart(*_likelihood(layout, are_costs, records, options), values)
