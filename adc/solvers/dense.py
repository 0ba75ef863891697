"""The best step within a trust region, for a quadratic model that is held as a matrix."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from adc.solvers.structures import Vector
from adc.staging.apart import apart

FLAT = 1e-14  # a curvature this much below the largest is rounding error
_MATRIX, _VECTOR, _NUMBER, _FLAG = ("float64", 2), ("float64", 1), ("float64", 0), ("bool", 0)


class Step(NamedTuple):
    change: Vector
    curvature: Any  # change @ matrix @ change
    is_newton: Any  # it reaches the model's minimum, so it estimates the error
    reach: Any  # the distance to that minimum, or infinity if there is no single one


def length(vector: Vector) -> Any:
    return np.sqrt(vector @ vector)


def natural_scale(matrix: Any) -> Vector:
    """Units for the variables, in which a symmetric matrix has entries of about one. Zero for a zero row."""
    size = np.abs(matrix)
    # The second term speaks for a variable that is curved only together with others.
    coupled = np.max(size * (size / (np.max(size, axis=1) + 1e-300)), axis=1)
    return np.sqrt(np.maximum(np.diag(size), coupled))


def in_units(matrix: Any, x: Vector, before: Vector, is_cautious: Any) -> tuple[Any, ...]:
    """(the matrix in new units, those units, the natural ones, how far rounding blurs each variable).

    In natural units, a variable that has little effect would fly off to where it has none. Cautious units are
    the same for all. The others remember larger units from `before`.
    """
    natural = natural_scale(matrix)
    largest = np.max(natural) or 1.0
    natural = np.where(natural > 0, natural, largest)
    scale = np.maximum(natural, np.where(is_cautious, largest, np.minimum(before, 1e3 * natural)))
    rounding = 1e-15 * ((np.abs(matrix) / natural[:, None]) @ np.abs(x)) / natural + 1e-300
    return matrix / scale / scale[:, None], scale, natural, rounding


def open_way(direction: Vector, inwards: Vector) -> Any:
    """1 or -1: the way in which less of a direction leaves through the bounds."""
    return -1.0 if inwards @ (direction * np.abs(direction)) < 0 else 1.0


def trust_step(matrix: Any, gradient: Vector, radius: Any, noise: Any, inwards: Vector) -> tuple[Any, ...]:
    """Minimise `gradient @ s + s @ matrix @ s / 2` over `length(s) <= radius`, as Moré and Sorensen do.

    Slopes up to `noise` are ignored along flat directions. A saddle is left the way that `inwards` favours.
    Gives the fields of a Step, and then a direction in which the model is flat, or zero.
    """
    size, attempts = len(gradient), 0
    reach, change, loose = np.float64(np.inf), np.zeros(size), np.zeros(size)
    damping: Any = np.float64(0.0)
    is_newton: Any = np.False_
    while True:
        try:
            factor = np.linalg.cholesky(matrix + damping * np.eye(size))
        except np.linalg.LinAlgError:
            factor = np.zeros((size, size))
        attempts += 1
        if np.all(np.diag(factor) ** 2 > FLAT * np.abs(np.diag(matrix))):
            change = -cho_solve((factor, True), gradient, check_finite=False).reshape(size)
            taken = length(change)
            is_newton, reach = attempts == 1, taken if attempts == 1 else reach
            is_hard = (attempts > 1) & ((taken < 0.01 * radius) | (attempts == 2) & (reach == np.inf))
            if ~is_hard & ((taken <= 1.1 * radius) | (attempts >= 30)):
                break
            if not is_hard:
                unit = solve_triangular(factor, change / taken, lower=True, check_finite=False)
                damping += (taken / radius - 1) / (unit @ unit)
        else:  # if the least damping is enough, the model is flat and does not fall
            is_hard = np.bool_(attempts >= 30)
            damping = (
                max(3 * damping, 0.2 * length(gradient) / radius, 1e-5) if attempts > 1 else damping + 1e-9
            )
        if is_hard:
            change, is_newton, loose = _spectral_step(matrix, gradient, radius, noise, inwards)
            change, loose = change.reshape(size), loose.reshape(size)
            break
    return change, change @ matrix @ change, is_newton, reach, loose


@apart(_VECTOR, _FLAG, _VECTOR)
def _spectral_step(
    matrix: Any, gradient: Vector, radius: Any, noise: Any, inwards: Vector
) -> tuple[Vector, bool, Vector]:
    """For a model with flat directions, or near a saddle."""
    curvatures, axes = np.linalg.eigh(matrix)
    flat = FLAT * np.max(np.abs(curvatures))
    slopes = gradient @ axes
    slopes = np.where((curvatures <= flat) & (np.abs(slopes) <= noise), 0.0, slopes)
    falls = curvatures[0] < -1e4 * flat
    shifted = np.maximum(curvatures - curvatures[0] if falls else curvatures, 0.0)
    damping = max(np.max(np.abs(slopes) / radius - shifted), 0.0)  # no less will do
    moves, size = np.zeros(len(slopes)), np.float64(0.0)
    for _ in range(20):
        stiffness = np.where(slopes != 0, shifted + damping, 1.0)
        moves = -slopes / stiffness
        size = length(moves)
        if size <= 1.1 * radius:
            break
        damping += (size / radius - 1) / np.sum((moves / size) ** 2 / stiffness)
    change = axes @ moves
    if falls and damping == 0 and size < radius:  # at a saddle, the gradient does not show the way down
        change += open_way(axes[:, 0], inwards) * np.sqrt(radius - size) * np.sqrt(radius + size) * axes[:, 0]
    return change, bool(damping == 0 and not falls), axes @ np.where(curvatures <= flat, 1.0, 0.0)


in_units_apart = apart(_MATRIX, _VECTOR, _VECTOR, _VECTOR)(in_units)
trust_step_apart = apart(_VECTOR, _NUMBER, _FLAG, _NUMBER, _VECTOR)(trust_step)


@apart(_VECTOR, _NUMBER, _FLAG)
def fitting_step(columns: Any, residuals: Vector, radius: Any) -> tuple[Any, ...]:
    """`trust_step` for `length(residuals + s @ columns)`. Its matrix would lose half of the digits."""
    axes, gains, modes = np.linalg.svd(columns, full_matrices=False)
    counts = gains > 10 * FLAT * gains[0]
    matrix, slopes = (
        np.diag(np.where(counts, gains * gains, 1.0)),
        np.where(counts, gains * (modes @ residuals), 0.0),
    )
    moves, curvature, is_newton = trust_step_apart(matrix, slopes, radius, np.float64(0.0), 0 * gains)[:3]
    return axes @ moves, curvature, is_newton
