"""The solvers, on simulated problems whose conditioning does not depend on their size."""

from functools import partial

import numpy as np

import adc
from bench.breadth.cases import Case, cube
from bench.breadth.operators import vector


def coupled(x, b):
    return 3 * x + 0.1 * x**3 - np.roll(x, 1) - b


def energy(x, b):
    return np.sum(np.cosh(x - b)) + np.sum((x[1:] - x[:-1]) ** 2)


def root(b):
    return adc.root(lambda x: coupled(x, b), np.zeros(len(b)))


def fixed_point(b):
    return adc.fixed_point(lambda x: 0.5 * np.cos(np.roll(x, 1)) + b, np.zeros(len(b)))


def minimum(b, **constraints):
    return adc.argmin(lambda x: energy(x, b), np.zeros(len(b)), **constraints)


def maximum(b):
    return adc.argmax(lambda x: -energy(x, b), np.zeros(len(b)))


def least_squares(b):
    return adc.least_squares(lambda x: coupled(x, b), np.zeros(len(b)))


def decay(y):
    t = np.linspace(0, 2, len(y))
    return adc.least_squares(lambda p: p[0] * np.exp(-p[1] * t) - np.exp(-t) - 0.1 * y, np.ones(2))


def equalities(n):
    rows = np.random.default_rng(0).normal(size=(n // 10, n))
    return partial(minimum, vector(n), equalities=(rows, np.ones(len(rows))))


def solving(solver, **options):
    return lambda n: partial(solver, vector(n), **options)


def slope_of(solver):
    return solving(adc.grad(lambda b: np.sum(solver(b) ** 2)))


CASES = [
    Case("`root`: unknowns", 100, solving(root)),
    Case("`fixed_point`: unknowns", 100, solving(fixed_point)),
    Case("`argmin`: unknowns", 100, solving(minimum)),
    Case("`argmax`: unknowns", 1000, solving(maximum)),
    Case("`argmin` in a box: unknowns", 100, solving(minimum, bounds=(0.4, 0.6))),
    Case("`argmin` on a simplex: unknowns", 100, solving(minimum, simplex=True)),
    Case("`argmin` with a tenth as many equalities: unknowns", 50, equalities, cube),
    Case("`least_squares`: unknowns", 300, solving(least_squares)),
    Case("`least_squares`: residuals", 1000, solving(decay)),
    Case("`grad` of `argmin`: unknowns", 200, slope_of(minimum)),
]
