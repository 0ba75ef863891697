"""The squared error of a polynomial fitted to the sign function."""

import numpy as np

from adc import grad, jit


def squared_error(coefficients, n):
    total = 0.0
    for i in range(n):
        t = -1.0 + 2.0 * i / (n - 1)
        residual, power = np.sign(t), 1.0
        for coefficient in coefficients:
            residual -= coefficient * power
            power *= t
        total += residual**2
    return total / 2.0


def arguments(x, n):
    return np.array(x, float), n


FUNCTIONS = {"primal": jit(squared_error), "gradient": grad(squared_error)}
