"""Eager PyTorch on the unchanged examples, through `torch.func`, whose forward mode can nest."""

from types import SimpleNamespace

import torch

from bench.loading import load_example
from bench.structures import map_leaves
from bench.tools.operators import operators_from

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
