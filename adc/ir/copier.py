"""Rebuilds IR through the builder. On its own that simplifies; passes override what they change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from adc.ir import control
from adc.ir.builder import child_block, cursor, emit, inside, is_visible, named, parameter
from adc.ir.control import IF, LOOP, REC, RECUR
from adc.ir.nodes import Atom, Block, Op, Primitive, Var

# Defines a variable as another, which the builder cannot tell until it is next copied.
ALIAS = Primitive("alias", simplify=lambda value: value)


class Copier:
    def __init__(self) -> None:
        self.env: dict[Any, Any] = {}  # old value to new, and old recursive body to new

    def read(self, atoms: Iterable[Atom]) -> list[Atom]:
        return [self.env.get(atom, atom) for atom in atoms]

    def bind(self, olds: Sequence[Var], news: Sequence[Atom]) -> None:
        for old, new in zip(olds, news, strict=True):
            self.env[old] = named(new, old.name) if old.name else new

    def copy(self, block: Block) -> Block:
        """A new block with the same parameters, as a child of the current one."""
        with inside(child_block()) as new:
            kept = lambda param: [n if is_visible(n) else None for n in param.shape]
            params = [parameter(param.type, param.name, kept(param)) for param in block.params]
            new.results = self.inline(block, params)
        return new

    def inline(self, block: Block, args: Sequence[Atom] = ()) -> list[Atom]:
        """Emit a block's operations into the current one, and give its results."""
        self.bind(block.params, args)
        self.run(block)
        return self.read(block.results)

    def run(self, block: Block) -> None:
        outer = cursor.span
        for op in block.ops:
            cursor.span = op.span or outer
            self.bind(op.outs, self.operation(op))
        cursor.span = outer

    def operation(self, op: Op) -> Sequence[Atom]:
        if op.prim is IF:
            return self.branch(op)
        if op.prim is LOOP:
            return self.loop(op)
        if op.prim is REC:
            return self.recursion(op)
        if op.prim is RECUR:
            return self.recur(op)
        return self.primitive(op)

    def primitive(self, op: Op) -> Sequence[Atom]:
        result = emit(op.prim, self.read(op.args), op.attrs)
        return result if isinstance(result, tuple) else (result,)

    def branch(self, op: Op) -> Sequence[Atom]:
        then, orelse = op.blocks
        return control.branch(self.read(op.args)[0], lambda: self.inline(then), lambda: self.inline(orelse))

    def loop(self, op: Op) -> Sequence[Atom]:
        body = op.blocks[0]
        start, stop, *inits = self.read(op.args)
        trip = lambda *params: self.inline(body, params)
        return control.loop(start, stop, inits, trip, op.attrs["step"], body.params[1:])

    def recursion(self, op: Op) -> Sequence[Atom]:
        body = op.blocks[0]

        def call(target: Block, *params: Atom) -> Sequence[Atom]:
            self.env[body] = target
            return self.inline(body, params)

        return control.recursion(self.read(op.args), call, body.params)

    def recur(self, op: Op) -> Sequence[Atom]:
        target = op.attrs["target"]
        return control.recur(self.env.get(target, target), self.read(op.args), [out.type for out in op.outs])
