"""Which variables may still be read, so that dead ones never have to be merged or carried."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import NamedTuple

Names = frozenset[str]


def hidden(statement: ast.AST) -> str:
    """The variable in which a `for` keeps what it iterates, or a `with` its manager."""
    return f".{id(statement)}"


class _Jumps(NamedTuple):
    """What is live where each kind of jump lands; `always` covers handlers and cleanups."""

    on_break: Names = frozenset()
    on_continue: Names = frozenset()
    always: Names = frozenset()


def _certainly_bound(target: ast.expr) -> set[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return {name for each in target.elts for name in _certainly_bound(each)}
    return {target.id} if isinstance(target, ast.Name) else set()


def _bound_by_test(test: ast.AST) -> set[str]:
    """The targets of `:=` that evaluating an expression is sure to bind."""
    if isinstance(test, ast.BoolOp | ast.IfExp):
        return _bound_by_test(test.values[0] if isinstance(test, ast.BoolOp) else test.test)
    if isinstance(test, ast.Compare):
        return _bound_by_test(test.left) | _bound_by_test(test.comparators[0])
    if not isinstance(test, ast.NamedExpr | ast.Call | ast.BinOp | ast.UnaryOp):
        return set()
    own = {test.target.id} if isinstance(test, ast.NamedExpr) else set()
    return own.union(*map(_bound_by_test, ast.iter_child_nodes(test)))


class Liveness:
    def __init__(self, body: Sequence[ast.stmt], reads: Callable[[ast.AST], set[str]], always: Names):
        self.after: dict[ast.AST, Names] = {}
        self.at_head: dict[ast.AST, Names] = {}  # of a loop, before each trip; of a try, at its handlers
        self.at_exit: dict[ast.AST, Names] = {}  # of a loop, before its `else`
        self.before_cleanup: dict[ast.AST, Names] = {}  # of a try
        self._compute_reads, self._reads = reads, dict[ast.AST, Names]()
        self.block(body, always, _Jumps(always=always))

    def reads(self, *nodes: ast.AST | None) -> Names:
        for node in nodes:
            if node and node not in self._reads:
                self._reads[node] = frozenset(self._compute_reads(node))
        return frozenset().union(*[self._reads[node] for node in nodes if node])

    def block(self, body: Sequence[ast.stmt], live: Names, jumps: _Jumps) -> Names:
        for statement in reversed(body):
            self.after[statement] = live = live | jumps.always
            live = self.before(statement, live, jumps)
        return live | jumps.always

    def before(self, node: ast.stmt, live: Names, jumps: _Jumps) -> Names:
        match node:
            case ast.Break():
                return jumps.on_break
            case ast.Continue():
                return jumps.on_continue
            case ast.Return() | ast.Raise():
                return self.reads(node)
            case ast.Assign(targets=targets):
                return live.difference(*map(_certainly_bound, targets)) | self.reads(node)
            case ast.AnnAssign(target=target, value=ast.expr()):
                return live - _certainly_bound(target) | self.reads(node)
            case ast.AugAssign(target=target):
                return live | _certainly_bound(target) | self.reads(node)
            case ast.FunctionDef(name=name):
                return live - {name} | self.reads(node)
            case ast.If():
                live = self.block(node.body, live, jumps) | self.block(node.orelse, live, jumps)
                return live - _bound_by_test(node.test) | self.reads(node.test)
            case ast.For() | ast.While():
                return self.loop(node, live, jumps)
            case ast.With():
                inside = self.block(
                    node.body, live, jumps._replace(always=jumps.always | live | {hidden(node)})
                )
                return inside - {hidden(node)} | self.reads(*node.items)
            case ast.Try():
                cleanup = self.block(node.finalbody, frozenset(), jumps)
                live = self.block(
                    node.finalbody,
                    live | jumps.on_break | jumps.on_continue if node.finalbody else live,
                    jumps,
                )
                self.before_cleanup[node], jumps = live, jumps._replace(always=cleanup)
                handled = [self.block(h.body, live, jumps) | self.reads(h.type) for h in node.handlers]
                self.at_head[node] = cleanup.union(*handled)
                return self.block(
                    node.body, self.block(node.orelse, live, jumps), jumps._replace(always=self.at_head[node])
                )
            case ast.Match():
                cases = [self.block(c.body, live, jumps) | self.reads(c.pattern, c.guard) for c in node.cases]
                return live.union(*cases) | self.reads(node.subject)
        return live | self.reads(node)

    def loop(self, node: ast.For | ast.While, live: Names, jumps: _Jumps) -> Names:
        endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and node.test.value
        done = frozenset() if endless else self.block(node.orelse, live, jumps)
        head = self.at_head.get(node, frozenset())
        while True:
            body = self.block(node.body, head, _Jumps(live, head, jumps.always))
            if isinstance(node, ast.For):
                new = done | body - _certainly_bound(node.target) | self.reads(node.target) | {hidden(node)}
            else:
                new = (done | body) - _bound_by_test(node.test) | self.reads(node.test)
            if new | jumps.always <= head:
                break
            head |= new | jumps.always
        self.at_head[node], self.at_exit[node] = head, done
        return head - {hidden(node)} | self.reads(node.iter) if isinstance(node, ast.For) else head
