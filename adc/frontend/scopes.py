"""What a function binds and captures. Comprehensions become the functions that they are."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from adc.frontend.liveness import Liveness

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, *Comprehension.__args__)
ITERABLE, RESULT = ".iterable", ".result"  # no user can spell these

# A generator expression handed straight to one of these is finished before anything is rebound.
_CONSUMERS = set("sum tuple list set dict min max any all sorted fsum prod".split())
_CONSUMING_ATTRIBUTES = {"fsum", "prod", "join"}


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that run in this scope. A nested scope is given, and entered only where it runs here."""
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Comprehension):
            pending.append(node.generators[0].iter)
        elif isinstance(node, SCOPES):
            pending += [*node.args.defaults, *filter(None, node.args.kw_defaults)]  # type: ignore[attr-defined]
            pending += getattr(node, "decorator_list", ())
        elif isinstance(node, ast.AnnAssign):
            pending += [node.target, node.value] if node.value else []
        else:
            pending += ast.iter_child_nodes(node)


def bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
            return [name]
        case ast.alias(name=name, asname=asname):
            return [asname or name.partition(".")[0]]
        case ast.MatchMapping(rest=str(name)):
            return [name]
        case ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return [node.name] if node.name else []
    return []


def _comprehension_body(node: Comprehension) -> list[ast.stmt]:
    result = ast.Name(RESULT, ast.Load())
    inner: ast.stmt
    if isinstance(node, ast.GeneratorExp):
        inner = ast.Expr(ast.Yield(node.elt))
    elif isinstance(node, ast.DictComp):  # unlike an assignment, this evaluates the key first
        inner = ast.Expr(
            ast.Call(ast.Attribute(result, "__setitem__", ast.Load()), [node.key, node.value], [])
        )
    else:
        add = ast.Attribute(result, "append" if isinstance(node, ast.ListComp) else "add", ast.Load())
        inner = ast.Expr(ast.Call(add, [node.elt], []))
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            inner = ast.If(test, [inner], [])
        iterable = ast.Name(ITERABLE, ast.Load()) if clause is node.generators[0] else clause.iter
        inner = ast.For(clause.target, iterable, [inner], [])
    body: list[ast.stmt] = [inner]
    if not isinstance(node, ast.GeneratorExp):
        empty = {ast.ListComp: ast.List([], ast.Load()), ast.SetComp: ast.Set([])}.get(
            type(node), ast.Dict([], [])
        )
        body = [ast.Assign([ast.Name(RESULT, ast.Store())], empty), inner, ast.Return(result)]
    return [ast.fix_missing_locations(ast.copy_location(statement, node)) for statement in body]


class Definition:
    """One function's syntax. `enclosing` are the variables of the functions around it."""

    free: tuple[str, ...]

    def __init__(
        self, node: Any, file: str, enclosing: set[str], owner: str, parent: Definition | None = None
    ):
        self.node, self.file, self.owner, self.parent = node, file, owner, parent
        self.code: CodeType | None = None
        self.has_source = True
        self.is_comprehension = isinstance(node, Comprehension)
        if self.is_comprehension:
            assert parent
            self.name: str = parent.name
            self.arguments = ast.arguments([], [ast.arg(ITERABLE)], None, [], [], None, [])
            self.body = _comprehension_body(node)
        else:
            self.name, self.arguments = getattr(node, "name", "<lambda>"), node.args
            is_lambda = isinstance(node, ast.Lambda)
            self.body = [ast.copy_location(ast.Return(node.body), node.body)] if is_lambda else node.body
        args = self.arguments
        self.positional = [arg.arg for arg in (*args.posonlyargs, *args.args)]
        others = [arg.arg for arg in (*args.kwonlyargs, args.vararg, args.kwarg) if arg]

        nodes = list(own_nodes(self.body))
        self.is_generator = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in nodes)
        self.globals = {name for n in nodes if isinstance(n, ast.Global) for name in n.names}
        outer = {name for n in nodes if isinstance(n, ast.Nonlocal) for name in n.names}
        # `:=` in a comprehension binds in the function around it.
        walrus = {
            n.target.id
            for scope in ([node] if self.is_comprehension else nodes)
            if isinstance(scope, Comprehension)
            for n in ast.walk(scope)
            if isinstance(n, ast.NamedExpr)
        }
        if self.is_comprehension:
            outer = walrus
        assigned = {name for n in nodes for name in bound_by(n)} | walrus
        self.locals = {*self.positional, *others, *assigned} - self.globals - outer

        visible = (enclosing | self.locals) - self.globals
        self.children = {n: Definition(n, file, visible, owner, self) for n in nodes if isinstance(n, SCOPES)}
        used = {n.id for n in nodes if isinstance(n, ast.Name)} | outer
        used |= {"__class__"} if "super" in used else set()
        used.update(*[child.free for child in self.children.values()])
        self.free = tuple(sorted(used & visible - self.locals))

        rebound_inside = set[str]().union(*[child.rebinds for child in self.children.values()])
        self.rebinds: set[str] = (outer | rebound_inside) - self.locals
        finished = {call.args[0] for call in nodes if isinstance(call, ast.Call) and _is_consumer(call)}
        kept = [child for n, child in self.children.items() if _outlives(n, finished)]
        self.kept_free: set[str] = set().union(
            *[c.free if c in kept else c.kept_free for c in self.children.values()]
        )
        # A variable needs a cell only if a closure could see it change. Others are captured by value.
        self.cells = (self.kept_free & assigned | rebound_inside) & self.locals

    @functools.cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.body, self.reads, frozenset({*self.cells, *self.free}))

    def reads(self, root: ast.AST) -> set[str]:
        names = set()
        for node in own_nodes([root]):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
                names.update([node.id, *self.positional[: node.id == "super"]])
            elif node in self.children:
                names.update(self.children[node].free)
        return names

    @functools.cache  # noqa: B019  (definitions live as long as their module's tree)
    def changed_in(self, loop: ast.AST) -> tuple[set[str], set[str]]:
        """The variables that a loop rebinds, and those that it writes into."""
        rebound, written = set(), set()
        for node in own_nodes([loop]):
            rebound.update(bound_by(node))
            if (
                isinstance(node, ast.Subscript)
                and isinstance(node.ctx, ast.Store)
                and isinstance(node.value, ast.Name)
            ):
                written.add(node.value.id)
        return rebound, written

    @functools.cache  # noqa: B019
    def cleans_up_after(self, pause: ast.AST) -> bool:
        """Whether closing the generator at this yield would run any of its code."""
        return any(_cleans_up(node) and pause in own_nodes([node]) for node in own_nodes(self.body))

    def mangle(self, attribute: str) -> str:
        private = self.owner and attribute.startswith("__") and not attribute.endswith("__")
        return f"_{self.owner.lstrip('_')}{attribute}" if private else attribute


def _cleans_up(node: ast.AST) -> bool:
    if not isinstance(node, ast.Try):
        return isinstance(node, ast.With)
    caught = " ".join(ast.unparse(each.type) if each.type else "BaseException" for each in node.handlers)
    return bool(node.finalbody) or "BaseException" in caught or "GeneratorExit" in caught


def _is_consumer(call: ast.Call) -> bool:
    name, attribute = getattr(call.func, "id", ""), getattr(call.func, "attr", "")
    return bool(call.args) and (name in _CONSUMERS or attribute in _CONSUMING_ATTRIBUTES)


def _outlives(scope: ast.AST, finished: set[ast.expr]) -> bool:
    """Whether it may still run after the statement that makes it."""
    if isinstance(scope, ast.GeneratorExp):
        return scope not in finished
    return not isinstance(scope, Comprehension)
