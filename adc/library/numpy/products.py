"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.ir.nodes import ONE
from adc.library.numpy import operands
from adc.library.numpy.ufuncs import ARRAYS, deliver
from adc.primitives.arithmetic import CAST, NE
from adc.primitives.arrays import RESHAPE, SHAPED, size
from adc.primitives.reductions import MATMUL
from adc.specializer import exceptions
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value


@implements(np.matmul, np.linalg.matmul)
@intrinsic
def matmul(m: Machine, x1: Value, x2: Value, out: Value = None) -> Value:
    a, b = operands.data(m, x1), operands.data(m, x2)
    exceptions.check(
        m, not (a.type.ndim and b.type.ndim), ValueError, "matmul: an operand does not have enough dimensions"
    )
    inner, axis = a.shape[-1], max(b.type.ndim - 2, 0)
    message = "matmul: Input operand 1 has a mismatch in its core dimension 0 (size {} is different from {})"
    exceptions.check(m, NE(b.shape[axis], inner), ValueError, message, b.shape[axis], inner)
    dtype = np.result_type(a.type.dtype, b.type.dtype).name
    a, b = (CAST(each, dtype="int64" if dtype == "bool" else dtype) for each in (a, b))
    b = SHAPED(b, *b.shape[:axis], inner, *b.shape[axis + 1 :])
    batch = operands.check_broadcast(m, a.shape[:-2], b.shape[:-2])
    shape = (*batch, *a.shape[-2:-1], *b.shape[axis + 1 :])
    if b.type.ndim <= 2 < a.type.ndim:  # one large product is faster than many small ones
        a = RESHAPE(a, size(a.shape[:-1]), inner)
    elif batch:
        a, b = (RESHAPE(each, *[ONE] * (len(batch) + 2 - each.type.ndim), *each.shape) for each in (a, b))
    return deliver(m, CAST(RESHAPE(MATMUL(a, b, chain=False), *shape), dtype=dtype), out)


@implements(np.dot)
@member(ARRAYS, "dot")
def dot(a: Any, b: Any, out: Any = None) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(np.asarray(a), np.asarray(b), out=out)
    if np.ndim(b) <= 2:
        return matmul(a, b, out)
    return np.positive(np.tensordot(a, b, (-1, -2)), out=out)
