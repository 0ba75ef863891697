"""The soft dynamic-time-warping distance between two simulated series."""

import numpy as np

# Finite, because the peers make NaNs of infinite borders.
UNREACHABLE = 1e9


def soft_minimum(a, b, c):
    least = np.minimum(np.minimum(a, b), c)
    return least - np.log(np.exp(least - a) + np.exp(least - b) + np.exp(least - c))


def loss(x, y):
    table = np.full((len(x) + 1, len(y) + 1), UNREACHABLE)
    table[0, 0] = 0.0
    for i in range(len(x)):
        for j in range(len(y)):
            best = soft_minimum(table[i, j], table[i, j + 1], table[i + 1, j])
            table[i + 1, j + 1] = (x[i] - y[j]) ** 2 + best
    return table[-1, -1]


def simulate(rng, length):
    t = np.linspace(0.0, 1.0, length)
    return tuple(np.sin(10.0 * t**power) + 0.2 * rng.normal(size=length) for power in (1.0, 1.5))
