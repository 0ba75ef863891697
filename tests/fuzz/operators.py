"""The derivative operators that random programs call. `duals` has its own version of each."""

import numpy as np

import adc


def forward(g, at, direction):
    return adc.jvp(g, (at,), (direction,))[1]


def reverse(g, at, direction):
    return np.sum(adc.grad(g)(at) * direction)


def recomputed(g, at):
    return adc.checkpoint(g)(at * 1.0)
