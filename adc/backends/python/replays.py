"""Which values of a reverse sweep repeat those of the forward one, and so have passed its checks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from adc.ir import integers
from adc.ir.control import IF, LOOP
from adc.ir.flow import handovers, is_control, reachable
from adc.ir.nodes import TRUE, ZERO, Atom, Block, Op, Var, is_const
from adc.primitives.arrays import DIM
from adc.primitives.lists import LIST_GET, LIST_PUSH, LIST_ZEROS


class Replay(NamedTuple):
    """The value that `original` had in one run of `block`: the run that wrote a tape at `position`."""

    original: Atom
    block: Block | None
    position: Atom


def _run_once(block: Block) -> list[Block]:
    inner = (each for op in block.ops if op.prim is IF for each in op.blocks)
    return [block, *[nested for each in inner for nested in _run_once(each)]]


def tapes_of(block: Block) -> dict[Atom, Op]:
    """The lists that start empty and that just one operation writes, with that operation."""
    ops, once = list(block.walk()), set(_run_once(block))
    edges: dict[Atom, list[Atom]] = defaultdict(list)
    touching: dict[Atom, list[Op]] = defaultdict(list)
    for op in ops:
        if not is_control(op) and not any(atom.type.is_list for atom in (*op.args, *op.outs)):
            continue
        pairs = [(op.args[0], op.outs[0])] if op.prim is LIST_PUSH else handovers(op)
        for a, b in (pair for pair in pairs if pair[0].type.is_list):
            edges[a].append(b)
            edges[b].append(a)
        if not is_control(op) and op.prim not in (LIST_GET, DIM):
            for atom in (*op.args, *op.outs):
                touching[atom].append(op)
    tapes: dict[Atom, Op] = {}
    for start in ops:
        if start.prim is LIST_ZEROS and start.args == (ZERO,) and start.outs[0].block in once:
            names = reachable(start.outs, edges)
            others = {op for name in names for op in touching[name]} - {start}
            given = any(name.block.parent is None and not name.op for name in names)  # type: ignore[attr-defined]
            if [op.prim for op in others] == [LIST_PUSH] and not given:
                tapes.update(dict.fromkeys(names, *others))
    return tapes


def whole_tape_reads(loop: Op, users: Sequence[Op | Block], tapes: dict[Atom, Op]) -> list[Op]:
    """The `users` of a loop's index, if all that they do is to read tapes backwards from end to start."""
    body, (start, stop) = loop.blocks[0], loop.args[:2]
    reads = [op for op in body.ops if op.prim is LIST_GET and op.args[1] is body.params[0]]
    if len(reads) != len(users) or loop.attrs["step"] != -1 or not is_const(stop, -1):
        return []

    def is_whole(tape: Atom) -> bool:
        if (
            tape not in tapes
            or not isinstance(tape, Var)
            or not (writer := tape.op)
            or writer.prim is not LOOP
        ):
            return False
        trip, runs_once = writer.blocks[0], tape.block is not None and tape.block.parent is None
        pushes_each_trip = tapes[tape].outs[0].block is trip and trip.results[0] == TRUE
        trips = integers.form(writer.args[1]).plus(integers.form(writer.args[0]), -1)
        return (
            runs_once
            and pushes_each_trip
            and writer.attrs["step"] == 1
            and integers.difference(trips, start) == 1
        )

    return reads if all(is_whole(read.args[0]) for read in reads) else []


def replays(block: Block, tapes: dict[Atom, Op]) -> dict[Atom, Replay]:
    ops, once = list(block.walk()), set[Block | None](_run_once(block))
    found: dict[Atom, Replay] = {}
    computed: dict[Any, Atom] = {}
    for op in ops:
        if op.prim is LIST_GET and (push := tapes.get(op.args[0])):
            found[op.outs[0]] = Replay(push.args[1], push.outs[0].block, op.args[1])
        elif op.prim.elementwise and op.outs[0].type.is_scalar:
            varying = [arg for arg in op.args if isinstance(arg, Var) and arg.block not in once]
            runs = {found[arg][1:] if arg in found else None for arg in varying}
            args = tuple(found[arg].original if arg in varying and arg in found else arg for arg in op.args)
            key = op.prim, frozenset(args) if op.prim.commutative else args, *op.attrs.items()
            if len(runs) == 1 and (run := runs.pop()):
                if key in computed:
                    found[op.outs[0]] = Replay(computed[key], *run)
            elif not any(arg in found for arg in varying):
                computed.setdefault(key, op.outs[0])
    return found
