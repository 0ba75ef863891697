"""Reads the source that the IR carries, such as errors and checks of arguments, as terms and statements."""

from __future__ import annotations

import ast
import functools
from collections.abc import Sequence
from keyword import iskeyword

from adc.backends.python.syntax import (
    Expr,
    Global,
    Kind,
    Local,
    Stmt,
    Template,
    Term,
    assign,
    hole,
    hole_number,
    parse,
)
from adc.ir.code import Code, Named

_OPPOSITE: dict[type, type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}


class _Tidy(ast.NodeTransformer):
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


def _fill(code: Code, operands: Sequence[Expr]) -> tuple[str, list[Expr]]:
    """The text of `code`, with holes for its operands and objects, and what goes in them."""
    args: list[Expr] = []
    text = ""
    for part in code.parts:
        if isinstance(part, str):
            text += part
        else:
            text += hole(len(args))
            args.append(Global(part.value) if isinstance(part, Named) else operands[part])
    return text, args


@functools.lru_cache(maxsize=1024)
def _template(text: str, first_item: bool) -> Template:
    node = parse(f"({text})")
    if first_item:
        node = node.elts[0] if isinstance(node, ast.Tuple) else parse(f"({text})[0]")
    return Template(_Tidy().visit(node))


def code_term(code: Code, operands: Sequence[Expr], first_item: bool = False) -> Term:
    text, args = _fill(code, operands)
    return Term(_template(text, first_item), tuple(args))


def code_statement(line: Code, operands: Sequence[Expr], arguments: dict[str, Local]) -> Stmt:
    """A line of an interface, which may mention the function's `arguments` by name."""
    text, args = _fill(line, operands)
    node = _Tidy().visit(parse(text))
    for name in ast.walk(node):
        if isinstance(name, ast.Name) and name.id in arguments:
            args.append(arguments[name.id])
            name.id = hole(len(args) - 1)

    def variables(nodes: Sequence[ast.AST]) -> list[Local]:
        filled = [args[k] for each in nodes if (k := hole_number(each)) is not None]
        return [each for each in filled if isinstance(each, Local)]

    if isinstance(node, ast.Return):
        return Stmt(Kind.EXIT, [], [Term(Template(node), tuple(args))], effect=True)
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        (left,) = node.targets
        places = left.elts if isinstance(left, ast.Tuple) and len(left.elts) > 1 else [left]
        if len(targets := variables(places)) == len(places):
            if len(targets) == 1 and (source := variables([node.value])):
                return assign(targets[0], source[0])
            return Stmt(Kind.ASSIGN, targets, [Term(Template(node.value), tuple(args))], effect=True)
    stored = variables(
        [n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    )
    return Stmt(Kind.DO, stored, [Term(Template(node), tuple(args))], effect=True, barrier=True)
