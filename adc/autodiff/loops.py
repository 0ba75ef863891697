"""The shapes of loop that reverse mode can do better on than taping every trip."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from adc.autodiff.rules import CALL
from adc.ir.control import IF, LOOP, RECUR
from adc.ir.flow import dependents, handovers, is_control, outer_targets, steering
from adc.ir.nodes import TRUE, Atom, Block, Op
from adc.primitives.arithmetic import ADD, NOT, PLUS, SELECT, SUB, operands_of
from adc.primitives.arrays import ADD_AT, DIM, SHAPED, UPDATE
from adc.primitives.checks import ADD_OVERFLOWS, CHECK, HOST, WRAP_INDEX


class Gate(NamedTuple):
    """The `if` that a `while` ends in: `arm` is a whole trip, and the other side leaves."""

    op: Op
    arm: Block
    other: Block


def gate_of(loop: Op, carried: Sequence[int]) -> Gate | None:
    """If the trip that leaves changes none of these carried values, reverse mode can ignore it."""
    body = loop.blocks[0]
    go = body.results[0]
    negated = operands_of(go, NOT)
    last = next((op for op in reversed(body.ops) if not (negated and go in op.outs)), None)
    if (
        not last
        or last.prim is not IF
        or last.args[0] is not (negated[0] if negated else go)
        or outer_targets(loop)
    ):
        return None
    gate = Gate(last, *last.blocks[:: -1 if negated else 1])
    passed = dict(zip(last.outs, gate.other.results))
    return gate if all(passed.get(body.results[k + 1]) is body.params[k + 1] for k in carried) else None  # type: ignore[call-overload]


def active_carried(loop: Op, active: set[Atom]) -> list[int]:
    return [k for k, out in enumerate(loop.outs) if out in active or loop.blocks[0].params[k + 1] in active]


def trips_are_independent(loop: Op) -> bool:
    """Whether the loop only adds into what it carries, or fills it in, and never computes from it."""
    body = loop.blocks[0]
    if body.results[0] != TRUE or any(p.varying for p in body.params):
        return False
    return not any(op.prim in (RECUR, HOST, CALL) for op in body.walk()) and _go_unread(body, body.params[1:])


def only_adds_to(loop: Op, carried: Sequence[int]) -> bool:
    """Whether these carried values are scalar sums that nothing in the loop looks at."""
    totals = [loop.blocks[0].params[k + 1] for k in carried]
    return (
        all(t.type.is_scalar for t in totals)
        and _go_unread(loop.blocks[0], totals)
        and only_sums(loop, carried)
    )


def gains_from_weights(loop: Op, active: set[Atom]) -> bool:
    """Whether a sum would otherwise need a tape, or be likely to run its inner loops twice."""
    carried = active_carried(loop, active)
    if not only_adds_to(loop, carried):
        return False
    inner = [op for op in loop.blocks[0].walk() if op.prim is LOOP]
    totals = _versions(loop.blocks[0], [loop.blocks[0].params[k + 1] for k in carried])
    # With a sum that runs through inner loops, the gradient is better apart, where its order is free.
    return not trips_are_independent(loop) or bool(inner) and all(totals.isdisjoint(op.args) for op in inner)


def _versions(body: Block, totals: Sequence[Atom]) -> set[Atom]:
    return dependents(body, totals, lambda op: [op.args[k] for k in _passed_through(op)])


def _go_unread(body: Block, carried: Sequence[Atom]) -> bool:
    totals = _versions(body, carried)

    def reads_a_total(op: Op) -> bool:
        if is_control(op):
            return not totals.isdisjoint(op.args if op.prim is RECUR else steering(op))
        read = [arg for k, arg in enumerate(op.args) if k not in _passed_through(op)]
        return op.prim not in (DIM, ADD_OVERFLOWS) and not totals.isdisjoint(read)

    return not any(map(reads_a_total, body.walk()))


def only_sums(loop: Op, carried: Sequence[int]) -> bool:
    """Whether independent trips leave each of these values as it was, plus something."""
    body = loop.blocks[0]
    owner: dict[Atom, int] = {body.params[k + 1]: k for k in carried}
    links: list[tuple[Atom, Atom]] = [(body.results[k + 1], body.params[k + 1]) for k in carried]

    def hand_over(op: Op) -> None:
        owner.update((to, owner[source]) for source, to in handovers(op) if source in owner)

    def follow(block: Block) -> bool:
        for op in block.ops:
            links.extend(handovers(op))
            sums = [op.args[k] for k in _passed_through(op) if op.args[k] in owner]
            if sums and (op.prim is UPDATE or len(sums) > 1 and op.prim is not SELECT):
                return False
            if sums:
                owner[op.outs[0]] = owner[sums[0]]
                links.extend((arg, op.outs[0]) for arg in op.args[1:] if op.prim is SELECT)
            hand_over(op)
            if not all(map(follow, op.blocks)):
                return False
            hand_over(op)
        return True

    return follow(body) and all(owner.get(source) == owner[to] for source, to in links if to in owner)


def _passed_through(op: Op) -> Sequence[int]:
    """The operands in which the result is a plain sum, so that its derivative does not need their values."""
    if op.prim in (ADD, PLUS):
        return 0, 1
    return (1, 2) if op.prim is SELECT else (0,) if op.prim in (SUB, ADD_AT, UPDATE, SHAPED) else ()


def without_checks(op: Op, operands: list[Atom]) -> Sequence[Atom] | None:
    """A rewrite for code that runs a second time, and so is known to pass them."""
    if op.prim is WRAP_INDEX:
        return [SELECT(operands[0] < 0, operands[0] + operands[1], operands[0])]
    return () if op.prim is CHECK else None
