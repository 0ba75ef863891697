"""Univariate distributions in standard form, inside their support. `stats` adds the rest.

The methods of each take a point or a probability, then its shape parameters. `moments` gives the mean
and the variance, for the families in which they are always finite.
"""

# Each family narrows the `*shapes` of the methods that it overrides.
# mypy: disable-error-code="misc"

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from scipy import special

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Family:
    shapes: ClassVar[tuple[str, ...]] = ()
    is_open = False  # whether the ends of the support have no density
    logpdf: Any
    cdf: Any
    sf: Any

    def support(self, *shapes: Any) -> Any:
        return -math.inf, math.inf

    def is_valid(self, *shapes: Any) -> Any:
        valid = np.True_
        for shape in shapes:
            valid = valid & (shape > 0)
        return valid

    def pdf(self, z: Any, *shapes: Any) -> Any:
        return np.exp(self.logpdf(z, *shapes))

    def logcdf(self, z: Any, *shapes: Any) -> Any:
        return _log_of_one(self.cdf(z, *shapes), self.sf(z, *shapes))

    def logsf(self, z: Any, *shapes: Any) -> Any:
        return _log_of_one(self.sf(z, *shapes), self.cdf(z, *shapes))


def _log_of_one(p: Any, complement: Any) -> Any:
    return np.where(p < 0.5, np.log(p), np.log1p(-complement))


class Symmetric(Family):
    ppf: Any

    def sf(self, z: Any, *shapes: Any) -> Any:
        return self.cdf(-z, *shapes)

    def logsf(self, z: Any, *shapes: Any) -> Any:
        return self.logcdf(-z, *shapes)

    def isf(self, q: Any, *shapes: Any) -> Any:
        return -self.ppf(q, *shapes)


class Positive(Family):
    def support(self, *shapes: Any) -> Any:
        return 0.0, math.inf


class Normal(Symmetric):
    logpdf = lambda self, z: -z * z / 2 - LOG_ROOT_TWO_PI
    cdf = lambda self, z: special.ndtr(z)
    logcdf = lambda self, z: special.log_ndtr(z)
    ppf = lambda self, q: special.ndtri(q)
    moments = lambda self: (0.0, 1.0)


class Student(Symmetric):
    shapes = ("df",)
    cdf = lambda self, z, df: special.stdtr(df, z)
    ppf = lambda self, q, df: special.stdtrit(df, q)

    def logpdf(self, z: Any, df: Any) -> Any:
        finite = -(df + 1) / 2 * np.log1p(z * z / df) - special.betaln(df / 2, 0.5) - np.log(df) / 2
        return np.where(df == math.inf, Normal().logpdf(z), finite)


class Cauchy(Symmetric):
    logpdf = lambda self, z: -math.log(math.pi) - 2 * np.log(np.hypot(1, z))
    cdf = lambda self, z: np.arctan2(1, -z) / math.pi
    ppf = lambda self, q: np.sin(math.pi * (q - 0.5)) / np.sin(math.pi * np.where(q < 0.5, q, 1 - q))


class Laplace(Symmetric):
    logpdf = lambda self, z: -np.abs(z) - math.log(2)
    cdf = lambda self, z: np.where(z > 0, 1 - np.exp(-z) / 2, np.exp(z) / 2)
    logcdf = lambda self, z: np.where(z > 0, np.log1p(-np.exp(-z) / 2), z - math.log(2))
    ppf = lambda self, q: np.where(q > 0.5, -np.log(2 - 2 * q), np.log(2 * q))
    moments = lambda self: (0.0, 2.0)


class Logistic(Symmetric):
    logpdf = lambda self, z: special.log_expit(z) + special.log_expit(-z)
    cdf = lambda self, z: special.expit(z)
    logcdf = lambda self, z: special.log_expit(z)
    ppf = lambda self, q: special.logit(q)
    moments = lambda self: (0.0, math.pi**2 / 3)


class Gumbel(Family):
    logpdf = lambda self, z: -z - np.exp(-z)
    cdf = lambda self, z: np.exp(-np.exp(-z))
    logcdf = lambda self, z: -np.exp(-z)
    sf = lambda self, z: -np.expm1(-np.exp(-z))
    ppf = lambda self, q: -np.log(-np.log(q))
    isf = lambda self, q: -np.log(-np.log1p(-q))
    moments = lambda self: (np.euler_gamma, math.pi**2 / 6)


class Uniform(Family):
    support = lambda self: (0.0, 1.0)
    logpdf = lambda self, z: np.zeros_like(z)
    cdf = ppf = lambda self, z: z
    sf = isf = lambda self, z: 1 - z
    moments = lambda self: (0.5, 1 / 12)


class Beta(Family):
    shapes = ("a", "b")
    support = lambda self, a, b: (0.0, 1.0)
    logpdf = lambda self, z, a, b: special.xlogy(a - 1, z) + special.xlog1py(b - 1, -z) - special.betaln(a, b)
    cdf = lambda self, z, a, b: special.betainc(a, b, z)
    sf = lambda self, z, a, b: special.betaincc(a, b, z)
    ppf = lambda self, q, a, b: special.betaincinv(a, b, q)
    isf = lambda self, q, a, b: 1 - special.betaincinv(b, a, q)
    moments = lambda self, a, b: (a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1)))


class Exponential(Positive):
    logpdf = logsf = lambda self, z: -z
    cdf = lambda self, z: -np.expm1(-z)
    sf = lambda self, z: np.exp(-z)
    ppf = lambda self, q: -np.log1p(-q)
    isf = lambda self, q: -np.log(q)
    moments = lambda self: (1.0, 1.0)


class HalfNormal(Positive):
    logpdf = lambda self, z: Normal().logpdf(z) + math.log(2)
    cdf = lambda self, z: special.erf(z / math.sqrt(2))
    sf = lambda self, z: special.erfc(z / math.sqrt(2))
    logsf = lambda self, z: special.log_ndtr(-z) + math.log(2)
    ppf = lambda self, q: math.sqrt(2) * special.erfinv(q)
    isf = lambda self, q: math.sqrt(2) * special.erfcinv(q)
    moments = lambda self: (math.sqrt(2 / math.pi), 1 - 2 / math.pi)


class HalfCauchy(Positive):
    logpdf = lambda self, z: Cauchy().logpdf(z) + math.log(2)
    cdf = lambda self, z: 2 / math.pi * np.arctan(z)
    sf = lambda self, z: 2 / math.pi * np.arctan2(1, z)
    ppf = lambda self, q: np.tan(math.pi / 2 * q)
    isf = lambda self, q: 1 / np.tan(math.pi / 2 * q)


class Gamma(Positive):
    shapes = ("a",)
    logpdf = lambda self, z, a: special.xlogy(a - 1, z) - z - special.gammaln(a)
    cdf = lambda self, z, a: special.gammainc(a, z)
    sf = lambda self, z, a: special.gammaincc(a, z)
    ppf = lambda self, q, a: special.gammaincinv(a, q)
    isf = lambda self, q, a: special.gammainccinv(a, q)
    moments = lambda self, a: (a, a)


class ChiSquared(Positive):
    shapes = ("df",)
    logpdf = lambda self, z, df: Gamma().logpdf(z / 2, df / 2) - math.log(2)
    cdf = lambda self, z, df: special.gammainc(df / 2, z / 2)
    sf = lambda self, z, df: special.gammaincc(df / 2, z / 2)
    ppf = lambda self, q, df: 2 * special.gammaincinv(df / 2, q)
    isf = lambda self, q, df: 2 * special.gammainccinv(df / 2, q)
    moments = lambda self, df: (df, 2 * df)


class InverseGamma(Positive):
    shapes, is_open = ("a",), True
    logpdf = lambda self, z, a: -(a + 1) * np.log(z) - 1 / z - special.gammaln(a)
    cdf = lambda self, z, a: special.gammaincc(a, 1 / z)
    sf = lambda self, z, a: special.gammainc(a, 1 / z)
    ppf = lambda self, q, a: 1 / special.gammainccinv(a, q)
    isf = lambda self, q, a: 1 / special.gammaincinv(a, q)


class LogNormal(Positive):
    shapes, is_open = ("s",), True
    logpdf = lambda self, z, s: Normal().logpdf(np.log(z) / s) - np.log(s * z)
    cdf = lambda self, z, s: special.ndtr(np.log(z) / s)
    logcdf = lambda self, z, s: special.log_ndtr(np.log(z) / s)
    sf = lambda self, z, s: special.ndtr(-np.log(z) / s)
    logsf = lambda self, z, s: special.log_ndtr(-np.log(z) / s)
    ppf = lambda self, q, s: np.exp(s * special.ndtri(q))
    isf = lambda self, q, s: np.exp(-s * special.ndtri(q))
    moments = lambda self, s: (np.exp(s * s / 2), np.exp(s * s) * np.expm1(s * s))


class Weibull(Positive):
    shapes = ("c",)
    logpdf = lambda self, z, c: np.log(c) + special.xlogy(c - 1, z) - z**c
    cdf = lambda self, z, c: -np.expm1(-(z**c))
    sf = lambda self, z, c: np.exp(-(z**c))
    logsf = lambda self, z, c: -(z**c)
    ppf = lambda self, q, c: (-np.log1p(-q)) ** (1 / c)
    isf = lambda self, q, c: (-np.log(q)) ** (1 / c)
    moments = lambda self, c: (
        special.gamma(1 + 1 / c),
        special.gamma(1 + 2 / c) - special.gamma(1 + 1 / c) ** 2,
    )


class Pareto(Family):
    shapes = ("b",)
    support = lambda self, b: (1.0, math.inf)
    logpdf = lambda self, z, b: np.log(b) - (b + 1) * np.log(z)
    cdf = lambda self, z, b: -np.expm1(-b * np.log(z))
    sf = lambda self, z, b: z**-b
    ppf = lambda self, q, b: (1 - q) ** (-1 / b)
    isf = lambda self, q, b: q ** (-1 / b)


# In these the point is a whole number, and `logpdf` is the log of its probability.
class Poisson(Positive):
    shapes = ("mu",)
    is_valid = lambda self, mu: mu >= 0
    logpdf = lambda self, k, mu: special.xlogy(k, mu) - mu - special.gammaln(k + 1)
    cdf = lambda self, k, mu: special.gammaincc(k + 1, mu)
    sf = lambda self, k, mu: special.gammainc(k + 1, mu)
    moments = lambda self, mu: (mu, mu)

    def pdf(self, k: Any, mu: Any) -> Any:
        edge = np.where(mu == 0, mu, 0)  # where the logarithm would lose the slope
        return np.where(mu == 0, edge**k * np.exp(-edge - special.gammaln(k + 1)), np.exp(self.logpdf(k, mu)))


def _trials(log_ways: Any, p: Any, successes: Any, failures: Any) -> Any:
    """Where p is 0 or 1 the logarithm would lose the slope, so powers stand in."""
    is_edge = (p == 0) | (p == 1)
    edge, ways = np.where(is_edge, p, 1), np.exp(np.minimum(log_ways, 700))
    inside = np.exp(log_ways + special.xlogy(successes, p) + special.xlog1py(failures, -p))
    return np.where(is_edge, ways * edge**successes * (1 - edge) ** failures, inside)


class Binomial(Family):
    shapes = ("n", "p")
    support = lambda self, n, p: (0.0, n)
    is_valid = lambda self, n, p: (n >= 0) & (n == np.floor(n)) & (p >= 0) & (p <= 1)
    cdf = lambda self, k, n, p: special.betaincc(k + 1, np.floor(n) - k, p)
    sf = lambda self, k, n, p: special.betainc(k + 1, np.floor(n) - k, p)
    moments = lambda self, n, p: (n * p, n * p * (1 - p))
    log_ways = lambda self, k, n: special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
    logpdf = lambda self, k, n, p: self.log_ways(k, n) + special.xlogy(k, p) + special.xlog1py(n - k, -p)
    pdf = lambda self, k, n, p: _trials(self.log_ways(k, n), p, k, n - k)


class Bernoulli(Family):
    shapes = ("p",)
    support = lambda self, p: (0.0, 1.0)
    is_valid = lambda self, p: (p >= 0) & (p <= 1)
    logpdf = lambda self, k, p: np.where(k == 1, np.log(p), np.log1p(-p))
    pdf = lambda self, k, p: np.where(k == 1, p, 1 - p)
    cdf = lambda self, k, p: 1 - p
    sf = lambda self, k, p: p
    moments = lambda self, p: (p, p * (1 - p))


class NegativeBinomial(Positive):
    shapes = ("n", "p")
    is_valid = lambda self, n, p: (n > 0) & (p > 0) & (p <= 1)
    cdf = lambda self, k, n, p: special.betainc(n, k + 1, p)
    sf = lambda self, k, n, p: special.betaincc(n, k + 1, p)
    moments = lambda self, n, p: (n * (1 - p) / p, n * (1 - p) / p**2)
    log_ways = lambda self, k, n: special.gammaln(n + k) - special.gammaln(k + 1) - special.gammaln(n)
    logpdf = lambda self, k, n, p: self.log_ways(k, n) + n * np.log(p) + special.xlog1py(k, -p)
    pdf = lambda self, k, n, p: _trials(self.log_ways(k, n), p, n, k)


class Geometric(Family):
    shapes = ("p",)
    support = lambda self, p: (1.0, math.inf)
    is_valid = lambda self, p: (p > 0) & (p <= 1)
    logpdf = lambda self, k, p: np.log(p) + special.xlog1py(k - 1, -p)
    pdf = lambda self, k, p: p * (1 - p) ** (k - 1)
    cdf = lambda self, k, p: -np.expm1(k * np.log1p(-p))
    logsf = lambda self, k, p: k * np.log1p(-p)
    sf = lambda self, k, p: (1 - p) ** k
    moments = lambda self, p: (1 / p, (1 - p) / p**2)


class FromLogTail(Family):
    """One whose upper tail has a simple logarithm, and `inverse` undoes that."""

    inverse: Any
    sf = lambda self, z, *shapes: np.exp(self.logsf(z, *shapes))
    cdf = lambda self, z, *shapes: -np.expm1(self.logsf(z, *shapes))
    ppf = lambda self, q, *shapes: self.inverse(np.log1p(-q), *shapes)
    isf = lambda self, q, *shapes: self.inverse(np.log(q), *shapes)


class Rayleigh(FromLogTail, Positive):
    is_open = True
    logpdf = lambda self, z: np.log(z) - z * z / 2
    logsf = lambda self, z: -z * z / 2
    inverse = lambda self, tail: np.sqrt(-2 * tail)
    moments = lambda self: (math.sqrt(math.pi / 2), 2 - math.pi / 2)


class LeftGumbel(FromLogTail):
    logpdf = lambda self, z: z - np.exp(z)
    logsf = lambda self, z: -np.exp(z)
    inverse = lambda self, tail: np.log(-tail)


def _bent(z: Any, c: Any) -> Any:
    """log(1 + c z) / c, smoothly through c = 0."""
    return z / special.exprel(np.log1p(c * z))


class GeneralPareto(FromLogTail):
    shapes = ("c",)
    support = lambda self, c: (0.0, np.where(c < 0, -1 / c, math.inf))
    is_valid = lambda self, c: np.isfinite(c)
    logpdf = lambda self, z, c: np.where(c * z == -1, special.xlogy(-1 - 1 / c, 0), -(1 + c) * _bent(z, c))
    logsf = lambda self, z, c: -_bent(z, c)
    inverse = lambda self, tail, c: -tail * special.exprel(-c * tail)


class GeneralExtreme(Family):
    shapes = ("c",)
    support = lambda self, c: (np.where(c < 0, 1 / c, -math.inf), np.where(c > 0, 1 / c, math.inf))
    is_valid = lambda self, c: np.isfinite(c)
    cdf = lambda self, z, c: Gumbel().cdf(_bent(z, -c))
    sf = lambda self, z, c: Gumbel().sf(_bent(z, -c))
    ppf = lambda self, q, c: (g := Gumbel().ppf(q)) * special.exprel(-c * g)
    isf = lambda self, q, c: (g := Gumbel().isf(q)) * special.exprel(-c * g)

    def logpdf(self, z: Any, c: Any) -> Any:
        inside = Gumbel().logpdf(_bent(z, -c)) + c * _bent(z, -c)
        return np.where(c * z == 1, np.where(c == 1, 0.0, -math.inf), inside)


class Maxwell(Positive):
    logpdf = lambda self, z: Normal().logpdf(z) + np.log(2 * z * z)
    cdf = lambda self, z: special.gammainc(1.5, z * z / 2)
    sf = lambda self, z: special.gammaincc(1.5, z * z / 2)
    ppf = lambda self, q: np.sqrt(2 * special.gammaincinv(1.5, q))
    isf = lambda self, q: np.sqrt(2 * special.gammainccinv(1.5, q))
    moments = lambda self: (math.sqrt(8 / math.pi), 3 - 8 / math.pi)


class Fisher(Positive):
    shapes = ("dfn", "dfd")
    cdf = lambda self, z, n, d: special.betainc(n / 2, d / 2, n * z / (n * z + d))
    sf = lambda self, z, n, d: special.betainc(d / 2, n / 2, d / (n * z + d))
    ppf = lambda self, q, n, d: d / n / (1 / special.betaincinv(n / 2, d / 2, q) - 1)
    isf = lambda self, q, n, d: 1 / self.ppf(q, d, n)

    def logpdf(self, z: Any, n: Any, d: Any) -> Any:
        powers = special.xlogy(n / 2 - 1, z) + n / 2 * np.log(n / d) - (n + d) / 2 * np.log1p(n * z / d)
        return powers - special.betaln(n / 2, d / 2)


def _log_mass(a: Any, b: Any) -> Any:
    """That of a normal distribution between a and b, from the nearer tail."""
    low, high = special.log_ndtr(np.where(a > 0, -b, a)), special.log_ndtr(np.where(a > 0, -a, b))
    return high + np.log(-np.expm1(low - high))


class TruncatedNormal(Family):
    shapes = ("a", "b")
    support = lambda self, a, b: (a, b)
    is_valid = lambda self, a, b: a < b
    logpdf = lambda self, z, a, b: Normal().logpdf(z) - _log_mass(a, b)
    cdf = lambda self, z, a, b: np.exp(_log_mass(a, z) - _log_mass(a, b))
    sf = lambda self, z, a, b: self.cdf(-z, -b, -a)
    isf = lambda self, q, a, b: -self.ppf(q, -b, -a)

    def ppf(self, q: Any, a: Any, b: Any) -> Any:
        side = np.where(a > 0, -1, 1)
        return side * special.ndtri((1 - q) * special.ndtr(side * a) + q * special.ndtr(side * b))


CONTINUOUS = {
    "rayleigh": Rayleigh,
    "gumbel_l": LeftGumbel,
    "genpareto": GeneralPareto,
    "genextreme": GeneralExtreme,
    "maxwell": Maxwell,
    "f": Fisher,
    "truncnorm": TruncatedNormal,
    "norm": Normal,
    "t": Student,
    "cauchy": Cauchy,
    "laplace": Laplace,
    "logistic": Logistic,
    "gumbel_r": Gumbel,
    "uniform": Uniform,
    "beta": Beta,
    "expon": Exponential,
    "halfnorm": HalfNormal,
    "halfcauchy": HalfCauchy,
    "gamma": Gamma,
    "chi2": ChiSquared,
    "invgamma": InverseGamma,
    "lognorm": LogNormal,
    "weibull_min": Weibull,
    "pareto": Pareto,
}
DISCRETE = {
    "poisson": Poisson,
    "binom": Binomial,
    "bernoulli": Bernoulli,
    "nbinom": NegativeBinomial,
    "geom": Geometric,
}
