"""Where the variables may go, in the terms of Wolfe's reduced gradient.

Each equality is solved for one *basic* variable. The others are *free*, or held at a bound. A *reduced*
vector has an entry for every variable, which is zero unless it is free. Minimising over a face of the
region is then an unconstrained problem in the free variables.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.solvers.structures import Vector


class Everywhere:
    """No constraints. This is also the interface of the other regions."""

    def enter(self, x: Vector) -> tuple[Vector, bool]:
        """A point of the region near `x`, and whether there is one."""
        return x, True

    def admits(self, x: Vector, gradient: Vector) -> Any:
        """Whether the gradient is finite wherever it matters."""
        return np.all(np.isfinite(gradient))

    def escapes(self, x: Vector, step: Vector) -> Any:
        """Whether it takes a variable further from a bound by a good part of the way that is left."""
        return False

    def short_of_bounds(self, x: Vector, step: Vector) -> Vector:
        """The step, with each variable stopping just before a bound that it would reach."""
        return step

    def choose_face(self, x: Vector, gradient: Vector) -> None:
        """Decide which variables are basic, and which are free."""

    def hold_blocked(self, x: Vector, step: Vector) -> bool:
        """Hold the variables that a reduced step pushes out through a bound. Gives whether there are any."""
        return False

    def eliminate(self, gradient: Any) -> Any:
        """Along the last axis: the slope in each variable, when the basic ones follow it."""
        return gradient

    def only_free(self, vector: Vector) -> Vector:
        return vector

    def free_block(self, matrix: Any) -> Any:
        """The matrix in the free variables, and the identity in the others."""
        return matrix

    def reduce(self, gradient: Vector) -> Vector:
        return self.only_free(self.eliminate(gradient))

    def expand(self, step: Vector) -> Vector:
        """A reduced step, with the moves that it forces on the basic variables."""
        return step

    def move(self, x: Vector, step: Vector, bends: bool) -> tuple[Vector, Any]:
        """Take as much of a reduced step as the region allows. Gives the point, and the fraction taken.

        With `bends`, each free variable stops at its own bound, and the fraction is 0 if one does.
        """
        return x + step, 1.0

    def inwards(self, x: Vector) -> Vector:
        """1 at a lower bound, -1 at an upper one, and otherwise 0."""
        return np.zeros(len(x))

    def on_face(self, x: Vector) -> Vector:
        """`x`, as a function of the constraints' own numbers. This is for derivatives."""
        return x


class Box(Everywhere):
    def __init__(self, lo: Vector, hi: Vector):
        self.lo, self.hi = lo, hi
        self.free = np.ones(len(lo), dtype=bool)

    def enter(self, x: Vector) -> tuple[Vector, bool]:
        return self.clip(x), bool(np.all((self.lo <= self.hi) & (self.lo < np.inf) & (self.hi > -np.inf)))

    def clip(self, x: Vector) -> Vector:
        return np.minimum(np.maximum(x, self.lo), self.hi)

    def leaves(self, x: Vector, direction: Vector) -> Any:
        return (x <= self.lo) & (direction < 0) | (x >= self.hi) & (direction > 0)

    def escapes(self, x: Vector, step: Vector) -> Any:
        room = np.where(step > 0, x - self.lo, self.hi - x)
        return np.any((room > 0) & (np.abs((x + step) - x) > 0.1 * room))

    def short_of_bounds(self, x: Vector, step: Vector) -> Vector:
        return np.minimum(np.maximum(step, 0.9 * (self.lo - x)), 0.9 * (self.hi - x))

    def admits(self, x: Vector, gradient: Vector) -> Any:
        return np.all(np.isfinite(gradient) | self.leaves(x, -gradient))

    def choose_face(self, x: Vector, gradient: Vector) -> None:
        self.free = ~self.leaves(x, -gradient) & (self.lo < self.hi)

    def hold_blocked(self, x: Vector, step: Vector) -> bool:
        blocked = self.leaves(x, step) & self.free
        self.free = self.free & ~blocked
        return bool(np.any(blocked))

    def only_free(self, vector: Vector) -> Vector:
        return np.where(self.free, vector, 0.0)

    def free_block(self, matrix: Any) -> Any:
        return np.where(self.free[:, None] & self.free, matrix, np.eye(len(self.free)))

    def _bent(self, x: Vector, step: Vector) -> Vector:
        return self.clip(x + step) - x

    def move(self, x: Vector, step: Vector, bends: bool) -> tuple[Vector, Any]:
        is_bent = bends and bool(np.any((x + step < self.lo) | (x + step > self.hi)))
        change = self.expand(self._bent(x, step) if is_bent else step)
        wall = np.where(change < 0, self.lo, self.hi)
        reach = np.where(change != 0, (wall - x) / change, np.inf)
        fraction = min(np.min(reach), 1.0)
        # Land on a bound exactly, since that is how a variable is known to be there.
        reached = np.where(reach <= fraction * (1 + 1e-15), wall, self.clip(x + fraction * change))
        return reached, 0.0 if is_bent else fraction

    def inwards(self, x: Vector) -> Vector:
        return np.where(x <= self.lo, 1.0, 0.0) - np.where(x >= self.hi, 1.0, 0.0)

    def on_face(self, x: Vector) -> Vector:
        return np.where(self.free, x, np.where(x <= self.lo, self.lo, np.where(x >= self.hi, self.hi, x)))


class Simplices(Box):
    """Consecutive rows, each non-negative with a sum of one. The largest entry of a row is its basic one."""

    def __init__(self, lengths: Any, size: int):
        super().__init__(np.zeros(size), np.full(size, np.inf))
        self.lengths, self.ends = lengths, np.cumsum(lengths)
        self.basic = np.zeros(size, dtype=int)  # for each variable, that of its row

    def _find_basics(self, x: Vector) -> None:
        basic = np.zeros(len(x), dtype=int)
        for row in range(len(self.ends)):
            start, end = self.ends[row] - self.lengths[row], self.ends[row]
            basic[start:end] = start + np.argmax(x[start:end])
        self.basic = basic

    def _row_sums(self, x: Vector) -> Vector:
        """At the basic variables, and zero elsewhere."""
        sums = np.zeros(len(x))
        np.add.at(sums, self.basic, x)
        return sums

    def enter(self, x: Vector) -> tuple[Vector, bool]:
        self._find_basics(x)
        weights = np.where(x[self.basic] > 0, np.maximum(x, 0.0), 1.0)
        return weights / self._row_sums(weights)[self.basic], True

    def choose_face(self, x: Vector, gradient: Vector) -> None:
        self._find_basics(x)
        self.free = ~self.leaves(x, -self.eliminate(gradient)) & (self.basic != np.arange(len(x)))

    def eliminate(self, gradient: Any) -> Any:
        return gradient - gradient[..., self.basic]

    def expand(self, step: Vector) -> Vector:
        return step - self._row_sums(step)

    def _bent(self, x: Vector, step: Vector) -> Vector:
        """A row that would take more than its basic variable has is lowered evenly, as Michelot projects.

        Cut short instead, each step would bring only one variable to its bound.
        """
        change, trips = np.maximum(step, -x), 0
        while trips < 30:
            excess = self._row_sums(change) - x
            if not np.any(excess > 1e-12 * x):
                break
            givers = np.where(self.free & (change > -x), 1.0, 0.0)
            shares = np.maximum(excess, 0.0) / np.maximum(self._row_sums(givers), 1.0)
            change, trips = np.maximum(change - givers * shares[self.basic], -x), trips + 1
        return change

    def on_face(self, x: Vector) -> Vector:
        return x
