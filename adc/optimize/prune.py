"""Dead code: drops whatever neither a result nor an effect depends on."""

from __future__ import annotations

from typing import Any

from adc.ir.control import LOOP, REC, RECUR
from adc.ir.flow import callee, handovers, is_control, reachable, steering
from adc.ir.nodes import Block, Op


def prune(block: Block) -> Block:
    """Changes the block in place, removing unused results and carried values of regions too."""
    needs: dict[Any, list[Any]] = {}  # values and operations, and what each keeps alive
    roots: list[Any] = list(block.results)

    def connect(region: Block, owner: Op | None) -> None:
        for op in region.ops:
            needs[op] = [owner, *(steering(op) if is_control(op) else op.args)]
            for out in op.outs:
                needs.setdefault(out, []).append(op)
            for source, destination in handovers(op):
                needs.setdefault(destination, []).append(source)
            if op.prim.effect:
                roots.append(op)
            for inner in op.blocks:
                connect(inner, op)

    connect(block, None)
    _link_recursions(block, needs)
    live = reachable(roots, needs)
    _sweep(block, live)
    _tell_uses(block, live)
    return block


def _link_recursions(block: Block, needs: dict[Any, list[Any]]) -> None:
    """A call whose results are unused still has to run if it may reach an effect."""
    for rec in block.walk():
        if rec.prim is REC:
            body = rec.blocks[0]
            inner = list(body.walk())
            if any(op.prim.effect or (op.prim is RECUR and callee(op) is not body) for op in inner):
                needs[rec] += [op for op in inner if op.prim is RECUR and callee(op) is body]


def _tell_uses(block: Block, live: set[Any]) -> None:
    """Let operations with several results adapt to how each is used."""
    ops = list(block.walk())
    if not any(op.prim.pruned for op in ops):
        return
    whole: set[Any] = set()
    for op in reversed(ops):
        is_view = op.prim.view and op.prim.name != "index"
        if not whole.isdisjoint(op.outs) if is_view else op.prim.elementwise or op.prim.name == "matmul":
            whole.update(op.args)
        if op.prim.pruned:
            op.attrs = op.prim.pruned([(out in live) + (out in whole) for out in op.outs], **op.attrs)


def _sweep(block: Block, live: set[Any]) -> None:
    block.ops = [op for op in block.ops if op in live]
    for op in block.ops:
        if not is_control(op):
            continue
        if op.prim is LOOP:
            body = op.blocks[0]
            kept = [k for k, out in enumerate(op.outs) if out in live or body.params[k + 1] in live]
            op.args = (*op.args[:2], *[op.args[k + 2] for k in kept])
            body.params = [body.params[0], *[body.params[k + 1] for k in kept]]
            body.results = [body.results[0], *[body.results[k + 1] for k in kept]]
            op.outs = tuple(op.outs[k] for k in kept)
        elif op.prim is REC:
            _sweep_signature(op, live)
        elif op.prim is not RECUR:
            kept = [k for k, out in enumerate(op.outs) if out in live]
            for inner in op.blocks:
                inner.results = [inner.results[k] for k in kept]
            op.outs = tuple(op.outs[k] for k in kept)
        for inner in op.blocks:
            _sweep(inner, live)


def _sweep_signature(rec: Op, live: set[Any]) -> None:
    body = rec.blocks[0]
    calls = [rec, *[op for op in body.walk() if op.prim is RECUR and callee(op) is body]]
    params = [k for k, param in enumerate(body.params) if param in live]
    results = [k for k in range(len(body.results)) if any(op.outs[k] in live for op in calls)]
    body.params, body.results = [body.params[k] for k in params], [body.results[k] for k in results]
    for op in calls:
        op.args, op.outs = tuple(op.args[k] for k in params), tuple(op.outs[k] for k in results)
