"""Ufuncs on complex operands, and the operators of complex arrays and NumPy scalars."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from adc.ir.nodes import Atom, Const
from adc.ir.types import Type
from adc.library.complex_numbers import formulas
from adc.library.complex_numbers.dispatch import for_complex, is_complex_dtype, unsupported
from adc.library.complex_numbers.formulas import Pair
from adc.library.complex_numbers.values import ComplexArray, NumPyParts, holds_complex, pack, unpack
from adc.library.numpy import operands
from adc.primitives.arithmetic import CAST
from adc.primitives.arrays import BROADCAST
from adc.primitives.functions import RINT
from adc.specializer import arrays, calls
from adc.specializer.machine import Machine
from adc.specializer.registry import MEMBERS, intrinsic, member
from adc.specializer.values import Value, is_number, is_numpy


def _define(ufunc: np.ufunc, formula: Callable[..., Pair | Atom]) -> None:
    def run(m: Machine, *values: Value, dtype: Value = None) -> Value:
        if dtype is not None and not is_complex_dtype(dtype):
            raise unsupported(m, ufunc, " with a real dtype")
        parts = [_parts(m, value) for value in values]
        precision = np.finfo(
            dtype or np.result_type(1j, *[_promotes_as(m, re) for re, _ in parts])
        ).dtype.name
        cast = lambda part: (
            Const(0, Type(precision)) if part is None else CAST(operands.data(m, part), dtype=precision)
        )
        pairs = [Pair(cast(re), cast(im)) for re, im in parts]
        shape = operands.check_broadcast(m, *[pair.re.shape for pair in pairs])
        c_order = operands.is_c_ordered(m, *[re for re, _ in parts])
        deliver = lambda atom: arrays.result(m, BROADCAST(atom, *shape), c_order)
        result = formula(*pairs)
        return pack.run(m, *map(deliver, result)) if isinstance(result, Pair) else deliver(result)

    for_complex(ufunc)(intrinsic(run))


def _parts(m: Machine, value: Value) -> tuple[Value, Value]:
    if holds_complex(m, value) and not unpack(m, value):
        value = calls.call(m, np.asarray, value)
    return unpack(m, value) or (value, None)


def _promotes_as(m: Machine, real: Value) -> Any:
    return 0 if is_number(real) and not is_numpy(real) else np.dtype(operands.data(m, real).type.dtype)


_NAMES = """
    add subtract multiply divide power negative conjugate reciprocal square sqrt absolute sign exp exp2 expm1
    log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh
    equal isnan isinf isfinite
"""
for _name in _NAMES.split():
    _define(getattr(np, _name), getattr(formulas, _name))
_define(np.positive, lambda z: z)
_define(np.not_equal, lambda a, b: ~formulas.equal(a, b))
_define(np.rint, lambda z: Pair(RINT(z.re), RINT(z.im)))

# The operators of real arrays only call ufuncs, so they serve as they are.
for _name in ("add", "sub", "mul", "truediv", "pow", "matmul"):
    member(NumPyParts, f"__{_name}__")(MEMBERS[np.ndarray, f"__{_name}__"])
    member(NumPyParts, f"__r{_name}__")(MEMBERS[np.ndarray, f"__r{_name}__"])
    member(ComplexArray, f"__i{_name}__")(MEMBERS[np.ndarray, f"__i{_name}__"])
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs"):
    member(NumPyParts, f"__{_name}__")(MEMBERS[np.ndarray, f"__{_name}__"])
