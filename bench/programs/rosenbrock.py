"""On a short vector, the time is the cost of passing an array in and getting one back."""

import numpy as np


def loss(x):
    return np.sum(100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1.0 - x[:-1]) ** 2)


def simulate(rng, length):
    return (rng.normal(size=length),)
