"""The solution of y' = f(t, y), integrated once more in compiled code for the sake of its derivatives.

SciPy's steps will not do: they suit y, which may be at rest while its derivatives are not. So a first
pass chooses steps that suit both y and a tangent, and a second, which is differentiated, takes them.
Where f switches, the steps move with the switch.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from adc.library.numpy.operands import constant
from adc.library.scipy.callbacks import jacobian, moving, orders, slope
from adc.library.scipy.probes import gaps, nudged
from adc.specializer import rules
from adc.specializer.registry import intrinsic

_checkpoint = intrinsic(rules.checkpoint)

_ORDER = 6
_ITERATIONS = 3  # of an implicit substep: one for y, and one for each of two orders of derivatives
_LOOSEST, _TIGHTEST = 1e-7, 1e-9  # relative tolerances
_MOST_TRIES = 100_000  # of a step, and a hundred more for each time that SciPy gave


def _extrapolation(counts: range) -> list[float]:
    """Weights that take results with these numbers of substeps to infinitely many."""
    return [
        math.prod(n / (n - k) for k in counts if k != n) if n in counts else 0.0 for n in range(_ORDER + 1)
    ]


_WEIGHTS = np.array(_extrapolation(range(1, _ORDER + 1)))
_ERROR_WEIGHTS = _WEIGHTS - _extrapolation(range(2, _ORDER + 1))


def _stiffness(f: Any, t: Any, y: Any, stiff: Any) -> Any:
    if not stiff:
        return np.zeros((0, 0))
    return np.nan_to_num(constant(jacobian(lambda y: f(t, y), y)), nan=0.0, posinf=0.0, neginf=0.0)


def _step(f: Any, t: Any, y: Any, h: Any, stiffness: Any, judged: bool = False) -> Any:
    """Euler's method, extrapolated: the change, and its error. With a Jacobian it is the implicit method.

    Its order does not depend on the Jacobian being exact, so that needs no derivative.
    """
    change, error, edge = np.zeros_like(y), np.zeros_like(y), np.zeros_like(y)
    stiff, damping = len(stiffness) > 0, stiffness
    damped = lambda rate: (damping @ rate).reshape(y.shape) if stiff else rate
    for count in range(1, _ORDER + 1):
        if stiff:
            damping = np.linalg.inv(np.eye(len(stiffness)) - constant(h / count) * stiffness)
        total = np.zeros_like(y)
        for k in range(count):
            rate = np.zeros_like(y)
            for _ in range(_ITERATIONS if stiff else 1):
                residual = f(t + h * ((k + stiff) / count), y + (total + h / count * rate)) - rate
                rate = rate + damped(residual)
            total = total + h / count * rate
            if judged and k == (0 if stiff else count - 1):
                edge = edge + _WEIGHTS[count] * rate
        change, error = change + _WEIGHTS[count] * total, error + _ERROR_WEIGHTS[count] * total
    if not judged:
        return change
    # Each method is blind to a jump near one end of the step.
    missed = f(t if stiff else t + h, y if stiff else y + change) - edge
    return change, np.abs(error) + np.abs(h * damped(missed)) / _ORDER


def _passed(before: Any, after: Any) -> Any:
    count = min(len(before), len(after))
    return np.flatnonzero(np.sign(before[:count]) != np.sign(after[:count]))


def _switches_passed(f: Any, t: Any, z: Any, h: Any, before: Any, after: Any) -> Any:
    """The positions of the gaps that a step has to move with, and how fast each closes.

    The speed is given as zero where independent switches coincide, and their jumps cannot be told apart.
    """
    passed = _passed(before, after)
    changes = after[passed] - before[passed]
    if not len(passed):
        return passed, np.zeros(0)
    y, rate = z[:, 0].copy(), f(t, z[:, 0].copy())
    speeds = slope(lambda e: gaps(f, t + e, y + e * rate))[passed]
    crossed = np.abs(h * speeds - changes) < 0.5 * np.abs(changes)
    passed, speeds = passed[crossed], speeds[crossed]
    if len(passed) > 1 and abs(h) < 1e-5 * abs(t):
        delays = nudged(lambda t, y: gaps(f, t, y), t, y, z[:, 1].copy())[1][passed] / speeds
        jumps = np.abs(f(t + h, y + h * rate) - rate) > 1e-3 * np.max(np.abs(rate))
        if np.ptp(delays) > 1e-3 * np.max(np.abs(delays)) and np.any(jumps):
            return passed, 0 * speeds
    return passed[:1], speeds[:1]


def _plan(f: Any, t: Any, y: Any, stops: Any, stiff: Any, rtol: Any, atol: Any, longest: Any) -> Any:
    """Rows (size, gap, speed). One with a gap is a step of size zero, which keeps up with that switch."""
    tolerance, span = min(max(np.min(rtol), _TIGHTEST), _LOOSEST), stops[-1] - t
    floor = (np.zeros(len(y)) + atol * tolerance / max(np.max(rtol), tolerance) + 1e-300)[:, None]
    z = np.stack([y, np.cos(2.4 * np.arange(len(y))) * np.where(y == 0, 1.0, y)], 1)

    def both(t: Any, z: Any) -> Any:
        rate, tangent = nudged(f, t, z[:, 0].copy(), z[:, 1].copy())
        return np.stack([rate, np.where(np.abs(tangent) < 1e200, tangent, 0.0)], 1)

    rows, size, stop, before = [0.0, -1.0, 0.0], abs(span) * 1e-3, 0, gaps(f, t, y)
    for _ in range(_MOST_TRIES + 100 * len(stops)):
        while stop < len(stops) and (stops[stop] - t) * np.sign(span) <= 4e-16 * abs(t):
            stop += 1
        if stop == len(stops):
            return np.array(rows).reshape(-1, 3)
        size = min(size, longest, abs(span) / 16)
        h = math.copysign(min(size, abs(stops[stop] - t)), span)
        try:
            change, error = _step(both, t, z, h, _stiffness(f, t, z[:, 0].copy(), stiff), True)
            after = gaps(f, t + h, z[:, 0] + change[:, 0])
        except (ArithmeticError, ValueError):
            change, error, after = z * math.nan, z * math.nan, before
        scale = np.cumsum(np.maximum(np.abs(z), np.abs(z + change)), 1)
        errors = error / (floor + tolerance * scale)
        excess = np.max(errors) if size > 1e-9 * abs(span) else np.max(errors[:, 0])
        if before is not None and len(_passed(before, after)):
            excess = 100 * excess  # a jump's error is about that much more than its estimate
        is_least = size <= 1e-14 * abs(t) + 1e-100 * abs(span)
        if excess <= 1 or is_least and np.isfinite(excess):
            if before is not None:
                for gap, speed in zip(*_switches_passed(f, t, z, h, before, after)):
                    for _ in range(orders()):  # each makes one more order of derivatives right
                        rows.extend([0.0, float(gap), float(speed)])
            rows.extend([h, -1.0, 0.0])
            t, z, before = t + h, z + change, after
            if abs(h) < size:
                continue
        elif is_least:
            if abs(stops[-1] - t) > 1e-6 * abs(span):
                break
            stop = len(stops)  # SciPy's end is a hair past where f ceases to be defined
        growth = 0.8 * max(excess, 1e-9) ** (-1 / _ORDER) if np.isfinite(excess) else 0.0
        size = abs(h) * min(max(growth, 0.2), 4.0)
    raise ArithmeticError(
        "there is no derivative: the solution blows up, or its equation switches without end"
    )


class Trajectory:
    """From (t, y) through `stops`, the times at which SciPy has given the solution."""

    def __init__(self, f: Any, t: Any, y: Any, stops: Any, stiff: Any, *accuracy: Any):
        self.f, self.stiff, self.direction = f, stiff, 1.0 if stops[-1] >= t else -1.0
        plan = constant(_plan(f, float(t), y, stops, stiff, *accuracy))
        times, states = np.zeros(len(plan)), np.zeros((len(plan), len(y)))
        for k in range(len(plan)):
            h, gap, speed = plan[k]
            if gap >= 0 and (distances := gaps(f, t, y)) is not None:
                shift = moving(0.0, distances[int(gap)])
                h = -shift / speed if speed else np.sqrt(shift)
            t, y = t + h, self._advance(t, y, h)
            times[k], states[k] = t, y
        self.times, self.states, self.order = times, states, constant(times) * self.direction

    def _advance(self, t: Any, y: Any, h: Any) -> Any:
        return y + _checkpoint(lambda: _step(self.f, t, y, h, _stiffness(self.f, t, y, self.stiff)))

    def __call__(self, t: Any) -> Any:
        k = max(np.searchsorted(self.order, t * self.direction) - 1, 0)
        return self._advance(self.times[k], self.states[k].copy(), t - self.times[k])

    def at(self, times: Any, values: Any) -> Any:
        """SciPy's values at these times, a row for each, with derivatives."""
        states = np.zeros(values.shape)
        for k in range(len(times)):
            states[k] = self(times[k])
        if not np.all(np.isfinite(states)):
            raise ArithmeticError(
                "there is no derivative: the equation is not defined all along the solution"
            )
        return moving(values, states)

    def roots(self, event: Any, times: Any) -> Any:
        """The times at which SciPy found that `event(t, y)` is zero, with derivatives."""
        roots = np.zeros(len(times))
        for k in range(len(times)):
            t = times[k]
            speed = constant(slope(lambda e: event(times[k] + e, self(times[k] + e))))  # noqa: B023
            if not abs(speed) > 0:
                raise ArithmeticError(
                    "there is no derivative: an event's function jumps, or only touches zero"
                )
            for _ in range(orders()):
                t = t - moving(0.0, event(t, self(t))) / speed
            roots[k] = t
        return roots
