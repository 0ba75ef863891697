"""Runs a loop several trips at a time: the groups of trips, and the totals that they add into."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from adc.backends.native.llvm import memory, totals, vectors
from adc.backends.native.llvm.function import Function
from adc.backends.native.llvm.lane_regions import LaneRegions
from adc.backends.native.llvm.neighbours import Neighbours, neighbouring_additions
from adc.backends.native.llvm.text import register_type, width
from adc.backends.native.parallel.borders import borders
from adc.backends.native.parallel.independence import is_repeatable
from adc.backends.native.parallel.variation import LANES, Variation
from adc.ir.control import LOOP
from adc.ir.nodes import Atom, Block, Op, Var

_WRITTEN_TWICE = 100  # operations in a body that is worth a copy without masks


class Lanes(LaneRegions):
    def __init__(self, code: Function, variation: Variation, poll: Callable[[Block], None]):
        super().__init__(code, variation, poll)
        self.sums = {param: code.cell(register_type(param.type.dtype)) for param in self.found.totals}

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
            type = register_type(param.type.dtype)
            values = code.let(f"load {self.type(param)}, ptr {self.cell(param)}")
            so_far = code.let(f"load {type}, ptr {self.sums[param]}")
            so_far = totals.with_lanes(code, self.found.totals[param], param.type, so_far, values)
            code.do(f"store {type} {so_far}, ptr {self.sums[param]}")
        self.clear(params)
