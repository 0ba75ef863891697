"""autograd. The examples are unchanged, and the loop programs are vectorised."""

from functools import partial

import autograd
import autograd.numpy as np
import autograd.scipy.linalg

from bench.loading import load_example
from bench.tools.operators import operators_from
from bench.tools.vectorised import eager_scan, load_vectorised


def jvp(f, primals, tangents):
    # Every function in the examples has one argument; boxing it in a tuple would slow autograd down.
    (x,), (dx,) = primals, tangents
    return autograd.make_jvp(f)(x)(dx)


def prepare_example(workload):
    return load_example(workload.module, operators_from(autograd.grad, jvp), np).main, workload.arguments


def prepare_gradient(workload):
    program = load_vectorised(workload.module, np, autograd.scipy.linalg, partial(eager_scan, np.stack))
    return autograd.grad(program.loss), workload.arguments
