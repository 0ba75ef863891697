"""Prints functions. `ast.unparse` gives expressions and simple statements; the layout is ours."""

from __future__ import annotations

import ast
import functools
import os
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from adc.backends.python.liveness import Liveness
from adc.backends.python.namespace import Namespace
from adc.backends.python.rewrites import OPERATORS
from adc.backends.python.syntax import (
    Expr,
    Function,
    Global,
    Kind,
    Literal,
    Local,
    Stmt,
    Term,
    hole_number,
    kind_of,
    parse,
)
from adc.backends.python.wrapping import LINE_WIDTH, wrapped
from adc.errors import Span
from adc.ir.types import INT

_INDENT = "    "
_COMMUTATIVE = ("add", "plus", "mul", "scale")
_literal = functools.lru_cache(maxsize=1024)(parse)
_CHAIN_RULE = ("scale", "plus", "times", "times3", "array_times", "array_over", "matrix_times")


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def docstring(text: str, indent: str) -> list[str]:
    escaped = _printable(text.strip().replace("\\", "\\\\")).replace('"""', '\\"\\"\\"')
    end = "\n" if "\n" in escaped else " " * escaped.endswith('"')
    return [(indent + line).rstrip() for line in f'"""{escaped}{end}"""'.split("\n")]


def _f_string(quoted: str, values: list[str]) -> ast.Name | None:
    """For a template whose fields take each value once and in order, if they need no escaping."""
    fields = re.findall(r"\{(\d*)[!:}]", quoted)
    simple = len(fields) == quoted.count("{") == len(values) and not re.search(
        r"[\\'\"{}:!#]", "".join(values)
    )
    if not values or not simple or fields not in ([""] * len(values), list(map(str, range(len(values))))):
        return None
    remaining = iter(values)
    text = re.sub(r"\{(\d+)\}", r"\1", re.sub(r"\{\d*", lambda _: "{" + next(remaining), quoted))
    return ast.Name("f" * ("{" in text) + text)


def _simplified(node: ast.AST) -> ast.AST:
    """Drops the parentheses and conversions that nesting one spelling in another has made needless."""
    match node:
        case ast.BoolOp(word, parts):
            values: list[ast.expr] = []
            for part in parts:
                if isinstance(part, ast.BoolOp) and type(part.op) is type(word):
                    values += part.values
                else:  # `ast.unparse` would put the later comparisons of a long chain in parentheses
                    values.append(ast.Name(ast.unparse(part)) if isinstance(part, ast.Compare) else part)
            return ast.BoolOp(word, values)
        case ast.Call(ast.Name("int" | "float" as outer), [ast.Call(ast.Name(inner)) as converted], []):
            if inner == outer:
                return converted
        case ast.Call(ast.Name("str.format"), [ast.Name(quoted), *values], []) | ast.Call(
            ast.Attribute(ast.Name(quoted), "format"), values, []
        ) if quoted[0] == '"':
            return _f_string(quoted, list(map(ast.unparse, values))) or node
    return node


def _applies_chain_rule(expr: Expr) -> bool:
    return isinstance(expr, Term) and (expr.kind in _CHAIN_RULE or any(map(_applies_chain_rule, expr.args)))


def _paragraphs(function: Function) -> set[Stmt]:
    """The statements that come after the arguments' checks, and after the forward sweep."""
    own = [stmt for stmt in function.body if stmt not in function.preamble]
    starts = own[:1] if function.preamble and len(own) > 1 else []
    first = next((k for k, stmt in enumerate(own) if any("_bar" in t.hint for t in stmt.targets)), 0)
    while first and any(map(_applies_chain_rule, own[first - 1].values)):
        first -= 1
    return {*starts, *own[first : first + 1] * (first > 0)} - set(function.body[:1])


class Printer:
    def __init__(self, function: Function, liveness: Liveness, namespace: Namespace):
        self.function, self.liveness, self.namespace = function, liveness, namespace
        self.lines: list[str] = []
        self.paragraphs = _paragraphs(function)
        self.cited: deque[tuple[str, int]] = deque(maxlen=2)  # work often alternates between two lines

    def text(self, indent: str = "") -> str:
        function, name_of = self.function, self.namespace.name_of
        if function.quiet:
            self.line(indent, f'@{self.namespace.standard("np")}.errstate(all="ignore")')
        names = [param.name for param in function.params]
        signature = ", ".join(names)
        if function.signature:
            signature = function.signature.render(names, lambda value: name_of(Global(value)))
        self.line(indent, f"def {name_of(function.symbol)}({signature}):")
        if function.doc:
            self.lines += docstring(function.doc, indent + _INDENT)
        self.body(function.body, indent + _INDENT)
        return "\n".join(self.lines)

    def node(self, expr: Expr) -> Any:
        if isinstance(expr, Local):
            return ast.Name(expr.name)
        if isinstance(expr, Global):
            return ast.Name(self.namespace.name_of(expr))
        if isinstance(expr, Literal):
            return _literal(self.namespace.scalar(expr.value, expr.type.dtype))
        return self.filled(expr.template.node, expr.args)

    def filled(self, node: Any, args: Sequence[Expr]) -> Any:
        if isinstance(node, list):
            return [self.filled(each, args) for each in node]
        if not isinstance(node, ast.AST) or not node._fields:
            return node
        if isinstance(node, ast.Name):
            number = hole_number(node)
            return ast.Name(self.namespace.standard(node.id)) if number is None else self.node(args[number])
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "scipy":
            return ast.Name(self.namespace.standard(f"scipy.{node.attr}"))
        if isinstance(node, ast.Constant):
            text = repr(node.value)
            plain = isinstance(node.value, str) and not {"'", '"'} & set(node.value)
            return ast.Name(f'"{text[1:-1]}"') if plain else node
        new = type(node)(**{name: self.filled(value, args) for name, value in ast.iter_fields(node)})
        return _simplified(ast.copy_location(new, node) if isinstance(node, ast.stmt) else new)

    def source(self, expr: Expr) -> str:
        node = self.node(expr)
        if isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple) and len(node.value.elts) > 1:
            return f"return {ast.unparse(node.value)[1:-1]}"
        if kind_of(expr) == "update" and isinstance(change := node.value, ast.BinOp):
            if not isinstance(change.op, ast.MatMult) and ast.unparse(change.left) == ast.unparse(
                node.targets[0]
            ):
                node = ast.AugAssign(node.targets[0], change.op, change.right)
        return ast.unparse(node)

    def line(self, indent: str, text: str) -> None:
        self.lines += wrapped(text, indent)

    def targets(self, stmt: Stmt) -> str:
        return ", ".join(
            "_" if (stmt, target) in self.liveness.unused else target.name for target in stmt.targets
        )

    def cite(self, span: Span | None, indent: str) -> None:
        if span and span[:2] not in self.cited:
            self.cited.append(span[:2])
            comment = _printable(f"# {os.path.basename(span.file)}:{span.line}").replace("\n", " ")
            if len(self.lines[-1]) + len(comment) + 2 <= LINE_WIDTH:
                self.lines[-1] += f"  {comment}"

    def body(self, body: Sequence[Stmt], indent: str) -> None:
        if not body:
            self.line(indent, "pass")
        zeroed: list[str] = []
        for stmt in body:
            if stmt in self.paragraphs and stmt.kind is not Kind.DEF and self.lines[-1]:
                self.lines.append("")
            first = len(self.lines)
            self.statement(stmt, indent)
            if stmt.kind is Kind.MOVE and stmt.values == [Literal(0, INT)]:
                zeroed.append(stmt.targets[0].name)
            for name in zeroed if stmt.kind is Kind.FOR else ():
                # Linters take `+= 1` here for a missed `enumerate`, which a loop over a range has no use for.
                short, long = (f"{indent}{_INDENT}{name} {text}" for text in ("+= 1", f"= {name} + 1"))
                self.lines[first:] = [long if line == short else line for line in self.lines[first:]]

    def suite(self, header: str, body: Sequence[Stmt], indent: str) -> None:
        self.line(indent, f"{header}:")
        self.body(body, indent + _INDENT)

    def statement(self, stmt: Stmt, indent: str) -> None:
        kind, bodies = stmt.kind, stmt.bodies
        if kind is Kind.IF:
            self.suite(f"if {self.source(stmt.values[0])}", bodies[0], indent)
            while len(orelse := stmt.bodies[1]) == 1 and orelse[0].kind is Kind.IF:
                stmt = orelse[0]
                self.suite(f"elif {self.source(stmt.values[0])}", stmt.bodies[0], indent)
            if orelse:
                self.suite("else", orelse, indent)
        elif kind is Kind.FOR:
            self.cited.clear()
            self.suite(f"for {self.targets(stmt)} in {self.source(stmt.values[0])}", bodies[0], indent)
        elif kind is Kind.WHILE:
            self.cited.clear()
            self.suite(f"while {self.source(stmt.values[0])}", bodies[0], indent)
        elif kind is Kind.DEF:
            name, *params = (target.name for target in stmt.targets)
            self.lines.append("")
            self.suite(f"def {name}({', '.join(params)})", bodies[0], indent)
            self.lines.append("")
        elif kind is Kind.TRY:
            errors = ", ".join(map(self.namespace.standard, ("ArithmeticError", "ValueError")))
            self.suite("try", bodies[0], indent)
            self.suite(f"except ({errors})", [], indent)
            self.lines[-1] += "  # an edge case: leave it to the careful version"
            if bodies[1]:
                self.suite("else", bodies[1], indent)
        elif kind is Kind.BREAK:
            self.line(indent, "break")
        else:
            for line in self.simple(stmt).split("\n"):
                self.line(indent + " " * (len(line) - len(line.lstrip())), line.lstrip())
            if line.startswith("_ = ") and not stmt.barrier:
                self.lines[-1] += "  # raises where the original would"
            else:
                self.cite(stmt.span if kind is not Kind.MOVE else None, indent)

    def simple(self, stmt: Stmt) -> str:
        if stmt.kind in (Kind.DO, Kind.EXIT):
            return self.source(stmt.values[0])
        targets, value = self.targets(stmt), stmt.values[0]
        if targets == "_" and isinstance(value, Term) and isinstance(value.template.node, ast.Call):
            return self.source(value)
        if isinstance(value, Term) and value.kind in OPERATORS:
            for own, other in (value.args, value.args[::-1])[: 1 + (kind_of(value) in _COMMUTATIVE)]:
                if isinstance(own, Local) and own.name == targets:
                    if value.type.is_scalar or (stmt, own) in self.liveness.overwritable:
                        return f"{targets} {OPERATORS[value.kind]}= {self.source(other)}"
        return f"{targets} = {', '.join(map(self.source, stmt.values))}"
