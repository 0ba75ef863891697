"""Sum-product questions: log Z, and marginals as its gradient in the indicators.

Plain floats are tried first. They report when their range is too narrow, and then the wide form runs.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from adc.display import progress
from adc.graphical import semirings
from adc.graphical.entries import Entries
from adc.graphical.planning import Need
from adc.graphical.question import Question
from adc.graphical.semirings import SCALED, SUM_PRODUCT, Semiring


class Second(NamedTuple):
    """The second operation of a mixed elimination, in both forms."""

    scaled: Semiring | None = None
    wide: Semiring | None = None


NO_SECOND = Second()
MAX = Second(semirings.SCALED_MAX, semirings.WIDE_MAX)
MIN = Second(semirings.SCALED_MIN, semirings.WIDE_MIN)


def _log(mantissa: float, exponent: float) -> float:
    return float(math.log(mantissa) + exponent) if mantissa else -math.inf


def log_sum(question: Question, entries: Entries, second: Second = NO_SECOND) -> float:
    if not question.searches(Need()) and entries.fit_floats:
        total, log_scale = question.total(entries.plain, SCALED, second.scaled)
        if not math.isnan(log_scale):
            return _log(total, log_scale)
    return _log(*question.total(entries.wide, SUM_PRODUCT, second.wide)[0])


def _slopes(
    question: Question, entries: Entries, second: Second, searches: int
) -> tuple[float, np.ndarray] | None:
    """Log Z and its gradient, if there is room for one."""
    for semiring, other, size in (SCALED, second.scaled, 8), (SUM_PRODUCT, second.wide, 16):
        if question.searches(Need(size, True, searches)):
            break
        if semiring is SUM_PRODUCT or entries.fit_floats:
            log_z, slopes = question.gradient(entries.plain if size == 8 else entries.wide, semiring, other)
            if not math.isnan(log_z):
                return float(log_z), slopes
    return None


def marginals(question: Question, entries: Entries) -> tuple[float, np.ndarray]:
    """Log Z, and the probability of each indicator."""
    on, settled = question.on, question.plan.settled
    log_z, slopes = _slopes(question, entries, NO_SECOND, len(on) + 1) or _slopes_by_search(question, entries)
    probabilities = np.where(on, slopes[: len(on)], 0.0)
    probabilities[settled] = on[settled]
    return log_z, probabilities


def _slopes_by_search(question: Question, entries: Entries) -> tuple[float, np.ndarray]:
    """A tape would grow with the time taken. But Z is linear in a variable's indicators, so its slope in one
    is its value with the others off."""
    plan, on = question.plan, question.on

    def log_z_given(states: np.ndarray) -> float:
        return _log(*Question(plan, states).search(entries.wide, SUM_PRODUCT, None)[0])

    log_z, slopes = log_z_given(question.states), on.astype(float)
    unknown = np.flatnonzero((question.states[plan.variables] < 0) & (log_z > -math.inf))
    with progress("a search for each state", len(unknown)) as advance:
        for k in unknown:
            states = question.states.copy()
            states[plan.variables[k]] = plan.states[k]
            slopes[k] = math.exp(log_z_given(states) - log_z)
            advance(1)
    return log_z, slopes


def marginal_map(question: Question, entries: Entries) -> tuple[float, np.ndarray]:
    """The largest sum over the other variables, and the states of the chosen ones that give it."""
    if found := _slopes(question, entries, MAX, 1):
        return found[0], question.marked(found[1])
    chosen = question.plan.stages.chosen
    total, states = question.search(entries.wide, SUM_PRODUCT, MAX.wide, chosen)
    return _log(*total), states
