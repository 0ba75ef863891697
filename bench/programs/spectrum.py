"""Ten parameters, for three peaks on a flat background, fitted to a simulated spectrum."""

import numpy as np


def model(parameters, x):
    heights, centres, widths = parameters[:9].reshape(3, 3, 1)
    return parameters[9] + np.sum(heights * np.exp(-0.5 * ((x - centres) / widths) ** 2), axis=0)


def loss(parameters, x, y):
    return np.mean((model(parameters, x) - y) ** 2)


def simulate(rng, points):
    truth = np.array([1.0, 2.0, 1.5, 2.0, 5.0, 7.5, 0.5, 0.8, 0.6, 0.3])
    x = np.linspace(0.0, 10.0, points)
    return truth * rng.uniform(0.8, 1.2, 10), x, model(truth, x) + 0.05 * rng.normal(size=points)
