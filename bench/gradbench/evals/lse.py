"""The logarithm of a sum of exponentials."""

import numpy as np

from adc import grad, jit


def logsumexp(x):
    largest = np.max(x)
    return largest + np.log(np.sum(np.exp(x - largest)))


def arguments(x):
    return (np.array(x, float),)


FUNCTIONS = {"primal": jit(logsumexp), "gradient": grad(logsumexp)}
