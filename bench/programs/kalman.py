"""The negative log likelihood of a Kalman filter that tracks a point in the plane, on simulated data.

The state is position and velocity; the parameters are four process and two measurement variances.
"""

import numpy as np

TRANSITION = np.eye(4) + 0.1 * np.eye(4, k=2)
SENSOR = np.eye(2, 4)


def invert(matrix):
    return np.linalg.inv(matrix), np.linalg.det(matrix)


def assimilate(state, measurement, process_noise, sensor_noise):
    mean, covariance, total = state
    mean = TRANSITION @ mean
    covariance = TRANSITION @ covariance @ TRANSITION.T + process_noise
    residual = measurement - SENSOR @ mean
    spread = SENSOR @ covariance @ SENSOR.T + sensor_noise
    precision, determinant = invert(spread)
    gain = covariance @ SENSOR.T @ precision
    surprise = 0.5 * (residual @ precision @ residual + np.log(determinant))
    return mean + gain @ residual, covariance - gain @ spread @ gain.T, total + surprise


def run_filter(state, measurements, process_noise, sensor_noise):
    for measurement in measurements:
        state = assimilate(state, measurement, process_noise, sensor_noise)
    return state


def loss(log_variances, measurements):
    variances = np.exp(log_variances)
    prior = (np.zeros(4), np.eye(4), 0.0)
    _, _, total = run_filter(prior, measurements, np.diag(variances[:4]), np.diag(variances[4:]))
    return total


def simulate(rng, steps):
    state, measurements = np.zeros(4), np.empty((steps, 2))
    for t in range(steps):
        state = TRANSITION @ state + 0.1 * rng.normal(size=4)
        measurements[t] = SENSOR @ state + 0.5 * rng.normal(size=2)
    return np.log([0.02, 0.02, 0.03, 0.03, 0.4, 0.4]), measurements
