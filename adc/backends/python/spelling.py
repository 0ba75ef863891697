"""Chooses how one operation is written, in the plain variant or the careful one."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from keyword import iskeyword

from adc.backends.python import domains, helpers, slices
from adc.backends.python.facts import PYTHON_DTYPES, Facts, is_chain_product, shrinks
from adc.backends.python.syntax import Expr, Global, Template, Term, fill, holes, parse, term
from adc.ir import integers
from adc.ir.code import Code
from adc.ir.nodes import ZERO, Atom, Const, Op
from adc.ir.types import BOOL, FLOAT, INT, OBJECT, Type
from adc.primitives import arithmetic, arrays, lists, reductions

# The `scalar` spellings that accept every float.
_TOTAL = {"abs", "tanh", "atan", "atan2", "asinh", "cbrt", "erf", "erfc", "copysign"}
_OPPOSITE: dict[type, type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*"}


class Idioms(ast.NodeTransformer):
    """Tidies source that was pieced together, where the result is plainly the same."""

    def visit_If(self, node: ast.If) -> ast.AST:
        match node.test:
            case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), test)):
                node.test = test
            case ast.UnaryOp(ast.Not(), ast.Compare(left, [relation], right)) if type(relation) in _OPPOSITE:
                node.test = ast.Compare(left, [_OPPOSITE[type(relation)]()], right)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        node.keywords = [each for keyword in node.keywords for each in _spelled_out(keyword)]
        match node:
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format"), args, []):
                pieces = text.split("{}")
                simple = not any(isinstance(n, ast.Constant | ast.Starred) for a in args for n in ast.walk(a))
                if args and simple and len(pieces) == len(args) + 1 and not {"{", "}"} & set("".join(pieces)):
                    parts: list[ast.expr] = [ast.Constant(pieces[0])]
                    for arg, piece in zip(args, pieces[1:]):
                        parts += [ast.FormattedValue(arg, -1, None), ast.Constant(piece)]
                    return ast.JoinedStr(parts)
        return self.generic_visit(node)


def _spelled_out(keyword: ast.keyword) -> list[ast.keyword]:
    """`**{"axis": 0}` as `axis=0`."""
    if keyword.arg is not None or not isinstance(keyword.value, ast.Dict):
        return [keyword]
    names = [key.value if isinstance(key, ast.Constant) else None for key in keyword.value.keys]
    if all(
        isinstance(name, str) and name.isascii() and name.isidentifier() and not iskeyword(name)
        for name in names
    ):
        return [ast.keyword(str(name), value) for name, value in zip(names, keyword.value.values)]
    return [keyword]


def code_term(code: Code, operands: Sequence[Expr], first_item: bool = False) -> Term:
    text, args = fill(code, operands)
    node = parse(f"({text})")
    if first_item:
        node = node.elts[0] if isinstance(node, ast.Tuple) else parse(f"({text})[0]")
    return Term(Template(Idioms().visit(node)), tuple(args))


class Speller:
    def __init__(self, facts: Facts, careful: bool):
        self.facts, self.careful = facts, careful
        self.may_raise = False  # whether it has chosen a spelling that raises where NumPy's would not
        self.uses_numpy = facts.has_numpy_values
        self.left_to_math = {} if careful else domains.checks_left_to_math(facts.blocks)
        self._checking = {*facts.checking, *self.left_to_math.values()}

    def spell(self, op: Op, value_of: Callable[[Atom], Expr]) -> Term:
        source = getattr(op.args[0], "op", None) if op.prim is arrays.COPY else None
        if source and source.prim in (arrays.FULL, lists.LIST_ZEROS):
            op = source  # as cheap to make again as to copy, and clearer
        if op.prim is arrays.COPY and isinstance(table := op.args[0], Const) and table.type.ndim:
            if table.type == Type("float64", table.type.ndim) and not any(table.value.tobytes()):
                return term(f"np.zeros({table.value.shape})", type=table.type)
        if op.prim in (arithmetic.LT, arithmetic.LE):
            if x := domains.tested_for_infinity(op.outs[0]):
                return term("math.isinf({0})", value_of(x), type=BOOL)
            if x := domains.tested_for_finiteness(op.outs[0]):
                return term("math.isfinite({0})", value_of(x), type=BOOL)
        unwrapped = self.facts.unwrapped.get(op, {})
        atoms = [unwrapped.get(k, arg) for k, arg in enumerate(op.args)]
        type = op.outs[0].type if len(op.outs) == 1 else OBJECT
        if self.careful and is_chain_product(op):
            scaling = helpers.times if type == FLOAT else helpers.array_times
            helper = scaling if op.prim is arithmetic.SCALE else helpers.matrix_times
            return term("{0}({1}, {2})", Global(helper), *map(value_of, atoms), type=type)
        if op.prim.helper:
            text = op.prim.spelling(op.args, op.attrs)
            return term(text, *map(value_of, atoms), Global(op.prim.helper), type=type)
        if op.prim is arithmetic.SIGN and type == FLOAT:
            return term("{0}({1})", Global(helpers.sign), value_of(atoms[0]), type=type)
        if op.prim in (arithmetic.EQ, arithmetic.NE) and atoms[0] is atoms[1] and atoms[0].type.is_float:
            opposite = "" if op.prim is arithmetic.NE else "~" if type.ndim else "not "
            return term(
                f"{opposite}{'np' if type.ndim else 'math'}.isnan({{0}})", value_of(atoms[0]), type=type
            )
        text = self._scalar(op, atoms) or self._structural(op, atoms) or op.prim.spelling(op.args, op.attrs)
        self.uses_numpy |= "np." in text or "scipy." in text
        # Rewrites take an operator's kind to mean its usual spelling.
        kind = "" if "np." in text or text == "~{0}" else op.prim.name
        spelled = term(text, *map(value_of, atoms), kind=kind, type=type)
        return replace(spelled, checks=True) if op in self._checking else spelled

    def _risky(self, text: str) -> str | None:
        if self.careful:
            return None
        self.may_raise = True
        return text

    def _scalar(self, op: Op, atoms: list[Atom]) -> str | None:
        prim, name = op.prim, op.prim.name
        if prim is arithmetic.SCALE:
            return "{0} * {1}"
        if not all(a.type.is_scalar and a.type.dtype in PYTHON_DTYPES for a in (*atoms, *op.outs)):
            return None
        if self.facts.wraps(op):
            return f"np.int64({{0}}) {_SYMBOLS[name]} {{1}}"
        if name.endswith("_overflows"):
            a, b = (f"int({{{k}}})" if atoms[k] in self.facts.numpy_ints else f"{{{k}}}" for k in range(2))
            return f"not -2**63 <= {a} {_SYMBOLS[name[:3]]} {b} < 2**63"
        if name in ("and", "or") and atoms[0].type == BOOL:
            return f"{{0}} {name} {{1}}"
        if prim is arithmetic.POW and atoms[0].type == FLOAT:
            base, power = (a.value if isinstance(a, Const) else None for a in atoms)
            real = (base is not None and base > 0) or (power is not None and power % 1 == 0)
            return self._risky("{0} ** {1}" if real else "math.pow({0}, {1})")
        if prim is arithmetic.CAST and (atoms[0].type, op.outs[0].type) == (FLOAT, INT):
            return self._truncation(atoms)
        if prim in (arithmetic.MAXIMUM, arithmetic.MINIMUM):
            # The builtins keep a NaN that comes first.
            for k, limit in enumerate(atoms):
                if isinstance(limit, Const) and not math.isnan(limit.value):
                    return f"{name[:3]}({{{1 - k}}}, {{{k}}})"
        if not prim.scalar:
            return None
        if name in _TOTAL or (name in ("div", "floordiv", "mod") and _is_nonzero(atoms[1])):
            return prim.scalar
        return self._risky(prim.scalar)

    def _truncation(self, atoms: list[Atom]) -> str | None:
        made_by = getattr(atoms[0], "op", None)
        if not self.careful and made_by and made_by.prim.name in ("floor", "ceil", "trunc"):
            atoms[0] = made_by.args[0]
            return self._risky(f"math.{made_by.prim.name}({{0}})")
        return self._risky("int({0})")

    def _structural(self, op: Op, atoms: list[Atom]) -> str | None:
        prim = op.prim
        if prim in (arrays.INDEX, arrays.UPDATE, arrays.ADD_AT):
            store = {arrays.UPDATE: " = {1}", arrays.ADD_AT: " += {1}"}.get(prim, "")
            return slices.Subscript(op, atoms).spelling() + store
        if prim is arrays.RESHAPE:
            return slices.reshape_spelling(atoms[0], atoms[1:])
        if prim is reductions.CUMSUM and atoms[0].type.ndim == 1:
            return "{0}.cumsum()"
        if prim is lists.LIST_ZEROS and atoms[0] == ZERO:
            return "[]"
        if prim is lists.LIST_ADD and not atoms[0].type.ndim:
            return "{0}[{2}] += {1}"
        if prim is lists.LIST_RESIZE and shrinks(op):
            return "del {0}[{1}:]"
        if prim is lists.LIST_GET and atoms[0].type.ndim and atoms[0] in self.facts.sparse_lists:
            return f"np.broadcast_to({{0}}[{{1}}], ({holes(len(atoms) - 2, 2)},))"
        return None


def _is_nonzero(atom: Atom) -> bool:
    return atom.value != 0 if isinstance(atom, Const) else atom.type == INT and integers.at_most(1, atom)
