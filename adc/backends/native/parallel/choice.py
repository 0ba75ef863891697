"""Chooses which loops run in lanes and which in threads, and notes that in their attributes."""

from __future__ import annotations

from functools import cached_property

from adc.backends.native.instructions import ALLOCATE, LOAD, OWN, RELEASE, STORE, array_loop_kind, is_short
from adc.backends.native.parallel import functions
from adc.backends.native.parallel.independence import Independence, independence
from adc.backends.native.parallel.variation import LANES, WIDEST_STRIDE, Variation
from adc.backends.native.parallel.work import CHUNK_WORK, work_of_trip
from adc.backends.native.queries import known_trips
from adc.ir import integers
from adc.ir.control import IF, LOOP, REC
from adc.ir.nodes import Atom, Block, Op
from adc.ir.types import INT
from adc.primitives.arithmetic import MUL
from adc.primitives.arrays import COPY

# Costs are in units of a scalar addition.
_SLOW = {"div": 5, "sqrt": 8, "floordiv": 10, "mod": 10}
_LIBRARY_CALL, _VECTOR_FUNCTION = 40, 60
_VECTOR, _GATHER, _SCATTER, _SUM_OF_LANES = 2, 24, 48, 12
_USUAL_TRIPS = 32
_LEAST_GAIN = 1.8
# A trip with no more arithmetic mostly moves memory. Threads gain little there, and slow compilation.
_LIGHTEST = 2
_LOOP_WEIGHT, _SCALAR_WEIGHT = 10, 8  # in operations of a sweep


def use_lanes(block: Block, careful: bool) -> None:
    """A careful program cannot bail out, so it leaves alone the loops that might have to."""
    _LaneChooser(block, careful).choose(block)


def use_threads(block: Block, careful: bool, repeated: bool = False) -> None:
    for op in block.ops:
        # Setting up chunks takes some nanoseconds, which would tell on a short vector inside a loop.
        if op.prim is LOOP and _may_be_long(op) and (not repeated or work_of_trip(op).loops):
            found = independence(op)
            if found and not found.keeps_order and not (careful and found.may_fail):
                if all(buffer.type.dtype == "float64" for buffer in found.accumulated):
                    op.attrs = {**op.attrs, "threads": found}
                    continue
        if op.prim is not REC and "lanes" not in op.attrs and not (op.prim is LOOP and array_loop_kind(op)):
            for inner in op.blocks:
                use_threads(inner, careful, repeated or op.prim is LOOP)


def is_mostly_sweeps(block: Block) -> bool:
    """Whether array loops that are in lanes, or seldom run, outweigh the loops that are left to LLVM."""

    def balance(block: Block, repeated: bool) -> int:
        total = -_SCALAR_WEIGHT * repeated * sum(map(_is_arithmetic, block.ops))
        for op in block.ops:
            kind = op.prim is LOOP and array_loop_kind(op)
            if kind == "cold" or kind and "lanes" in op.attrs:
                total += _LOOP_WEIGHT + len(list(op.blocks[0].walk()))
            else:
                total += sum(balance(inner, repeated or op.prim is not IF) for inner in op.blocks)
        return total

    return balance(block, False) > 0


def _is_arithmetic(op: Op) -> bool:
    return op.prim.elementwise and op.outs[0].type.is_float


def _may_be_long(loop: Op) -> bool:
    if is_short(loop):
        return False
    trips, work = known_trips(loop), work_of_trip(loop)
    if trips is None:
        return bool(work.loops) or sum(map(_is_arithmetic, loop.blocks[0].walk())) > _LIGHTEST
    return trips > 1 and (bool(work.loops) or trips * work.fixed >= 2 * CHUNK_WORK)


def _runs_down_columns(loop: Op) -> bool:
    body = loop.blocks[0]
    moves = lambda a: a.type == INT and body.params[0] in dict(integers.form(a).terms)
    return any(op.prim is MUL and any(map(moves, op.args)) for op in body.ops)


def _trips(loop: Op) -> int:
    trips = known_trips(loop)
    return _USUAL_TRIPS if trips is None else trips


def _price(op: Op) -> float:
    return 0 if op.prim in (OWN, RELEASE) else _LIBRARY_CALL if op.prim.costly else _SLOW.get(op.prim.name, 1)


class _LaneChooser:
    def __init__(self, program: Block, careful: bool):
        self.program, self.careful = program, careful
        self.costs: dict[Op, float] = {}
        self.gainful: set[Op] = set()

    @cached_property
    def exact(self) -> set[Atom]:
        return functions.wanted_exactly(self.program)

    def choose(self, block: Block) -> None:
        for op in block.ops:
            kind = array_loop_kind(op) if op.prim is LOOP else "none"
            if kind == "parallel" and (variation := self.plain_sweep(op)):
                op.attrs = {**op.attrs, "lanes": variation}
            elif kind is None and self.cost_of_loop(op) and op in self.gainful:
                functions.inline(op.blocks[0], self.exact)
                found = independence(op)
                assert found
                op.attrs = {**op.attrs, "lanes": Variation(found)}
            elif kind != "cold":
                for inner in op.blocks:
                    self.choose(inner)

    def plain_sweep(self, loop: Op) -> Variation | None:
        """LLVM would vectorise these too, but in more code, and leaving the ends of short rows to scalars."""
        ops = list(loop.blocks[0].walk())
        awkward = any(op.prim.costly or op.prim is LOOP and not _runs_down_columns(op) for op in ops)
        found = None if awkward else self.suitable(loop)
        if not found:
            return None
        variation = Variation(found)
        prices = [self.price_in_lanes(op, variation, 1) for op in ops]
        pays = max(prices) < _GATHER or sum(prices) / LANES * _LEAST_GAIN < sum(map(_price, ops))
        return variation if pays else None

    def cost(self, block: Block) -> float:
        """Of the best way to run it that gives none of the loops around it lanes."""
        return sum(
            self.cost_of_loop(op)
            if op.prim is LOOP
            else _price(op) + max(map(self.cost, op.blocks), default=0)
            for op in block.ops
        )

    def cost_of_loop(self, loop: Op) -> float:
        if loop not in self.costs:
            body, kind = loop.blocks[0], array_loop_kind(loop)
            trip = self.cost(body) + 1
            if kind == "parallel" and not any(op.prim is LOOP or op.prim.costly for op in body.walk()):
                trip *= _VECTOR / LANES  # LLVM sees to it
            elif not kind and _trips(loop) >= LANES / 2 and (found := self.suitable(loop)):
                together = self.cost_in_lanes(body, Variation(found), 1) + found.keeps_order * 3 * LANES + 4
                if together / LANES * _LEAST_GAIN < trip:
                    trip = together / LANES
                    self.gainful.add(loop)
            self.costs[loop] = 0 if kind == "cold" else trip * _trips(loop)
        return self.costs[loop]

    def suitable(self, loop: Op) -> Independence | None:
        found = independence(loop)
        if found is None or self.careful and (found.may_fail or found.private):
            return None
        ops = list(loop.blocks[0].walk())
        if any(op.prim is COPY or any(a.type.dtype == "object" for a in (*op.args, *op.outs)) for op in ops):
            return None
        # A step of one cannot take an index past the largest int.
        return (
            found
            if all(abs(op.attrs["step"]) == 1 or known_trips(op) for op in ops if op.prim is LOOP)
            else None
        )

    def cost_in_lanes(self, block: Block, variation: Variation, depth: int) -> float:
        total = 0.0
        for op in block.ops:
            if op.prim is LOOP:
                once = sum(self.price_in_lanes(each, variation, depth) for each in variation.invariants(op))
                trip = self.cost_in_lanes(op.blocks[0], variation, depth + 1) - once
                total += once + _trips(op) * (trip + (6 if op in variation.divergent else 2))
            elif op.prim is IF:
                arms = [self.cost_in_lanes(arm, variation, depth) for arm in op.blocks]
                total += sum(arms) + 6 if op in variation.divergent else max(arms) + 1
            else:
                total += self.price_in_lanes(op, variation, depth)
        return total

    def price_in_lanes(self, op: Op, variation: Variation, depth: int) -> float:
        found = variation.found
        if op in found.absorbed:
            return 0
        if op.prim in (LOAD, STORE):
            position, is_private = op.args[1], found.origin(op.args[0]) in found.private
            if op in found.additions and variation.is_deferred(op, depth):
                return 2 * _VECTOR
            if not variation.varies(position):
                return _SUM_OF_LANES if op in found.additions else _VECTOR if is_private else 1
            stride = 0 if is_private else variation.strides.get(position, 0)
            if 0 < stride <= (WIDEST_STRIDE if op.prim is LOAD else 1):
                return 2 * _VECTOR * stride
            return _GATHER if op.prim is LOAD else _SCATTER
        if op.prim is ALLOCATE and any(map(variation.varies, op.args)):
            return float("inf")
        if variation.arbitrary.isdisjoint(op.outs):
            return _price(op)
        if op.prim in functions.INLINE and op.outs[0] not in self.exact:
            return _VECTOR_FUNCTION
        return _price(op) * (LANES + 1 if op.prim.costly or op.prim.name in ("floordiv", "mod") else _VECTOR)
