"""Which values differ between the lanes when several trips of a loop run at once."""

from __future__ import annotations

from collections.abc import Container

from adc.backends.native.instructions import ARRAY_LOOP, LOAD, RELEASE
from adc.backends.native.parallel.independence import Independence
from adc.ir.control import IF, LOOP
from adc.ir.flow import steering
from adc.ir.nodes import TRUE, Atom, Block, Const, Op, Var
from adc.ir.types import INT
from adc.primitives.arithmetic import NOT, operands_of

LANES = 8
WIDEST_STRIDE = 4  # at which the lanes' elements are picked from whole vectors, and not gathered


class Variation:
    """A value is uniform among the lanes that are running, or goes up by a fixed stride, or is arbitrary."""

    def __init__(self, found: Independence, unanimous: Container[Op] = ()):
        self.unanimous = unanimous  # tests on which the lanes are known to agree
        self.found, body = found, found.loop.blocks[0]
        self.strides: dict[Atom, int] = {body.params[0]: 1}
        self.arbitrary: set[Atom] = set(found.totals)
        self.divergent: set[Op] = set()  # the regions that lanes may go through differently
        self.late: set[Op] = set()  # loops with one index for all lanes, each of which joins at its own start
        # For a value that a `while` carries: what it becomes in the lanes that go on.
        self.onward: dict[Var, Atom] = {}
        self.passed_on: dict[Block, dict[Var, None]] = {}  # those that an arm of a branch decides
        # How many loops deep a value is decided, where this loop's body is 1 deep.
        self.levels: dict[Atom, int] = dict.fromkeys(body.params, 1)
        known = -1
        while known < (known := len(self.arbitrary)):
            self._visit(body, 1)

    def varies(self, atom: Atom) -> bool:
        return atom in self.arbitrary or atom in self.strides

    def level(self, atom: Atom) -> int:
        return self.levels.get(atom, 0)

    def invariants(self, loop: Op) -> list[Op]:
        """What every trip of an inner loop computes, loads or checks alike."""
        body = loop.blocks[0]
        return [
            op
            for op in body.ops
            if not (op.blocks or op.prim is RELEASE or op in self.found.absorbed)
            and all(out.type.is_scalar for out in op.outs)
            and all(self.level(arg) < self.level(body.params[0]) for arg in op.args)
        ]

    def is_deferred(self, addition: Op, depth: int) -> bool:
        """Whether it adds to one element on every trip of a loop, which nothing looks at meanwhile."""
        return (
            self.level(addition.args[1]) < depth
            and self.found.origin(addition.args[0]) in self.found.only_added_to
        )

    def _spoil(self, *variables: Var) -> None:
        for var in variables:
            if var.type.is_scalar:
                self.arbitrary.add(var)
                self.strides.pop(var, None)

    def _visit(self, block: Block, depth: int) -> None:
        for op in block.ops:
            if op.prim is IF:
                self._branch(op, depth)
            elif op.prim is LOOP:
                self._loop(op, depth)
            elif (stride := self._stride(op)) is not None:
                self.strides[op.outs[0]] = stride
            elif op.prim is LOAD and self.found.origin(op.args[0]) in self.found.private:
                self._spoil(*op.outs)
            elif op.prim is not ARRAY_LOOP and op not in self.unanimous and any(map(self.varies, op.args)):
                self._spoil(*op.outs)
            stays = op.blocks or any(out.type.ndim for out in op.outs)
            level = depth if stays else max(map(self.level, op.args), default=0)
            self.levels.update(dict.fromkeys(op.outs, level))

    def _stride(self, op: Op) -> int | None:
        name, args = op.prim.name, op.args
        if not any(arg in self.strides for arg in args) or not self.arbitrary.isdisjoint(args):
            return None
        if any(arg.type != INT for arg in args):
            return None
        first, last = (self.strides.get(arg, 0) for arg in (args[0], args[-1]))
        factor = next((int(arg.value) for arg in args if isinstance(arg, Const)), None)
        if name == "mul" and factor is not None:
            stride: int | None = (first + last) * factor
        else:
            stride = {"add": first + last, "sub": first - last, "neg": -first, "within": first}.get(name)
        return stride if stride is not None and abs(stride) < 1 << 32 else None

    def _branch(self, op: Op, depth: int) -> None:
        if self.varies(op.args[0]):
            self.divergent.add(op)
        for block in op.blocks:
            self._visit(block, depth)
            pairs = zip(op.outs, block.results)
            self._spoil(*[out for out, result in pairs if op in self.divergent or self.varies(result)])

    def _loop(self, op: Op, depth: int) -> None:
        body, (start, stop, *inits) = op.blocks[0], op.args
        index, *params = body.params
        self.levels.update(dict.fromkeys(body.params, depth + 1))
        counted = body.results[0] == TRUE and abs(op.attrs["step"]) == 1
        if self.varies(start) and counted and not self.varies(stop):
            self.late.add(op)
            self._spoil(*params)
        elif self.varies(start):
            self.late.discard(op)
            self._spoil(index)
        self._spoil(*[param for param, init in zip(params, inits) if self.varies(init)])
        self._visit(body, depth + 1)
        if any(map(self.varies, steering(op))):
            self.divergent.add(op)
        arms = _arms_going_on(body)
        for param, result, out in zip(params, body.results[1:], op.outs):
            self.onward[param] = arms[result][1] if result in arms else result
            if result in arms:
                self.passed_on.setdefault(arms[result][0], {})[param] = None
            if self.varies(self.onward[param]):
                self._spoil(param)
            if op in self.divergent or self.varies(param) or self.varies(result):
                self._spoil(out)


def _arms_going_on(body: Block) -> dict[Atom, tuple[Block, Atom]]:
    """For each result of a branch on the loop's own "go on?": the arm that goes on, and its value there."""
    go = body.results[0]
    (test,) = operands_of(go, NOT) or [go]
    gates = [(op, op.blocks[test is not go]) for op in body.ops if op.prim is IF and op.args[0] is test]
    return {out: (arm, value) for op, arm in gates for out, value in zip(op.outs, arm.results)}
