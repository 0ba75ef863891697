"""`solve_ivp` and `odeint`. SciPy gives the values, and a Trajectory their derivatives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import integrate

from adc.library.complex_numbers.dispatch import for_complex
from adc.library.scipy.callbacks import Result, found, moving, orders, with_arguments
from adc.library.scipy.trajectories import Trajectory
from adc.library.staging import first, original
from adc.specializer.registry import implements

_ODEINT_TOLERANCE = 1.49012e-8


def _real_rows(states, size, is_complex):  # type: ignore[no-untyped-def]  # pasted into generated files
    import numpy

    rows = numpy.reshape(states, (-1, size))
    return numpy.hstack([rows.real, rows.imag]) if is_complex else rows


class _Space:
    """States as real vectors: the real parts, then any imaginary ones."""

    def __init__(self, y0: Any):
        self.size, self.is_complex = np.size(y0), np.iscomplexobj(np.asarray(y0))

    def packed(self, y: Any) -> Any:
        y = np.broadcast_to(np.ravel(y), self.size) * np.float64(1)
        return np.concatenate([np.real(y), np.imag(y)]) if self.is_complex else y

    def unpacked(self, y: Any) -> Any:
        return y[..., : self.size] + 1j * y[..., self.size :] if self.is_complex else y

    def found(self, states: Any) -> Any:
        return found(original(_real_rows, states, self.size, self.is_complex), 2)


class _Dense:
    stands_for, export = integrate.OdeSolution, staticmethod(first)

    def __init__(self, solution: Any, space: _Space, path: Any):
        self.solution, self.space, self.path = solution, space, path

    def __call__(self, t: Any) -> Any:
        times = np.atleast_1d(t) * 1.0
        states = self.space.found(self.solution(times).T)
        if self.path is not None:
            low, high = found(self.solution.t_min), found(self.solution.t_max)
            if np.any(np.abs(times - (low + high) / 2) > 0.500001 * (high - low)):
                raise ArithmeticError("there is no derivative outside the range that solve_ivp has covered")
            states = self.path.at(times, states)
        return self.space.unpacked(states).T if np.ndim(t) else self.space.unpacked(states[0])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.solution, name)


@implements(integrate.solve_ivp)
@for_complex(integrate.solve_ivp)
def solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    dense_output: bool = False,
    events: Any = None,
    vectorized: bool = False,
    args: Any = None,
    **options: Any,
) -> Any:
    answer = original(
        integrate.solve_ivp,
        fun,
        t_span,
        y0,
        method,
        t_eval,
        dense_output,
        events,
        vectorized,
        args,
        **options,
    )
    space, status, path = _Space(y0), found(answer.status, 0, "int64"), None
    args, watched = () if args is None else tuple(args), [events] if callable(events) else events or []
    t, y = found(answer.t, 1), space.found(original(np.transpose, answer.y))
    t_events = [found(answer.t_events[k], 1) for k, _ in enumerate(watched)]
    y_events = [space.found(answer.y_events[k]) for k, _ in enumerate(watched)]
    if orders():
        start, end = t_span[0] * 1.0, t_span[1] * 1.0
        direction, rate = 1.0 if end >= start else -1.0, with_arguments(fun, args)
        shaped = lambda y: space.unpacked(y)[:, None] if vectorized else space.unpacked(y)
        stops = np.concatenate([t, *t_events, [start if status else end]])
        path = Trajectory(
            lambda t, y: space.packed(rate(t, shaped(y))),
            start,
            space.packed(y0),
            direction * np.sort(direction * stops),
            method not in ("RK23", "RK45", "DOP853") and found(answer.njev) > 0,
            options.get("rtol", 1e-3),
            np.tile(np.zeros(space.size) + options.get("atol", 1e-6), 1 + space.is_complex),
            options.get("max_step", math.inf),
        )
        for k, event in enumerate(watched):
            level = lambda t, y: np.sum(with_arguments(event, args)(t, space.unpacked(y)))  # noqa: B023
            t_events[k] = path.roots(level, t_events[k])
            y_events[k] = path.at(t_events[k], y_events[k])
            if status == 1 and len(t_events[k]) and len(t) and t_events[k][-1] == t[-1]:
                end = t_events[k][-1]
        if t_eval is None:
            t[0], t[-1] = moving(t[0], start), moving(t[-1], end) if status >= 0 else t[-1]
        else:
            t = moving(t, np.asarray(t_eval)[: len(t)])
        y = path.at(t, y)
    return Result(
        answer,
        t=t,
        y=space.unpacked(y).T,
        sol=_Dense(answer.sol, space, path) if dense_output else None,
        t_events=None if events is None else t_events,
        y_events=None if events is None else [space.unpacked(each) for each in y_events],
        status=status,
        success=status >= 0,
    )


@implements(integrate.odeint)
def odeint(func: Any, y0: Any, t: Any, args: Any = (), *, full_output: Any = False, **options: Any) -> Any:
    answer = original(integrate.odeint, func, y0, t, args, full_output=True, **options)
    y, report = found(answer[0], 2), answer[1]
    if orders():
        space, rate, times = _Space(y0), with_arguments(func, args), np.asarray(t) * 1.0
        if len(times) > 1 and times[0] != times[-1] and report["message"] != "Integration successful.":
            raise RuntimeError("odeint has failed, so there is no derivative")
        rtol, atol = [_ODEINT_TOLERANCE if options.get(k) is None else options[k] for k in ("rtol", "atol")]
        path = Trajectory(
            lambda t, y: space.packed(rate(t, y) if options.get("tfirst") else rate(y, t)),
            times[0],
            space.packed(y0),
            times,
            np.any(found(report["nje"], 1) > 0),
            rtol,
            np.asarray(atol),
            options.get("hmax") or math.inf,
        )
        y = path.at(times, y)
    return (y, report) if full_output else y
