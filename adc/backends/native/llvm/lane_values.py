"""Arithmetic and memory for several trips of a loop at once, each in one lane of a vector.

A uniform value is a scalar, and so is one with a stride: that of the first lane. A private buffer has the
lanes' elements interleaved, so that a uniform position in it is one whole vector.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from adc.backends.native.llvm import memory, scalars, vectors
from adc.backends.native.llvm.function import Function, Part
from adc.backends.native.llvm.text import memory_type, register_type, width
from adc.backends.native.llvm.vectors import MASK, vector
from adc.backends.native.parallel.variation import LANES, WIDEST_STRIDE, Variation
from adc.ir.nodes import Atom, Op

# Beyond this many elements, one trip at a time is worth the memory that it saves, and the call bails out.
_LONGEST_PRIVATE = 1 << 20


class LaneValues:
    def __init__(self, code: Function, variation: Variation):
        self.code, self.variation, self.found = code, variation, variation.found
        self.mask = ""  # the lanes that are running, of which there is always one
        self.diverged = False  # whether a lane that is not running may run again
        self.usually_full: dict[str, str] = {}  # a mask that seldom has a lane off, and the test of that
        self.homes = {buffer: (code.cell("ptr"), code.cell("i64")) for buffer in self.found.private}

    def spread(self, atom: Atom) -> str:
        """Any value as a vector."""
        code, value = self.code, self.code.value(atom)
        if atom in self.variation.arbitrary:
            return value
        same = vectors.splat(code, register_type(atom.type.dtype), value)
        stride = self.variation.strides.get(atom)
        return code.let(f"add {vector('i64')} {same}, {vectors.steps(stride)}") if stride else same

    @contextmanager
    def only_in(self, mask: str, even_if_none: bool = False) -> Iterator[None]:
        outer = self.mask, self.diverged
        with nullcontext() if even_if_none else self.code.only_if(vectors.any_lane(self.code, mask)):
            self.mask, self.diverged = mask, True
            yield
        self.mask, self.diverged = outer

    def each_lane(self, visit: Callable[[Callable[[str, str], str], str], None]) -> None:
        """A loop over the running lanes. `visit` gets a way to pick from a vector of a type, and the lane."""
        code, bits = self.code, f"i{LANES}"
        left = code.cell(bits)
        code.do(f"store {bits} {code.let(f'bitcast {MASK} {self.mask} to {bits}')}, ptr {left}")
        with code.repeating() as again:
            lanes = code.let(f"load {bits}, ptr {left}")
            lane = f"{bits} " + vectors.call(code, bits, f"cttz.{bits}", (bits, lanes), ("i1", "true"))
            visit(lambda type, values: code.let(f"extractelement {vector(type)} {values}, {lane}"), lane)
            rest = code.let(f"and {bits} {lanes}, {code.let(f'sub {bits} {lanes}, 1')}")
            code.do(f"store {bits} {rest}, ptr {left}")
            again(code.let(f"icmp ne {bits} {rest}, 0"))

    def compute(self, op: Op) -> None:
        code, out = self.code, op.outs[0]
        code.define(out, code.fresh("%t"))  # the operation may be written twice
        template = scalars.template(op.prim.name, op.args[-1].type.dtype, out.type.dtype)
        if out not in self.variation.arbitrary:
            return code.apply(template, list(map(code.value, op.args)), code.value(out))
        operands, type = list(map(self.spread, op.args)), register_type(out.type.dtype)
        if wide := vectors.widened(template):
            return code.apply(wide, operands, code.value(out))
        results = code.cell(vector(type))

        def one(pick: Callable[[str, str], str], lane: str) -> None:
            code.apply(template, [pick(type, operand) for operand in operands], result := code.fresh("%t"))
            so_far = code.let(f"load {vector(type)}, ptr {results}")
            so_far = code.let(f"insertelement {vector(type)} {so_far}, {type} {result}, {lane}")
            code.do(f"store {vector(type)} {so_far}, ptr {results}")

        self.each_lane(one)
        code.do(f"{code.value(out)} = load {vector(type)}, ptr {results}")

    def _place(self, buffer: Atom, position: Atom) -> tuple[str, bool]:
        """An address and False if the lanes' elements are side by side; else each lane's address and True."""
        code, type, origin = self.code, memory_type(buffer.type.dtype), self.found.origin(buffer)
        if origin not in self.homes:
            if self.variation.strides.get(position) == 1:
                return code.let(
                    f"getelementptr {type}, ptr {code.value(origin)}, i64 {code.value(position)}"
                ), False
            return code.let(
                f"getelementptr {type}, ptr {code.value(origin)}, {vector('i64')} {self.spread(position)}"
            ), True
        rows = f"getelementptr [{LANES} x {type}], ptr {code.let(f'load ptr, ptr {self.homes[origin][0]}')}"
        if not self.variation.varies(position):
            return code.let(f"{rows}, i64 {code.value(position)}"), False
        return code.let(
            f"{rows}, {vector('i64')} {self.spread(position)}, {vector('i64')} {vectors.steps(1)}"
        ), True

    def load(self, op: Op) -> None:
        code, (buffer, position), out = self.code, op.args, op.outs[0]
        type, origin = memory_type(buffer.type.dtype), self.found.origin(buffer)
        if out not in self.variation.arbitrary:
            code.define(buffer, *[part.text for part in code.parts([origin])])
            return memory.load(code, op, "")
        place, scattered = self._place(buffer, position)
        stride = 0 if origin in self.homes else self.variation.strides.get(position, 0)
        if 1 < stride <= WIDEST_STRIDE:
            cell, first = code.cell(vector(type)), memory.element(code, origin, position)
            for mask in self.masks():
                values = vectors.load_spaced(code, type, first, stride, mask)
                code.do(f"store {vector(type)} {values}, ptr {cell}")
            values = code.let(f"load {vector(type)}, ptr {cell}")
        elif origin in self.homes and not scattered:
            values = code.let(f"load {vector(type)}, ptr {place}, align {width(buffer.type.dtype)}")
        else:
            values = vectors.load(code, type, place, scattered, self.mask)
        is_bool = buffer.type.dtype == "bool"
        code.define(out, code.let(f"icmp ne {vector(type)} {values}, zeroinitializer") if is_bool else values)

    def store(self, op: Op) -> None:
        code, (buffer, position, value) = self.code, op.args
        type, values = memory_type(buffer.type.dtype), self.spread(value)
        if buffer.type.dtype == "bool":
            values = code.let(f"zext {MASK} {values} to {vector(type)}")
        place, scattered = self._place(buffer, position)
        if self.found.origin(buffer) in self.homes and not scattered and not self.diverged:
            code.do(f"store {vector(type)} {values}, ptr {place}, align {width(buffer.type.dtype)}")
        else:
            for mask in [self.mask] if scattered else self.masks():
                vectors.store(code, type, values, place, scattered, mask)

    def masks(self) -> Iterator[str]:
        """For an access that a mask slows: if that is seldom needed, one branch without it and one with."""
        if full := self.usually_full.get(self.mask):
            with self.code.only_if(full):
                yield vectors.EVERY_LANE
        with self.code.only_if(self.code.let(f"xor i1 {full}, true")) if full else nullcontext():
            yield self.mask

    def add(self, buffer: Atom, position: Atom, terms: str) -> None:
        """Add each running lane's term to its element of a shared buffer."""
        code, type = self.code, memory_type(buffer.type.dtype)

        def add_one(address: str, total: Callable[[str], str]) -> None:
            code.do(f"store {type} {total(code.let(f'load {type}, ptr {address}'))}, ptr {address}")

        if not self.variation.varies(position):
            base, terms = (
                code.value(self.found.origin(buffer)),
                vectors.select(code, self.mask, type, terms, "zeroinitializer"),
            )
            address = code.let(f"getelementptr {type}, ptr {base}, i64 {code.value(position)}")
            return add_one(address, lambda old: vectors.add_up(code, type, old, terms))
        place, scattered = self._place(buffer, position)
        if scattered:  # two lanes may have the same element
            sum_in = lambda pick: lambda old: code.let(f"fadd {type} {old}, {pick(type, terms)}")
            return self.each_lane(lambda pick, _: add_one(pick("ptr", place), sum_in(pick)))
        old = vectors.load(code, type, place, False, self.mask)
        vectors.store(code, type, code.let(f"fadd {vector(type)} {old}, {terms}"), place, False, self.mask)

    def make_room(self, buffer: Atom, count: str) -> None:
        """A private buffer keeps its memory from one group of trips to the next."""
        code, (address, room) = self.code, self.homes[self.found.origin(buffer)]
        old, had = code.let(f"load ptr, ptr {address}"), code.let(f"load i64, ptr {room}")
        code.fail_if(code.let(f"icmp ugt i64 {count}, {_LONGEST_PRIVATE}"))
        size = LANES * width(buffer.type.dtype)
        new, has = memory.grown(code, Part("ptr", old), Part("i64", had), Part("i64", count), size)
        code.do(f"store ptr {new}, ptr {address}", f"store i64 {has}, ptr {room}")

    def extreme(self, atom: Atom, largest: bool, mask: str) -> str:
        """Of an int, over some lanes."""
        if not self.variation.varies(atom):
            return self.code.value(atom)
        others = f"splat (i64 {-(1 << 63) if largest else (1 << 63) - 1})"
        values = vectors.select(self.code, mask, "i64", self.spread(atom), others)
        return vectors.reduce(self.code, "smax" if largest else "smin", "i64", values)
