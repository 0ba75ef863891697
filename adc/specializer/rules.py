"""Specializes functions that bring their own derivative, and checkpoints."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from adc.autodiff import rules
from adc.autodiff.rules import Rule
from adc.ir.builder import child_block, cursor, inside, is_visible, parameter
from adc.ir.copier import Copier
from adc.ir.flow import free_vars
from adc.ir.nodes import Atom, Block
from adc.primitives.arithmetic import CAST
from adc.primitives.lists import zeros_like
from adc.specializer import calls, exceptions, paths, trees
from adc.specializer.derivatives import Traced, constant_slope, pair
from adc.specializer.heap import State
from adc.specializer.join import Join, filler, placeholder
from adc.specializer.machine import Machine
from adc.specializer.trees import Flattened, Tree
from adc.specializer.values import Array, Value, is_number

_WRITES_OUTSIDE = (
    "a function with its own derivative rule changes something outside itself",
    "Return the new value instead, or make the change in the caller.",
)


def checkpoint(m: Machine, function: Value) -> Value:
    """`function()`, recomputed by reverse mode instead of being taped."""
    traced = Traced(m, function, (), differentiated=False)
    block = traced.block
    # A tape cannot hold a list, and a call's result cannot be had twice.
    holds_list = any(atom.type.is_list for atom in (*block.results, *free_vars(block)))
    if holds_list or rules.has_effects(block, prints=False):
        traced.finish(Copier().inline(block))
    else:
        traced.finish(rules.call(Rule(block, recomputed=True), []))
    return traced.aux


def has_written(m: Machine, before: dict[int, Any]) -> bool:
    """Whether an object has changed since the heap was `before`."""
    heap = m.state.heap
    return any(a in heap and heap[a] is not c for a, c in before.items()) or any(
        m.outside.owns(a) and a not in before for a in heap
    )


def _part(m: Machine, run: Callable[..., Sequence[Atom]], like: Sequence[Atom], orders: int) -> Block:
    """`run(*atoms)` as a block. It has to leave everything else as it was."""
    before, outer, held = m.state, (m.orders, m.operators_open, m.trusts_purity), len(m.held)
    m.state, m.orders, m.operators_open, m.trusts_purity = before.copy(), orders, m.operators_open + 1, True
    with inside(child_block()) as block, paths.handling(m, exceptions.Barrier("the function with a rule")):
        params = [parameter(a.type, "", [n if is_visible(n) else None for n in a.shape]) for a in like]
        try:
            block.results = paths.finish(m, block, run(*params))
        except paths.Unreachable:
            cursor.block = block.parent  # type: ignore[assignment]
            Copier().inline(block, [atom if is_visible(atom) else filler(atom) for atom in like])
            raise
        finally:
            m.orders, m.operators_open, m.trusts_purity = outer
    del m.held[held:]
    if has_written(m, before.heap):
        raise m.error(*_WRITES_OUTSIDE)
    m.state = before
    return block


class _Call:
    """What the parts of one call have in common."""

    def __init__(self, m: Machine, function: Value, args: Value):
        self.m, self.inputs = m, Flattened(m, args)
        if any(atom.type.is_list for atom in self.inputs.atoms):
            self.inputs = Flattened(m, args, fixed_lists=True)
        self.arity = len(self.inputs.atoms)
        self.output: Flattened

        def primal(*atoms: Atom) -> list[Atom]:
            self.output = Flattened(m, calls.call(m, function, *self.arguments(atoms)), fixed_lists=True)
            return self.output.atoms

        self.primal = _part(m, primal, self.inputs.atoms, m.orders)
        if any(not _is_plain(other) for other in self.output.others):
            raise m.error(
                "a function with its own rule has to return real numbers and arrays",
                "Return the rest another way.",
            )

    def arguments(self, atoms: Sequence[Atom]) -> Value:
        blames = dict.fromkeys(self.inputs.objects, self.m.error(*_WRITES_OUTSIDE))
        return trees.unflatten(self.m, self.inputs.tree, atoms, iter(self.inputs.others), blames)

    def matched(self, tree: Tree, like: Sequence[Atom], value: Value, what: str) -> list[Atom]:
        found = trees.matching(self.m, tree, iter(like), value, what)
        return [atom or zeros_like(model) for atom, model in zip(found, like)]

    def results(self, value: Value) -> list[Atom]:
        atoms, models = Flattened(self.m, value, fixed_lists=True).atoms, self.primal.results
        if [atom.type.ndim for atom in atoms] != [model.type.ndim for model in models]:
            raise self.m.error(
                "this rule's value does not have the structure of the function's",
                "Return the same value from both.",
            )
        return [CAST(atom, dtype=model.type.dtype) for atom, model in zip(atoms, models)]

    def finish(self, rule: Rule) -> Value:
        return trees.unflatten(
            self.m, self.output.tree, rules.call(rule, self.inputs.atoms), iter(self.output.others)
        )


def _is_plain(value: Value) -> bool:
    return value is None or isinstance(value, bool | int | str)


def with_jvp(m: Machine, function: Value, rule: Value, args: Value) -> Value:
    """`function(*args)`, where `rule(args, tangents)` gives (value, tangent)."""
    call = _Call(m, function, args)

    def jvp(*atoms: Atom) -> list[Atom]:
        slopes = (constant_slope(m, other) for other in call.inputs.others)
        tangents = trees.unflatten(m, call.inputs.tree, atoms[call.arity :], slopes)
        value, tangent = pair(
            m, calls.call(m, rule, call.arguments(atoms[: call.arity]), tangents), "this rule", "tangent"
        )
        results = call.results(value)
        return results + call.matched(call.output.tree, results, tangent, "tangent that this rule gives")

    # Each operator around the call uses up one level of rules.
    return call.finish(
        Rule(call.primal, _part(m, jvp, call.inputs.atoms * 2, m.orders - 1) if m.orders > 0 else None)
    )


def with_vjp(m: Machine, function: Value, forward: Value, backward: Value, args: Value) -> Value:
    """`function(*args)`, where `forward(*args)` gives (value, residuals), and `backward(residuals,
    cotangent)` a cotangent for each argument."""
    call = _Call(m, function, args)
    if m.orders <= 0:
        return call.finish(Rule(call.primal))
    count, saved, home = len(call.primal.results), list[Any](), cursor.block
    is_local = lambda var: not home.within(var.block)

    def run_forward(*atoms: Atom) -> list[Atom]:
        value, residuals = pair(m, calls.call(m, forward, *call.arguments(atoms)), "this rule", "residuals")
        # Whatever the residuals hold, closures and ints included, crosses over as the values in it.
        path = paths.Path(cursor.block, State([], m.state.heap), residuals)
        saved[:] = path, [slot[0] for slot in Join(m, [path], None, is_local, placeholder).slots]
        return call.results(value) + saved[1]

    first = _part(m, run_forward, call.inputs.atoms, m.orders - 1)

    def run_backward(*atoms: Atom) -> list[Atom]:
        cotangent = trees.unflatten(m, call.output.tree, atoms[len(atoms) - count :], trees.GRADIENT)
        crossed = dict(zip(saved[1], atoms))
        residuals = Join(m, saved[:1], None, is_local, lambda old, name: crossed[old[0]])
        m.state.heap.update(
            (a, content) for a, content in residuals.state.heap.items() if a not in m.state.heap
        )
        bars = calls.call(m, backward, residuals.value, cotangent)
        if type(bars) is Array or is_number(bars):
            raise m.error("this backward rule has to return a tuple", "Return (cotangent,) for one argument.")
        return call.matched(
            call.inputs.tree, call.inputs.atoms, bars, "cotangent that the backward rule gives"
        )

    second = _part(m, run_backward, [*first.results[count:], *first.results[:count]], m.orders - 1)
    return call.finish(Rule(call.primal, forward=first, backward=second))
