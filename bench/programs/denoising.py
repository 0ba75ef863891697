"""The smoothed total-variation energy of an image, against a simulated noisy one."""

import numpy as np


def loss(image, noisy):
    down = image[1:, :-1] - image[:-1, :-1]
    across = image[:-1, 1:] - image[:-1, :-1]
    return 0.5 * np.sum((image - noisy) ** 2) + 0.2 * np.sum(np.sqrt(down**2 + across**2 + 0.01))


def simulate(rng, side):
    return tuple(np.tri(side) + 0.2 * rng.normal(size=(side, side)) for _ in range(2))
