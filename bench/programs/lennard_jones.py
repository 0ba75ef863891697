"""The Lennard-Jones energy of a cluster of atoms near a cubic lattice."""

import numpy as np


def pair_energy(squared_distance):
    attraction = 1.0 / squared_distance**3
    return 4.0 * (attraction**2 - attraction)


def loss(positions):
    energy = 0.0
    for i in range(len(positions)):
        for j in range(i):
            gap = positions[i] - positions[j]
            energy += pair_energy(gap @ gap)
    return energy


def simulate(rng, side):
    lattice = 1.15 * np.array(list(np.ndindex(side, side, side)))
    return (lattice + 0.03 * rng.normal(size=lattice.shape),)
