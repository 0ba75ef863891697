"""Recognises two loops that fill a table cell by cell, and finds which cells can be filled together."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from adc.backends.native.lowering.arrays import is_small
from adc.backends.native.lowering.shares import unwrapped
from adc.backends.native.lowering.usage import steady_pushes, write_only
from adc.backends.native.queries import counts_by_one, defined_in
from adc.ir import integers
from adc.ir.control import IF, LOOP
from adc.ir.flow import free_vars, handovers, is_control, reachable, uses
from adc.ir.nodes import Atom, Op
from adc.ir.types import INT
from adc.primitives.arrays import ADD_AT, INDEX, UPDATE
from adc.primitives.checks import CHECK, WRAP_INDEX
from adc.primitives.lists import LIST_PUSH

Step = tuple[int, int]  # in trips of the outer and of the inner loop


@dataclass
class Nest:
    """All that the inner loop carries, the outer one carries too. The keys are positions in the inner's."""

    outer: Op
    inner: Op
    before: list[Op]  # what a cell needs from its row
    places: list[int] = field(default_factory=list)  # the positions in the outer's
    tables: list[int] = field(default_factory=list)
    counters: dict[int, int] = field(default_factory=dict)  # ints, and what each cell adds
    tapes: dict[int, list[Op]] = field(default_factory=dict)  # lists, and each cell's pushes
    skew: int = 0  # the cells for which skew * row + column is the same do not depend on one another


def table_nest(outer: Op) -> Nest | None:
    """Only one in which a cell depends on another of its row. The rest have independent trips as they are."""
    if not counts_by_one(outer):
        return None
    rows = outer.blocks[0]
    loops = [op for op in rows.walk() if op.prim is LOOP]
    if len(loops) != 1 or loops[0] not in rows.ops or not counts_by_one(inner := loops[0]):
        return None
    is_light = all(_is_light(op) for op in rows.walk() if op is not inner)
    if not is_light or not defined_in(rows).isdisjoint(inner.args[:2]):
        return None
    nest, waiting = Nest(outer, inner, []), set[Atom](rows.params[1:])
    for op in rows.ops[: rows.ops.index(inner)]:
        if waiting.isdisjoint(uses(op)):
            nest.before.append(op)
        else:
            waiting.update(op.outs)
    if not waiting.isdisjoint(free_vars(inner.blocks[0])) or any(op.prim.consumes for op in nest.before):
        return None
    distances = _sort_carried(nest)
    if not distances or all(down for down, _ in distances):
        return None
    nest.skew = max([1, *[-columns // down + 1 for down, columns in distances if down]])
    return nest


def _sort_carried(nest: Nest) -> set[Step] | None:
    """Each has to be a counter, a tape or a table. Gives the steps between cells that keep their order."""
    inner, rows, cells = nest.inner, nest.outer.blocks[0], nest.inner.blocks[0]
    used = Counter([*rows.results, *[var for op in rows.ops for var in uses(op)]])
    places = {pair: place for place, pair in enumerate(zip(list[Atom](rows.params[1:]), rows.results[1:]))}
    steady, distances = steady_pushes(inner), set[Step]()
    for k, (init, param, out) in enumerate(zip(inner.args[2:], cells.params[1:], inner.outs)):
        if (init, out) not in places:
            return None
        nest.places.append(places[init, out])
        if param.type == INT and (gain := integers.difference(cells.results[k + 1], param)) is not None:
            nest.counters[k] = gain
        elif used[init] > 1 or used[out] > 1 or param.type.is_scalar:
            return None
        elif k in write_only(inner, steady) and all(is_small(push.args[1].shape) for push in steady[k]):
            nest.tapes[k] = steady[k][::-1]
        elif (found := _dependences(nest, param)) is not None:
            distances |= found
            nest.tables.append(k)
        else:
            return None
    return distances


def _is_light(op: Op) -> bool:
    if op.prim.effect:
        return op.prim is CHECK or op.prim is WRAP_INDEX and op.outs[0].type.is_scalar
    if op.prim in (IF, INDEX, UPDATE, ADD_AT, LIST_PUSH):
        return True
    return not is_control(op) and all(not out.type.is_list and is_small(out.shape) for out in op.outs)


def _dependences(nest: Nest, table: Atom) -> set[Step] | None:
    """How far it is from a cell to each later one that touches the same element of a carried array."""
    cells = nest.inner.blocks[0]
    ops, links = list(cells.walk()), [pair for op in cells.walk() for pair in handovers(op)]
    later: dict[Atom, list[Atom]] = defaultdict(list)
    writes = [(op.args[0], op.outs[0]) for op in ops if op.prim in (UPDATE, ADD_AT)]
    for source, destination in [*links, *writes]:
        later[source].append(destination)
    versions = reachable([table], later)
    links += zip(cells.results[1:], cells.params[1:])
    if any((source in versions) != (destination in versions) for source, destination in links):
        return None
    accesses = [op for op in ops if not versions.isdisjoint(op.args)]
    is_element = lambda op: op.prim in (INDEX, UPDATE, ADD_AT) and not any(op.attrs["steps"])
    if not all(is_element(op) and versions.isdisjoint(op.args[1:]) for op in accesses):
        return None
    local = defined_in(nest.outer.blocks[0])
    axes = list(zip(*[op.args[1 + op.prim.consumes :] for op in accesses]))
    down, across = (_offsets(axes, loop, local) for loop in (nest.outer, nest.inner))
    if down is None or across is None:
        return None
    pairs = itertools.permutations(zip(accesses, down, across), 2)
    gaps = {(i - m, j - n) for (a, i, j), (b, m, n) in pairs if a.prim.consumes or b.prim.consumes}
    return {gap for gap in gaps if gap > (0, 0)}


def _offsets(axes: list[tuple[Atom, ...]], loop: Op, local: set[Atom]) -> list[int] | None:
    """For an axis along which every access moves with this loop alone: how many trips ahead each is."""
    for positions in axes:
        forms = [integers.form(unwrapped(position)) for position in positions]
        moving = {var: times for var, times in forms[0].terms if var in local}
        direction = moving.pop(loop.blocks[0].params[0], 0) * loop.attrs["step"]
        if abs(direction) == 1 and not moving and all(form.terms == forms[0].terms for form in forms):
            return [form.constant * direction for form in forms]
    return None
