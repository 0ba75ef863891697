"""The negative log marginal likelihood of a squared-exponential Gaussian process, on simulated data."""

import numpy as np
from scipy.linalg import solve_triangular


def loss(log_scales, x, y):
    length, signal, noise = np.exp(log_scales)
    gaps = (x[:, None] - x[None, :]) / length
    covariance = signal**2 * np.exp(-0.5 * gaps**2) + noise**2 * np.eye(len(x))
    factor = np.linalg.cholesky(covariance)
    whitened = solve_triangular(factor, y, lower=True)
    return 0.5 * np.sum(whitened**2) + np.sum(np.log(np.diag(factor))) + 0.5 * len(x) * np.log(2.0 * np.pi)


def simulate(rng, points):
    x = rng.uniform(0.0, 10.0, points)
    return np.log([1.5, 0.8, 0.3]), x, np.sin(x) + 0.2 * rng.normal(size=points)
