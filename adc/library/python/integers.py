"""Functions of whole numbers. On constants Python computes them, so their results may be of any size."""

from __future__ import annotations

import functools
import math
from typing import Any

from adc.ir import integers
from adc.specializer import calls, host, knowledge, operators
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import Abstract, Value, scalar

_LARGEST_FACTORIAL = 20  # that fits in 64 bits
_MOST_TERMS = 200
_MOST_FACTORS = (
    100_000  # that are multiplied when compiling. More could take hours, so they overflow instead.
)


def _factors(function: Any, n: Any = 0, k: Any = None, *others: Any) -> int:
    """How many numbers a call on constants multiplies."""
    if not isinstance(n, int) or not isinstance(k, int | None):
        return 0
    return n if k is None else min(k, n - k) if function is math.comb else k


def _at_run_time(original: Any, outgrows: bool = False) -> Any:
    def register(compiled: Any) -> Any:
        def run(m: Machine, *args: Value) -> Value:
            is_constant = not any(isinstance(arg, Abstract) for arg in args)
            if is_constant and not (outgrows and _factors(original, *args) > _MOST_FACTORS):
                return host.call(m, original, args, {})
            atoms = [operators.as_index(m, arg) for arg in args]
            if outgrows and _LARGEST_FACTORIAL < max(map(integers.magnitude, atoms)) <= _MOST_TERMS:
                knowledge.try_to_know(m, atoms, _MOST_TERMS)  # the terms of a series, which divide by it
            return calls.call(m, m.outside.take(compiled, None), *map(scalar, atoms))

        implements(original)(intrinsic(run))
        return compiled

    return register


def _common_divisor(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


@_at_run_time(math.gcd)
def _gcd(*numbers: int) -> int:
    return functools.reduce(_common_divisor, numbers, 0)


@_at_run_time(math.lcm)
def _lcm(*numbers: int) -> int:
    return functools.reduce(lambda a, b: abs(a // _common_divisor(a, b) * b) if a else 0, numbers, 1)


@_at_run_time(math.perm, outgrows=True)
def _perm(n: int, k: int | None = None) -> int:
    count = n if k is None else k
    if n < 0 or count < 0:
        raise ValueError("the arguments must be non-negative integers")
    return 0 if count > n else math.prod(range(n - count + 1, n + 1))


@_at_run_time(math.factorial, outgrows=True)
def _factorial(n: int) -> int:
    if n < 0:
        raise ValueError("factorial() not defined for negative values")
    return _perm(n)


@_at_run_time(math.comb, outgrows=True)
def _comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("the arguments must be non-negative integers")
    ways = int(k <= n)
    for j in range(1, min(k, n - k) + 1):
        shared = _common_divisor(ways, j)  # dividing first, it only overflows if the result does
        ways = ways // shared * ((n - j + 1) // (j // shared))
    return ways


@_at_run_time(math.isqrt)
def _isqrt(n: int) -> int:
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = int(math.sqrt(n))
    return root - 1 if root and root > n // root else root  # the float may have been rounded up
