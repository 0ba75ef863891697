"""Finds the values that a loop carries twice."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from adc.ir.nodes import Atom, Block


def _first_alike(keys: Sequence[Hashable]) -> list[int]:
    first: dict[Hashable, int] = {}
    return [first.setdefault(key, k) for k, key in enumerate(keys)]


def twins(inits: Sequence[Atom], body: Block) -> list[int]:
    """For each carried value, the first that equals it on every trip.

    Those that start equal are supposed to stay so, and are told apart until that supposition holds.
    """
    params, classes = body.params[1:], _first_alike(inits)
    while len(set(classes)) < len(classes):
        same: dict[Atom, Atom] = {param: params[k] for param, k in zip(params, classes)}
        seen: dict[Hashable, Sequence[Atom]] = {}
        for op in body.ops:
            if not op.blocks and not op.prim.effect and op.prim.infer:
                key = op.prim, *[same.get(arg, arg) for arg in op.args], *op.attrs.items()
                same.update(
                    zip(op.outs, op.outs if op.attrs.get("impure") else seen.setdefault(key, op.outs))
                )
        refined = _first_alike(
            [(k, same.get(result, result)) for k, result in zip(classes, body.results[1:])]
        )
        if refined == classes:
            break
        classes = refined
    return classes
