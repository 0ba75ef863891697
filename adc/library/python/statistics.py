"""`statistics`, in floating point."""

from __future__ import annotations

import math
import statistics
from typing import Any

from adc.library.numpy.operands import data as _atom
from adc.library.staging import real_object
from adc.primitives.special import SPECIAL
from adc.specializer.registry import implements, imports, intrinsic, member
from adc.specializer.values import scalar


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


@implements(statistics.quantiles)
def _quantiles(data: Any, *, n: int = 4, method: str = "exclusive") -> list[Any]:
    if n < 1 or method not in ("exclusive", "inclusive"):
        raise statistics.StatisticsError("n must be at least 1, and the method exclusive or inclusive")
    items = sorted(_at_least(2, data, "quantiles"))
    span, first = (len(items) + 1, 1) if method == "exclusive" else (len(items) - 1, 0)

    def cut(k: int) -> Any:
        below = min(max(k * span // n - first, 0), len(items) - 2)
        beyond = k * span - (below + first) * n
        return (items[below] * (n - beyond) + items[below + 1] * beyond) / n

    return [cut(k) for k in range(1, n)]


@implements(statistics.median)
def _median(data: Any) -> Any:
    items = sorted(_at_least(1, data, "median"))
    half = len(items) // 2
    return items[half] if len(items) % 2 else (items[half - 1] + items[half]) / 2


@implements(statistics.geometric_mean)
def _geometric_mean(data: Any) -> float:
    return math.exp(_fmean([math.log(item) for item in data]))


@implements(statistics.covariance)
def _covariance(x: Any, y: Any) -> float:
    x, y = _at_least(2, x, "covariance"), list(y)
    if len(x) != len(y):
        raise statistics.StatisticsError(
            "covariance requires that both inputs have same number of data points"
        )
    middle_x, middle_y = _fmean(x), _fmean(y)
    return math.fsum((a - middle_x) * (b - middle_y) for a, b in zip(x, y)) / (len(x) - 1)


@implements(statistics.correlation)
def _correlation(x: Any, y: Any) -> float:
    return _covariance(x, y) / math.sqrt(_covariance(x, x) * _covariance(y, y))


@implements(statistics.linear_regression)
def _linear_regression(x: Any, y: Any) -> Any:
    slope = _covariance(x, y) / _covariance(x, x)
    return statistics.LinearRegression(slope, _fmean(y) - slope * _fmean(x))  # type: ignore[attr-defined]


_quantile = intrinsic(lambda m, p: scalar(SPECIAL["ndtri"](_atom(m, p))))


@implements(statistics.NormalDist)
class NormalDist:
    stands_for = export = statistics.NormalDist

    def __init__(self, mu: Any = 0.0, sigma: Any = 1.0):
        if sigma < 0:
            raise statistics.StatisticsError("sigma must be non-negative")
        self.mean, self.stdev = float(mu), float(sigma)

    def __getattr__(self, name: str) -> Any:
        if name in ("median", "mode", "variance"):
            return self.stdev * self.stdev if name == "variance" else self.mean
        return getattr(real_object(statistics.NormalDist, self.mean, self.stdev), name)

    def zscore(self, x: Any) -> float:
        if not self.stdev:
            raise statistics.StatisticsError("not defined when sigma is zero")
        return (x - self.mean) / self.stdev

    def pdf(self, x: Any) -> float:
        return math.exp(-(self.zscore(x) ** 2) / 2) / (math.sqrt(math.tau) * self.stdev)

    def cdf(self, x: Any) -> float:
        return math.erfc(-self.zscore(x) / math.sqrt(2)) / 2

    def inv_cdf(self, p: Any) -> float:
        if not 0 < p < 1:
            raise statistics.StatisticsError("p must be in the range 0.0 < p < 1.0")
        return self.mean + self.stdev * _quantile(float(p))

    def __add__(self, other: Any) -> Any:
        other = other if isinstance(other, NormalDist) else NormalDist(other, 0)
        return NormalDist(self.mean + other.mean, math.hypot(self.stdev, other.stdev))

    def __mul__(self, factor: Any) -> Any:
        return NormalDist(self.mean * factor, self.stdev * abs(factor))

    def __truediv__(self, divisor: Any) -> Any:
        return self * (1 / divisor)

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, NormalDist) and (self.mean, self.stdev) == (other.mean, other.stdev)

    __radd__, __rmul__ = __add__, __mul__


@member(statistics.NormalDist, "from_samples")
def _from_samples(data: Any) -> Any:
    items = list(data)
    return NormalDist(_mean(items), _deviation(items))


@imports(statistics.NormalDist)
def _import(m: Any, value: Any, read: Any) -> Any:
    return read.by_value(NormalDist, mean=read("mean"), stdev=read("stdev"))
