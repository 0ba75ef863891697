"""Linear equalities within bounds."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.solvers.regions import Box
from adc.solvers.structures import Vector
from adc.staging.apart import apart
from adc.transforms.control import stop_gradient

_CANCELLED = 1e-11  # what is left of a number, relatively, when nothing should be


class _Tableau(Box):
    """Row `i` is a combination of the equations, solved for the variable `basic[i]`. Its value is last."""

    def __init__(self, lo: Vector, hi: Vector, tableau: Any, basic: Any):
        super().__init__(lo, hi)
        self.tableau, self.basic = tableau.copy(), basic.copy()
        self.kept = np.arange(len(basic))  # the equations that do not follow from the others

    def eliminate(self, gradient: Any) -> Any:
        return gradient - gradient[..., self.basic] @ self.tableau[:, :-1]

    def _pivot(self, row: Any, column: Any) -> None:
        solved = self.tableau[row] / self.tableau[row, column]
        tableau = self.tableau - np.outer(self.tableau[:, column], solved)
        self.tableau = np.where(np.abs(tableau) <= _CANCELLED * np.abs(self.tableau), 0.0, tableau)
        self.tableau[row], self.basic[row] = solved, column

    def _room(self, x: Vector) -> Vector:
        return np.minimum(np.minimum(x - self.lo, self.hi - x), 1 + np.abs(x))

    def enter(self, x: Vector) -> tuple[Vector, bool]:
        x, is_feasible = super().enter(x)
        sizes = np.max(np.abs(self.tableau[:, :-1]), axis=1)
        for row in range(len(self.basic)):
            column = np.argmax(np.abs(self.tableau[row, :-1]))
            if self.tableau[row, column] != 0:
                self._pivot(row, column)
        is_independent = np.any(self.tableau[:, :-1] != 0, axis=1)
        terms = np.max(np.abs(self.tableau[:, -1]), initial=0.0) * sizes
        if not is_feasible or np.any(~is_independent & (np.abs(self.tableau[:, -1]) > _CANCELLED * terms)):
            return x, False
        self.kept, self.tableau = self.kept[is_independent], self.tableau[is_independent]
        self.basic = self.basic[is_independent]
        return self._repair(self._approach(x))

    def _approach(self, x: Vector) -> Vector:
        """Move towards the equalities without touching a bound, where an objective may be undefined."""
        matrix, fraction, trips = self.tableau[:, :-1], 0.0, 0
        while 1e-3 < fraction < 1 and trips < 20 or trips == 0:
            room = self._room(x)
            weighted = matrix * (room + 1e-6 * (np.max(room) or 1.0))
            change = np.linalg.solve(weighted @ matrix.T, self.tableau[:, -1] - matrix @ x) @ weighted
            change = np.where(self.leaves(x, change), 0.0, change)
            reach = np.where(change != 0, (np.where(change < 0, self.lo, self.hi) - x) / change, np.inf)
            fraction, trips = min(0.9 * np.min(reach), 1.0), trips + 1
            x = x + fraction * change
        return x

    def _repair(self, x: Vector) -> tuple[Vector, bool]:
        """Pivot until the basic variables are within bounds. Taking least indices keeps it from cycling."""
        x = x.copy()
        while True:
            matrix = self.tableau[:, :-1]
            x[self.basic] += self.tableau[:, -1] - matrix @ x
            excess = (x - self.clip(x))[self.basic]
            is_outside = np.abs(excess) > 1e-13 * (np.abs(matrix) @ np.abs(x))
            if not np.any(is_outside):
                return self.clip(x), True
            row = np.argmin(np.where(is_outside, self.basic, len(x)))
            helps = (matrix[row] != 0) & ~self.leaves(x, excess[row] * matrix[row])
            if not np.any(helps):
                return x, False
            x = self.clip(x)
            self._pivot(row, np.argmax(helps))

    def choose_face(self, x: Vector, gradient: Vector) -> None:
        room = self._room(x)
        for row in range(len(self.basic)):
            merit = np.abs(self.tableau[row, :-1]) * room
            if np.max(merit) > 4 * merit[self.basic[row]]:
                self._pivot(row, np.argmax(merit))
        # A basic variable may still be at a bound. Then pivot by Bland's rule, until some move is open.
        inwards = self.inwards(x)
        while True:
            matrix, slope = self.tableau[:, :-1], self.eliminate(gradient)
            super().choose_face(x, slope)
            self.free[self.basic] = False
            blocks = (matrix * inwards * inwards[self.basic, None] > 0) | (
                (matrix != 0) & (self.lo == self.hi)[self.basic, None]
            )
            is_stuck = np.any(blocks, axis=0)
            is_steep = np.abs(slope) > 1e-13 * (np.abs(gradient[self.basic]) @ np.abs(matrix))
            wants_in, self.free = self.free & is_steep & (inwards != 0), self.free & ~is_stuck
            if not np.any(wants_in) or np.any(wants_in & ~is_stuck):
                return
            column = np.argmax(wants_in)
            self._pivot(np.argmin(np.where(blocks[:, column], self.basic, len(x))), column)


@apart(("float64", 1), ("bool", 0), ("int64", 1), ("float64", 2), ("int64", 1))
def _entered(lo: Vector, hi: Vector, equations: Any, x: Vector) -> tuple[Any, ...]:
    region = _Tableau(lo, hi, equations, np.zeros(len(equations), dtype=int))
    return *region.enter(x), region.kept, region.tableau, region.basic


@apart(("float64", 2), ("int64", 1), ("bool", 1))
def _face(lo: Vector, hi: Vector, tableau: Any, basic: Any, x: Vector, gradient: Vector) -> tuple[Any, ...]:
    region = _Tableau(lo, hi, tableau, basic)
    region.choose_face(x, gradient)
    return region.tableau, region.basic, region.free


class Polyhedron(_Tableau):
    """The pivoting is compiled apart, since it is the same for every objective."""

    def __init__(self, lo: Vector, hi: Vector, equations: Any):
        super().__init__(lo, hi, stop_gradient(equations), np.zeros(len(equations), dtype=int))
        self.equations = equations

    def enter(self, x: Vector) -> tuple[Vector, bool]:
        start, is_feasible, kept, tableau, basic = _entered(self.lo, self.hi, self.equations, x)
        self.equations, self.tableau = self.equations[kept], tableau.reshape(len(kept), len(x) + 1).copy()
        self.basic = basic.reshape(len(kept)).copy()
        return start.reshape(len(x)).copy(), bool(is_feasible)

    def choose_face(self, x: Vector, gradient: Vector) -> None:
        tableau, basic, free = _face(self.lo, self.hi, self.tableau, self.basic, x, gradient)
        self.tableau, self.basic = (
            tableau.reshape(self.tableau.shape).copy(),
            basic.reshape(len(self.basic)).copy(),
        )
        self.free = free.reshape(len(x)).copy()

    def expand(self, step: Vector) -> Vector:
        change = step.copy()
        change[self.basic] = -(self.tableau[:, :-1] @ step)
        return change

    def on_face(self, x: Vector) -> Vector:
        self.tableau = np.linalg.solve(self.equations[:, self.basic], self.equations)
        x = super().on_face(x)
        gap = self.tableau[:, -1] - self.tableau[:, :-1] @ x
        x[self.basic] += gap - stop_gradient(gap)
        return x
