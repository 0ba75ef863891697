"""Tidies control flow: guard clauses in place of `else`, and `while` with its condition."""

from __future__ import annotations

from adc.backends.python.rewrites import logic, negate
from adc.backends.python.syntax import (
    ALWAYS,
    Expr,
    Kind,
    Literal,
    Local,
    Stmt,
    Term,
    all_bodies,
    assign,
    kind_of,
    terminates,
    when,
)

_WIDEST_TEST = 200


def tidy(body: list[Stmt]) -> None:
    for each in all_bodies(body):
        each[:] = [new for stmt in each for new in _tidied(stmt)]


def drop_idle_moves(body: list[Stmt]) -> None:
    """Once there are names, drop the moves between variables that came to share one."""

    def is_idle(stmt: Stmt) -> bool:
        pairs = zip(stmt.targets, stmt.values)
        return stmt.kind is Kind.MOVE and all(isinstance(v, Local) and v.name == t.name for t, v in pairs)

    for each in all_bodies(body):
        each[:] = [stmt for stmt in each if not is_idle(stmt)]


def _tidied(stmt: Stmt) -> list[Stmt]:
    if stmt.kind is Kind.IF:
        return _branch(stmt)
    if stmt.kind is Kind.WHILE and stmt.values[0] == ALWAYS:
        if stmt.bodies[0] and _is_exit_test(stmt.bodies[0][0]):
            stmt.values = [negate(stmt.bodies[0].pop(0).values[0])]
    elif stmt.kind is Kind.ASSIGN and isinstance(choice := stmt.values[0], Term) and choice.kind == "select":
        (target,), (test, then, orelse) = stmt.targets, choice.args
        if target is orelse or target is then:
            changes, value = (test, then) if target is orelse else (negate(test), orelse)
            return [when(changes, [assign(target, value, stmt.span)], span=stmt.span)]
    return [stmt]


def _is_exit_test(stmt: Stmt) -> bool:
    kinds = [[each.kind for each in inner] for inner in stmt.bodies]
    return stmt.kind is Kind.IF and kinds == [[Kind.BREAK], []]


def _same_value(a: Expr, b: Expr) -> bool:
    if isinstance(a, Term) and isinstance(b, Term):
        return a.template is b.template and all(map(_same_value, a.args, b.args))
    return a is b or (isinstance(a, Literal) and repr(a) == repr(b))


def _same_assignments(a: list[Stmt], b: list[Stmt]) -> bool:
    return len(a) == len(b) > 0 and all(
        x.kind in (Kind.MOVE, Kind.ASSIGN)
        and (x.kind, x.targets) == (y.kind, y.targets)
        and all(map(_same_value, x.values, y.values))
        for x, y in zip(a, b)
    )


def _branch(stmt: Stmt) -> list[Stmt]:
    then, orelse = stmt.bodies
    if len(orelse) == 1 and orelse[0].kind is Kind.IF and _same_assignments(then, orelse[0].bodies[0]):
        stmt.values = [logic("or", stmt.values[0], orelse[0].values[0])]
        orelse = orelse[0].bodies[1]
    leaves = terminates(then), terminates(orelse)
    if all(leaves):
        swap = len(orelse) < len(then)
    elif any(leaves):
        swap = leaves[1]
    else:
        is_chain = len(orelse) == 1 and orelse[0].kind is Kind.IF
        swap = not then or (bool(orelse) and kind_of(stmt.values[0]) == "not" and not is_chain)
    if swap:
        stmt.values, then, orelse = [negate(stmt.values[0])], orelse, then
    stmt.bodies = [then, [] if any(leaves) else orelse]
    if not stmt.bodies[1] and len(then) == 1 and then[0].kind is Kind.IF and not then[0].bodies[1]:
        both = logic("and", stmt.values[0], then[0].values[0])
        if both.width <= _WIDEST_TEST:
            stmt.values, stmt.bodies = [both], then[0].bodies
    return [stmt, *orelse] if any(leaves) else [stmt]
