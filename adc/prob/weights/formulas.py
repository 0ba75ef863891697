"""Recorded arithmetic as data, and the one small interpreter that adc compiles and differentiates for it."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from adc import stop_gradient
from adc.prob.circuit import Circuit, evaluate
from adc.prob.circuit.kernels import Kernel
from adc.prob.weights.adjoints import Differentiable, pullback
from adc.staging import in_python, opaque

ADD, SUB, MUL, DIV, POW, AT_LEAST, KEEP, STOP, EXP, EXPM1, LOG, LOG1P = range(12)
TANH, SIN, COS, ATAN, ERF, ERFC, LGAMMA, SOLVE = range(12, 20)


@opaque
@dataclass(frozen=True, eq=False)
class Formulas:
    """Values are numbered. The inputs come first, and `start` has the constants in their places."""

    code: Any  # a row for each operation: its code, the value that it sets, and its two operands
    start: Any
    inputs: int
    outputs: Any
    # For inference inside a model, and functions that are called whole. SOLVE's operands are one of these,
    # and where `gathered` lists its weights.
    circuits: tuple[Circuit, ...]
    gathered: Any

    @functools.cached_property
    def parts(self) -> tuple[Any, ...]:
        """What the interpreter takes. Without circuits, it is compiled without the code for them."""
        return self.code, self.start, self.gathered, self if self.circuits else None

    @functools.cached_property
    def function(self) -> Differentiable:
        """From the inputs to the outputs."""
        return Differentiable(
            lambda numbers: self.values(numbers)[self.outputs],
            lambda sizes, flat: _kernel(len(sizes))(1, sizes, (*self.parts, self.outputs), flat),
            (len(self.outputs), self.inputs),
        )

    def values(self, numbers: Any) -> Any:
        """All of them. Where `math` raises an error, none is a number."""
        try:
            with np.errstate(all="ignore"):
                return _VALUES(len(self.code), *self.parts, numbers)
        except (ValueError, ArithmeticError):
            return np.full(len(self.start), math.nan)


def _interpret(code: Any, start: Any, gathered: Any, nested: Formulas | None, numbers: Any) -> Any:
    values = np.array(start)
    values[: len(numbers)] = numbers
    for k in range(len(code)):
        row = code[k]
        op, target, left, right = row[0], row[1], row[2], row[3]
        if op != SOLVE:
            values[target] = _operate(op, values[left], values[right])
        elif nested is not None:
            weights = values[gathered[right + 1 : right + 1 + gathered[right]]]
            solved = evaluate(_circuit(nested, left)[0], weights)
            values[target : target + len(solved)] = solved
    return values


@in_python(None)
def _circuit(formulas: Formulas, number: int) -> tuple[Circuit]:
    return (formulas.circuits[number],)


def _operate(op: int, a: Any, b: Any) -> Any:
    if op <= DIV:
        return a + b if op == ADD else a - b if op == SUB else a * b if op == MUL else a / b
    if op <= STOP:
        if op == POW:
            return a**b
        if op == AT_LEAST:
            return np.float64(a >= b)
        return stop_gradient(a) if op == STOP else a if b != 0.0 else np.float64(0.0)
    if op <= EXPM1:
        return np.exp(a) if op == EXP else np.expm1(a)
    if op <= TANH:
        return np.log(a) if op == LOG else np.log1p(a) if op == LOG1P else np.tanh(a)
    if op <= ATAN:
        return np.sin(a) if op == SIN else np.cos(a) if op == COS else np.arctan(a)
    return np.float64(math.erf(a) if op == ERF else math.erfc(a) if op == ERFC else math.lgamma(a))


_VALUES = Kernel(_interpret, patience=5e4)


def _outputs(sizes: Any, parts: tuple[Any, ...], numbers: Any) -> Any:
    code, start, gathered, nested, outputs = parts
    return _interpret(code, start, gathered, nested, numbers)[outputs]


@functools.cache
def _kernel(order: int) -> Kernel:
    return Kernel(pullback(_outputs, order), patience=0)
