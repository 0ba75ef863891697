"""Merges the variables that moves connect, and names them, reusing a name once its old value is dead."""

from __future__ import annotations

import builtins
import itertools
import keyword
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from adc.backends.python.liveness import Liveness, analyse
from adc.backends.python.syntax import Function, Kind, Local, Stmt, all_bodies, rename_variables, walk

MODULES = ("math", "np", "scipy")
# `site` and interactive shells add to the builtins, and output must not depend on them.
_BUILTINS = set(vars(builtins)) - {"copyright", "credits", "license", "exit", "quit", "help", "display", "_"}
_AMBIGUOUS = ("l", "O", "I")
RESERVED = frozenset({*_BUILTINS, *keyword.kwlist, *MODULES, *_AMBIGUOUS, "_"})
_NAMES_TRIED = 6


def identifier(hint: str) -> str:
    """The nearest name that is safe to assign."""
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", hint))
    name = name if name == hint else name.strip("_")
    name = name if name.isidentifier() else f"v{name}" if f"v{name}".isidentifier() else "v"
    return f"{name}_" if name in RESERVED else name


def numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name.rstrip('_')}_{number}" for number in itertools.count(2))


class Names:
    """Hands out names that are not `taken`, each once."""

    def __init__(self, taken: Iterable[str]):
        self.taken = set(taken)
        self._candidates: dict[str, Iterator[str]] = {}

    def fresh(self, hint: str) -> str:
        candidates = self._candidates.setdefault(hint, numbered(identifier(hint)))
        self.taken.add(name := next(name for name in candidates if name not in self.taken))
        return name


@dataclass
class _Group:
    """Variables that go by one name."""

    members: int
    conflicts: int
    name: str = ""

    @staticmethod
    def of(local: Local, liveness: Liveness) -> _Group:
        return _Group(liveness.bits([local]), liveness.conflicts[local])

    def take(self, other: _Group) -> bool:
        if self.members & other.conflicts or self.conflicts & other.members:
            return False
        self.members |= other.members
        self.conflicts |= other.conflicts
        return True


def _claim(local: Local) -> tuple[bool, ...]:
    """Of two variables that merge, the one with the better claim gives the name."""
    return local.fixed, local.meaningful, bool(local.hint)


def coalesce(function: Function) -> None:
    """Drop dead code, and use one variable for both sides of a move wherever their lifetimes allow."""
    moves = [stmt for stmt in walk(function.body) if stmt.kind is Kind.MOVE]
    liveness = analyse(function, {local for move in moves for local in (*move.targets, *move.reads)})
    merged: dict[Local, Local] = {}
    groups: dict[Local, _Group] = {}

    def find(local: Local) -> Local:
        path = []
        while local in merged:
            path.append(local)
            local = merged[local]
        merged.update(dict.fromkeys(path, local))
        return local

    def group(local: Local) -> _Group:
        return groups.get(local) or groups.setdefault(local, _Group.of(local, liveness))

    # The moves at the end of a loop's body matter more than the ones before the loop.
    for stmt in reversed(moves):
        for target, source in zip(stmt.targets, stmt.values):
            if not isinstance(source, Local) or (kept := find(target)) is (dropped := find(source)):
                continue
            if _claim(dropped) > _claim(kept):
                kept, dropped = dropped, kept
            if not dropped.fixed and group(kept).take(group(dropped)):
                merged[dropped] = kept
                kept.memory = kept.memory or dropped.memory
    rename_variables(function.body, {local: find(local) for local in list(merged)})
    function.params = list(map(find, function.params))
    for body in all_bodies(function.body):
        body[:] = [
            each for stmt in body for each in (_in_sequence(stmt) if stmt.kind is Kind.MOVE else [stmt])
        ]


def _in_sequence(move: Stmt) -> list[Stmt]:
    """Single moves that do the same. Only cycles, such as swaps, stay simultaneous."""
    pending = {target: source for target, source in zip(move.targets, move.values) if target is not source}
    readers = Counter(pending.values())
    moves = []
    for target in list(pending):
        while target in pending and not readers[target]:
            source = pending.pop(target)
            moves.append(replace(move, targets=[target], values=[source]))
            readers[source] -= 1
            if isinstance(source, Local):
                target = source
    if pending:
        moves.append(replace(move, targets=list(pending), values=list(pending.values())))
    return moves


def assign_names(function: Function, liveness: Liveness, reserved: Collection[str]) -> set[str]:
    """Gives the names that it has used."""
    assigned = [t for stmt in walk(function.body) for t in stmt.targets if (stmt, t) not in liveness.unused]
    variables = dict.fromkeys([*function.params, *assigned])
    # The user's own names are served first.
    ordered = sorted(variables, key=lambda local: (not local.fixed, not local.meaningful))
    hints = {local: local.hint if local.fixed else local.hint and identifier(local.hint) for local in ordered}
    wanted, taken = set(hints.values()), set[str]()
    groups: dict[str, list[_Group]] = defaultdict(list)
    candidates = {hint: numbered(hint) for hint in wanted}
    candidates[""] = (f"t{number}" for number in range(1, len(variables) + len(wanted) + len(reserved) + 1))
    for local, hint in hints.items():
        own = _Group.of(local, liveness)
        earlier = groups[hint][:1] + groups[hint][-_NAMES_TRIED:]
        group = next((each for each in earlier if each.take(own)), own)
        while not group.name:
            name = next(candidates[hint])
            if local.fixed or not (name in taken or name in reserved or (name in wanted and name != hint)):
                group.name = name
                taken.add(name)
                if hint:
                    groups[hint].append(group)
        local.name = group.name
    return taken
