"""Recovering a plate's diffusivity from its final temperature, on simulated data."""

import numpy as np


def laplacian(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4.0 * u[1:-1, 1:-1]


def diffuse(diffusivity, initial, steps):
    u = initial.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] += diffusivity * laplacian(u)
    return u


def loss(diffusivity, initial, observed, steps):
    return np.sum((diffuse(diffusivity, initial, steps) - observed) ** 2)


def simulate(rng, side, steps):
    # The scheme is stable below 0.25.
    guess, truth = rng.uniform(0.05, 0.2, (2, side - 2, side - 2))
    initial = rng.uniform(size=(side, side))
    return guess, initial, diffuse(truth, initial, steps), steps
