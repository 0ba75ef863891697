"""Eager PyTorch. The examples go through `torch.func`, whose forward mode can nest."""

from functools import partial
from types import SimpleNamespace

import torch

from bench.loading import load_example
from bench.structures import leaves, map_leaves
from bench.tools import torch_numpy
from bench.tools.operators import operators_from
from bench.tools.vectorised import eager_scan, load_vectorised

torch.set_num_threads(1)
torch.set_default_dtype(torch.float64)


def tensors(structure):
    return map_leaves(torch.as_tensor, structure)


def grad(f):
    return lambda x: torch.func.grad(f)(tensors(x))


def jvp(f, primals, tangents):
    return torch.func.jvp(f, tensors(primals), tensors(tangents))


MATH = SimpleNamespace(exp=lambda x: torch.as_tensor(x).exp(), sqrt=lambda x: torch.as_tensor(x).sqrt())


def prepare_example(workload):
    # PyTorch imports much of itself at the first derivative, which a single timed run must not pay for.
    jvp(grad(lambda x: x * x), (1.0,), (1.0,))
    return load_example(workload.module, operators_from(grad, jvp), MATH).main, workload.arguments


def prepare_gradient(workload):
    program = load_vectorised(workload.module, torch_numpy, torch_numpy, partial(eager_scan, torch.stack))

    def gradient(point, *data):
        point = map_leaves(lambda x: torch.as_tensor(x).detach().requires_grad_(), point)
        slopes = iter(torch.autograd.grad(program.loss(point, *data), leaves(point)))
        return map_leaves(lambda _: next(slopes).numpy(), point)

    return gradient, tuple(x if isinstance(x, int) else tensors(x) for x in workload.arguments)
