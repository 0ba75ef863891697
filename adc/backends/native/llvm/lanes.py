"""Runs a loop several trips at a time, whatever branches and loops are inside it.

Where lanes part ways both ways are taken, each under a mask. Values that regions pass on live in cells on
the stack, which LLVM turns into registers.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager

from adc.backends.native.instructions import ALLOCATE, ARRAY_LOOP, BAIL_IF, LOAD, OWN, RELEASE, RESERVE, STORE
from adc.backends.native.llvm import memory, totals, vectors
from adc.backends.native.llvm.function import Function
from adc.backends.native.llvm.lane_values import LaneValues
from adc.backends.native.llvm.neighbours import Neighbours, neighbouring_additions
from adc.backends.native.llvm.text import register_type, width
from adc.backends.native.llvm.vectors import MASK, vector
from adc.backends.native.parallel.borders import borders
from adc.backends.native.parallel.independence import is_repeatable
from adc.backends.native.parallel.variation import LANES, Variation
from adc.ir.control import IF, LOOP
from adc.ir.nodes import Atom, Block, Op, Var
from adc.primitives.checks import CHECK

_INTS = vector("i64")
_WRITTEN_TWICE = 100  # operations in a body that is worth a copy without masks
_SHORT = 24  # operations in an arm, which cost less to run than to skip


class Lanes(LaneValues):
    def __init__(self, code: Function, variation: Variation, poll: Callable[[Block], None]):
        super().__init__(code, variation)
        self.poll, self.cells = poll, dict[tuple[Atom, str], str]()
        self.sums = {param: code.cell(register_type(param.type.dtype)) for param in self.found.totals}
        self.done: set[Op] = set(self.found.absorbed)  # and those that were hoisted
        # For each loop that is open, the additions that it sums in registers: the sum, its lanes, its place.
        self.deferred: list[dict[Op, tuple[str, str, str]]] = []

    def run(self, loop: Op) -> None:
        code, body = self.code, loop.blocks[0]
        start, stop = map(code.value, loop.args[:2])
        if loop.attrs["step"] < 0:
            start, stop = code.let(f"add i64 {stop}, 1"), code.let(f"add i64 {start}, 1")
        carried = list(zip(body.params[1:], loop.args[2:], loop.outs))
        for param, init, out in carried:
            if param in self.sums:
                code.do(f"store {code.parts([init])[0]}, ptr {self.sums[param]}")
            else:
                for var in (param, out):
                    code.define(var, *[part.text for part in code.parts([init])])
        ops = list(body.walk())
        with code.only_if(code.let(f"icmp slt i64 {start}, {stop}")), self.private_buffers():
            self.clear(list(self.sums))
            self.put(body.params[0], start)
            tests = borders(self.variation)
            if len(ops) > _WRITTEN_TWICE * (2 if tests else 1) or any(op.prim is LOOP for op in ops):
                self.groups(body, stop, whole=False)
            else:
                if tests:
                    self.between_borders(body, stop, tests)
                else:
                    self.groups(body, stop, whole=True)
                self.groups(body, stop, whole=False, once=True)
            self.combine([param for param, way in self.found.totals.items() if way != "add"])
        for param, _, out in carried:
            if param in self.sums:
                code.define(out, code.let(f"load {register_type(out.type.dtype)}, ptr {self.sums[param]}"))

    def between_borders(self, body: Block, stop: str, tests: dict[Op, list[tuple[Atom, int]]]) -> None:
        """Run the whole groups. Only one that lies across a border needs masks."""
        code, general = self.code, self.variation
        changes = dict.fromkeys(change for test in tests.values() for change in test)
        places = [code.let(f"add i64 {code.value(bound)}, {shift}") for bound, shift in changes]
        index = lambda: code.let(f"load i64, ptr {self.cell(body.params[0])}")
        enough = lambda: self.has_left(body, stop, LANES)
        with code.only_if(enough()), code.repeating() as again:
            here, end = index(), stop
            for place in places:
                ahead = code.let(
                    f"select i1 {code.let(f'icmp sgt i64 {place}, {here}')}, i64 {place}, i64 {stop}"
                )
                end = vectors.call(code, "i64", "smin.i64", ("i64", end), ("i64", ahead))
            self.variation = Variation(self.found, tests)
            self.groups(body, end, whole=True)
            self.variation = general
            self.put(body.params[0], self.stepped_back(index(), stop))
            self.groups(body, stop, whole=True, once=True)
            self.put(body.params[0], self.stepped_back(index(), stop))
            again(enough())

    def groups(self, body: Block, stop: str, whole: bool, once: bool = False) -> None:
        """Run groups of trips while there are any; or, which needs no mask, while there are `whole` ones."""
        code, (index, *params) = self.code, body.params
        enough = lambda: self.has_left(body, stop, LANES if whole else 1)
        with code.only_if(enough()):
            joint = [Neighbours(self, stores) for stores in neighbouring_additions(self.variation) if whole]
            joined = {store for each in joint for store in each.stores}
            with self.repeating() as again:
                self.get(index, *params)
                self.mask = vectors.EVERY_LANE if whole else vectors.first_lanes(code, self.left(body, stop))
                self.usually_full = {} if whole or once else {self.mask: self.has_left(body, stop, LANES)}
                self.block(body, joined)
                for each in joint:
                    each.add()
                for param, result in zip(params, body.results[1:]):
                    self.assign(param, result)
                self.combine([param for param, way in self.found.totals.items() if way == "add"])
                following = code.let(f"add i64 {code.value(index)}, {LANES}")
                self.put(index, self.stepped_back(following, stop) if whole and not once else following)
                self.poll(body)
                again("false" if once else enough())
            for each in joint:
                each.finish()

    def left(self, body: Block, stop: str) -> str:
        return self.code.let(f"sub i64 {stop}, {self.code.let(f'load i64, ptr {self.cell(body.params[0])}')}")

    def has_left(self, body: Block, stop: str, trips: int) -> str:
        return self.code.let(f"icmp sge i64 {self.left(body, stop)}, {trips}")

    def stepped_back(self, index: str, stop: str) -> str:
        """Where trips may run twice, the last group overlaps the one before it, and needs no mask."""
        if not is_repeatable(self.found):
            return index
        code, last = self.code, self.code.let(f"sub i64 {stop}, {LANES}")
        earlier = vectors.call(code, "i64", "smin.i64", ("i64", index), ("i64", last))
        return code.let(f"select i1 {code.let(f'icmp slt i64 {index}, {stop}')}, i64 {earlier}, i64 {index}")

    @contextmanager
    def private_buffers(self) -> Iterator[None]:
        code = self.code
        for buffer, (address, room) in self.homes.items():
            made = memory.new_buffer(code, "adc_allocate", "i64 1", LANES * width(buffer.type.dtype))
            code.do(f"store ptr {made}, ptr {address}", f"store i64 1, ptr {room}")
        yield
        for address, _ in self.homes.values():
            code.do(f"call void @adc_release(ptr %call, ptr {code.let(f'load ptr, ptr {address}')})")

    def clear(self, params: list[Var]) -> None:
        for param in params:
            self.put(param, self.spread(totals.identity(self.found.totals[param], param.type)))

    def combine(self, params: list[Var]) -> None:
        """Take the lanes' totals into the loop's."""
        code = self.code
        for param in params:
            type, values = (
                register_type(param.type.dtype),
                code.let(f"load {self.type(param)}, ptr {self.cell(param)}"),
            )
            so_far = code.let(f"load {type}, ptr {self.sums[param]}")
            so_far = totals.with_lanes(code, self.found.totals[param], param.type, so_far, values)
            code.do(f"store {type} {so_far}, ptr {self.sums[param]}")
        self.clear(params)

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
