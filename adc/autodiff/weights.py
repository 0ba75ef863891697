"""Differentiates a sum while it is being made, so that it keeps no tape and is not run twice.

If a loop or a recursion gives a weighted sum of its trips or calls, the weight of each is known before it
runs. So one pass finds the sum and its gradient, and reverse mode has only to scale that gradient.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from adc.autodiff import custom, loops, reverse
from adc.autodiff.activity import active_values
from adc.autodiff.rules import CALL
from adc.autodiff.tape import Tapes, renamed
from adc.ir import control
from adc.ir.builder import adopt, child_block, cursor, inside
from adc.ir.control import IF, LOOP, REC
from adc.ir.copier import Copier
from adc.ir.flow import callee, free_vars, outer_targets, uses
from adc.ir.nodes import Atom, Block, Const, Op
from adc.primitives.arithmetic import ADD, DIV, MUL, NEG, PLUS, SCALE, SELECT, SUB
from adc.primitives.lists import zeros_like
from adc.primitives.reductions import SUM

Bars = dict[Atom, Atom]  # by the values of the original program


class _NotASum(Exception):
    pass


def differentiate_sums(block: Block, wanted: int) -> Block:
    if not any(op.prim in (LOOP, REC) for op in block.walk()):
        return block
    active = active_values(block, block.params, block.results[:wanted])
    sums = _sums(block, active, repeated=False)
    return _Replacer(sums, active).copy(block) if sums else block


def _sums(block: Block, active: set[Atom], repeated: bool) -> set[Op]:
    found = set()
    for op in block.ops:
        outs, inputs = [out for out in op.outs if out in active], [var for var in uses(op) if var in active]
        # The gradient of an array is as large as the array, which would be too much to make on every trip.
        cheap = not any(var.type.is_list or repeated and var.type.ndim for var in inputs)
        if (
            len(outs) == 1
            and outs[0].type.is_scalar
            and cheap
            and all(v.type.dtype == outs[0].type.dtype for v in inputs)
        ):
            if op.prim is REC or op.prim is LOOP and not repeated and loops.gains_from_weights(op, active):
                # A backward rule need not be linear, so it has to be given the real cotangent.
                has_rule = any(each.prim in (custom.WITH_BACKWARD, CALL) for each in op.blocks[0].walk())
                found |= set() if has_rule or outer_targets(op) else {op}
        for inner in op.blocks:
            found |= _sums(inner, active, repeated or op.prim is not IF)
    return found


class _Replacer(Copier):
    def __init__(self, sums: set[Op], active: set[Atom]):
        super().__init__()
        self.sums, self.active = sums, active

    def operation(self, op: Op) -> Sequence[Atom]:
        if op not in self.sums:
            return super().operation(op)
        inputs = [var for var in dict.fromkeys(uses(op)) if var in self.active]
        (total,) = self.active.intersection(op.outs)
        try:
            with inside(child_block()) as scratch:
                env = {**self.env, **dict(zip(inputs, map(custom.HELD, self.read(inputs))))}
                results, slopes = _Weigher(self.active, op).carry(op, env, {total: Const(1, total.type)}, {})
        except _NotASum:
            return super().operation(op)
        adopt(scratch)
        change: Atom = Const(0, total.type)
        for var, slope in slopes.items():
            terms = SCALE(slope, custom.DISPLACEMENT(self.env.get(var, var)))
            change = PLUS(change, SUM(terms, axes=tuple(range(var.type.ndim))))
        return [custom.WITH_SLOPE(new, change) if old is total else new for old, new in zip(op.outs, results)]


class _Weigher:
    """Emits regions that take the cotangents of their results, and add into those of what they use."""

    def __init__(self, active: set[Atom], root: Op):
        self.active, self.root = active, root
        self.target: Block | None = None  # the new body of a recursion

    def captured(self, op: Op) -> list[Atom]:
        blocks = [*op.blocks, *outer_targets(op)]
        return list(dict.fromkeys(var for block in blocks for var in free_vars(block) if var in self.active))

    def carry(self, op: Op, env: dict, weights: Bars, bars: Bars) -> tuple[list[Atom], Bars]:
        """The results of a region or a call, and the cotangents with what it adds to them."""
        read = lambda atoms: [env.get(atom, atom) for atom in atoms]
        captured, args = self.captured(op), read(op.args)
        before = [bars.get(var) or zeros_like(env.get(var, var)) for var in captured]
        passed: list[tuple[Atom, Atom]] = []
        if op.prim is IF:

            def arm(block: Block) -> list[Atom]:
                seeds = [
                    (result, weights[out]) for result, out in zip(block.results, op.outs) if out in weights
                ]
                return self.run(block, env, [], seeds, dict(zip(captured, before)))

            outs = control.branch(args[0], lambda: arm(op.blocks[0]), lambda: arm(op.blocks[1]))
        elif op.prim is LOOP:
            outs, passed = self.loop(op, env, weights, dict(zip(captured, before)))
        else:
            outs, passed = self.call(op, env, weights, dict(zip(captured, before)))
        bars = {**bars, **dict(zip(captured, outs[len(op.outs) :]))}
        for arg, bar in passed:
            if arg in self.active:
                bars[arg] = PLUS(bars[arg], bar) if arg in bars else bar
        return outs[: len(op.outs)], bars

    def loop(
        self, op: Op, env: dict, weights: Bars, bars: Bars
    ) -> tuple[list[Atom], list[tuple[Atom, Atom]]]:
        body, count = op.blocks[0], len(op.outs)
        totals = loops.active_carried(op, self.active)
        if not all(op.outs[k] in weights for k in totals) or not loops.only_adds_to(op, totals):
            raise _NotASum
        seeds = [(body.results[k + 1], weights[op.outs[k]]) for k in totals]
        trip = lambda *params: self.run(
            body, env, params[: count + 1], seeds, dict(zip(bars, params[count + 1 :]))
        )
        start, stop, *inits = [env.get(arg, arg) for arg in op.args]
        outs = control.loop(start, stop, [*inits, *bars.values()], trip, op.attrs["step"], body.params[1:])
        return outs, [(op.args[k + 2], weights[op.outs[k]]) for k in totals]

    def call(
        self, op: Op, env: dict, weights: Bars, bars: Bars
    ) -> tuple[list[Atom], list[tuple[Atom, Atom]]]:
        """A recursive body takes its one weight, and gives its parameters' cotangents last."""
        body, count = callee(op), len(op.args)
        moving = [k for k, param in enumerate(body.params) if param in self.active]
        summed = [k for k, result in enumerate(body.results) if result in self.active]
        if (
            body is not self.root.blocks[0]
            or len(summed) != 1
            or not all(body.params[k].type.is_scalar for k in moving)
        ):
            raise _NotASum
        total = op.outs[summed[0]]
        operands = [
            *[env.get(arg, arg) for arg in op.args],
            weights.get(total, Const(0, total.type)),
            *bars.values(),
        ]

        def define(target: Block, *params: Atom) -> list[Atom]:
            self.target, seeds = target, [(body.results[summed[0]], params[count])]
            own: Bars = {body.params[k]: Const(0, body.params[k].type) for k in moving}
            return self.run(body, env, params[:count], seeds, {**dict(zip(bars, params[count + 1 :])), **own})

        if op.prim is REC:
            outs = control.recursion(operands, define, body.params)
        else:
            assert self.target
            types = [atom.type for atom in (*op.outs, *bars, *[body.params[k] for k in moving])]
            outs = control.recur(self.target, operands, types)
        return outs, list(zip([op.args[k] for k in moving], outs[len(op.outs) + len(bars) :]))

    def run(
        self, block: Block, env: dict, args: Sequence[Atom], seeds: Sequence[tuple[Atom, Atom]], bars: Bars
    ) -> list[Atom]:
        """A block's results, and then the new values of `bars`. `seeds` are the weights of its results."""
        copier, wanted = Copier(), list(bars)
        copier.env.update(env)
        copier.bind(block.params, args)
        # Under their own names, what the block computes from these could be shared with code outside it.
        copier.env.update((var, renamed(copier.env[var])) for var in wanted)
        carriers: set[Op] = set()
        with inside(child_block()) as primal:
            for op in block.ops:
                cursor.span = op.span or cursor.span
                if not outer_targets(op) or self.active.isdisjoint(op.outs):
                    copier.bind(op.outs, _plainly(copier, op))
                    continue
                own = [*self.active.intersection(op.outs), *[v for v in self.captured(op) if v not in wanted]]
                if not all(var.type.is_scalar for var in own):
                    raise _NotASum
                with inside(child_block()) as scratch:
                    weights: Bars = {
                        out: self.weight(out, block, seeds, copier.env)
                        for out in op.outs
                        if out in self.active
                    }
                    results, bars = self.carry(op, copier.env, weights, bars)
                    results = [renamed(new) if old in weights else new for old, new in zip(op.outs, results)]
                adopt(scratch)
                copier.bind(op.outs, results)
                carriers.update(scratch.ops)
        outputs = [*copier.read(result for result, _ in seeds), *copier.read(bars)]
        tapes = Tapes(primal, replays=False)
        sweep = reverse.Sweep(active_values(primal, copier.read(wanted), outputs), tapes)
        reverse.offer_costly_values(cursor.block, primal)
        start = len(cursor.block.ops)
        sweep.replace(copier.read(wanted), [bars[var] for var in wanted])
        others = [
            (var, bar) for var, bar in (*seeds, *[each for each in bars.items() if each[0] not in wanted])
        ]
        sweep.seed(copier.read(var for var, _ in others), [bar for _, bar in others])
        sweep.run([op for op in primal.ops if op not in carriers])
        tapes.finish()
        cursor.block.ops[start:start] = primal.ops
        return [*copier.read(block.results), *sweep.totals(copier.read(wanted))]

    def weight(self, value: Atom, block: Block, seeds: Sequence[tuple[Atom, Atom]], env: Mapping) -> Atom:
        """The cotangent of a value that is yet to be computed, from those that have been."""

        def known(atom: Atom) -> Atom:
            maker = next((op for op in block.ops if atom in op.outs), None)
            if maker is None or atom in env:
                return env.get(atom, atom)
            if not maker.prim.elementwise or atom.type.ndim or not atom.type.is_float:
                raise _NotASum
            return maker.prim(*map(known, maker.args), **maker.attrs)

        total: Atom = Const(0, value.type)
        for result, seed in seeds:
            total = PLUS(total, seed) if result is value else total
        for op in block.ops:
            if value not in uses(op) or self.active.isdisjoint(op.outs):
                continue
            if op.prim not in (ADD, PLUS, SUB, NEG, MUL, SCALE, DIV, SELECT) or op.outs[0].type.ndim:
                raise _NotASum
            outer = self.weight(op.outs[0], block, seeds, env)
            for k in (k for k, arg in enumerate(op.args) if arg is value):
                if op.prim is SELECT:
                    term = SELECT(known(op.args[0]), *((outer, 0) if k == 1 else (0, outer)))
                elif op.prim in (MUL, SCALE):
                    term = SCALE(outer, known(op.args[1 - k]))
                elif op.prim is DIV:
                    term = SCALE(outer, 1 / known(op.args[1]))
                else:
                    term = -outer if op.prim is NEG or op.prim is SUB and k else outer
                total = PLUS(total, term)
        return total


def _plainly(copier: Copier, op: Op) -> Sequence[Atom]:
    if outer_targets(op):  # a call whose sum is not wanted would need the old body too
        raise _NotASum
    return copier.operation(op)
