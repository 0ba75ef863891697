"""`solve_bvp`. Its derivatives are those of the collocation equations, on a refinement of SciPy's mesh."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import integrate, interpolate, sparse

from adc.library.numpy.operands import constant
from adc.library.scipy.callbacks import Result, found, jacobian, moving, orders, with_arguments
from adc.library.scipy.probes import gaps
from adc.library.scipy.sparse.linalg import Factors
from adc.library.staging import original
from adc.specializer.registry import implements

_FEWEST = 512  # intervals. SciPy's suit the solution, which may be far smoother than its derivatives.


def _misses(f: Any, x: Any, left: Any, right: Any, p: Any) -> Any:
    """By how much the cubic on each interval fails the equation at its middle."""
    h, start, end = np.diff(x), f(x[:-1], left, p), f(x[1:], right, p)
    middle = f(x[:-1] + h / 2, (left + right) / 2 - h / 8 * (end - start), p)
    return right - left - h / 6 * (start + 4 * middle + end)


def _factors(f: Any, bc: Any, x: Any, y: Any, p: Any) -> Any:
    """Of the Jacobian. An interval depends only on its two ends, so all can be moved at once."""
    (n, m), none = y.shape, np.zeros(2 * len(y) + len(p))
    inner = jacobian(
        lambda e: _misses(f, x, y[:, :-1] + e[:n, None], y[:, 1:] + e[n : 2 * n, None], p + e[2 * n :]).T,
        none,
    )
    outer = jacobian(lambda e: bc(y[:, 0] + e[:n], y[:, -1] + e[n : 2 * n], p + e[2 * n :]), none)
    left = np.append(np.repeat(np.arange(m - 1), n), np.zeros(len(outer), int))[:, None]
    right = np.append(left[: n * (m - 1)] + 1, np.full(len(outer), m - 1))[:, None]
    columns = np.hstack(
        [n * left + np.arange(n), n * right + np.arange(n), 0 * left + n * m + np.arange(len(p))]
    )
    values = constant(np.append(inner, outer))
    return Factors(sparse.coo_array((values, (np.repeat(np.arange(len(left)), len(none)), columns.ravel()))))


def _refined(f: Any, bc: Any, x: Any, y: Any, p: Any) -> Any:
    if (first := gaps(f, x[:1], y[:, :1], p)) is not None:
        for k in range(1, len(x) - 1):
            here = gaps(f, x[k : k + 1], y[:, k : k + 1], p)
            if k > 1 and (len(here) != len(first) or np.any(here * first < 0)):
                raise ArithmeticError("the derivative of solve_bvp needs an equation that does not switch")
            first = here
    factors = _factors(f, bc, x, y, p)
    for _ in range(orders()):
        step = factors.step(np.append(_misses(f, x, y[:, :-1], y[:, 1:], p).T, bc(y[:, 0], y[:, -1], p)))
        y, p = y - step[: y.size].reshape(y.shape[::-1]).T, p - step[y.size :]
    return y, p


@implements(integrate.solve_bvp)
def solve_bvp(fun: Any, bc: Any, x: Any, y: Any, p: Any = None, **options: Any) -> Any:
    answer = original(integrate.solve_bvp, fun, bc, x, y, p, **options)
    if options.get("S") is not None:
        return answer
    mesh, values, slopes = found(answer.x, 1), found(answer.y, 2), found(answer.yp, 2)
    unknowns = np.zeros(0) if p is None else found(answer.p, 1)
    if orders():
        if not answer.success:
            raise ArithmeticError("solve_bvp has failed, so there is no derivative")
        wrap = lambda g: lambda a, b, q: np.asarray(with_arguments(g, () if p is None else (q,))(a, b)) * 1.0
        parts = _FEWEST // (len(mesh) - 1) + 1
        fine = np.interp(np.arange((len(mesh) - 1) * parts + 1) / parts, np.arange(len(mesh)), mesh)
        theirs = np.arange(len(mesh)) * parts
        shares = (fine - mesh[0]) / (mesh[-1] - mesh[0])
        guess, fine = found(answer.sol(fine), 2), moving(fine, x[0] + shares * (x[-1] - x[0]))
        exact, unknowns = _refined(wrap(fun), wrap(bc), fine, guess, unknowns)
        mesh, values = moving(mesh, fine[theirs]), moving(values, exact[:, theirs])
        rates = moving(found(answer.sol(fine, 1), 2), wrap(fun)(fine, exact, unknowns))
        slopes, knots = rates[:, theirs], (fine, exact, rates)
    else:
        knots = mesh, values, slopes
    return Result(
        answer,
        x=mesh,
        y=values,
        yp=slopes,
        sol=interpolate.CubicHermiteSpline(*knots, 1),
        p=None if p is None else unknowns,
        success=bool(answer.success),
    )
