"""A chain of linear differential equations, by the classical Runge-Kutta method."""

import numpy as np

from adc import grad, jit


def slope(x, y):
    dy = np.empty_like(y)
    dy[0] = x[0]
    dy[1:] = x[1:] * y[:-1]
    return dy


def integrate(x, steps):
    h = 2.0 / steps
    y = np.zeros_like(x)
    for _ in range(steps):
        k1 = slope(x, y)
        k2 = slope(x, y + h / 2 * k1)
        k3 = slope(x, y + h / 2 * k2)
        k4 = slope(x, y + h * k3)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return y


def last_component(x, steps):
    return integrate(x, steps)[-1]


def arguments(x, s):
    return np.array(x, float), s


FUNCTIONS = {"primal": jit(integrate), "gradient": grad(last_component)}
