"""The derivative operators that random programs call. `duals` has its own version of each."""

import numpy as np

import adc


def forward(g, at, direction):
    return adc.jvp(g, (at,), (direction,))[1]


def reverse(g, at, direction):
    return np.sum((direction * 1.0) * adc.grad(g)(at))  # g may write to the direction


def recomputed(g, at):
    return adc.checkpoint(g)(at * 1.0)
