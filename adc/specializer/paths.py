"""Control flow on unknown conditions.

The IR under construction is a tree of unfinished `if`s, and each leaf is a path with its own state. The
machine follows one. A `break`, `continue`, `return` or `raise` parks that path at its target, and when
the target is reached the paths parked there are merged: their subtree is finished, and any other paths
in it come out again behind a test of which way was taken.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn

from adc.ir.builder import (
    add_result,
    afresh,
    append,
    assume,
    child_block,
    cursor,
    decided,
    inside,
    is_visible,
    named,
)
from adc.ir.control import IF, either
from adc.ir.nodes import FALSE, TRUE, Atom, Block, Const, Op
from adc.ir.types import BOOL, INT
from adc.primitives.arithmetic import EQ
from adc.specializer.heap import Buffer, GrowableList, State
from adc.specializer.join import Join, Unjoinable, filler
from adc.specializer.knowledge import try_to_know
from adc.specializer.machine import Machine
from adc.specializer.values import Choice, Marker, Ref, Value, key_of


class Unreachable(BaseException):
    """The path at hand has been parked, or has raised."""


@dataclass(eq=False)
class Target:
    """A place where paths meet."""

    depth: int  # how many frames exist there
    handlers: int  # how many handlers enclose it
    site: Hashable
    live: frozenset[str] | None = None  # of the frame at `frame`
    frame: int = -1


@dataclass(eq=False)
class Path:
    block: Block
    state: State
    value: Value = None
    target: Target = None  # type: ignore[assignment]


@dataclass(eq=False)
class Cleanup:
    """A `finally` or a `with`. A path on its way to a target outside stops at a detour here first."""

    depth: int
    site: Hashable
    detours: dict[Target | None, Target] = field(default_factory=dict)  # None stands for an exception

    def detour(self, target: Target | None, position: int) -> Target:
        return self.detours.setdefault(target, Target(self.depth, position + 1, self.site))


def new_target(m: Machine, live: frozenset[str] | None = None, node: Any = None) -> Target:
    frame = m.frame.depth if live is not None else -1
    return Target(len(m.state.frames), len(m.handlers), m.site(node or m.node), live, frame)


def keep_live(variables: dict[str, Value], live: frozenset[str]) -> None:
    for name in variables.keys() - live:
        del variables[name]


def park(m: Machine, target: Target, value: Value = None, cleans_up: bool = True) -> NoReturn:
    _leave(m, target, value, cleans_up)
    raise Unreachable


def _leave(m: Machine, target: Target, value: Value, cleans_up: bool) -> None:
    for position in reversed(range(target.handlers, len(m.handlers) if cleans_up else 0)):
        if isinstance(m.handlers[position], Cleanup):
            target = m.handlers[position].detour(target, position)
            break
    del m.state.frames[target.depth :]
    if target.live is not None:
        keep_live(m.state.frames[target.frame], target.live)
    m.parked.append(Path(cursor.block, m.state, value, target))


def follow(m: Machine, target: Target, run: Callable[[], Value]) -> None:
    """Run some code and park whatever comes out of it, leaving the machine's registers as they were."""
    frame, held, node, span = m.frame, len(m.held), m.node, cursor.span
    try:
        _leave(m, target, run(), True)
    except Unreachable:
        pass
    m.frame, m.node, cursor.span = frame, node, span
    del m.held[held:]


def arrive(m: Machine, target: Target) -> Value:
    """Go on from a target, with all the paths parked there as one."""
    paths = [path for path in m.parked if path.target is target]
    if not paths:
        raise Unreachable
    path = paths[0] if len(paths) == 1 else _merge(m, paths)
    m.parked.remove(path)
    cursor.block, m.state = path.block, path.state
    m.held.append(path.value)
    return path.value


def converge(
    m: Machine, run: Callable[[Target], Value], live: frozenset[str] | None = None, node: Any = None
) -> Value:
    """Run code that may jump to its own end."""
    target = new_target(m, live, node)
    follow(m, target, lambda: run(target))
    return arrive(m, target)


def _open_fork(m: Machine, test: Atom) -> Op:
    op = m.forks[cursor.block] = append(IF, [test], {}, [], (child_block(), child_block()))
    assume(op.blocks[0], test, True)
    assume(op.blocks[1], test, False)
    return op


def fork(
    m: Machine,
    test: Atom | bool,
    then: Callable[[], Value],
    orelse: Callable[[], Value],
    live: frozenset[str] | None = None,
) -> Value:
    if isinstance(test, bool):
        return then() if test else orelse()
    if isinstance(test := decided(test), Const):
        return then() if test == TRUE else orelse()
    home, state, after = cursor.block, m.state, new_target(m, live)
    op = _open_fork(m, test)
    cursor.block, m.state = op.blocks[0], state.copy()
    follow(m, after, then)
    m.state = state
    if not any(path.block.within(op.blocks[0]) for path in m.parked):
        # It always raises, so the other side need not nest.
        cursor.block = home
        del m.forks[home]
        assume(home, test, False)
        return orelse()
    cursor.block = op.blocks[1]
    follow(m, after, orelse)
    return arrive(m, after)


def leave_if(m: Machine, test: Atom | bool, jump: Callable[[], Any]) -> None:
    fork(m, test, jump, lambda: None)


def cases(m: Machine, run: Callable[..., Value], *values: Value) -> Value:
    """`run(*values)`, once for each case of any value that is a Choice."""
    for k, value in enumerate(values):
        if type(value) is Choice:
            return select(
                m,
                value.tag,
                [partial(cases, m, run, *values[:k], o, *values[k + 1 :]) for o in value.options],
            )
    return run(*values)


def _is_case(tag: Atom, k: int) -> Atom:
    differs = decided(~EQ(tag, k))
    return ~differs if isinstance(differs, Const) else decided(EQ(tag, k))


def narrowed(m: Machine, choice: Choice) -> Value:
    """Without the case of None or a marker, if the branches that led here have ruled it out."""
    absent = [k for k, option in enumerate(choice.options) if option is None or type(option) is Marker]
    is_settled = any(isinstance(_is_case(choice.tag, k), Const) for k in absent)
    return cases(m, lambda each: each, choice) if is_settled else choice


def select(m: Machine, tag: Atom, arms: Sequence[Callable[[], Value]]) -> Value:
    """`arms[tag]()`, for a tag known to be in range."""

    def each_in_turn(end: Target) -> Value:
        tests = [_is_case(tag, k) for k in range(len(arms))]
        *others, last = (
            [k for k, test in enumerate(tests) if test == TRUE]
            or [k for k, test in enumerate(tests) if test != FALSE]
            or [0]
        )
        for k in others:
            leave_if(m, tests[k], lambda: park(m, end, arms[k]()))  # noqa: B023
        return arms[last]()

    return converge(m, each_in_turn)


class Subtree:
    """Finishes the `if`s below `root`, so that values on its paths can be used at the end of `root`."""

    def __init__(self, m: Machine, root: Block, paths: Iterable[Path]):
        self.root = root
        self.forks: dict[Block, Op] = {}
        self._made: dict[tuple[Op, Atom | None, Atom | None], Atom] = {}
        for path in paths:
            block = path.block
            while block is not root and block.parent and block.parent not in self.forks:
                block = block.parent
                self.forks[block] = m.forks.pop(block)

    def gather(self, values: dict[Block, Atom | None], name: str = "") -> Atom:
        """The value that is `values[block]` on the path that ends in that block."""
        gathered = self._gather(self.root, values)
        assert gathered is not None
        return named(gathered, name)

    def _gather(self, block: Block, values: dict[Block, Atom | None]) -> Atom | None:
        if block not in self.forks:
            return values.get(block)
        op = self.forks[block]
        a, b = self._gather(op.blocks[0], values), self._gather(op.blocks[1], values)
        like = a or b
        with inside(block):
            if like is None or (a is None or b is None or a == b) and is_visible(like):
                return like
            if {a, b} == {TRUE, FALSE}:
                return op.args[0] if a == TRUE else ~op.args[0]
            if (op, a, b) not in self._made:
                for arm, atom in zip(op.blocks, (a, b)):
                    with inside(arm):
                        arm.results.append(atom or afresh(lambda: filler(like)))
                self._made[op, a, b] = add_result(op, *either(*[arm.results[-1] for arm in op.blocks]))
        return self._made[op, a, b]

    def which(self, groups: Sequence[Sequence[Path]]) -> Atom:
        """The number of the group that was taken; of two, whether it was the first."""
        tag = (lambda k: Const(k == 0, BOOL)) if len(groups) == 2 else (lambda k: Const(k, INT))
        return self.gather({path.block: tag(k) for k, group in enumerate(groups) for path in group}, "way")


def branch_out(m: Machine, tag: Atom, paths: Sequence[Path]) -> None:
    """Park the paths in new leaves of the current block, chosen by a tag as `Subtree.which` makes it."""
    with inside(cursor.block):
        for k, path in enumerate(paths[:-1]):
            path.block, cursor.block = _open_fork(m, tag if tag.type == BOOL else EQ(tag, k)).blocks
        paths[-1].block = cursor.block
    m.parked += paths


def by_target(paths: Iterable[Path]) -> list[list[Path]]:
    groups: dict[Target, list[Path]] = {}
    for path in paths:
        groups.setdefault(path.target, []).append(path)
    return list(groups.values())


def _merge(m: Machine, paths: list[Path]) -> Path:
    root = paths[0].block
    while not all(path.block.within(root) for path in paths):
        assert root.parent
        root = root.parent
    others = [path for path in m.parked if path.block.within(root) and path not in paths]
    m.parked = [path for path in m.parked if path not in paths and path not in others]
    groups = [*by_target(others), paths]
    subtree = Subtree(m, root, [*others, *paths])
    merged = [_merge_group(m, subtree, group, group is paths) for group in groups]
    if others:
        _hand_on_versions(m, subtree, [*others, *paths], merged)
    with inside(root):
        branch_out(m, subtree.which(groups) if others else TRUE, merged)
    return merged[-1]


def _hand_on_versions(m: Machine, subtree: Subtree, paths: list[Path], merged: list[Path]) -> None:
    """Give the merged paths one name for each array and list, whatever their target. If one went on using
    the version from before the branch, the others would have to write to a copy."""
    for address in sorted({address for path in merged for address in path.state.heap}):
        has_it = lambda path: address in path.state.heap or m.outside.owns(address)  # noqa: B023
        contents = {path.block: m.load(Ref(address), path.state) for path in filter(has_it, paths)}
        first = next(iter(contents.values()), None)
        if type(first) not in (Buffer, GrowableList) or all(each is first for each in contents.values()):
            continue
        kind = lambda content: type(content) if type(content) is Buffer else key_of(content)
        if any(kind(each) != kind(first) for each in contents.values()):
            continue
        rows = [(each.data,) if type(each) is Buffer else each.columns for each in contents.values()]
        atoms = [
            subtree.gather(dict(zip(contents, each)), getattr(each[0], "name", "")) for each in zip(*rows)
        ]
        for path in filter(has_it, merged):
            if type(content := m.load(Ref(address), path.state)) is Buffer:
                is_gathered = getattr(content.data, "op", None) in subtree.forks.values()
                own = lambda n: is_gathered and getattr(n, "op", None) and n.op.args == (content.data,)  # noqa: B023
                shape = tuple(new if own(n) else n for n, new in zip(content.shape, atoms[0].shape))
                path.state.heap[address] = replace(content, data=atoms[0], shape=shape)
            elif kind(content) == kind(first):
                path.state.heap[address] = replace(content, columns=tuple(atoms))


def _merge_group(m: Machine, subtree: Subtree, group: list[Path], forks_at_root: bool) -> Path:
    root, target = subtree.root, group[0].target
    new_value = lambda atoms, name: subtree.gather({p.block: a for p, a in zip(group, atoms)}, name)
    is_local = lambda var: var.block is not root and var.block is not None and var.block.within(root)
    try:
        join = Join(m, group, target.site, is_local, new_value, m.held, forked=forks_at_root)
    except Unjoinable as problem:
        try_to_know(m, [op.args[0] for op in subtree.forks.values()])
        raise m.error(
            f"after a branch on the data, {problem}",
            "Give it the same structure on every path, for example by setting each key beforehand.",
        ) from None
    return Path(root, join.state, join.value, target)


@contextmanager
def handling(m: Machine, handler: Any) -> Iterator[None]:
    m.handlers.append(handler)
    try:
        yield
    finally:
        m.handlers.pop()


def finish(m: Machine, root: Block, atoms: Iterable[Atom]) -> list[Atom]:
    """Values on the path at hand, which is the only one left in `root`, as values at the end of `root`."""
    path = Path(cursor.block, m.state)
    subtree = Subtree(m, root, [path])
    return [subtree.gather({path.block: atom}) for atom in atoms]
