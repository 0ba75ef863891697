"""Recovers `break` and early exits from flags, by moving a test into the branches that decide it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from adc.backends.python.syntax import (
    Expr,
    Kind,
    Literal,
    Local,
    Stmt,
    Term,
    all_bodies,
    reads,
    terminates,
    walk,
    when,
)

_TESTS: dict[str, Callable[..., Any]] = {
    "not": operator.not_,
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le")},
}
_FLAG_KINDS = {*_TESTS, "and", "or", "select"}
_FARTHEST_TEST = 24  # statements between a branch and the test that it decides
_DEEPEST_RESULT = 12
_MOST_COPIES = 2  # of real statements, for one test removed
_DEEPEST_PROOF = 6

Known = dict[Local, Any]


def thread_jumps(body: list[Stmt]) -> None:
    """Runs while each variable still stands for one value of the IR."""
    threader = _Threader(body)
    for each in all_bodies(body):
        threader.thread(each)


def _is_flag(stmt: Stmt) -> bool:
    value = stmt.values[0] if stmt.kind is Kind.ASSIGN else None
    return isinstance(value, Term) and value.kind in _FLAG_KINDS and value.type.is_scalar


def _weight(body: Sequence[Stmt]) -> int:
    """How much code there is, leaving out what usually disappears."""
    return sum(
        stmt.kind not in (Kind.MOVE, Kind.BREAK, Kind.IF) and not _is_flag(stmt) for stmt in walk(body)
    )


def _depth(body: Sequence[Stmt], limit: int = _DEEPEST_RESULT) -> int:
    inner = [each for stmt in body for each in stmt.bodies]
    return 1 + max(_depth(each, limit - 1) for each in inner) if inner and limit >= 0 else 0


def _copy(stmt: Stmt) -> Stmt:
    return replace(stmt, bodies=[list(map(_copy, inner)) for inner in stmt.bodies])


class _Threader:
    def __init__(self, body: list[Stmt]):
        self.definitions = {stmt.targets[0]: stmt.values[0] for stmt in walk(body) if _is_flag(stmt)}

    def thread(self, body: list[Stmt]) -> None:
        done: list[Stmt] = []
        previous = None  # the position in `done` of the last branch that has several ways out
        for stmt in body:
            done.append(stmt)
            if stmt.kind is not Kind.IF:
                previous = None if stmt.bodies else previous
            elif previous is not None and self.absorb(done[previous], done[previous + 1 :]):
                del done[previous + 1 :]
                if terminates(done):
                    break
            elif self.split_move(done):
                previous = None
            elif not any(map(terminates, stmt.bodies)) or previous is None or _depth([stmt]) > 1:
                previous = len(done) - 1
            if previous is not None and len(done) - previous > _FARTHEST_TEST:
                previous = None
        body[:] = done

    def split_move(self, body: list[Stmt]) -> bool:
        """Put a move after the test that follows it, if that test also chooses the values moved."""
        if len(body) < 2 or body[-2].kind is not Kind.MOVE or not terminates(body[-1].bodies[0]):
            return False
        move, test = body[-2], body[-1].values[0]
        if not set(reads(test)).isdisjoint(move.targets):
            return False
        branch = when(test, [])
        tails = [self.specialize(body[-2:], known) for _, known in self.exits(branch, {})]
        if all(tail[0].values == move.values for tail in tails):
            return False
        branch.bodies = tails
        body[-2:] = [branch]
        return True

    def absorb(self, branch: Stmt, rest: list[Stmt]) -> bool:
        """Move `rest`, which ends in a test, to each way out of `branch`, if that decides the test."""
        if _depth([branch]) + _depth(rest) > _DEEPEST_RESULT:
            return False
        exits = list(self.exits(branch, {}))
        if all(self.evaluate(rest[-1].values[0], known) is None for _, known in exits):
            return False
        tails = [self.specialize(rest, dict(known)) for _, known in exits]
        if sum(map(_weight, tails)) > _weight(rest) + _MOST_COPIES:
            return False
        for (body, _), tail in zip(exits, tails):
            body += tail
        return True

    def exits(self, branch: Stmt, known: Known) -> Iterator[tuple[list[Stmt], Known]]:
        """Each list of statements that runs off the end of a branch, and what is known there."""
        for body, truth in zip(branch.bodies, (True, False)):
            if terminates(body):
                continue
            here = dict(known)
            self.assume(branch.values[0], truth, here)
            self.sink_moves(body)
            if body and body[-1].kind is Kind.IF:
                for stmt in body[:-1]:
                    self.learn(stmt, here)
                yield from self.exits(body[-1], here)
            else:
                for stmt in body:
                    self.learn(stmt, here)
                yield body, here

    def sink_moves(self, body: list[Stmt]) -> None:
        """Hand a nested branch's flags straight to the outer one's variables."""
        start = len(body)
        while start and (body[start - 1].kind is Kind.MOVE or _is_flag(body[start - 1])):
            start -= 1
        if (
            not 0 < start < len(body)
            or body[start - 1].kind is not Kind.IF
            or len(body) - start > _FARTHEST_TEST
        ):
            return
        rest, exits = body[start:], list(self.exits(body[start - 1], {}))
        tails = [self.specialize(rest, known) for _, known in exits]
        constants = [sum(isinstance(v, Literal) for v in tail[-1].values) for tail in (rest, *tails)]
        if len(tails) > 1 and max(constants) > constants[0]:
            del body[start:]
            for (inner, _), tail in zip(exits, tails):
                inner += tail

    def assume(self, test: Expr, truth: bool, known: Known) -> None:
        if isinstance(test, Local):
            known[test] = truth
            test = self.definitions.get(test, test)
        if isinstance(test, Term) and test.kind == "not":
            self.assume(test.args[0], not truth, known)
        elif isinstance(test, Term) and test.kind == ("and" if truth else "or"):
            for part in test.args:
                self.assume(part, truth, known)

    def learn(self, stmt: Stmt, known: Known) -> None:
        if stmt.kind is Kind.MOVE:
            values = [self.evaluate(value, known) for value in stmt.values]
            for target, value in zip(stmt.targets, values):
                known.pop(target, None)
                if value is not None and not target.carried:
                    known[target] = value
        elif stmt.kind is Kind.IF or any(target.carried for target in stmt.targets):
            for inner in walk([stmt]):
                for target in inner.targets:
                    known.pop(target, None)

    def evaluate(self, expr: Expr, known: Known, depth: int = _DEEPEST_PROOF) -> Any:
        """The value of a flag or a tag, or None."""
        if isinstance(expr, Literal):
            return None if expr.type.is_float else expr.value
        if isinstance(expr, Local):
            if expr in known:
                return known[expr]
            expr = self.definitions.get(expr, expr)
        if not isinstance(expr, Term) or expr.kind not in _FLAG_KINDS or not depth:
            return None
        values = [self.evaluate(arg, known, depth - 1) for arg in expr.args]
        if expr.kind == "select":
            return None if values[0] is None else values[1 if values[0] else 2]
        if expr.kind in _TESTS:
            return None if None in values else _TESTS[expr.kind](*values)
        if expr.type.dtype != "bool":
            return None
        decisive = expr.kind == "or"
        return decisive if decisive in values else None if None in values else not decisive

    def chosen(self, expr: Expr, known: Known) -> Expr:
        """What a moved value comes to, where the choice that made it is known."""
        if (value := self.evaluate(expr, known)) is not None:
            return Literal(value, expr.type)
        choice = self.definitions.get(expr) if isinstance(expr, Local) else None
        if isinstance(choice, Term) and choice.kind == "select":
            if (test := self.evaluate(choice.args[0], known)) is not None:
                return choice.args[1 if test else 2]
        return expr

    def specialize(self, body: Sequence[Stmt], known: Known) -> list[Stmt]:
        new: list[Stmt] = []
        for stmt in body:
            if stmt.kind is Kind.IF:
                test = self.evaluate(stmt.values[0], known)
                if test is None:
                    new.append(
                        replace(stmt, bodies=[self.specialize(each, dict(known)) for each in stmt.bodies])
                    )
                    self.learn(stmt, known)
                else:
                    new += self.specialize(stmt.bodies[not test], known)
            else:
                new.append(_copy(stmt))
                if stmt.kind is Kind.MOVE:
                    new[-1].values = [self.chosen(value, known) for value in stmt.values]
                self.learn(stmt, known)
            if terminates(new):
                break
        return new
