"""`statistics`, in floating point."""

from __future__ import annotations

import math
import statistics
from typing import Any

from adc.specializer.registry import implements


def _at_least(count: int, data: Any, what: str) -> list[Any]:
    items = list(data)
    if len(items) < count:
        raise statistics.StatisticsError(
            what + " requires at least " + ("one data point", "two data points")[count - 1]
        )
    return items


@implements(statistics.mean)
def _mean(data: Any) -> Any:
    items = _at_least(1, data, "mean")
    return sum(items) / len(items)


@implements(statistics.fmean)
def _fmean(data: Any, weights: Any = None) -> float:
    items = _at_least(1, data, "fmean")
    if weights is None:
        return math.fsum(items) / len(items)
    weights = list(weights)
    if len(weights) != len(items):
        raise statistics.StatisticsError("data and weights must be the same length")
    if not (total := math.fsum(weights)):
        raise statistics.StatisticsError("sum of weights must be non-zero")
    return math.fsum(item * weight for item, weight in zip(items, weights)) / total


def _spread(data: Any, centre: Any, lost: int, what: str) -> Any:
    items = _at_least(1 + lost, data, what)
    middle = _mean(items) if centre is None else centre
    return sum((item - middle) * (item - middle) for item in items) / (len(items) - lost)


@implements(statistics.variance)
def _variance(data: Any, xbar: Any = None) -> Any:
    return _spread(data, xbar, 1, "variance")


@implements(statistics.pvariance)
def _population_variance(data: Any, mu: Any = None) -> Any:
    return _spread(data, mu, 0, "pvariance")


@implements(statistics.stdev)
def _deviation(data: Any, xbar: Any = None) -> float:
    return math.sqrt(_spread(data, xbar, 1, "stdev"))


@implements(statistics.pstdev)
def _population_deviation(data: Any, mu: Any = None) -> float:
    return math.sqrt(_spread(data, mu, 0, "pstdev"))


@implements(statistics.median)
def _median(data: Any) -> Any:
    items = sorted(_at_least(1, data, "median"))
    half = len(items) // 2
    return items[half] if len(items) % 2 else (items[half - 1] + items[half]) / 2
