"""Solving a circuit, from Python or from inside compiled code.

Compiled code holds a circuit as an opaque object and calls the kernels, which are compiled once for all.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from adc import custom_vjp, stop_gradient
from adc.prob.circuit.best import maximiser
from adc.prob.circuit.circuit import Circuit
from adc.staging import in_python, with_spare_orders


def evaluate(circuit: Circuit, weights: Any) -> Any:
    """The outputs at the least solution. Differentiable in `weights`, in both modes and to any order.

    Anything with a circuit's `solve` and `adjoint` will do.
    """
    return with_spare_orders(_solved, circuit, 0, np.asarray(weights, dtype=np.float64))


def log_best(circuit: Circuit, weights: Any) -> float:
    """The log weight of the first output's best derivation. Differentiable in `weights`."""
    logs = evaluate(_logs_circuit(circuit)[0], weights)
    (counts,) = _counts(circuit, stop_gradient(logs))
    return float(np.sum(counts * np.where(counts > 0.0, logs, 0.0)))


def best_derivation(circuit: Circuit, weights: Any) -> list[object]:
    """The names of the named constants, inputs and `summed` nodes in that derivation, from left to right."""
    leaves = maximiser(circuit).leaves(evaluate(maximiser(circuit).logs, weights))
    return [circuit.names[node] for node in leaves if node in circuit.names]


@in_python(None)
def _logs_circuit(circuit: Circuit) -> tuple[Circuit]:
    return (maximiser(circuit).logs,)


@in_python(("float64", 1))
def _counts(circuit: Circuit, logs: Any) -> tuple[Any]:
    return (maximiser(circuit).counts(logs),)


@in_python(("float64", 1))
def _solve_adjoint(circuit: Circuit, order: int, weights: Any) -> tuple[Any]:
    for _ in range(order):
        circuit = circuit.adjoint
    return (circuit.solve(weights),)


def _pulled_back(circuit: Circuit, order: int, weights: Any, cotangents: Any) -> tuple[Any]:
    slopes = _solved(circuit, order + 1, np.concatenate((weights, cotangents)))
    return (slopes[np.arange(len(weights))],)  # tells the compiler the length


_solved: Any = custom_vjp(lambda circuit, order, weights: _solve_adjoint(circuit, order, weights)[0], (0, 1))
_solved.defvjp(lambda circuit, order, weights: (_solved(circuit, order, weights), weights), _pulled_back)
