import random

import numpy as np

from tests.library.cases import case, floats


def seeded_module(seed):
    np.random.seed(seed)
    return np.random


def with_each_generator(draw, *args):
    for make in (np.random.default_rng, np.random.RandomState, seeded_module):
        case(lambda *args, make=make: draw(make(7), *args), *args)


def reparameterised(rng, loc, s):
    return (
        (rng.normal(loc, s), rng.normal(s, size=(2, 3)), rng.normal(), rng.uniform(loc, 2 + s, (2, 3))),
        (rng.lognormal(loc, s), rng.exponential(s), rng.laplace(loc, s), rng.gumbel(scale=s, size=2)),
        (rng.logistic(loc), rng.gamma(2.5, s, 3), rng.rayleigh(s), rng.weibull(s, 2), rng.pareto(3 + s)),
        rng.triangular(loc - 2, s, 3, (2, 3)),
        rng.multivariate_normal(loc[:2], [[s, 0.2], [0.2, 2.0]], 3),
    )


def without_parameters(rng, x):
    return (
        (
            x * rng.random(),
            x * rng.standard_normal(3),
            rng.standard_exponential((1, 2)),
            rng.standard_cauchy(),
        ),
        (
            rng.standard_t(3),
            rng.chisquare([1, 2]),
            rng.standard_gamma(2.0),
            rng.beta(1, 2, size=2),
            rng.power(2),
        ),
        (rng.f(2, 3), rng.vonmises(0, 1), rng.wald(1, 2), rng.dirichlet([1, 2, 3], 2)),
        (
            rng.poisson(2 + x),
            rng.poisson(),
            rng.binomial(5, 0.3, 2),
            rng.negative_binomial(2, 0.5),
            rng.zipf(2),
        ),
        (
            rng.geometric(0.2),
            rng.logseries(0.5),
            rng.hypergeometric(3, 4, 2),
            rng.multinomial(5, [0.2, 0.8], 3),
        ),
    )


def picking(rng, x):
    rows, items = x.copy(), [x[0, 0], x[1, 1], x[2, 0]]
    rng.shuffle(rows)
    rng.shuffle(items)
    return (
        (rows, items, rng.permutation(5), rng.permutation(x), rng.choice(4), rng.choice(x[:, 0])),
        (rng.choice(len(x), 2, replace=False), rng.choice(x[0], size=(2, 2), p=[0.3, 0.7])),
    )


with_each_generator(reparameterised, floats(3), 0.8)
with_each_generator(without_parameters, floats(3))
with_each_generator(picking, floats(4, 2))


def particular(x, seed):
    rng, old = np.random.default_rng(seed), np.random.RandomState(seed)
    cov = np.diag(x**2 + 1) + 0.1
    return (
        (rng.integers(5), rng.integers(1, 9, 3, np.int32, endpoint=True), rng.random(2, dtype=np.float32)),
        (rng.choice(cov, 2, axis=1), rng.multivariate_normal(x, cov, method="cholesky")),
        (old.randint(5), old.randint(1, 9, (2,)), old.rand(), x * old.randn(2, 3), old.random_sample(2)),
    )


case(particular, floats(3), 5)


def standard_library(rng, a, b):
    items = [a, b, a * b, a - b]
    rng.shuffle(items)
    return (
        (rng.random(), rng.uniform(a, b), rng.gauss(a, b), rng.normalvariate(a, b), rng.lognormvariate(a, b)),
        (rng.expovariate(b), rng.gammavariate(2.5, b), rng.paretovariate(b), rng.weibullvariate(a, b)),
        (rng.triangular(a, 3, b), rng.betavariate(1, 2), rng.vonmisesvariate(0, 1), rng.randint(1, 6)),
        (
            rng.randrange(9),
            items,
            rng.choice(items),
            rng.choices(items, [1, 2, 3, 4], k=3),
            rng.sample(items, 2),
        ),
    )


case(lambda a, b: standard_library(random.Random(3), a, b), 0.4, 1.6)
case(lambda a, b: (random.seed(3), standard_library(random, a, b))[1], 0.4, 1.6)
