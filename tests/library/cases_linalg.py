import numpy as np
from numpy import linalg as la

from tests.library.cases import case, floats

case(lambda v: [la.norm(v, order) for order in (None, 0, 1, 2, 3, -1.5, np.inf, -np.inf)], floats(4))
case(
    lambda t: (la.norm(t), la.norm(t, axis=1), la.norm(t, 1, -1, True), la.vector_norm(t, axis=(0, 2))),
    floats(2, 3, 4),
)

TALL, WIDE, STACK = floats(5, 3), floats(2, 4), floats(2, 3, 3) + 2 * np.eye(3)


def regular(n, *batch):
    """Well conditioned, and in need of pivoting."""
    return floats(*batch, n, n) + 3 * np.roll(np.eye(n), 1, 0)


def definite(n, *batch):
    """Whichever triangle is read, though the two differ."""
    return floats(*batch, n, n) + np.diag(n + np.arange(n))


def systems(a, b):
    return la.solve(a, b), la.solve(a, b[:, 0]), la.inv(a)


case(systems, regular(1), floats(1, 2))
case(systems, regular(2), floats(2, 9))
case(systems, regular(4), floats(4, 2))
case(systems, regular(3, 5), floats(3, 2))
case(lambda a, b: la.solve(a, b), regular(5, 2), floats(5, 3))
case(lambda a: (la.slogdet(a), la.det(a[0]), la.det(a[:, :2, :2]), la.det(a[0, :1, :1])), regular(3, 2) / 2)
case(lambda a: (la.slogdet(a), la.det(a)), regular(5) / 3)
case(
    lambda a: (la.det(a), la.det(a[:3, :3])),
    np.outer(floats(4), floats(4, seed=1)) + np.diag([0, 0, 1.0, 1.0]),
)
case(lambda a: la.det(a), np.stack([np.eye(4, k=1), regular(4) / 3]))
case(lambda a: (la.cholesky(a), la.cholesky(a[0], upper=True)), definite(3, 2))
case(lambda a: (la.cholesky(a[0]), la.cholesky(a, upper=True)), definite(5, 2))
case(lambda a: (la.eigh(a), la.eigh(a[0], "U").eigenvectors, la.eigvalsh(a[1])), definite(3, 2))
case(lambda a: (la.svd(a, False), la.svd(a[:4]), la.svdvals(a)), TALL)
case(lambda a: (la.svd(a, False), la.svd(a[:, :3]).Vh), WIDE * [[1], [3]])
case(lambda a: (la.svd(a), la.svd(a, hermitian=True).S), STACK)
case(lambda a: (la.qr(a), la.qr(a[:4], "complete"), la.qr(a.T, "r")), TALL)
case(lambda a: (la.qr(a), la.pinv(a), la.pinv(a, hermitian=True, rtol=None)), STACK)
case(lambda a: (la.pinv(a.T), la.matrix_rank(a)), TALL)
case(lambda a: (la.pinv(a, 0.7), la.pinv(a[:, :2] @ a[:2], 1e-5)), TALL, order=1)
case(lambda a, b: (la.lstsq(a, b), la.lstsq(a.T, b[:3, 0], rcond=-1)), TALL, floats(5, 2))
case(lambda a: [la.norm(a, order) for order in ("fro", "nuc", 1, -1, 2, -2, np.inf)], TALL)
case(lambda a: (la.matrix_norm(a, keepdims=True), la.cond(a), la.cond(a[0], 1)), STACK)
case(lambda a, n: [la.matrix_power(a / 2, k) for k in (0, 1, 5, -2, n)], STACK, 3)
case(lambda a, v: (la.multi_dot([a, a.T, a]), la.multi_dot([v, a.T, a, v])), TALL, floats(3))
case(lambda a, b: (la.tensorsolve(a, b), la.tensorinv(a, 1)), regular(4).reshape(4, 2, 2), floats(4))
case(lambda a: (la.trace(a), la.diagonal(a, offset=1)), STACK)
case(lambda a: [(part.real, part.imag) for part in la.eig(a)], regular(3))
case(lambda a: (np.sort(w := la.eigvals(a) + 0j), w.max(), np.min(w)), regular(4), order=1)
case(lambda a: la.eig(a).eigenvectors, definite(2, 2) * [[1, 0.3], [0.3, 2]], order=1)
