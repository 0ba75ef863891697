"""Which variables are live where: removes dead code, and finds the ones that cannot share a name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from adc.backends.python.syntax import Function, Kind, Local, Memory, Stmt, walk


class Liveness:
    """Sets of variables are the bits of an int, which keeps very long functions cheap."""

    def __init__(self, function: Function, tracked: Collection[Local] | None):
        self._tracked = tracked
        self.numbers: dict[Local, int] = {}
        self.conflicts: dict[Local, int] = defaultdict(int)  # what is live where each variable is assigned
        self.unused: set[tuple[Stmt, Local]] = set()
        self.overwritable: set[tuple[Stmt, Local]] = set()  # array operands that nothing can see afterwards
        self._exposed: dict[Stmt, int] = {}
        self._sharers: dict[Memory, int] = defaultdict(int)
        self._parameters = self.bits(function.params)
        for stmt in walk(function.body):
            if stmt.kind is Kind.DEF:
                self._parameters |= self.bits(stmt.targets)
            for target in stmt.targets:
                if target.memory:
                    self._sharers[target.memory] |= self.bits([target])
        self._drops = 0
        self.is_stale = False  # dead code has gone from a loop, whose head may now need less
        self._define(function.params, self._visit(function.body, 0, 0, 0))

    def bits(self, variables: Iterable[Local]) -> int:
        mask, numbers = 0, self.numbers
        for local in variables:
            mask |= 1 << numbers.setdefault(local, len(numbers))
        return mask

    def _define(self, targets: Sequence[Local], live: int) -> int:
        """Record an assignment, given what is live after it. Gives what is live across it."""
        written = self.bits(targets)
        live |= written
        for target in targets:
            if self._tracked is None or target in self._tracked:
                self.conflicts[target] |= live ^ 1 << self.numbers[target]
        return live ^ written

    def _reads_on_entry(self, stmt: Stmt) -> int:
        """What a loop's or a function's body may read before assigning it."""
        if stmt not in self._exposed:
            self._exposed[stmt] = self._scan(stmt.bodies[0], 0) & ~self.bits(stmt.targets)
        return self._exposed[stmt]

    def _scan(self, body: Sequence[Stmt], live: int) -> int:
        for stmt in reversed(body):
            if stmt.kind is Kind.IF:
                live = self._scan(stmt.bodies[0], live) | self._scan(stmt.bodies[1], live)
            elif stmt.kind in (Kind.BREAK, Kind.EXIT):
                live = 0
            elif stmt.bodies:
                live = live & ~self.bits(stmt.targets) | self._reads_on_entry(stmt)
            else:
                live &= ~self.bits(stmt.targets)
            live |= self.bits(stmt.reads)
        return live

    def _visit(self, body: list[Stmt], live: int, after_loop: int, pinned: int) -> int:
        """What is live before `body`. `pinned` is live throughout: captured, or needed after an error."""
        kept = []
        for stmt in reversed(body):
            live |= pinned
            drops = self._drops
            if stmt.kind is Kind.IF:
                then, orelse = (self._visit(inner, live, after_loop, pinned) for inner in stmt.bodies)
                live = then | orelse
            if self._drop_dead(stmt, live):
                self._drops += 1
                continue
            if stmt.kind in (Kind.FOR, Kind.WHILE):
                head = (
                    live
                    | self._reads_on_entry(stmt)
                    | self.bits(stmt.reads if stmt.kind is Kind.WHILE else ())
                )
                entry = self._visit(stmt.bodies[0], head, live, pinned)
                self.is_stale |= self._drops > drops
                self._note_unused(stmt, entry)
                live = self._define(stmt.targets, head | entry)
                for index in stmt.targets:
                    self.conflicts[index] |= self._parameters  # an index that hides one would mislead
            elif stmt.kind is Kind.DEF:
                captured = self._reads_on_entry(stmt) | self.bits(stmt.targets[:1]) | pinned
                self._define(stmt.targets[1:], self._visit(stmt.bodies[0], 0, 0, captured))
                self.is_stale |= self._drops > drops
                live = self._define(stmt.targets[:1], live | captured)
            elif stmt.kind is Kind.TRY:
                live = self._visit(stmt.bodies[0], self._visit(stmt.bodies[1], live, 0, pinned), 0, live)
            elif stmt.kind in (Kind.BREAK, Kind.EXIT):
                live = after_loop if stmt.kind is Kind.BREAK else 0
            elif stmt.kind is not Kind.IF:
                self._note_unused(stmt, live)
                live = self._define(stmt.targets, live)
                for operand in stmt.reusable:
                    if operand.memory and operand.memory.private and not live & self._sharers[operand.memory]:
                        self.overwritable.add((stmt, operand))
            live |= self.bits(stmt.reads)
            kept.append(stmt)
        body[:] = reversed(kept)
        return live | pinned

    def _note_unused(self, stmt: Stmt, live: int) -> None:
        if self._tracked is None:
            self.unused.update((stmt, target) for target in stmt.targets if not live & self.bits([target]))

    def _drop_dead(self, stmt: Stmt, live: int) -> bool:
        """Drop the dead parts of a statement, and say whether all of it is dead."""
        if stmt.kind is Kind.MOVE:
            pairs = [
                (t, v) for t, v in zip(stmt.targets, stmt.values) if t is not v and live & self.bits([t])
            ]
            self._drops += len(pairs) < len(stmt.targets)
            stmt.targets, stmt.values = [t for t, _ in pairs], [v for _, v in pairs]
            return not pairs
        if stmt.kind is Kind.IF:
            is_idle = not any(stmt.bodies)
        else:
            is_idle = stmt.kind is Kind.ASSIGN and not live & self.bits(stmt.targets)
        return is_idle and not stmt.effect and not stmt.checks


def analyse(function: Function, tracked: Collection[Local] | None = None) -> Liveness:
    """Removes dead code until none is left. With `tracked`, it finds only their conflicts."""
    while (liveness := Liveness(function, tracked)).is_stale:
        pass
    return liveness
