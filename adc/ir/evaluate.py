"""Runs an operation's NumPy spelling: to fold constants, and where a back end has nothing better."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adc.ir.nodes import Atom, Const, Inferred, Primitive

LARGEST_FOLDED_ARRAY = 64


@functools.lru_cache(maxsize=4096)
def _compile(spelling: str, arity: int, consumes: bool, helper: Any) -> Callable[..., Any]:
    names = [f"a{k}" for k in range(arity)]
    text = spelling.format(*names, "helper")
    body = f"a0 = a0.copy(); {text}; return a0" if consumes else f"return {text}"
    scope: dict[str, Any] = {"np": np, "math": math, "helper": helper}
    if "scipy" in text:
        import scipy  # slow to import, and seldom needed

        scope["scipy"] = scipy
    exec(f"def run({', '.join(names)}): {body}", scope)
    return np.errstate(all="ignore")(scope["run"])


def evaluator(prim: Primitive, args: Sequence[Atom], attrs: dict[str, Any]) -> Callable[..., Any]:
    """A function from the operands' values, as NumPy scalars and arrays, to the result."""
    return _compile(prim.spelling(args, attrs), len(args), prim.consumes, prim.helper)


def fold(prim: Primitive, args: Sequence[Atom], attrs: dict[str, Any], result: Inferred) -> Const | None:
    values = []
    for arg in args:
        if not isinstance(arg, Const):
            return None
        values.append(arg.value if arg.type.ndim else np.dtype(arg.type.dtype).type(arg.value))
    type, shape = result
    size = math.prod(n.value if isinstance(n, Const) else 1 for n in shape)
    if prim.effect or not prim.python or type.is_list or size > LARGEST_FOLDED_ARRAY:
        return None
    try:
        value = np.asarray(evaluator(prim, args, attrs)(*values))
    except (ValueError, IndexError):
        return None  # the operation stands behind a check that fails first
    fits = all(not isinstance(n, Const) or n.value == m for n, m in zip(shape, value.shape))
    return Const(value, type) if fits and value.ndim == type.ndim else None
