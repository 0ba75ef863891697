"""adc: a source-to-source automatic differentiation compiler for Python and NumPy."""

from adc.errors import CompileError
from adc.transforms import (
    derivative,
    grad,
    hessian,
    hvp,
    jacfwd,
    jacobian,
    jacrev,
    jit,
    jvp,
    source,
    value_and_grad,
    vjp,
)

__all__ = [
    "CompileError",
    "derivative",
    "grad",
    "hessian",
    "hvp",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jit",
    "jvp",
    "source",
    "value_and_grad",
    "vjp",
]
