"""A determinant by Laplace expansion, which the eval prescribes."""

import numpy as np

from adc import grad, jit


def minor(matrix, row, following):
    """The columns that remain are a ring linked by `following`, whose last entry is the head."""
    head = len(matrix)
    previous, column = head, following[head]
    if row == head - 1:
        return matrix[row, column]
    total, sign = 0.0, 1.0
    while column != head:
        following[previous] = following[column]
        total += sign * matrix[row, column] * minor(matrix, row + 1, following)
        following[previous] = column
        previous, column, sign = column, following[column], -sign
    return total


def determinant(matrix):
    links = len(matrix) + 1
    return minor(matrix, 0, np.arange(1, links + 1) % links)


def arguments(A, ell):
    return (np.array(A, float).reshape(ell, ell),)


def report(function, result):
    return result.ravel() if function == "gradient" else result


FUNCTIONS = {"primal": jit(determinant), "gradient": grad(determinant)}
