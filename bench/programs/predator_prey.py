"""Fitting the Lotka-Volterra equations to simulated counts, through a Runge-Kutta integrator."""

import numpy as np

DT = 0.01
START = np.array([1.0, 0.5])


def births_less_deaths(rates, prey, predators):
    birth, predation, death, conversion = rates
    return [(birth - predation * predators) * prey, (conversion * prey - death) * predators]


def growth(rates, state):
    return np.array(births_less_deaths(rates, *state))


def advance(rates, state):
    k1 = growth(rates, state)
    k2 = growth(rates, state + DT / 2 * k1)
    k3 = growth(rates, state + DT / 2 * k2)
    k4 = growth(rates, state + DT * k3)
    return state + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def loss(rates, counts):
    state, total = START, 0.0
    for count in counts:
        state = advance(rates, state)
        total += np.sum((state - count) ** 2)
    return total / len(counts)


def simulate(rng, steps):
    state, counts = START, 0.05 * rng.normal(size=(steps, 2))
    for t in range(steps):
        state = advance((1.0, 0.9, 1.1, 0.7), state)
        counts[t] += state
    return np.array([1.05, 0.85, 1.0, 0.75]), counts
