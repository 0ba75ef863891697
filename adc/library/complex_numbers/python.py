"""Python's own `complex`, and `cmath`, with their errors."""

from __future__ import annotations

import cmath
from collections.abc import Callable
from typing import Any

from adc.ir.nodes import Atom, Const
from adc.ir.types import FLOAT
from adc.library.complex_numbers import formulas
from adc.library.complex_numbers.formulas import Pair
from adc.library.complex_numbers.values import Complex, Parts, pack, unpack
from adc.library.staging import original
from adc.primitives.arithmetic import ABS, EQ, NE
from adc.specializer import calls, exceptions, numbers
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Value, atom_of, is_number, scalar


@implements(complex)
def complex_(real: Any = 0.0, imag: Any = 0.0) -> Any:
    if isinstance(real, str):
        return original(complex, real)
    if isinstance(imag, Parts):
        return complex(real) + 1j * complex(imag)
    if isinstance(real, Parts):
        return pack(float(real.re), float(real.im) + float(imag) if imag else float(real.im))
    if not isinstance(real, (int, float)) and hasattr(type(real), "__complex__"):
        return complex(real.__complex__(), imag)
    return pack(float(real), float(imag))


def _pair(m: Machine, value: Value) -> Pair:
    if is_number(value):
        return Pair(numbers.as_type(m, value, FLOAT), Const(0, FLOAT))
    parts = unpack(m, value if m.class_of(value) is Complex else calls.call(m, complex, value))
    assert parts
    return Pair(*map(atom_of, parts))


def _value(m: Machine, result: Pair | Atom) -> Value:
    return pack.run(m, *map(scalar, result)) if isinstance(result, Pair) else scalar(result)


def _divide(m: Machine, a: Pair, b: Pair) -> Pair:
    exceptions.check(m, formulas.is_zero(b), ZeroDivisionError, "complex division by zero")
    return formulas.divide(a, b)


def _power(m: Machine, a: Pair, b: Pair) -> Pair:
    undefined = formulas.is_zero(a) & ((b.re < 0) | NE(b.im, 0))
    exceptions.check(m, undefined, ZeroDivisionError, "0.0 to a negative or complex power")
    return _in_range(m, formulas.power(a, b), a, b)


def _in_range(m: Machine, result: Pair, *operands: Pair) -> Pair:
    overflowed = formulas.isinf(result)
    for operand in operands:
        overflowed &= formulas.isfinite(operand)
    exceptions.check(m, overflowed, OverflowError, "math range error")
    return result


def _operator(rule: Callable[..., Pair | Atom], reflected: bool = False) -> Any:
    def run(m: Machine, a: Value, b: Value) -> Value:
        if m.class_of(b) is not Complex and not (is_number(b) and issubclass(m.class_of(b), int | float)):
            return NotImplemented
        pairs = _pair(m, a), _pair(m, b)
        return _value(m, rule(m, *pairs[:: -1 if reflected else 1]))

    return intrinsic(run)


def _total(formula: Callable[..., Any]) -> Callable[..., Any]:
    return lambda m, *pairs: formula(*pairs)


for _name, _rule in {
    "add": _total(formulas.add),
    "sub": _total(formulas.subtract),
    "mul": _total(formulas.multiply),
    "truediv": _divide,
    "pow": _power,
}.items():
    member(Complex, f"__{_name}__")(_operator(_rule))
    member(Complex, f"__r{_name}__")(_operator(_rule, reflected=True))
member(Complex, "__eq__")(_operator(_total(formulas.equal)))


def _function(rule: Callable[..., Pair | Atom]) -> Any:
    return intrinsic(lambda m, z: _value(m, rule(m, _pair(m, z))))


member(Complex, "__pos__")(_function(lambda m, z: z))
member(Complex, "__neg__")(_function(_total(formulas.negative)))
member(Complex, "__abs__")(_function(_total(formulas.absolute)))


def _except_at(is_pole: Callable[[Pair], Atom], formula: Callable[[Pair], Pair]) -> Callable[..., Pair]:
    def rule(m: Machine, z: Pair) -> Pair:
        exceptions.check(m, is_pole(z), ValueError, "math domain error")
        return formula(z)

    return rule


def _growing(formula: Callable[[Pair], Pair]) -> Callable[..., Pair]:
    return lambda m, z: _in_range(m, formula(z), z)


_log = _function(_except_at(formulas.is_zero, formulas.log))
for _name, _rule in {
    **{name: _growing(getattr(formulas, name)) for name in ("exp", "sin", "cos", "sinh", "cosh")},
    **{name: _total(getattr(formulas, name)) for name in "sqrt tan tanh isnan isinf isfinite".split()},
    **{f"a{name}": _total(getattr(formulas, f"arc{name}")) for name in ("sin", "cos", "sinh", "cosh")},
    "atan": _except_at(lambda z: EQ(z.re, 0) & EQ(ABS(z.im), 1), formulas.arctan),
    "atanh": _except_at(lambda z: EQ(ABS(z.re), 1) & EQ(z.im, 0), formulas.arctanh),
    "log10": _except_at(formulas.is_zero, formulas.log10),
    "phase": _total(formulas.angle),
}.items():
    implements(getattr(cmath, _name))(_function(_rule))


@implements(cmath.log)
def log(z: Any, base: Any = None) -> Any:
    if base is None:
        return _log(z)
    if base == 1:
        raise ValueError("math domain error")
    return _log(z) / _log(base)


@implements(cmath.polar)
def polar(z: Any) -> tuple[float, float]:
    return abs(complex(z)), cmath.phase(z)


@implements(cmath.rect)
@intrinsic
def rect(m: Machine, r: Value, phi: Value) -> Value:
    return _value(m, formulas.rect(*[atom_of(calls.call(m, float, each)) for each in (r, phi)]))


@implements(cmath.isclose)
def isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    a, b = complex(a), complex(b)
    return a == b or cmath.isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)
