"""`scipy.optimize`: roots, differentiated by the implicit function theorem."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import optimize

from adc.library.numpy.operands import constant
from adc.library.scipy.callbacks import Result, found, jacobian, moving, orders, slope, with_arguments
from adc.library.staging import original
from adc.specializer.registry import implements

_FARTHEST = 1e-2  # that a Newton step may go from what is taken for a root
_POLISHES = 5


def exact_root(residual: Any, x: Any, elementwise: bool = False, multipliers: int = 0) -> Any:
    """The root that SciPy has come close to, as a vector that moves with whatever the residual captures.

    It may end in some multipliers, which need not be close.
    """
    inverse, apply = (
        x if elementwise else np.zeros((len(x), len(x))),
        np.multiply if elementwise else np.matmul,
    )
    for _ in range(_POLISHES):
        if elementwise:
            inverse = 1 / constant(slope(lambda e: residual(x + e)))  # noqa: B023
        else:
            inverse = np.linalg.inv(constant(jacobian(residual, x)))
        step = apply(inverse, constant(residual(x.copy())))
        if not np.all((np.abs(step) <= _FARTHEST * (1 + np.abs(x)))[: len(x) - multipliers]):
            raise ArithmeticError(
                "there is no derivative: the solver stopped at a jump, or short of an answer"
            )
        if np.all(np.abs(step) <= 1e-12 * np.abs(x) + 1e-15 * np.max(np.abs(x))):
            break
        x = x - step
    for _ in range(orders()):  # each step is zero in value, and makes one more order of derivatives right
        x = x - moving(0.0, apply(inverse, residual(x.copy())))
    return x


def _following(residual: Any, root: Any, elementwise: bool = False) -> Any:
    if not orders():
        return root
    shaped = lambda x: x.copy().reshape(root.shape) if np.ndim(root) else x[0]
    return moving(
        root, shaped(exact_root(lambda x: np.ravel(residual(shaped(x))), np.ravel(root), elementwise))
    )


def _register_bracketing(solver: Any) -> None:
    @implements(solver)
    def solve(f: Any, a: Any, b: Any, args: Any = (), **options: Any) -> Any:
        answer = original(solver, f, a, b, args, **options)
        full = options.get("full_output", False)
        root = float(_following(with_arguments(f, args), found(answer[0] if full else answer), True))
        return (root, Result(answer[1], root=root)) if full else root


for _solver in (optimize.brentq, optimize.brenth, optimize.bisect, optimize.ridder, optimize.toms748):
    _register_bracketing(_solver)


@implements(optimize.newton)
def newton(func: Any, x0: Any, fprime: Any = None, args: Any = (), **options: Any) -> Any:
    answer = original(optimize.newton, func, x0, fprime, args, **options)
    if not orders() or options.get("full_output"):
        return answer
    return _following(with_arguments(func, args), found(answer, np.ndim(x0)), True)


@implements(optimize.root_scalar)
def root_scalar(f: Any, args: Any = (), method: Any = None, bracket: Any = None, **options: Any) -> Any:
    answer = original(optimize.root_scalar, f, args, method, bracket, **options)
    root = _following(first_of(with_arguments(f, args)), found(answer.root), True)
    return Result(answer, root=root, converged=bool(answer.converged))


def first_of(function: Any) -> Any:
    """Of a function that may return its own derivatives after its value."""
    return lambda x: y[0] if isinstance(y := function(x), tuple) else y


@implements(optimize.fixed_point)
def fixed_point(func: Any, x0: Any, args: Any = (), **options: Any) -> Any:
    answer, f = original(optimize.fixed_point, func, x0, args, **options), with_arguments(func, args)
    return _following(lambda x: f(x) - x, found(answer, np.ndim(x0)))


@implements(optimize.fsolve)
def fsolve(func: Any, x0: Any, args: Any = (), **options: Any) -> Any:
    answer, residual = original(optimize.fsolve, func, x0, args, **options), with_arguments(func, args)
    if not options.get("full_output"):
        return _following(residual, found(answer, 1))
    report = {"nfev": found(answer[1]["nfev"], 0, "int64"), "fvec": found(answer[1]["fvec"], 1)}
    report |= {name: answer[1][name] for name in ("fjac", "r", "qtf")}
    return _following(residual, found(answer[0], 1)), report, found(answer[2], 0, "int64"), answer[3]


@implements(optimize.root)
def root(fun: Any, x0: Any, args: Any = (), method: str = "hybr", jac: Any = None, **options: Any) -> Any:
    answer, f = original(optimize.root, fun, x0, args, method, jac, **options), with_arguments(fun, args)
    rank = 1 if method in ("hybr", "lm") else np.ndim(x0)
    x = _following(first_of(f) if jac is True else f, found(answer.x, rank))
    return Result(answer, x=x, fun=found(original(np.ravel, answer.fun), 1), success=bool(answer.success))
