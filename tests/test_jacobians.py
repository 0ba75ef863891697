"""Jacobians that take many seeds in one sweep, and Cholesky's adjoint by panels."""

import numpy as np
import pytest
import scipy.linalg

import adc
from adc.autodiff import jacobians
from adc.autodiff.batching import Batch
from adc.primitives import cholesky
from adc.primitives.reductions import MATMUL
from tests import oracle
from tests.test_native_parallel import afresh
from tests.test_optimizer import compiled

N = 11
A = np.sin(np.arange(N * N) ** 2.0).reshape(N, N) / 3
X = np.cos(np.arange(N) ** 2.0)


def layers(x, a):
    hidden = np.tanh(a @ x + x[0])
    joined = np.concatenate([hidden[::-2], np.array([x @ x, 1.0]), np.cumsum(x @ a)[[0, 3, 3]]])
    return (joined[:, None] * x[:2]).T @ a[: len(joined)] + np.sum(a @ (x[:, None] * a), axis=0)


def solves(x, a):
    matrix = a * x + 4 * np.eye(len(x))
    return np.linalg.solve(matrix, x) * scipy.linalg.solve_triangular(matrix, np.sin(x))


def steps(x, a):
    state, history = x.copy(), []
    for k in range(len(x)):
        state = np.sin(a @ state)
        if state[k].real > 0:
            state[k] = 0.5
        else:
            state[[0, k, k]] = x[:3] * state[1]
        history.append(state[1:] * x[k])
    return history[-1] + history[len(x) // 2]


def by_complex_steps(f):
    return np.stack([f(X + 1e-30j * unit, A).imag * 1e30 for unit in np.eye(N)], axis=-1)


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("operator", [adc.jacfwd, adc.jacrev])
@pytest.mark.parametrize("f", [layers, solves, steps])
def test_results_do_not_depend_on_batching(f, operator, batched, monkeypatch):
    monkeypatch.setattr(jacobians, "_WIDEST", 4)  # so that the last batch overlaps
    if batched:
        monkeypatch.delattr(jacobians, "_one_by_one")
    else:
        monkeypatch.setattr(Batch, "pays", lambda *_: False)
    jacobian = operator(afresh(f), backend="native" if batched else "python")
    np.testing.assert_allclose(jacobian(X, A), by_complex_steps(f), atol=1e-12)


def test_a_hessian_is_made_of_matrix_products(backend):
    hessian = adc.hessian(lambda w, a: np.sum(np.exp(a @ w)))
    products = [op for op in compiled(hessian, X, A).walk() if op.prim is MATMUL]
    assert sorted(op.outs[0].type.ndim for op in products) == [1, 2, 2]
    np.testing.assert_allclose(hessian(X, A), A.T * np.exp(A @ X) @ A)
    assert hessian(X[:0], A[:, :0]).shape == (0, 0)


def test_a_batched_jacobian_can_be_differentiated():
    oracle.check(lambda x, a: adc.jacfwd(lambda v: np.tanh(a @ v))(x), X, A, backend="python")


@pytest.mark.parametrize("panel", [4, 48])
def test_choleskys_adjoint_does_not_depend_on_the_panel(panel, backend, monkeypatch):
    monkeypatch.setattr(cholesky, "_PANEL", panel)
    factor = lambda a: np.linalg.cholesky(a + 4 * np.eye(len(a)))
    oracle.check(afresh(factor), A, order=2 if backend == "python" else 1)
