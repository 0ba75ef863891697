"""`scipy.linalg`: functions of matrices, and matrices with a pattern."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import linalg

from adc.library.numpy.linalg import as_square
from adc.library.numpy.operands import constant
from adc.specializer.registry import implements

# The Padé approximant of exp of degree 13, which is exact in double precision up to this norm (Higham, 2005).
_PADE = tuple(math.comb(13, k) / math.perm(26, k) for k in range(14))
_PADE_REACH = 5.37
_MOST_SPARED_SQUARINGS = 16
# Gauss-Legendre quadrature of the integral for log(I + X), which is exact up to this norm of X.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_LOG_REACH = 0.3
_MOST_ITERATIONS = 100


def _with_identity(a: Any) -> tuple[Any, Any]:
    a = as_square(np.atleast_2d(a)) * 1.0
    return a, np.eye(a.shape[-1], dtype=a.dtype)


def _size(a: Any) -> Any:
    """The 1-norm of each matrix, to steer by."""
    return np.max(np.sum(np.abs(constant(a)), -2, keepdims=True), -1, keepdims=True, initial=0)


def _halvings(size: Any) -> Any:
    return np.ceil(np.log2(np.where(size < np.inf, size, 1) / _PADE_REACH))


@implements(linalg.expm)
def expm(A: Any) -> Any:
    a, identity = _with_identity(A)
    halvings = np.maximum(_halvings(_size(a)), 0)
    a = a * np.exp2(-halvings)
    a2 = a @ a
    a4 = a2 @ a2
    a6 = a4 @ a2
    # Powers that shrink faster than the norm suggests spare some squarings, each of which loses accuracy.
    spared = -_halvings(np.maximum(_size(a4) ** (1 / 4), _size(a6) ** (1 / 6)))
    spared = np.maximum(np.minimum(np.minimum(spared, halvings), _MOST_SPARED_SQUARINGS), 0)
    up, squarings = np.exp2(spared), halvings - spared
    a, a2, a4, a6 = a * up, a2 * up**2, a4 * up**4, a6 * (up**3) ** 2

    def alternate_terms(c: tuple[float, ...]) -> Any:
        return a6 @ (c[6] * a6 + c[5] * a4 + c[4] * a2) + c[3] * a6 + c[2] * a4 + c[1] * a2 + c[0] * identity

    even, odd = alternate_terms(_PADE[::2]), a @ alternate_terms(_PADE[1::2])
    finite = _size(a) < np.inf
    result = np.where(finite, np.linalg.solve(np.where(finite, even - odd, identity), even + odd), np.nan)
    for k in range(int(np.max(squarings, initial=0))):
        result = np.where(k < squarings, result @ result, result)
    return result


@implements(linalg.sqrtm)
def sqrtm(A: Any) -> Any:
    """By the Denman-Beavers iteration, with some more steps for the derivatives to converge too."""
    a, identity = _with_identity(A)
    unit, settled = _size(a), 0
    root, inverse_root = a / unit, np.zeros_like(a) + identity
    for _ in range(_MOST_ITERATIONS):
        root, inverse_root = (
            (root + np.linalg.inv(inverse_root)) / 2,
            (inverse_root + np.linalg.inv(root)) / 2,
        )
        settled += int(np.all(_size(root @ inverse_root - identity) < 1e-2))
        if settled > 3:
            break
    if settled <= 3:
        raise np.linalg.LinAlgError(
            "compiled sqrtm and logm need a matrix with no eigenvalue that is 0 or negative"
        )
    return root * np.sqrt(unit)


@implements(linalg.logm)
def logm(A: Any) -> Any:
    a, identity = _with_identity(np.asarray(A, float))
    power = 1.0
    while np.any(_size(a - identity) > _LOG_REACH):
        a, power = sqrtm(a), 2 * power
    x = (a - identity)[..., None, :, :]
    nodes, weights = (_NODES[:, None, None] + 1) / 2, _WEIGHTS[:, None, None] / 2
    return power * np.sum(weights * np.linalg.solve(identity + nodes * x, x), -3)


@implements(linalg.block_diag)
def block_diag(*arrs: Any) -> Any:
    blocks = [np.atleast_2d(each) for each in arrs or ([],)]
    batch = np.broadcast_shapes(*[block.shape[:-2] for block in blocks])
    rows, columns = sum([block.shape[-2] for block in blocks]), sum([block.shape[-1] for block in blocks])
    result, row, column = np.zeros((*batch, rows, columns), np.result_type(*blocks)), 0, 0
    for block in blocks:
        result[..., row : row + block.shape[-2], column : column + block.shape[-1]] = block
        row, column = row + block.shape[-2], column + block.shape[-1]
    return result


@implements(linalg.toeplitz)
def toeplitz(c: Any, r: Any = None) -> Any:
    c, r = np.atleast_1d(c), np.atleast_1d(c if r is None else r)
    rows, columns = c.shape[-1], r.shape[-1]
    line = np.concatenate([r[..., :0:-1], c], -1)
    return line[..., np.arange(rows)[:, None] + np.arange(columns)[::-1]]


@implements(linalg.circulant)
def circulant(c: Any) -> Any:
    c = np.atleast_1d(c)
    return toeplitz(c, np.roll(c[..., ::-1], 1, -1))


@implements(linalg.hankel)
def hankel(c: Any, r: Any = None) -> Any:
    c = np.ravel(c)
    r = np.zeros_like(c) if r is None else np.ravel(r)
    return np.concatenate([c, r[1:]])[np.arange(len(c))[:, None] + np.arange(len(r))]
