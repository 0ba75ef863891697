"""The cross-entropy of a classifier with two hidden layers, on simulated data."""

from itertools import pairwise

import numpy as np

CLASSES = 10


def loss(layers, inputs, one_hot_labels):
    activations = inputs
    for weights, bias in layers[:-1]:
        activations = np.tanh(activations @ weights + bias)
    weights, bias = layers[-1]
    logits = activations @ weights + bias
    logits = logits - np.max(logits, axis=1, keepdims=True)
    log_probabilities = logits - np.log(np.sum(np.exp(logits), axis=1, keepdims=True))
    return -np.sum(one_hot_labels * log_probabilities) / len(inputs)


def simulate(rng, samples, width):
    layers = tuple(
        (rng.normal(size=(fan_in, fan_out)) / np.sqrt(fan_in), 0.1 * rng.normal(size=fan_out))
        for fan_in, fan_out in pairwise((width, width, width, CLASSES))
    )
    labels = rng.integers(CLASSES, size=samples)
    return layers, rng.normal(size=(samples, width)), np.eye(CLASSES)[labels]
