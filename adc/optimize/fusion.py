"""Merges a loop or a branch with the copy of it that reverse mode has made, so that they share their work."""

from __future__ import annotations

from adc.ir.control import IF, LOOP, RECUR
from adc.ir.copier import ALIAS
from adc.ir.flow import uses
from adc.ir.nodes import TRUE, Atom, Block, Op

_FURTHEST = 200  # operations between the two


def fuse(block: Block) -> bool:
    """Changes the block in place, and gives whether it did. It has to be rebuilt afterwards."""
    changed = False
    earlier: dict[object, Op] = {}
    for op in list(block.ops):
        if op.prim is IF or op.prim is LOOP and op.blocks[0].results[0] == TRUE:
            key = op.span, op.prim, op.args[: 1 if op.prim is IF else 2], *op.attrs.items()
            if op.span and key in earlier and _move_together(block, earlier[key], op):
                _absorb(earlier[key], op)
                changed = True
            else:
                earlier[key] = op
    return any([fuse(inner) for op in block.ops for inner in op.blocks]) or changed


def _has_effect(op: Op) -> bool:
    inside = [op, *[inner for block in op.blocks for inner in block.walk()]]
    return any(each.prim.effect or each.prim is RECUR for each in inside)


def _move_together(block: Block, first: Op, second: Op) -> bool:
    """Put `first` where `second` is, and after it whatever between them needs its results."""
    start, end = block.ops.index(first), block.ops.index(second)
    if end - start > _FURTHEST or any(map(_has_effect, block.ops[start + 1 : end + 1])):
        return False
    waiting: set[Atom] = set(first.outs)
    before, after = list[Op](), list[Op]()
    for op in block.ops[start + 1 : end]:
        waits = not waiting.isdisjoint(uses(op))
        (after if waits else before).append(op)
        waiting.update(op.outs if waits else ())
    if not waiting.isdisjoint(uses(second)) or _has_effect(first) and not all(map(_is_safe_early, before)):
        return False
    block.ops[start : end + 1] = [*before, first, *after]
    return True


def _is_safe_early(op: Op) -> bool:
    """Whether it may run before checks that used to precede it."""
    return (
        op.prim.name in ("full", "list_zeros", "dim", "shaped")
        or op.prim.elementwise
        and not op.outs[0].shape
    )


def _absorb(first: Op, second: Op) -> None:
    skip = 1 if first.prim is LOOP else 0
    first.args += second.args[skip + 1 :]
    first.outs += second.outs
    for ours, theirs in zip(first.blocks, second.blocks):
        if skip:
            ours.ops.append(Op(ALIAS, (ours.params[0],), {}, (theirs.params[0],)))
        ours.params += theirs.params[skip:]
        ours.ops += theirs.ops
        ours.results += theirs.results[skip:]
