"""What the programs use of NumPy and `scipy.linalg`, on PyTorch. Most names are PyTorch's own."""

import math

import numpy as np
import torch

max = torch.amax


def __getattr__(name):
    globals()[name] = getattr(torch, name)
    return globals()[name]


def array(values):
    return torch.stack(values) if torch.is_tensor(values[0]) else torch.as_tensor(values)


def eye(*shape, k=0):
    return torch.from_numpy(np.eye(*shape, k=k))


def log(x):
    return torch.log(x) if torch.is_tensor(x) else math.log(x)


def logaddexp(a, b):
    return torch.logaddexp(torch.as_tensor(a), b)


def pad(x, width, mode):
    return torch.nn.functional.pad(x, (width, width) * x.ndim, mode)


def solve_triangular(matrix, vector, lower):
    return torch.linalg.solve_triangular(matrix, vector[:, None], upper=not lower)[:, 0]
