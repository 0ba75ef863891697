"""Adds to `a[i - 1]`, `a[i]` and `a[i + 1]`, as the adjoint of a stencil does, with one load and one store.

Apart, each would load what the last has just stored, out of step, and processors stall on that. So the terms
are shifted into line, and those that fall off the end wait for the next group of trips.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from adc.backends.native.llvm import vectors
from adc.backends.native.llvm.lane_values import LaneValues
from adc.backends.native.llvm.text import register_type
from adc.backends.native.llvm.vectors import vector
from adc.backends.native.parallel.variation import LANES, Variation
from adc.ir import integers
from adc.ir.nodes import Op


def neighbouring_additions(variation: Variation) -> list[list[Op]]:
    found, groups = variation.found, defaultdict[Hashable, list[Op]](list)
    for op in found.loop.blocks[0].ops:
        if op in found.additions and found.origin(op.args[0]) in found.only_added_to:
            if variation.strides.get(op.args[1]) == 1:
                groups[found.origin(op.args[0]), integers.form(op.args[1]).terms].append(op)
    return [stores for stores in groups.values() if 0 < max(_shifts(stores)) <= LANES]


def _shifts(stores: list[Op]) -> list[int]:
    offsets = [integers.form(store.args[1]).constant for store in stores]
    return [offset - min(offsets) for offset in offsets]


class Neighbours:
    """For groups of trips that fill all the lanes. It is made before the first of them."""

    def __init__(self, lanes: LaneValues, stores: list[Op]):
        self.lanes, self.stores, self.shifts = lanes, stores, _shifts(stores)
        self.buffer, self.lowest, value = stores[self.shifts.index(0)].args
        self.type = vector(register_type(value.type.dtype))
        self.waiting, self.place = lanes.code.cell(self.type), lanes.code.cell("i64")
        lanes.code.do(f"store {self.type} zeroinitializer, ptr {self.waiting}")

    def add(self) -> None:
        lanes, code = self.lanes, self.lanes.code
        totals = [code.let(f"load {self.type}, ptr {self.waiting}"), "zeroinitializer"]
        for store, shift in zip(self.stores, self.shifts):
            terms = lanes.spread(lanes.found.additions[store])
            for k, first in enumerate((-shift, LANES - shift)):
                picks = [n if 0 <= n < LANES else LANES for n in range(first, first + LANES)]
                shifted = vectors.shuffle(code, self.type, terms, picks)
                totals[k] = code.let(f"fadd {self.type} {totals[k]}, {shifted}")
        lanes.add(self.buffer, self.lowest, totals[0])
        following = code.let(f"add i64 {code.value(self.lowest)}, {LANES}")
        code.do(
            f"store {self.type} {totals[1]}, ptr {self.waiting}", f"store i64 {following}, ptr {self.place}"
        )

    def finish(self) -> None:
        lanes, code = self.lanes, self.lanes.code
        lanes.mask = vectors.first_lanes(code, str(max(self.shifts)))
        with code.standing_for(self.lowest, code.let(f"load i64, ptr {self.place}")):
            lanes.add(self.buffer, self.lowest, code.let(f"load {self.type}, ptr {self.waiting}"))
