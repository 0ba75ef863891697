"""Logistic regression with a ridge penalty, on simulated data."""

import numpy as np


def loss(weights, features, labels):
    logits = features @ weights
    return np.mean(np.logaddexp(0.0, logits) - labels * logits) + 0.01 * np.sum(weights**2)


def simulate(rng, samples, features):
    weights, true_weights = rng.normal(size=(2, features)) / np.sqrt(features)
    inputs = rng.normal(size=(samples, features))
    labels = inputs @ true_weights + rng.logistic(size=samples) > 0.0
    return weights, inputs, labels.astype(float)
