"""`np.linalg`: orthogonal factorisations, and what is computed from them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from adc.ir.nodes import Atom
from adc.library.numpy import operands
from adc.library.numpy.linalg import RESULTS, floats, matrices, square, unchecked_inverse
from adc.library.numpy.operands import constant
from adc.library.staging import MISSING, is_known, known, refuse
from adc.primitives.arithmetic import SELECT
from adc.primitives.arrays import SHAPED
from adc.primitives.eig import EIG
from adc.primitives.linalg import differentiated_by
from adc.primitives.matrices import as_row, chain, total
from adc.primitives.reductions import MATMUL, swap_last
from adc.primitives.spectral import EIGH, QR, SVD
from adc.specializer import arrays, exceptions
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import Value


@intrinsic
def eigenpairs(m: Machine, a: Value, upper: bool, driver: Value = None) -> Value:
    """`driver` is as for EIGH."""
    *parts, failed = EIGH(square(m, *floats(m, a)), upper=upper, separate=m.orders > 0, driver=driver)
    exceptions.check(m, failed, LinAlgError, "Eigenvalues did not converge")
    return RESULTS.EighResult(*[arrays.new(m, part) for part in parts])


@implements(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> Any:
    if UPLO not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return eigenpairs(a, UPLO in ("U", "u"))


@implements(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    return np.linalg.eigh(a, UPLO)[0]


@intrinsic
def eigenpairs_in_parts(m: Machine, a: Value) -> Value:
    *parts, failed = EIG(square(m, *floats(m, a)), paired=True)
    exceptions.check(m, failed, LinAlgError, "Array has infs or NaNs, or its eigenvalues did not converge")
    return tuple(arrays.new(m, part) for part in parts)


_eig_result = intrinsic(lambda m, values, vectors: RESULTS.EigResult(values, vectors))


_EIG_IS_COMPLEX = np.linalg.eigvals([[1.0]]).dtype.kind == "c"  # even for real eigenvalues, in newer NumPy


def eig(a: Any, always_complex: bool = False) -> Any:
    values, imaginary_values, vectors, imaginary_vectors = eigenpairs_in_parts(a)
    if always_complex or np.any(imaginary_values):
        return _eig_result(values + 1j * imaginary_values, vectors + 1j * imaginary_vectors)
    return _eig_result(values, vectors)


def eigenvalues(a: Any, always_complex: bool = False) -> Any:
    real, imaginary, _, _ = eigenpairs_in_parts(a)
    return real + 1j * imaginary if always_complex or np.any(imaginary) else real


implements(np.linalg.eig)(lambda a: eig(a, _EIG_IS_COMPLEX))
implements(np.linalg.eigvals)(lambda a: eigenvalues(a, _EIG_IS_COMPLEX))


@intrinsic
def singular_triplets(m: Machine, a: Value, full: bool, driver: str | None = None) -> Value:
    data = matrices(m, *floats(m, a))
    full = full and data.shape[-1] != data.shape[-2]
    *parts, failed = SVD(data, full=full, separate=m.orders > 0, driver=driver)
    exceptions.check(m, failed, LinAlgError, "SVD did not converge")
    return RESULTS.SVDResult(*[arrays.new(m, part) for part in parts])


def _hermitian_svd(a: Any) -> Any:
    values, vectors = np.linalg.eigh(a)
    order = np.argsort(np.abs(values))[..., ::-1]
    values, u = np.take_along_axis(values, order, -1), np.take_along_axis(vectors, order[..., None, :], -1)
    return RESULTS.SVDResult(u, np.abs(values), np.where(values[..., None, :] < 0, -u, u).mT)


@implements(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    full, vectors = known((full_matrices, compute_uv), "this option")
    parts = _hermitian_svd(a) if hermitian else singular_triplets(a, bool(full and vectors))
    return parts if vectors else parts[1]


@implements(np.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return np.linalg.svd(x, compute_uv=False)


@intrinsic
def _qr(m: Machine, a: Value, full: bool) -> Value:
    return RESULTS.QRResult(*[arrays.new(m, part) for part in QR(matrices(m, *floats(m, a)), full=full)])


@implements(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode == "raw":
        refuse("`qr` cannot give Householder reflectors", "Use mode='reduced' or mode='complete'.")
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"Unrecognized mode '{mode}'")
    parts = _qr(a, mode == "complete")
    return parts[1] if mode == "r" else parts


def _d_pseudoinverse(p: Atom, da: Atom, a: Atom) -> Atom:
    """At a constant rank. The products are ordered so that none is larger than a tall `a`."""
    times = lambda x, y: MATMUL(x, y, chain=False)
    off_range = chain(times(p, swap_last(p)), swap_last(da))
    off_rows = chain(swap_last(da), swap_last(p), p)
    corrections = total(chain(p, da, p), chain(off_range, a, p), chain(times(p, a), off_rows))
    return total(off_range, off_rows, -corrections)


@differentiated_by(_d_pseudoinverse)
def _pseudoinverse(a: Atom, kept: Atom) -> Atom:
    u, s, vh, _ = SVD(a, full=False, separate=False, driver=None)
    weights = SELECT(SHAPED(kept, *s.shape), 1 / s, 0)
    return MATMUL(swap_last(vh) * as_row(weights), swap_last(u), chain=False)


@intrinsic
def _inverted(m: Machine, a: Value, kept: Value) -> Value:
    return arrays.new(m, _pseudoinverse(*floats(m, a), operands.data(m, kept)))


def truncated_inverse(a: Any, relative: Any, absolute: Any = None) -> tuple[Any, Any]:
    """The pseudoinverse without the singular values that are up to a tolerance, and the rank that is left."""
    s = np.linalg.svdvals(constant(a))
    limit = np.asarray(rounding(a) if relative is None else relative)[..., None] * s[..., :1]
    a, kept = np.asarray(a, s.dtype), s > (limit if absolute is None else absolute + limit)
    # The rule is for a matrix of exactly that rank, so what is cut off, if more than rounding, is taken away.
    tiny = relative is None or isinstance(relative, float) and is_known(relative) and relative < 1e-14
    if not (tiny and absolute is None) and np.any(~kept & (s > 100 * precision(s) * s[..., :1])):
        u, values, vh = np.linalg.svd(a, False)
        a = a - (u * np.where(kept, 0, values)[..., None, :]) @ vh
    return _inverted(a, kept), np.sum(kept, -1)


def precision(a: Any) -> float:
    return 2.0**-23 if a.dtype == np.float32 else 2.0**-52


def rounding(a: Any) -> Any:
    """The default tolerance, relative to the largest singular value."""
    return max(a.shape[-2:]) * precision(a)


def symmetric(a: Any, lower: bool = True) -> Any:
    return np.tril(a) + np.tril(a, -1).mT if lower else np.triu(a) + np.triu(a, 1).mT


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = MISSING) -> Any:
    a = np.asarray(a)
    if rcond is None:
        rcond = 1e-15 if rtol is MISSING else rtol
    elif rtol is not MISSING:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    return truncated_inverse(symmetric(a) if hermitian else a, rcond)[0]


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise LinAlgError("Array must be two-dimensional")
    if len(a) != len(b):
        raise LinAlgError("Incompatible dimensions")
    dtype = np.float32 if a.dtype == b.dtype == np.float32 else np.float64
    a, b, (rows, columns) = a.astype(dtype), b.astype(dtype), a.shape
    tolerance = rcond if rcond is None or 0 < rcond < 1 else precision(a) / 2
    inverse, rank = truncated_inverse(a, tolerance)
    x = inverse @ b
    squares = np.reshape(np.sum((b - a @ x) ** 2, 0), -1)
    return x, squares[: len(squares) if rank == columns < rows else 0], np.int32(rank), np.linalg.svdvals(a)


@implements(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    a = np.asarray(A)
    if rtol is not None and tol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    if a.ndim < 2:
        return int(np.any(a != 0))
    s = np.linalg.svdvals(constant(symmetric(a) if hermitian else a))
    if tol is not None:
        return np.sum(s > np.asarray(tol)[..., None], -1)
    return np.sum(s > np.asarray(rounding(a) if rtol is None else rtol)[..., None] * s[..., :1], -1)


@implements(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    x = np.asarray(x)
    if x.ndim > 1 and x.shape[-1] * x.shape[-2] == 0:
        raise LinAlgError("cond is not defined on empty arrays")
    if p is None or p == 2 or p == -2:
        s = np.linalg.svdvals(x)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        sizes = np.linalg.norm(unchecked_inverse(x), p, (-2, -1)) * np.linalg.norm(x, p, (-2, -1))
        ratio = np.where(np.linalg.slogdet(x)[0] == 0, np.inf, sizes)
    return np.where(np.isnan(ratio) & ~np.any(np.isnan(x), (-2, -1)), np.inf, ratio)[()]
