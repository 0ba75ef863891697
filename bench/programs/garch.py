"""The negative log likelihood of a GARCH(1, 1) model of volatility, on simulated returns."""

import math

import numpy as np


def next_variance(parameters, variance, change):
    floor, reaction, persistence = parameters
    return floor + reaction * change**2 + persistence * variance


def surprise(variance, change):
    return 0.5 * (math.log(variance) + change**2 / variance)


def loss(parameters, returns):
    variance, total = 1.0, 0.0
    for change in returns:
        total += surprise(variance, change)
        variance = next_variance(parameters, variance, change)
    return total


def simulate(rng, steps):
    variance, returns = 1.0, rng.normal(size=steps)
    for t in range(steps):
        returns[t] *= math.sqrt(variance)
        variance = next_variance((0.1, 0.1, 0.8), variance, returns[t])
    return np.array([0.3, 0.2, 0.6]), returns
