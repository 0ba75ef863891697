"""Takes a loop's scratch buffers from the pool once, and not on every trip."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from adc.backends.native.instructions import ALLOCATE, RELEASE, SAME_BUFFER, array_loop_kind
from adc.backends.native.lowering.results import first_version
from adc.backends.native.queries import defined_in
from adc.ir import integers
from adc.ir.builder import inside
from adc.ir.control import LOOP
from adc.ir.nodes import Atom, Block, Op
from adc.primitives.arithmetic import CAST


def keep_scratch(block: Block) -> None:
    """Changes a finished block in place. Loops in lanes or threads see to their own buffers."""
    ops = []
    for op in block.ops:
        if "lanes" in op.attrs or "threads" in op.attrs:
            ops.append(op)
            continue
        for inner in op.blocks:
            keep_scratch(inner)
        made = _take_out(op.blocks[0]) if op.prim is LOOP and not array_loop_kind(op) else []
        with inside(Block()) as before:
            for each in made:  # a loop that makes no trip may have sizes that could not be had
                start, stop = op.args[:2] if op.attrs["step"] > 0 else op.args[1::-1]
                each.args = CAST(start < stop, dtype="int64"), *each.args
        ops += [*before.ops, *made, op, *[Op(RELEASE, each.outs, {}, ()) for each in made]]
    block.ops = ops


def _take_out(body: Block) -> list[Op]:
    """The allocations that are left to make. Buffers whose lives do not overlap still share memory."""
    inner = defined_in(body)
    releases = {first_version(body, op.args[0]): op for op in body.ops if op.prim is RELEASE}
    spare: dict[Hashable, list[Atom]] = defaultdict(list)
    lent: dict[Op, tuple[Hashable, Atom]] = {}  # by the release that ends the loan
    made, kept = [], []
    for op in body.ops:
        is_scratch = op.prim is ALLOCATE and op.outs[0] in releases
        if is_scratch and all(n not in inner and integers.at_most(0, n) for n in op.args):
            kind = op.args, op.attrs["dtype"]
            if spare[kind]:
                buffer = spare[kind].pop()
                kept.append(Op(SAME_BUFFER, (buffer,), {}, op.outs))
            else:
                buffer = op.outs[0]
                made.append(op)
            lent[releases[op.outs[0]]] = kind, buffer
        elif op in lent:
            spare[lent[op][0]].append(lent[op][1])
        else:
            kept.append(op)
    body.ops = kept
    return made
