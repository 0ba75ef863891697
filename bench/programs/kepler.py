"""Fitting eccentricities to simulated orbital radii, with Newton's method on Kepler's equation for each."""

import math

import numpy as np


def newton_step(anomaly, eccentricity, mean_anomaly):
    error = anomaly - eccentricity * math.sin(anomaly) - mean_anomaly
    return error / (1.0 - eccentricity * math.cos(anomaly))


def eccentric_anomaly(eccentricity, mean_anomaly):
    anomaly, step = mean_anomaly, 1.0
    while abs(step) > 1e-10:
        step = newton_step(anomaly, eccentricity, mean_anomaly)
        anomaly -= step
    return anomaly


def radius(eccentricity, mean_anomaly):
    return 1.0 - eccentricity * math.cos(eccentric_anomaly(eccentricity, mean_anomaly))


def loss(eccentricities, mean_anomalies, radii):
    return sum((radius(e, m) - r) ** 2 for e, m, r in zip(eccentricities, mean_anomalies, radii))


def simulate(rng, orbits):
    guess, truth = rng.uniform(0.0, 0.8, (2, orbits))
    mean_anomalies = rng.uniform(0.0, 2.0 * np.pi, orbits)
    return guess, mean_anomalies, np.array(list(map(radius, truth, mean_anomalies)))
