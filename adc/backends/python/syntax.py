"""The form that code takes between the IR and text: statements over variables that have no names yet."""

from __future__ import annotations

import ast
import enum
import functools
import operator
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from adc.errors import Span
from adc.ir.code import Code
from adc.ir.types import BOOL, OBJECT, Type

_HOLE = re.compile(r"_hole(\d+)_")
_LAZY = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension)
_TYPICAL_WIDTH = 4


@dataclass(eq=False)
class Memory:
    """The arrays and lists that may overlap one another."""

    private: bool = True  # only local variables can reach it, and it is writable


@dataclass(eq=False)
class Local:
    """A variable of a generated function."""

    type: Type = OBJECT
    hint: str = ""
    meaningful: bool = False  # the hint comes from the user's program, so it deserves a line of its own
    fixed: bool = False  # the hint is the name
    carried: bool = False  # a loop assigns it
    is_index: bool = False  # it counts the trips of a loop
    memory: Memory | None = None
    name: str = ""

    def suggest(self, name: str) -> None:
        if name.strip("_") and not self.meaningful:
            self.hint, self.meaningful = name, True


@dataclass(eq=False)
class Global:
    """An object that the module imports or defines. With a `hint`, it is a constant to spell out."""

    value: Any
    hint: str = ""
    type: Type = OBJECT


@dataclass(frozen=True)
class Literal:
    value: Any
    type: Type


class Template:
    """A parsed expression or statement with numbered holes."""

    def __init__(self, node: ast.AST):
        self.node = node
        nodes = list(ast.walk(node))
        self.holes = Counter(k for each in nodes if (k := hole_number(each)) is not None)
        self.printed = tuple(self.holes.elements())
        self.names = {each.id for each in nodes if isinstance(each, ast.Name) and hole_number(each) is None}
        self.lazy = any(isinstance(each, _LAZY) for each in nodes)  # a hole may go unevaluated
        self.width = len(_HOLE.sub("", ast.unparse(node)))


def hole(number: int) -> str:
    return f"_hole{number}_"


def hole_number(node: ast.AST) -> int | None:
    found = _HOLE.fullmatch(node.id) if isinstance(node, ast.Name) else None
    return int(found[1]) if found else None


def parse(text: str) -> ast.AST:
    (statement,) = ast.parse(text).body
    return statement.value if isinstance(statement, ast.Expr) else statement


@functools.lru_cache(maxsize=4096)
def _template(spelling: str, arity: int) -> Template:
    return Template(parse(spelling.format(*map(hole, range(arity)))))


@dataclass(eq=False)
class Term:
    """A template with its holes filled. It is never changed."""

    template: Template
    args: tuple[Expr, ...]
    kind: str = ""  # what it computes, where a rewrite may depend on that
    type: Type = OBJECT
    checks: bool = False  # it stands in for a check, so it must be evaluated, and in order

    def __post_init__(self) -> None:
        self.reads: list[Local] = []
        self.width: int = self.template.width
        for k in self.template.printed:
            self.reads += reads(arg := self.args[k])
            self.width += width(arg)
            self.checks |= isinstance(arg, Term) and arg.checks


Expr = Local | Global | Literal | Term


def term(spelling: str, *args: Expr, kind: str = "", type: Type = OBJECT) -> Term:
    return Term(_template(spelling, len(args)), args, kind, type)


def holes(count: int, start: int = 0, separator: str = ", ") -> str:
    return separator.join(f"{{{k}}}" for k in range(start, start + count))


def reads(expr: Expr) -> Sequence[Local]:
    """The variables in an expression, each as often as it is printed."""
    return expr.reads if isinstance(expr, Term) else (expr,) if isinstance(expr, Local) else ()


def width(expr: Expr) -> int:
    """Roughly how many columns it takes."""
    if isinstance(expr, Term):
        return expr.width + 1
    return len(repr(expr.value)) if isinstance(expr, Literal) else len(expr.hint) or _TYPICAL_WIDTH


def kind_of(expr: Expr) -> str:
    return expr.kind if isinstance(expr, Term) else ""


def substitute(
    expr: Expr, change: Callable[[Local], Expr], finish: Callable[[Term], Expr] | None = None
) -> Expr:
    """`finish` may rewrite each term, innermost first."""
    if not isinstance(expr, Term):
        return change(expr) if isinstance(expr, Local) else expr
    printed = expr.template.holes
    args = [substitute(arg, change, finish) if k in printed else arg for k, arg in enumerate(expr.args)]
    is_same = all(map(operator.is_, args, expr.args))
    new = expr if is_same else Term(expr.template, tuple(args), expr.kind, expr.type, expr.checks)
    return finish(new) if finish else new


ALWAYS = Literal(True, BOOL)


class Kind(enum.Enum):
    ASSIGN = enum.auto()  # one value, unpacked if there are several targets
    MOVE = enum.auto()  # a value for each target, all assigned at once
    DO = enum.auto()  # the value is a whole statement
    EXIT = enum.auto()  # the value is a `return` or a `raise`
    BREAK = enum.auto()
    IF = enum.auto()
    FOR = enum.auto()
    WHILE = enum.auto()
    DEF = enum.auto()  # the targets are the function, then its parameters
    TRY = enum.auto()  # an arithmetic error abandons the first body; the second is the `else`


@dataclass(eq=False)
class Stmt:
    kind: Kind
    targets: list[Local] = field(default_factory=list)
    values: list[Expr] = field(default_factory=list)
    bodies: list[list[Stmt]] = field(default_factory=list)
    span: Span | None = None
    effect: bool = False  # it may raise or be observed
    barrier: bool = False  # it may write any memory
    writes: Sequence[Memory | None] = ()
    # Array operands that have the result's shape, and that it may therefore overwrite if they are dead.
    reusable: Sequence[Local] = ()

    @property
    def reads(self) -> Sequence[Local]:
        if len(self.values) == 1:
            return reads(self.values[0])
        return [local for value in self.values for local in reads(value)]

    @property
    def checks(self) -> bool:
        return any(isinstance(value, Term) and value.checks for value in self.values)


def assign(target: Local, value: Expr, span: Span | None = None) -> Stmt:
    return Stmt(Kind.ASSIGN if isinstance(value, Term) else Kind.MOVE, [target], [value], span=span)


def when(test: Expr, then: list[Stmt], orelse: Iterable[Stmt] = (), span: Span | None = None) -> Stmt:
    return Stmt(Kind.IF, [], [test], [then, list(orelse)], span)


def leave(keyword: str, *values: Expr) -> Stmt:
    """A `return` or a `raise`."""
    return Stmt(
        Kind.EXIT, values=[term(f"{keyword} {holes(len(values))}", *values, kind=keyword)], effect=True
    )


def walk(body: Sequence[Stmt]) -> Iterator[Stmt]:
    """Every statement at any depth, in program order."""
    pending = list(reversed(body))
    while pending:
        stmt = pending.pop()
        yield stmt
        for inner in reversed(stmt.bodies):
            pending += reversed(inner)


def all_bodies(body: list[Stmt]) -> list[list[Stmt]]:
    """Every list of statements, each before the one that holds it."""
    return [body, *[inner for stmt in walk(body) for inner in stmt.bodies]][::-1]


def terminates(body: Sequence[Stmt]) -> bool:
    """Whether control never runs off its end."""
    if not body:
        return False
    last = body[-1]
    return last.kind in (Kind.EXIT, Kind.BREAK) or (
        last.kind is Kind.IF and all(map(terminates, last.bodies))
    )


@dataclass(eq=False)
class Function:
    """A function at the top level of the module."""

    symbol: Global
    params: list[Local]
    body: list[Stmt]
    doc: str = ""
    signature: Code | None = None  # over `params`; without it they are simply listed
    preamble: Collection[Stmt] = ()  # the statements that check and convert its arguments
    quiet: bool = False  # it runs with NumPy's floating-point warnings off


def rename_variables(body: Sequence[Stmt], new: dict[Local, Local]) -> None:
    def change(local: Local) -> Local:
        return new.get(local, local)

    for stmt in walk(body):
        stmt.targets, stmt.reusable = list(map(change, stmt.targets)), list(map(change, stmt.reusable))
        if not new.keys().isdisjoint(stmt.reads):
            stmt.values = [substitute(value, change) for value in stmt.values]
