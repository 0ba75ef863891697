"""The questions of adc.prob, on simulated data."""

import itertools
import math
from functools import partial

import numpy as np

import adc
from adc.prob import (
    categorical,
    evidence,
    explore,
    factor,
    flip,
    hmm,
    log_evidence,
    marginal,
    most_likely,
    probability,
)
from bench.breadth.cases import Case, square
from bench.prob.programs import EMISSION, SYMBOLS, bob, chain

SEEN = np.random.default_rng(0).integers(SYMBOLS, size=100_000).tolist()  # simulated noise
READINGS = np.random.default_rng(0).normal(size=100_000)


def ruin(p, stake, goal):
    while 0 < stake < goal:
        stake += 1 if flip(p) else -1
    return stake == goal


def regimes(p, readings):
    state = 0
    for reading in readings:
        state = state if flip(p) else 1 - state
        factor(math.exp(-((reading - state * p) ** 2) / 2))


def mixture(p, seen):
    factor(EMISSION[flip(p)][seen])


def moves(p):
    return [[p if i == j else (1 - p) / 2 for j in range(3)] for i in range(3)]


def asking(question, data_of=int):
    """Each call has a new number."""

    def prepare(size):
        numbers, data = itertools.count(0.5, 1e-5), data_of(size)
        return lambda: question(next(numbers), data)

    return prepare


def symbols(n):
    return SEEN[:n]


def likelihood(p, seen):
    return log_evidence(chain, moves(p), EMISSION, seen)


def winning(p, goal):
    return probability(ruin, p, goal // 2, goal)


def on_arrays(function, states, steps):
    tables = np.random.default_rng(0).dirichlet(np.ones(states), 1 + states + steps)
    return partial(function, tables[0], tables[1 : 1 + states], tables[1 + states :])


CASES = [
    Case("`marginal`: depth of the Schelling game", 300, asking(lambda p, n: marginal(bob, n, p))),
    Case("`marginal`: results", 2000, asking(lambda p, n: marginal(lambda: categorical(range(n)) + flip(p)))),
    Case("`probability`: states of a gambler's ruin", 1000, asking(winning)),
    Case("`grad` of `probability`: the same", 1000, asking(adc.grad(winning))),
    Case("`log_evidence`: steps of an HMM", 500, asking(likelihood, symbols)),
    Case("`grad` of `log_evidence`: the same", 500, asking(adc.grad(likelihood), symbols)),
    Case(
        "`log_evidence`: steps of a Gaussian HMM",
        500,
        asking(partial(log_evidence, regimes), lambda n: READINGS[:n]),
    ),
    Case(
        "`evidence`: separate calls",
        100,
        asking(lambda p, data: [evidence(mixture, p, seen) for seen in data], symbols),
    ),
    Case(
        "`most_likely` with choices: steps",
        300,
        asking(lambda p, seen: most_likely(chain, moves(p), EMISSION, seen, choices=True), symbols),
    ),
    Case("`explore`: states", 1000, asking(lambda p, n: explore(ruin, p, n // 2, n)), repeats=False),
    Case("`hmm.forward`: steps", 10_000, partial(on_arrays, hmm.forward, 8)),
    Case("`hmm.viterbi`: steps", 10_000, partial(on_arrays, hmm.viterbi, 8)),
    Case("`hmm.posteriors`: states", 20, partial(on_arrays, hmm.posteriors, steps=1000), square),
]
