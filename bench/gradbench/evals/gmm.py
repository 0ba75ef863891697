"""The log posterior of a Gaussian mixture with a Wishart prior on its precisions."""

import math

import numpy as np

from adc import grad, jit
from bench.gradbench.evals.lse import logsumexp


def precision_factor(log_diagonal, below):
    factor = np.diag(np.exp(log_diagonal))
    d, start = len(factor), 0
    for j in range(d - 1):
        stop = start + d - 1 - j
        factor[j + 1 :, j] = below[start:stop]
        start = stop
    return factor


def log_wishart(q, l, m, gamma):
    k, d = q.shape
    freedom = d + m + 1
    log_gamma = d * (d - 1) / 4 * math.log(math.pi) + sum(math.lgamma((freedom - j) / 2) for j in range(d))
    normaliser = freedom * d * math.log(gamma / math.sqrt(2.0)) - log_gamma
    return k * normaliser + m * np.sum(q) - gamma**2 / 2 * (np.sum(np.exp(q) ** 2) + np.sum(l**2))


def log_posterior(parameters, x, m, gamma):
    alpha, mu, q, l = parameters["alpha"], parameters["mu"], parameters["q"], parameters["l"]
    n, d = x.shape
    scores = np.empty((n, len(alpha)))
    for c in range(len(alpha)):
        whitened = (x - mu[c]) @ precision_factor(q[c], l[c]).T
        scores[:, c] = alpha[c] + np.sum(q[c]) - 0.5 * np.sum(whitened**2, axis=1)
    likelihood = sum(logsumexp(row) for row in scores) - n * logsumexp(alpha)
    return likelihood - n * d / 2 * math.log(2 * math.pi) + log_wishart(q, l, m, gamma)


def arguments(d, k, n, x, m, gamma, **parameters):
    arrays = {name: np.array(parameters[name], float) for name in ("alpha", "mu", "q", "l")}
    return arrays, np.array(x, float), m, float(gamma)


FUNCTIONS = {"objective": jit(log_posterior), "jacobian": grad(log_posterior)}
