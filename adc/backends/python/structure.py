"""Tidies control flow: guard clauses in place of `else`, and `while` with its condition."""

from __future__ import annotations

from adc.backends.python.rewrites import negate
from adc.backends.python.syntax import ALWAYS, Kind, Stmt, Term, all_bodies, assign, kind_of, terminates, when


def tidy(body: list[Stmt]) -> None:
    for each in all_bodies(body):
        each[:] = [new for stmt in each for new in _tidied(stmt)]


def _tidied(stmt: Stmt) -> list[Stmt]:
    if stmt.kind is Kind.IF:
        return _branch(stmt)
    if stmt.kind is Kind.WHILE and stmt.values[0] == ALWAYS and stmt.bodies[0]:
        first = stmt.bodies[0][0]
        if first.kind is Kind.IF and [[each.kind for each in inner] for inner in first.bodies] == [
            [Kind.BREAK],
            [],
        ]:
            stmt.values = [negate(first.values[0])]
            del stmt.bodies[0][0]
    elif stmt.kind is Kind.ASSIGN and isinstance(choice := stmt.values[0], Term) and choice.kind == "select":
        (target,), (test, then, orelse) = stmt.targets, choice.args
        if target is orelse or target is then:
            changes, value = (test, then) if target is orelse else (negate(test), orelse)
            return [when(changes, [assign(target, value, stmt.span)], span=stmt.span)]
    return [stmt]


def _branch(stmt: Stmt) -> list[Stmt]:
    then, orelse = stmt.bodies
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
    return [stmt, *orelse] if any(leaves) else [stmt]
