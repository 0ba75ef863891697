"""Makes it safe to run consuming operations in place, by adding the copies that value semantics needs.

It is the last pass before a back end prints code, so no other pass has to reason about aliasing. A value
is consumed by an operation that `consumes`, and by being handed to or out of a region. It is copied first
unless the block owns it and nothing reads it afterwards. A view that outlives a write to its base is
copied instead of the base, which keeps a loop over rows linear.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from adc.ir import verifier
from adc.ir.control import IF, LOOP, REC, RECUR
from adc.ir.flow import free_vars, handovers, reachable, uses
from adc.ir.nodes import Atom, Block, Op, Primitive, Var
from adc.primitives.arrays import BROADCAST, COPY, DIM, INDEX, SCATTER, SCATTER_ADD, UPDATE
from adc.primitives.checks import HOST
from adc.primitives.lists import LIST_GET, LIST_PUSH, LIST_SET


def make_in_place(block: Block, release: Primitive | None = None) -> Block:
    """Changes the block in place. Its parameters are only lent, and its results are the caller's to keep.

    With `release`, that operation is added after the last use of each owned value. Without it memory is
    taken to be collected, and values that are never written are shared freely.
    """
    _Ownership(block, release).visit(block, set(), None)
    if verifier.ENABLED:
        _verify(block, set())
    return block


@dataclass
class _Scope:
    block: Block
    last_use: dict[Var, int]
    owned: set[Var]
    parent: _Scope | None
    position: int = -1

    def reads_later(self, var: Any) -> bool:
        return self.last_use.get(var, -1) > self.position or bool(
            self.parent and self.parent.reads_later(var)
        )


def _consumed_positions(op: Op) -> range:
    if op.prim in (LOOP, REC, RECUR):
        return range(2 if op.prim is LOOP else 0, len(op.args))
    return range(2 if op.prim in (LIST_PUSH, LIST_SET) else int(op.prim.consumes))


def _written_values(block: Block) -> set[Atom]:
    """Everything that may share memory with something written or returned."""
    edges: dict[Atom, list[Atom]] = defaultdict(list)
    written = list(block.results)
    for op in block.walk():
        pairs = list(handovers(op))
        if op.prim.consumes:
            written += [op.args[0], op.outs[0]]
        elif op.prim.view and op.prim is not LIST_GET:  # a list's arrays are replaced, never written
            pairs.append((op.args[0], op.outs[0]))
        for a, b in pairs:
            edges[a].append(b)
            edges[b].append(a)
    return reachable(written, edges)


class _Ownership:
    def __init__(self, block: Block, release: Primitive | None):
        self.release = release
        self.written = None if release else _written_values(block)
        self.views: dict[Var, list[Var]] = defaultdict(list)
        self.after: dict[Op, Op] = {}  # the copy that follows a view's definition
        self.definition: dict[Atom, Op] = {}

    def matters(self, atom: Atom) -> bool:
        return not atom.type.is_scalar and (self.written is None or atom in self.written)

    def visit(self, block: Block, owned: set[Var], parent: _Scope | None) -> None:
        used = [uses(op) for op in block.ops]
        last_use = {var: k for k, variables in enumerate(used) for var in variables}
        last_use.update((a, len(used)) for a in block.results if isinstance(a, Var))
        scope, ops = _Scope(block, last_use, owned, parent), list[Op]()
        self.release_dead(sorted(owned, key=lambda var: var.serial), scope, ops)
        for scope.position, op in enumerate(block.ops):
            self.operation(op, used[scope.position], scope, ops)
            self.release_dead([*used[scope.position], *op.outs], scope, ops)
        scope.position = len(used)
        results = list(block.results)
        block.results = [self.consume(a, results[k + 1 :], scope, ops) for k, a in enumerate(results)]
        self.release_dead(sorted(scope.owned, key=lambda var: var.serial), scope, ops)
        block.ops = [each for op in ops for each in ((op, self.after.pop(op)) if op in self.after else (op,))]

    def operation(self, op: Op, used: list[Var], scope: _Scope, ops: list[Op]) -> None:
        args, positions = list(op.args), _consumed_positions(op)
        captured = used[sum(isinstance(arg, Var) for arg in args) :]
        if _ignores_overlap(op) and self.base_of(args[1]) is self.base_of(args[0]):
            ops.append(_copy(args[1], Var(args[1].type, "", scope.block)))
            args[1] = ops[-1].outs[0]
        for k in positions:
            others = [a for j, a in enumerate(op.args) if j > k or j not in positions]
            # NumPy allows for any other overlap of a target and its source, so only regions endanger views.
            args[k] = self.consume(args[k], [*others, *captured], scope, ops, bool(op.prim.consumes))
        op.args = tuple(args)
        ops.append(op)
        if op.prim is IF:
            dying = {var for var in captured if var in scope.owned and not scope.reads_later(var)}
            scope.owned -= dying
            for inner in op.blocks:
                self.visit(inner, set(dying), scope)
        else:
            for inner in op.blocks:
                self.visit(inner, {param for param in inner.params if self.matters(param)}, scope)
        for out in filter(self.matters, op.outs):
            if op.prim.view:
                self.view(op, scope)
            elif op.prim is not HOST or self.release:
                scope.owned.add(out)

    def view(self, op: Op, scope: _Scope) -> None:
        base, out = op.args[0], op.outs[0]
        if op.prim is LIST_GET or not isinstance(base, Var):
            return
        if (
            _is_whole(op)
            and base in scope.owned
            and not any(map(scope.reads_later, [base, *self.all_views(base)]))
        ):
            scope.owned ^= {base, out}  # the view takes over the memory
        else:
            self.views[base].append(out)
            self.definition[out] = op

    def base_of(self, atom: Atom) -> Atom:
        return self.base_of(view.args[0]) if (view := self.definition.get(atom)) else atom

    def all_views(self, base: Var) -> list[Var]:
        return [each for view in self.views[base] for each in (view, *self.all_views(view))]

    def consume(
        self, atom: Atom, beside: list[Atom], scope: _Scope, ops: list[Op], overlaps: bool = False
    ) -> Atom:
        if not self.matters(atom):
            return atom
        names = [atom]  # of the same memory: a reshape of a whole array is as good as the array
        while names[-1] not in scope.owned and (view := self.definition.get(names[-1])) and _is_whole(view):
            names.append(view.args[0])
        owner = names[-1]
        if isinstance(owner, Var) and owner in scope.owned:
            endangered = names if overlaps else [owner, *self.all_views(owner)]
            if not any(map(scope.reads_later, names)) and not any(each in beside for each in endangered):
                scope.owned.remove(owner)
                self.detach_views(owner, scope)
                return atom
        ops.append(_copy(atom, Var(atom.type, getattr(atom, "name", ""), scope.block)))
        return ops[-1].outs[0]

    def detach_views(self, base: Var, scope: _Scope) -> None:
        for view in self.views[base]:
            if not scope.reads_later(view):
                self.detach_views(view, scope)
            elif op := self.definition.get(view):
                op.outs = (Var(view.type, "", view.block),)
                op.outs[0].op, op.outs[0].shape = op, view.shape
                self.after[op] = _copy(op.outs[0], view)
                del self.definition[view]
                scope.owned.update([view] if view.block is scope.block else [])

    def release_dead(self, candidates: list[Var], scope: _Scope, ops: list[Op]) -> None:
        for var in candidates:
            if self.release and var in scope.owned and scope.last_use.get(var, -1) <= scope.position:
                scope.owned.remove(var)
                ops.append(Op(self.release, (var,), {}, ()))


def _ignores_overlap(op: Op) -> bool:
    """Whether NumPy may overwrite a source before reading it, as it does in `a[1] = a[:, 2]`."""
    along_one_axis = op.prim is UPDATE and sum(map(bool, op.attrs["steps"])) == 1
    return (along_one_axis or op.prim in (SCATTER, SCATTER_ADD)) and bool(op.args[1].type.ndim)


def _is_whole(view: Op) -> bool:
    return view.prim not in (INDEX, BROADCAST)


def _copy(source: Atom, out: Var) -> Op:
    made = source.op if isinstance(source, Var) else None
    if made and made.prim.name in ("full", "list_zeros", "allocate"):  # quicker to make again
        out.op, out.shape = Op(made.prim, made.args, made.attrs, (out,), (), made.span), source.shape
    else:
        out.op, out.shape = Op(COPY, (source,), {}, (out,)), source.shape
    return out.op


def _verify(block: Block, spent: set[Atom]) -> None:
    """Nothing is read after it has been written in place, and a loop writes only what it carries."""
    for op in block.ops:
        if op.prim is not DIM and not spent.isdisjoint(op.args):
            raise verifier.InvalidIR(f"{op.prim} reads a consumed value: {op.args}")
        branches = [set(spent) for _ in op.blocks]
        for inner, spent_inside in zip(op.blocks, branches):
            _verify(inner, spent_inside)
            if op.prim is not IF and not (spent_inside - spent).isdisjoint(free_vars(inner)):
                raise verifier.InvalidIR(f"{op.prim} consumes a value that it captures")
        spent.update(*branches, op.args[:1] if op.prim.consumes else ())
    if not spent.isdisjoint(block.results):
        raise verifier.InvalidIR(f"a result has been consumed: {block.results}")
