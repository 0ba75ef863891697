"""adc: a source-to-source automatic differentiation compiler for Python and NumPy."""

from adc import interop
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
from adc.transforms.checking import check_grads
from adc.transforms.control import checkpoint, custom_jvp, custom_vjp, stop_gradient
from adc.transforms.explaining import explain

__all__ = [
    "CompileError",
    "check_grads",
    "checkpoint",
    "custom_jvp",
    "custom_vjp",
    "derivative",
    "explain",
    "grad",
    "hessian",
    "hvp",
    "interop",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jit",
    "jvp",
    "source",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]
