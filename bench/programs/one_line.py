"""So little arithmetic that the time is the cost of a call."""

import math


def loss(x):
    return x * math.sin(x)


def simulate(rng):
    return (rng.uniform(0.5, 1.5),)
