"""autograd. The programs are unchanged, except that it cannot write into the stencil's array."""

import autograd
import autograd.numpy as np
import autograd.scipy.linalg

from bench.loading import load_example, load_with
from bench.programs.stencil import laplacian
from bench.tools.operators import operators_from


def jvp(f, primals, tangents):
    # Every function in the examples has one argument; boxing it in a tuple would slow autograd down.
    (x,), (dx,) = primals, tangents
    return autograd.make_jvp(f)(x)(dx)


def diffuse(diffusivity, u, steps):
    for _ in range(steps):
        u = u + np.pad(diffusivity * laplacian(u), 1, "constant")
    return u


def prepare_example(workload):
    return load_example(workload.module, operators_from(autograd.grad, jvp), np).main, workload.arguments


def prepare_gradient(workload):
    program = load_with(workload.module, {"numpy": np, "scipy.linalg": autograd.scipy.linalg})
    if workload.module == "bench.programs.stencil":
        program.diffuse = diffuse
    return autograd.grad(program.loss), workload.arguments
