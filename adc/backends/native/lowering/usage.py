"""What a program does with each of its arrays and lists, which decides how they are best held."""

from __future__ import annotations

from collections import Counter, defaultdict

from adc.backends.native.queries import defined_in, is_counted
from adc.ir import integers
from adc.ir.control import IF
from adc.ir.flow import handovers, reachable, uses
from adc.ir.nodes import ZERO, Atom, Block, Const, Op, Var
from adc.primitives.arrays import ADD_AT, DIM, GATHER, INDEX, SCATTER, SCATTER_ADD, UPDATE
from adc.primitives.lists import LIST_GET, LIST_PUSH, LIST_RESIZE, LIST_ZEROS


class Usage:
    def __init__(self, block: Block):
        self.counts: Counter[Atom] = Counter()
        self.repeated: set[Atom] = set()  # used in a loop or recursion that they are defined outside of
        self.gets: Counter[Atom] = Counter(op.args[0] for op in block.walk() if op.prim is LIST_GET)
        self._depth: dict[Atom, int] = {}
        self._count(block, 0)

        versions: dict[Atom, list[Atom]] = defaultdict(list)  # between a value and what it turns into
        bases: dict[Atom, list[Atom]] = defaultdict(list)  # from a view to what it is a view of
        indexed: list[Atom] = []
        written: list[Atom] = []
        gapped: list[Atom] = list(block.params)
        for op in block.walk():
            for a, b in [*handovers(op), *([(op.args[0], op.outs[0])] if op.prim.consumes else [])]:
                if not a.type.is_scalar:
                    versions[a].append(b)
                    versions[b].append(a)
                    written.append(a)
            if op.prim.view:
                bases[op.outs[0]].append(op.args[0])
            if _indexes_dynamically(op):
                indexed.append(op.args[0])
            if _may_add_zeros(op):
                gapped.append(op.outs[0])
        self.indexed = reachable(indexed, versions)  # at positions that are only known at run time
        self.written = reachable(written, bases)  # or handed to or from a region, which may write them
        self.gapped = reachable(gapped, versions)  # lists that may have elements that were never written

    def _count(self, block: Block, depth: int) -> None:
        self._depth.update((param, depth) for param in block.params)
        for op in block.ops:
            # The operands of an elementwise operation are read at the same index, so x * x reads x once.
            operands = tuple(set(op.args)) if op.prim.elementwise else op.args
            self._use(() if op.prim is DIM else operands, depth)
            for inner in op.blocks:
                self._count(inner, depth + (op.prim is not IF))
            self._depth.update((out, depth) for out in op.outs if out.type.ndim)
        self._use(tuple(block.results), depth)

    def _use(self, atoms: tuple[Atom, ...], depth: int) -> None:
        for atom in atoms:
            if atom.type.ndim:
                self.counts[atom] += 1
                if depth > self._depth.get(atom, depth):
                    self.repeated.add(atom)


def _indexes_dynamically(op: Op) -> bool:
    if op.prim in (INDEX, UPDATE, ADD_AT, GATHER, SCATTER, SCATTER_ADD):
        return not all(isinstance(k, Const) for k in op.args[1 + op.prim.consumes :])
    return False


def _may_add_zeros(op: Op) -> bool:
    if op.prim is LIST_RESIZE:
        return not integers.at_most(op.args[1], op.args[0].shape[0])
    return op.prim is LIST_ZEROS and op.args[0] != ZERO


def steady_pushes(loop: Op) -> dict[int, list[Op]]:
    """For each carried list that a counted loop only pushes to, the pushes of every trip."""
    body = loop.blocks[0]
    if not is_counted(loop):
        return {}
    pushes: dict[Atom, Op] = {op.outs[0]: op for op in body.ops if op.prim is LIST_PUSH}
    steady = {}
    for k, (param, result) in enumerate(zip(body.params[1:], body.results[1:])):
        chain = []
        while isinstance(result, Var) and result in pushes:
            chain.append(pushes[result])
            result = chain[-1].args[0]
        if chain and result is param:
            steady[k] = chain
    return steady


def write_only(loop: Op, steady: dict[int, list[Op]]) -> list[int]:
    """The lists among those that nothing in the loop looks at."""
    if not steady:
        return []
    body = loop.blocks[0]
    used = Counter([*body.results, *[var for op in body.ops for var in uses(op)]])
    return [
        k
        for k, pushes in steady.items()
        if all(used[push.args[0]] == used[push.outs[0]] == 1 for push in pushes)
    ]


def even_tapes(loop: Op, steady: dict[int, list[Op]], usage: Usage) -> dict[int, tuple[Atom, ...]]:
    """The lists that get an array of one shape on each trip, and then are only read; and that shape."""
    body, found = loop.blocks[0], {}
    inner = defined_in(body)
    for k in write_only(loop, steady):
        array, final = steady[k][0].args[1], loop.outs[k]
        if array.type.ndim and len(steady[k]) == 1 and inner.isdisjoint(array.shape):
            if usage.counts[final] == usage.gets[final]:
                found[k] = array.shape
    return found


def pushes_first(block: Block, usage: Usage) -> tuple[list[Op], set[Atom]]:
    """The operations, with each push to a tape right after its array is made; and those arrays."""
    pushes: dict[Atom, Op] = {
        op.args[1]: op
        for op in block.ops
        if op.prim is LIST_PUSH and op.args[0] in block.params and usage.counts[op.args[0]] == 1
    }
    early = {op: pushes[op.outs[0]] for op in block.ops if len(op.outs) == 1 and op.outs[0] in pushes}
    moved = set(early.values())
    ops = [each for op in block.ops if op not in moved for each in (op, early.get(op)) if each]
    return ops, {push.args[1] for push in moved}
