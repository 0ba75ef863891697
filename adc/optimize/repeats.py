"""Recognises a loop that has already been run, as when a function is evaluated and then differentiated."""

from __future__ import annotations

from collections.abc import Hashable

from adc.ir.control import RECUR
from adc.ir.nodes import Atom, Block, Op


def loop_key(loop: Op) -> Hashable | None:
    """Equal for loops that do the same to the same values; None if running it twice could be noticed."""
    numbers: dict[Atom, int] = {}
    key: list[Hashable] = []

    def describe(op: Op) -> bool:
        key.append((op.prim, *[numbers.get(arg, arg) for arg in op.args], *op.attrs.items()))
        repeatable = op.prim is not RECUR and not op.attrs.get("impure") and all(map(region, op.blocks))
        numbers.update((out, len(numbers)) for out in op.outs)
        return repeatable

    def region(block: Block) -> bool:
        numbers.update((param, len(numbers)) for param in block.params)
        repeatable = all(map(describe, block.ops))
        key.append(tuple(numbers.get(result, result) for result in block.results))
        return repeatable

    return ("loop", *key) if describe(loop) else None
