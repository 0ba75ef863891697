"""Reasons about int64 scalars as linear forms, to equate extents and to discharge checks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from adc.ir.nodes import Atom, Const, Var
from adc.ir.types import INT

# Forms ignore wrapping, which small coefficients put out of reach.
_LARGEST_COEFFICIENT = 1 << 20
_PROOF_DEPTH = 6


class Form(NamedTuple):
    """constant + sum of coefficient * variable, with the newest variable last."""

    constant: int
    terms: tuple[tuple[Var, int], ...] = ()

    def plus(self, other: Form, times: int = 1) -> Form:
        if not other.terms:
            return Form(self.constant + times * other.constant, self.terms)
        terms = dict(self.terms)
        for var, coefficient in other.terms:
            terms[var] = terms.get(var, 0) + times * coefficient
        kept = sorted((term for term in terms.items() if term[1]), key=lambda term: term[0].serial)
        return Form(self.constant + times * other.constant, tuple(kept))


def form(value: Any) -> Form:
    if isinstance(value, Var):
        return value.form or Form(0, ((value, 1),))
    if isinstance(value, Const):
        return Form(value.value)
    return value if isinstance(value, Form) else Form(value)


def form_of_operation(name: str, args: Sequence[Atom]) -> Form | None:
    if name not in ("add", "sub", "neg", "mul") or args[-1].type != INT:
        return None
    first, last = form(args[0]), form(args[-1])
    if name == "mul":
        if first.terms and last.terms:
            return None
        result = Form(0).plus(first, last.constant) if first.terms else Form(0).plus(last, first.constant)
    else:
        result = Form(0).plus(first, -1) if name == "neg" else first.plus(last, 1 if name == "add" else -1)
    small = all(abs(coefficient) <= _LARGEST_COEFFICIENT for _, coefficient in result.terms)
    return result if small and len(result.terms) <= 8 and abs(result.constant) < 1 << 62 else None


def as_atom(value: Form) -> Atom | None:
    if not value.terms:
        return Const(value.constant, INT)
    (var, coefficient), *others = value.terms
    return var if coefficient == 1 and not others and not value.constant else None


def difference(a: Any, b: Any) -> int | None:
    """a - b, if that is a constant."""
    gap = form(a).plus(form(b), -1)
    return None if gap.terms else gap.constant


def offset(value: Any, amount: int) -> Form:
    return form(value).plus(Form(amount))


def bound(var: Var, lower: Sequence[Any], upper: Sequence[Any]) -> None:
    """Record values, all defined before `var`, that it is at least and at most."""
    var.bounds = tuple(map(form, lower)), tuple(map(form, upper))


def _least(value: Form, depth: int) -> float:
    if not value.terms:
        return value.constant
    if not depth:
        return -math.inf
    var, coefficient = value.terms[-1]
    rest = Form(value.constant, value.terms[:-1])
    limits = var.bounds[coefficient < 0]
    return max((_least(rest.plus(limit, coefficient), depth - 1) for limit in limits), default=-math.inf)


def at_most(a: Any, b: Any, margin: int = 0) -> bool:
    """Whether a + margin <= b is certain."""
    return _least(form(b).plus(form(a), -1), _PROOF_DEPTH) >= margin


def magnitude(value: Any) -> float:
    """A limit on the absolute value; infinite if none is known."""
    return -min(_least(form(value), _PROOF_DEPTH), _least(Form(0).plus(form(value), -1), _PROOF_DEPTH))
