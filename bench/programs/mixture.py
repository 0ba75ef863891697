"""The negative log likelihood of a mixture of axis-aligned Gaussians, on simulated data."""

import numpy as np


def logsumexp(scores):
    largest = np.max(scores, axis=-1, keepdims=True)
    return largest[..., 0] + np.log(np.sum(np.exp(scores - largest), axis=-1))


def squared_distances(x, means, log_scales):
    return np.sum(((x[:, None, :] - means) * np.exp(-log_scales)) ** 2, axis=2)


def loss(parameters, x):
    logits, means, log_scales = parameters
    scores = logits - np.sum(log_scales, axis=1) - 0.5 * squared_distances(x, means, log_scales)
    return logsumexp(logits) - np.mean(logsumexp(scores))


def simulate(rng, samples, components, dimensions):
    means, centres, log_scales = rng.normal(size=(3, components, dimensions))
    x = centres[rng.integers(components, size=samples)] + rng.normal(size=(samples, dimensions))
    return (rng.normal(size=components), means, 0.1 * log_scales), x
