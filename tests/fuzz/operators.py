"""The derivative operators that random programs call. `duals` has its own version of each."""

import math

import numpy as np

import adc


def forward(g, at, direction):
    return adc.jvp(g, (at,), (direction,))[1]


def reverse(g, at, direction):
    return np.sum((direction * 1.0) * adc.grad(g)(at))  # g may write to the direction


def recomputed(g, at):
    return adc.checkpoint(g)(at * 1.0)


# Only their rules have the derivative, so it shows if one is lost.
ruled = adc.custom_jvp(lambda x: math.sin(adc.stop_gradient(x)))
ruled.defjvp(lambda p, t: (ruled(p[0]), math.cos(p[0]) * t[0]))
ruled_back = adc.custom_vjp(lambda x: math.sin(adc.stop_gradient(x)))
ruled_back.defvjp(lambda x: (ruled_back(x), x), lambda x, bar: (math.cos(x) * bar,))


def with_rule(g, at):
    """The rule is only for the argument, and `g` may capture more."""
    f = adc.custom_jvp(lambda x: g(x))
    f.defjvp(lambda p, t: (f(p[0]), forward(g, p[0], 1.0) * t[0]))
    return f(at * 1.0)
