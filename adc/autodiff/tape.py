"""Closure conversion for backpropagators: brings each primal value that one uses into its scope.

A value is recomputed, or saved. A branch saves by giving extra results. A loop or a recursion saves on a
tape, one flat list for each value, threaded through all enclosing regions and read by position.

The backward block defines the *same* variable again as the forward one. That is not SSA, but it is well
scoped, and the copy that both go through next renames them apart.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from adc.autodiff.cut import cheapest_to_save
from adc.autodiff.loops import Gate, trips_are_independent
from adc.autodiff.rules import CALL
from adc.ir import integers
from adc.ir.builder import afresh, cursor, inside
from adc.ir.control import IF, LOOP, REC, RECUR
from adc.ir.copier import ALIAS
from adc.ir.flow import callee, free_vars, is_control, outer_targets
from adc.ir.nodes import ONE, TRUE, ZERO, Atom, Block, Const, Op, Primitive, Var, static_shape
from adc.ir.types import INT, Type
from adc.primitives.arithmetic import ADD
from adc.primitives.arrays import ADD_AT, DIM, GATHER, INDEX, SHAPED, UPDATE, covers_most, window
from adc.primitives.checks import HOST
from adc.primitives.lists import LIST_GET, LIST_PUSH, zeros

_SMALL_ARRAY = 16


def _define(
    block: Block, prim: Primitive, args: Sequence[Atom], out: Var, position: int | None = None
) -> Var:
    op = Op(prim, tuple(args), {}, (out,), (), cursor.span)
    block.ops.insert(len(block.ops) if position is None else position, op)
    return out


def renamed(var: Atom) -> Var:
    """The same value, which the builder cannot tell to be so until it is next copied."""
    new = Var(var.type, getattr(var, "name", ""), cursor.block)
    new.shape = var.shape
    return _define(cursor.block, ALIAS, [var], new)


def _new_result(op: Op, type: Type, name: str = "") -> Var:
    out = Var(type, name, op.outs[0].block)
    out.op = op
    op.outs += (out,)
    return out


def _carry(op: Op, init: Atom, name: str) -> tuple[Var, Var]:
    """Add a carried value to a loop or a rec: its parameter and its final value. The body's result is due."""
    param = Var(init.type, name, op.blocks[0])
    op.args += (init,)
    op.blocks[0].params.append(param)
    return param, _new_result(op, init.type, name)


@dataclass(eq=False)
class _Record:
    """What one repeated region saves. `count` is a key for its number of runs so far; tapes are keys too."""

    tapes: dict[Var, Var]  # each saved value, and its whole tape
    count: Var = field(default_factory=lambda: Var(INT, "saved"))
    count_on_entry: Var | None = None
    position: Var | None = None  # of this run, for regions that cannot work it out


class Tapes:
    def __init__(self, primal: Block, replays: bool = True):
        self.primal, self.replays = primal, replays
        self.entered: dict[Op, _Record] = {}  # loops whose trips lie side by side on the tapes
        self.records: dict[Block, _Record] = {}
        self.owners: dict[Block, Op] = {}
        self.repeated: set[Block] = set()
        self.unstable: set[Atom] = set()  # values that differ from run to run and cannot be had again
        self.survey(primal, False)

    def survey(self, block: Block, repeated: bool) -> None:
        if repeated:
            self.repeated.add(block)
        for op in block.ops:
            for inner in op.blocks:
                self.owners[inner] = op
                self.unstable.update(inner.params[op.prim is LOOP :])
                self.survey(inner, repeated or op.prim is not IF)
            if repeated and (
                self.is_opaque(op, block)
                or not self.unstable.isdisjoint(op.args[:1] if op.prim.view else op.args)
            ):
                self.unstable.update(op.outs)

    def is_opaque(self, op: Op, block: Block) -> bool:
        if op.prim in (UPDATE, ADD_AT) and block in self.repeated:
            # Writing again takes a copy, which is no loss if the first write swept the array or copied it.
            if op.args[0] not in self.unstable or covers_most(op.args[0], op.args[2:], op.attrs["steps"]):
                return False
        return _is_opaque(op)

    def recomputable(self, op: Op, block: Block) -> bool:
        if self.is_opaque(op, block):
            return False
        if op.prim.costly:
            # A loop that only accumulates is worth running again, since then it needs no tape.
            return block in self.repeated and self.unstable.isdisjoint(op.args)
        if op.prim in (INDEX, GATHER, LIST_GET, DIM) and op.args[0] in self.unstable:
            return op.prim is INDEX and _reads_much(op)  # never save a whole array for one element
        return True

    def bring(self, forward: Block, backward: Block, given: Sequence[Var], load: Callable[[Var], Op]) -> None:
        """Start `backward` with what it needs of `forward`, using `load` for each value that is saved."""
        makers = {out: op for op in forward.ops for out in op.outs}
        local = {*forward.params, *makers}.difference(given)

        def inputs_of(var: Var) -> list[Var] | None:
            op = makers.get(var)
            if op is None or not self.recomputable(op, forward):
                return None
            return [arg for arg in op.args if arg in local and isinstance(arg, Var)]

        needs = [var for var in free_vars(backward) if var in local]
        saved = cheapest_to_save(needs, inputs_of)
        prologue: list[Op] = []
        done: set[Atom] = set()
        pending = [(var, False) for var in reversed(needs)]
        while pending:
            var, ready = pending.pop()
            if var in done:
                continue
            inputs = None if var in saved else inputs_of(var)
            if ready:
                prologue.append(load(var) if inputs is None else makers[var])
                done.update(prologue[-1].outs)
            else:
                extents = [n for n in var.shape if n in local and isinstance(n, Var) and not var.type.is_list]
                pending += [(var, True), *[(each, False) for each in (extents if inputs is None else inputs)]]
                saved.update(n for n in extents if inputs is None and makers.get(n) and makers[n].prim is DIM)
        backward.ops[:0] = prologue

    def close_branch(self, op: Op, side: int, backward: Block) -> None:
        def export(var: Var) -> Op:
            shape = None if var.type.is_list else static_shape(var)
            small = shape is not None and math.prod(shape) <= 4 * _SMALL_ARRAY
            with inside(op.blocks[1 - side]) as other:
                extents = var.shape if small else (ZERO,) * var.type.rank
                other.results.append(afresh(lambda: zeros(var.type, extents)))
            op.blocks[side].results.append(var)
            out = _new_result(op, var.type, var.name)
            if var.type.is_list:
                return Op(ALIAS, (out,), {}, (var,))
            out.shape = var.shape if small else tuple(self.extent(out, axis) for axis in range(var.type.ndim))
            return Op(SHAPED, (out, *var.shape), {}, (var,))

        self.bring(op.blocks[side], backward, (), export)

    def extent(self, out: Var, axis: int) -> Var:
        assert out.block and out.op
        extent = Var(INT, "", out.block)
        out.block.ops.insert(out.block.ops.index(out.op) + 1, Op(DIM, (out,), {"axis": axis}, (extent,)))
        self.unstable.add(out)
        return extent

    def can_replay(self, loop: Op) -> bool:
        """Whether to run each trip again on its own. Loops in the middle of a nest keep short tapes
        instead."""
        body = loop.blocks[0]
        is_outermost = self.replays and loop.outs[0].block not in self.repeated
        is_innermost = not any(op.prim is LOOP for op in body.walk())
        arrays = [var for var in free_vars(body) if not var.type.is_scalar and var in self.unstable]
        saves_little = is_innermost and all(self.is_swept_often(array, loop) for array in arrays)
        return (is_outermost or saves_little) and trips_are_independent(loop)

    def is_swept_often(self, array: Var, loop: Op) -> bool:
        """Whether a nest that ends in this loop makes far more trips than the array has elements, as one over
        all pairs of particles does. Then the array is less to save than what the trips would."""
        nest: list[Op] = []
        block: Block | None = loop.blocks[0]
        while block and block is not array.block and (owner := self.owners.get(block)):
            nest += [owner] if owner.prim is LOOP else []
            block = owner.outs[0].block if owner.outs and owner.prim is not REC else None
        for extent in (n for n in array.shape if not isinstance(n, Const)):
            sweeps = [each for each in nest if _runs_along(each, extent)]
            if not sweeps:
                return False
            nest.remove(sweeps[0])
        is_small = math.prod(n.value for n in array.shape if isinstance(n, Const)) <= _SMALL_ARRAY
        return block is array.block and not array.type.is_list and is_small and bool(nest)

    def last_index(self, op: Op, gate: Gate | None) -> Atom:
        """The index of a loop's last trip; one step before its start if there was none."""
        (start, stop), step, body = op.args[:2], op.attrs["step"], op.blocks[0]
        if gate:
            so_far, trips = _carry(op, ZERO, "trips")
            gate.arm.results.append(_define(gate.arm, ADD, [so_far, ONE], Var(INT, "trips", gate.arm)))
            gate.other.results.append(so_far)
            body.results.append(_new_result(gate.op, INT, "trips"))
            return start + (trips - 1) * step
        if body.results[0] == TRUE:
            return (
                stop - step
                if abs(step) == 1
                else start + (stop - start - (1 if step > 0 else -1)) // step * step
            )
        home = op.outs[0].block
        assert home
        before = _define(home, ADD, [start, Const(-step, INT)], Var(INT, "", home), home.ops.index(op))
        _, last = _carry(op, before, "last")
        body.results.append(body.params[0])
        return last

    @contextmanager
    def reading(
        self, forward: Block, backward: Block, given: Sequence[Var], gate: Gate | None = None
    ) -> Iterator[tuple[_Record, Var]]:
        """Give `backward` its tapes. The caller defines the position to read them at."""
        record, position = _Record({}), Var(INT, "at")

        def read(var: Var) -> Op:
            tape = record.tapes[var] = Var(var.type.listed(), f"{var.name}_tape" if var.name else "tape")
            return Op(LIST_GET, (tape, position, *var.shape), {}, (var,))

        self.records[gate.arm if gate else forward] = record
        if gate:  # a trip is what comes before the gate, and its arm
            whole = Block()
            whole.params, whole.ops = forward.params, forward.ops + gate.arm.ops
            self.repeated.add(forward := whole)
        self.bring(forward, backward, given, read)
        with inside(Block()) as prologue:
            yield record, position
        backward.ops[:0] = prologue.ops

    def close_loop(self, op: Op, backward: Block, gate: Gate | None) -> list[Atom]:
        """Gives the initial values of any parameters added to `backward`."""
        body, home = op.blocks[0], op.outs[0].block
        assert home
        if not outer_targets(op):
            with self.reading(body, backward, body.params[:1], gate) as (record, position):
                self.entered[op] = record
                record.count_on_entry = Var(INT, "first", home)
                _define(home, ALIAS, [ZERO], record.count_on_entry, home.ops.index(op))
                trip = (
                    (body.params[0] - op.args[0])
                    * (1 if op.attrs["step"] > 0 else -1)
                    // abs(op.attrs["step"])
                )
                _define(cursor.block, ALIAS, [record.count_on_entry + trip], position)
            return []
        # Recursion runs this loop again between its trips, so each trip saves where the one before it is.
        previous, last = _carry(op, ZERO, "previous")
        here = Var(INT, "here", body)
        body.results.append(here)
        backward.results.append(previous)
        with self.reading(body, backward, body.params[:1]) as (record, position):
            record.position = here
            backward.params.append(position)
        return [last]

    def open_recursion(self, op: Op) -> None:
        """Every call gives one more result: where its values are on the tapes."""
        body = op.blocks[0]
        body.results.append(Var(INT, "frame", body))
        for call in (op, *[inner for inner in body.walk() if inner.prim is RECUR and callee(inner) is body]):
            call.outs += (Var(INT, "frame", call.outs[0].block if call.outs else None),)

    def close_recursion(self, op: Op, backward: Block, frame: Var) -> None:
        body = op.blocks[0]
        with self.reading(body, backward, ()) as (record, position):
            assert isinstance(body.results[-1], Var)
            record.position = body.results[-1]
            _define(cursor.block, ALIAS, [frame], position)

    def finish(self) -> None:
        """Make the primal write the tapes."""
        keys = self.keys_within(self.primal)
        with inside(Block()) as start:
            state = {key: zeros(key.type, (ZERO,) * key.type.rank) for key in keys}
        self.thread(self.primal, state)
        self.primal.ops[:0] = start.ops
        for key in keys:
            _define(self.primal, ALIAS, [state[key]], key)

    def keys_within(self, block: Block) -> list[Var]:
        records = [self.records[each] for each in block.regions() if each in self.records]
        return [key for record in records for key in (record.count, *record.tapes.values())]

    def thread(self, block: Block, state: dict[Var, Atom]) -> None:
        """Pass the tapes and counts through the block's regions, leaving their last versions in `state`."""
        for position, op in enumerate(block.ops):
            if not is_control(op):
                continue
            own = [callee(op)] if op.prim is RECUR else op.blocks
            reached = {key for body in (*own, *outer_targets(op)) for key in self.keys_within(body)}
            keys = sorted(reached, key=lambda key: key.serial)
            if record := self.entered.get(op):
                marker = next(m for m in reversed(block.ops[:position]) if m.outs == (record.count_on_entry,))
                marker.args = (state[record.count],)
            for inner in op.blocks:
                inner_state = dict(state)
                if op.prim is not IF:
                    inner_state.update((key, Var(key.type, key.name)) for key in keys)
                    inner.params += [inner_state[key] for key in keys]  # type: ignore[misc]
                self.thread(inner, inner_state)
                inner.results += [inner_state[key] for key in keys]
            if op.prim is not IF:
                op.args += tuple(state[key] for key in keys)
            state.update((key, Var(key.type, key.name)) for key in keys)
            op.outs += tuple(state[key] for key in keys)  # type: ignore[misc]
        if record := self.records.get(block):
            if record.position:
                _define(block, ALIAS, [state[record.count]], record.position)
            state[record.count] = _define(block, ADD, [state[record.count], ONE], Var(INT))
            for var, tape in record.tapes.items():
                state[tape] = _define(block, LIST_PUSH, [state[tape], var], Var(tape.type, tape.name))


def _runs_along(loop: Op, extent: Atom) -> bool:
    start, stop = loop.args[:2]
    is_fixed = isinstance(start, Const) and loop.attrs["step"] == 1 and loop.blocks[0].results[0] == TRUE
    return is_fixed and integers.difference(stop, extent) is not None


def _is_opaque(op: Op) -> bool:
    """Whether its results can only be had by running it in its place."""
    is_list = any(out.type.is_list for out in op.outs)
    return (
        is_control(op)
        or op.prim in (HOST, CALL, ALIAS)
        or op.prim.consumes
        and not _is_small(op.args[0])
        or is_list
    )


def _is_small(array: Atom) -> bool:
    shape = static_shape(array)
    return shape is not None and math.prod(shape) <= _SMALL_ARRAY


def _reads_much(read: Op) -> bool:
    """Whether an index reads a small array, or slices a fixed border off a large one, as a stencil does."""
    base, entries = read.args[0], window(read.args[1:], read.attrs["steps"])
    return _is_small(base) or all(step and isinstance(start, Const) for start, _, step in entries)
