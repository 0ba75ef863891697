"""Branches and loops inside a loop that runs several trips at a time.

Where lanes part ways both ways are taken, each under a mask. Values that regions pass on live in cells on
the stack, which LLVM turns into registers.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager

from adc.backends.native.instructions import ALLOCATE, ARRAY_LOOP, BAIL_IF, LOAD, OWN, RELEASE, RESERVE, STORE
from adc.backends.native.llvm import memory, vectors
from adc.backends.native.llvm.function import Function
from adc.backends.native.llvm.lane_values import LaneValues
from adc.backends.native.llvm.text import register_type
from adc.backends.native.llvm.vectors import MASK, vector
from adc.backends.native.parallel.variation import Variation
from adc.ir.control import IF, LOOP
from adc.ir.nodes import Atom, Block, Op, Var
from adc.primitives.checks import CHECK

_INTS = vector("i64")
_SHORT = 24  # operations in an arm, which cost less to run than to skip


class LaneRegions(LaneValues):
    def __init__(self, code: Function, variation: Variation, poll: Callable[[Block], None]):
        super().__init__(code, variation)
        self.poll, self.cells = poll, dict[tuple[Atom, str], str]()
        self.done: set[Op] = set(self.found.absorbed)  # and those that were hoisted
        # For each loop that is open, the additions that it sums in registers: the sum, its lanes, its place.
        self.deferred: list[dict[Op, tuple[str, str, str]]] = []

    def type(self, var: Atom) -> str:
        type = register_type(var.type.dtype)
        return vector(type) if var in self.variation.arbitrary else type

    def cell(self, var: Atom) -> str:
        key = var, self.type(var)
        return self.cells.get(key) or self.cells.setdefault(key, self.code.cell(key[1]))

    def put(self, var: Atom, value: str) -> None:
        self.code.do(f"store {self.type(var)} {value}, ptr {self.cell(var)}")

    def get(self, *variables: Var) -> None:
        for var in (var for var in variables if var.type.is_scalar):
            self.code.define(var, self.code.let(f"load {self.type(var)}, ptr {self.cell(var)}"))

    def assign(self, var: Var, value: Atom, everywhere: bool = False) -> None:
        """In the running lanes. Buffers need no passing on, as each has one origin."""
        if var not in self.variation.arbitrary:
            return self.put(var, self.code.value(value)) if var.type.is_scalar else None
        values = self.spread(value)
        if not everywhere:
            old = self.code.let(f"load {self.type(var)}, ptr {self.cell(var)}")
            values = vectors.select(self.code, self.mask, register_type(var.type.dtype), values, old)
        self.put(var, values)

    def block(self, block: Block, left_out: Container[Op] = ()) -> None:
        for op in block.ops:
            if op not in self.done and op not in left_out:
                self.operation(op)

    def operation(self, op: Op) -> None:
        code, prim = self.code, op.prim
        if prim in (IF, LOOP):
            (self.branch if prim is IF else self.loop)(op)
            self.get(*op.outs)
        elif prim is LOAD:
            self.load(op)
        elif prim is STORE:
            (self.addition if op in self.found.additions else self.store)(op)
        elif prim is ALLOCATE:
            self.make_room(op.outs[0], memory.element_count(code, op.args))
        elif prim is RESERVE:
            self.make_room(op.args[0], self.extreme(op.args[1], True, self.mask))
        elif prim in (CHECK, BAIL_IF):  # the careful variant finds which trip fails first
            code.fail_if(vectors.any_lane(code, vectors.both(code, self.mask, self.spread(op.args[0]))))
        elif prim is ARRAY_LOOP:
            code.define(op.outs[0], "true")
        elif prim not in (RELEASE, OWN):
            self.compute(op)

    def branch(self, op: Op) -> None:
        code, diverges = self.code, op in self.variation.divergent
        test = self.spread(op.args[0]) if diverges else code.value(op.args[0])
        opposite = code.let(f"xor {MASK} {test}, splat (i1 true)" if diverges else f"xor i1 {test}, true")
        for out in op.outs if diverges else ():
            if out.type.is_scalar:  # so that the last trip's is not kept
                self.put(out, "zeroinitializer")
        for block, taken in zip(op.blocks, (test, opposite)):
            mask = vectors.both(code, self.mask, taken) if diverges else ""
            with self.only_in(mask, self.is_harmless(block)) if diverges else code.only_if(taken):
                self.block(block)
                for out, result in zip(op.outs, block.results):
                    self.assign(out, result, everywhere=not diverges)
                for param in self.variation.passed_on.get(block, ()):
                    if param not in self.variation.arbitrary:
                        self.assign(param, self.variation.onward[param])

    def is_harmless(self, block: Block) -> bool:
        """Whether it is short, and may run with no lane on."""
        return (
            len(block.ops) <= _SHORT
            and block not in self.variation.passed_on
            and all(
                all(map(self.is_harmless, op.blocks))
                if op.prim is IF
                else op.prim.elementwise
                and not op.prim.costly
                or op.prim is LOAD
                and self.variation.varies(op.args[1])
                for op in block.ops
            )
        )

    def within(self, op: Op, index: str, limit: str, wide: bool) -> str:
        """Whether an index comes before a limit, in the loop's direction."""
        order = "slt" if op.attrs["step"] > 0 else "sgt"
        return self.code.let(f"icmp {order} {_INTS if wide else 'i64'} {index}, {limit}")

    def loop(self, op: Op) -> None:
        code, body, (start, stop, *inits) = self.code, op.blocks[0], op.args
        for param, out, init in zip(body.params[1:], op.outs, inits):
            self.assign(param, init, everywhere=True)
            self.assign(out, init, everywhere=True)
        if op in self.variation.divergent:
            runs = self.within(op, self.spread(start), self.spread(stop), wide=True)
            guard = self.only_in(vectors.both(code, self.mask, runs))
        else:
            guard = code.only_if(self.within(op, code.value(start), code.value(stop), wide=False))
        with guard:
            for each in self.variation.invariants(op):
                if each not in self.done:
                    self.operation(each)
                    self.done.add(each)
            self.trips(op)

    def trips(self, op: Op) -> None:
        code, body, (start, stop), step = self.code, op.blocks[0], op.args[:2], op.attrs["step"]
        index, go, entered = body.params[0], body.results[0], self.mask
        late, running = op in self.variation.late, code.cell(MASK)
        code.do(f"store {MASK} {entered}, ptr {running}")
        if late:
            self.put(index, self.extreme(start, step < 0, entered))
        else:
            self.assign(index, start, everywhere=True)
        with self.repeating() as again:
            self.get(*body.params)
            if late:
                early = self.within(op, self.spread(index), self.spread(start), wide=True)
                self.mask = vectors.select(code, early, "i1", "zeroinitializer", entered)
            elif op in self.variation.divergent:
                self.mask = code.let(f"load {MASK}, ptr {running}")
            self.block(body)
            for param, out, result in zip(body.params[1:], op.outs, body.results[1:]):
                self.assign(out, result, everywhere=op not in self.variation.divergent)
                if self.variation.onward[param] is result or param in self.variation.arbitrary:
                    self.assign(param, result, everywhere=not late)
            wide = index in self.variation.arbitrary
            by = f"splat (i64 {step})" if wide else step
            self.put(index, following := code.let(f"add {self.type(index)} {code.value(index)}, {by}"))
            self.poll(body)
            if late or op not in self.variation.divergent:
                more = self.within(op, following, code.value(stop), wide=False)
                again(code.let(f"and i1 {code.value(go)}, {more}"))
            else:
                following = following if wide else vectors.splat(code, "i64", following)
                more = self.within(op, following, self.spread(stop), wide=True)
                going = vectors.both(code, self.mask, vectors.both(code, self.spread(go), more))
                code.do(f"store {MASK} {going}, ptr {running}")
                again(vectors.any_lane(code, going))
        self.mask = entered

    @contextmanager
    def repeating(self) -> Iterator[Callable[[str], None]]:
        """A loop, and after it the additions that were deferred in it."""
        code = self.code
        start = len(code.lines)
        self.deferred.append({})
        with code.repeating() as again:
            yield again
        deferred = self.deferred.pop()
        for store, (total, lanes, _) in deferred.items():
            cells = (vector(register_type(store.args[2].type.dtype)), total), (MASK, lanes)
            code.lines[start:start] = [f"store {type} zeroinitializer, ptr {cell}" for type, cell in cells]
        for store, (total, lanes, place) in deferred.items():
            buffer, position, value = store.args
            with self.only_in(code.let(f"load {MASK}, ptr {lanes}")):
                terms = code.let(f"load {vector(register_type(value.type.dtype))}, ptr {total}")
                with code.standing_for(position, code.let(f"load {self.type(position)}, ptr {place}")):
                    self.add(buffer, position, terms)

    def addition(self, store: Op) -> None:
        """One to the same element on every trip of a loop is made once, after that loop."""
        code, (buffer, position, value) = self.code, store.args
        terms, type = self.spread(self.found.additions[store]), register_type(value.type.dtype)
        if not self.variation.is_deferred(store, len(self.deferred)):
            return self.add(buffer, position, terms)
        total, lanes, place = code.cell(vector(type)), code.cell(MASK), code.cell(self.type(position))
        self.deferred[self.variation.level(position)][store] = total, lanes, place
        old = code.let(f"load {vector(type)}, ptr {total}")
        new = vectors.select(
            code, self.mask, type, code.let(f"fadd contract {vector(type)} {old}, {terms}"), old
        )
        touched = code.let(f"or {MASK} {code.let(f'load {MASK}, ptr {lanes}')}, {self.mask}")
        where = code.value(position)
        if position in self.variation.arbitrary:
            where = vectors.select(code, self.mask, "i64", where, code.let(f"load {_INTS}, ptr {place}"))
        code.do(f"store {vector(type)} {new}, ptr {total}", f"store {MASK} {touched}, ptr {lanes}")
        code.do(f"store {self.type(position)} {where}, ptr {place}")
