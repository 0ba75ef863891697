"""`scipy.optimize`: roots and unconstrained minima, differentiated by the implicit function theorem."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import optimize

from adc.library.numpy.linalg import constant
from adc.library.scipy.callbacks import found, jacobian, orders, with_arguments
from adc.library.staging import original
from adc.specializer.registry import implements

_FARTHEST = 1e-2  # that a Newton step may go from what is taken for a root


def _following(residual: Any, root: Any) -> Any:
    """The root, moving with whatever the residual captures.

    Each step is zero in value, and makes one more order of derivatives right.
    """
    flat = lambda x: np.ravel(residual(x.copy() if np.ndim(root) else x[0]))
    x = np.atleast_1d(root)
    inverse = np.linalg.inv(constant(jacobian(flat, x)))
    for _ in range(orders()):
        step = inverse @ flat(x)
        if not np.all(np.abs(step) <= _FARTHEST * (1 + np.abs(x))):
            raise ArithmeticError("there is no derivative: the solver stopped at a jump, or early")
        x = x - (step - constant(step))
    return x if np.ndim(root) else x[0]


def _register_bracketing(solver: Any) -> None:
    @implements(solver)
    def solve(f: Any, a: Any, b: Any, args: Any = (), **options: Any) -> Any:
        answer = original(solver, f, a, b, args, **options)
        if not orders():
            return answer
        full = options.get("full_output", False)
        root = float(_following(with_arguments(f, args), found(answer[0] if full else answer)))
        return (root, answer[1]) if full else root


for _solver in (optimize.brentq, optimize.brenth, optimize.bisect, optimize.ridder):
    _register_bracketing(_solver)


@implements(optimize.newton)
def newton(func: Any, x0: Any, fprime: Any = None, args: Any = (), **options: Any) -> Any:
    answer = original(optimize.newton, func, x0, fprime, args, **options)
    if not orders() or np.ndim(x0) or options.get("full_output") or not options.get("disp", True):
        return answer
    return _following(with_arguments(func, args), found(answer))


@implements(optimize.fsolve)
def fsolve(func: Any, x0: Any, args: Any = (), **options: Any) -> Any:
    if not orders() or options.get("full_output"):
        return original(optimize.fsolve, func, x0, args, **options)
    answer = original(optimize.fsolve, func, x0, args, **{**options, "full_output": True})
    if answer[2] != 1:
        raise RuntimeError("fsolve has found no root, so there is no derivative")
    return _following(with_arguments(func, args), found(answer[0], 1))


class Minimum:
    """An OptimizeResult, in which `x` and `fun` have derivatives."""

    def __init__(self, objective: Any, answer: Any, rank: int):
        if not answer.success:
            raise RuntimeError("the minimization has failed, so there is no derivative")
        self.answer = answer
        self.x = _following(lambda x: jacobian(objective, x), found(answer.x, rank))
        self.fun = objective(self.x)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.answer, name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


@implements(optimize.minimize_scalar)
def minimize_scalar(fun: Any, bracket: Any = None, bounds: Any = None, args: Any = (), **options: Any) -> Any:
    answer = original(optimize.minimize_scalar, fun, bracket, bounds, args, **options)
    return Minimum(with_arguments(fun, args), answer, 0) if orders() and bounds is None else answer
