"""Small rewrites that make an expression read as a person would write it."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from adc.backends.python import helpers
from adc.backends.python.syntax import Expr, Global, Literal, Template, Term, holes, kind_of, term
from adc.ir.types import BOOL, INT, Type

OPERATORS = {"add": "+", "plus": "+", "sub": "-", "mul": "*", "scale": "*", "div": "/"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_OPPOSITE = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


def _binary(kind: str, a: Expr, b: Expr, type: Type) -> Expr:
    symbol = OPERATORS.get(kind) or _COMPARISONS[kind]
    return rewrite(term(f"{{0}} {symbol} {{1}}", a, b, kind=kind, type=type))


def _call(helper: Callable[..., Any], *args: Expr, type: Type) -> Term:
    return term(f"{{0}}({holes(len(args), 1)})", Global(helper), *args, kind=helper.__name__, type=type)


def _operands(expr: Expr, *kinds: str) -> tuple[Expr, ...]:
    return expr.args if isinstance(expr, Term) and expr.kind in kinds else ()


def negate(test: Expr) -> Expr:
    """The opposite of a scalar test."""
    if inner := _operands(test, "not"):
        return inner[0]
    sides = _operands(test, *_COMPARISONS)
    # With a NaN, `a < b` and `a >= b` are both false.
    if sides and (kind_of(test) in ("eq", "ne") or not sides[0].type.is_float):
        return _binary(_OPPOSITE[kind_of(test)], sides[0], sides[1], BOOL)
    return term("not {0}", test, kind="not", type=BOOL)


def _without_minus(expr: Expr) -> Expr | None:
    """-expr, if that is written by dropping a leading minus sign."""
    if isinstance(expr, Literal):
        has_opposite = expr.type.is_float or expr.type == INT and expr.value > -(2**63)
        return Literal(-expr.value, expr.type) if has_opposite and expr.value < 0 else None
    if inner := _operands(expr, "neg"):
        return inner[0]
    factors = _operands(expr, "mul", "scale", "div")
    if factors and (first := _without_minus(factors[0])):
        return _binary(kind_of(expr), first, factors[1], expr.type)
    return None


def _is_literal(expr: Expr, value: float) -> bool:
    return isinstance(expr, Literal) and expr.value == value


def _product(expr: Term) -> Expr:
    a, b = expr.args
    for factor, other in ((b, a), (a, b)):
        quotient = _operands(factor, "div", "divide")[-2:]
        # The chain rule's rounding is ours to choose. The user's is kept, but a power of two is exact.
        exact = isinstance(other, Literal) and abs(math.frexp(other.value)[0]) == 0.5
        # A division that stands in for a check would not raise with one of NumPy's values above it.
        may_join = exact or expr.kind == "scale" and not (isinstance(factor, Term) and factor.checks)
        if quotient and _is_literal(quotient[0], 1) and may_join:
            if kind_of(factor) == "div" or other.type.ndim:  # an array may be divided by zero
                return _binary("div", other, quotient[1], expr.type)
            return _call(helpers.divide, other, quotient[1], type=expr.type)
    if isinstance(a, Literal) and isinstance(b, Literal) and expr.kind == "scale":
        return Literal(a.value * b.value, expr.type)
    if isinstance(b, Literal) and not isinstance(a, Literal):
        if expr.kind == "scale" or kind_of(a) not in ("mul", "scale", "div"):
            return _binary(expr.kind, b, a, expr.type)
    if isinstance(a, Literal) and b.type.is_float and (inner := _operands(b, "neg")):
        return _binary(expr.kind, Literal(-a.value, a.type), inner[0], expr.type)
    if isinstance(a, Literal) and expr.kind == "scale" and (inner := _operands(b, "mul", "scale", "div")):
        if isinstance(b, Term) and b.kind == "div":
            above = _binary("scale", a, inner[0], Type(a.type.dtype, inner[0].type.ndim))
            return replace(b, args=(above, inner[1]), type=expr.type)
        if isinstance(inner[0], Literal) and 0 < abs(product := a.value * inner[0].value) < 1e30:
            if product == 1 and inner[1].type == expr.type:
                return inner[1]
            return _binary("scale", Literal(product, a.type), inner[1], expr.type)
        first = _binary("scale", a, inner[0], Type(a.type.dtype, inner[0].type.ndim))
        return term("{0} * {1}", first, inner[1], kind="scale", type=expr.type)
    if _operands(b, "mul", "scale", "div") and not _operands(a, "mul", "scale", "div"):
        return _binary(expr.kind, b, a, expr.type)  # needs no parentheses
    return expr


def _extreme(test: Expr, then: Expr, orelse: Expr) -> Term | None:
    """`a if a > b else b` is exactly `max(b, a)`, even for a NaN."""
    kind, sides = kind_of(test), _operands(test, "lt", "gt", *(() if then.type.is_float else ("le", "ge")))
    if sides not in ((then, orelse), (orelse, then)):
        return None
    larger = (kind in ("gt", "ge")) == (sides[0] == then)
    return term(f"{'max' if larger else 'min'}({{0}}, {{1}})", orelse, then, type=then.type)


def _guarded_product(expr: Term) -> Term:
    """One guard serves three factors, or a quotient."""
    factors = expr.args[1:]
    flat = [each for factor in factors for each in _operands(factor, expr.kind)[1:] or [factor]]
    if len(factors) < len(flat) == 3:
        return _call(helpers.times3 if expr.kind == "times" else helpers.array_times, *flat, type=expr.type)
    for factor, other in (factors, factors[::-1]) if len(flat) == 2 else ():
        if factor.type.ndim and (quotient := _operands(factor, "div")) and _is_literal(quotient[0], 1):
            return _call(helpers.array_over, other, quotient[1], type=expr.type)
    return expr


def _offset(expr: Expr) -> tuple[Expr, int]:
    """An int as something plus a constant."""
    parts = _operands(expr, "add", "sub")
    if not parts or not isinstance(parts[1], Literal):
        return expr, 0
    base, offset = _offset(parts[0])
    return base, offset + (parts[1].value if kind_of(expr) == "add" else -parts[1].value)


def _shifted(expr: Expr, change: int) -> Expr:
    base, offset = _offset(expr)
    if isinstance(base, Literal):
        return Literal(base.value + offset + change, INT)
    if not (offset := offset + change):
        return base
    kind = "add" if offset > 0 else "sub"
    return term(f"{{0}} {OPERATORS[kind]} {{1}}", base, Literal(abs(offset), INT), kind=kind, type=INT)


def _backwards(indices: Term) -> Term:
    """`range(n - 1, -1, -1)` as `reversed(range(n))`, or just `range(n)` if the index goes unused."""
    last, stop = indices.args
    if not isinstance(stop, Literal):
        return indices
    end = _shifted(last, 1)
    forwards = f"range({stop.value + 1}, {{0}})" if stop.value + 1 else "range({0})"
    return term(f"reversed({forwards})" if indices.kind == "countdown" else forwards, end)


def rewrite(expr: Term) -> Expr:
    new = _rewritten(expr)
    return replace(new, checks=True) if expr.checks and isinstance(new, Term) and not new.checks else new


def _rewritten(expr: Term) -> Expr:
    kind, args = expr.kind, expr.args
    if kind in ("times", "array_times"):
        return _guarded_product(expr)
    if expr.type == INT and _offset(expr)[1] and _offset(args[0])[1]:
        return _shifted(expr, 0)
    if kind in ("add", "plus"):
        if positive := _without_minus(args[1]):
            return _binary("sub", args[0], positive, expr.type)
        if positive := _without_minus(args[0]):
            return _binary("sub", args[1], positive, expr.type)
        if _operands(args[1], "add", "plus", "sub") and not _operands(args[0], "add", "plus", "sub"):
            return _binary(kind, args[1], args[0], expr.type)  # needs no parentheses
    elif kind == "sub" and (positive := _without_minus(args[1])):
        return _binary("add", args[0], positive, expr.type)
    elif kind in ("add_at", "list_add", "scatter_add") and isinstance(
        store := expr.template.node, ast.AugAssign
    ):
        if positive := _without_minus(args[1]):
            decrement = Template(ast.AugAssign(store.target, ast.Sub(), store.value))
            return replace(expr, template=decrement, args=(args[0], positive, *args[2:]), kind="")
    elif kind in ("mul", "scale"):
        return _product(expr)
    elif kind == "neg" and expr.type.is_float and (factors := _operands(args[0], "mul", "scale", "div")):
        first, second = factors
        if not first.type.is_float:
            return expr
        if isinstance(first, Literal):
            return _binary(kind_of(args[0]), Literal(-first.value, first.type), second, expr.type)
        negated = _without_minus(first) or rewrite(term("-{0}", first, kind="neg", type=first.type))
        return _binary(kind_of(args[0]), negated, second, expr.type)
    elif kind in _COMPARISONS and isinstance(args[0], Literal) and not isinstance(args[1], Literal):
        return _binary(_MIRRORED[kind], args[1], args[0], expr.type)
    elif kind in ("gt", "ne") and _is_literal(args[1], 0) and (count := _operands(args[0], "count")):
        if inverted := _operands(count[0], "invert"):
            return negate(term("{0}.all()", inverted[0], type=BOOL))
        return term("{0}.any()", count[0], type=BOOL)
    elif kind == "not" and expr.type == BOOL:
        return negate(args[0])
    elif kind == "select" and expr.type == BOOL:
        test, then, orelse = args
        if isinstance(orelse, Literal):
            return logic("or", negate(test), then) if orelse.value else logic("and", test, then)
        if isinstance(then, Literal):
            return logic("or", test, orelse) if then.value else logic("and", negate(test), orelse)
    elif kind == "select" and expr.type.is_scalar:
        if opposite := _operands(args[0], "not"):
            return rewrite(replace(expr, args=(opposite[0], args[2], args[1])))
        return _extreme(*args) or expr
    elif kind in ("countdown", "repetitions"):
        return _backwards(expr)
    return expr


def logic(word: str, a: Expr, b: Expr) -> Term:
    return term(f"{{0}} {word} {{1}}", a, b, kind=word, type=BOOL)
