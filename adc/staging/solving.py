"""What the solvers ask of the compiler."""

from __future__ import annotations

from typing import Any

from adc.autodiff.rules import CALL, Rule, as_block
from adc.ir.builder import child_block, cursor, inside, parameter
from adc.ir.copier import Copier
from adc.ir.flow import free_vars
from adc.ir.immutable import immutable
from adc.ir.nodes import Atom, Block
from adc.optimize import optimize
from adc.primitives.arithmetic import STOP_GRADIENT
from adc.primitives.arrays import SHAPED
from adc.runtime.compiled import Compiled
from adc.specializer import calls, exceptions, paths, rules, trees
from adc.specializer.heap import State
from adc.specializer.join import Join, placeholder
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic
from adc.specializer.values import Marker, Partial, Value


def operate(operator: Any, f: Any, options: Any, backend: str | None, *args: Any) -> Any:
    """`operator(f, options, *args)`: compiled whole at the top level, and in line inside compiled code."""
    if not callable(f):
        raise TypeError(f"expected a function, got {f!r}")
    return Compiled(operator, f, options, backend)(*args)


@immutable
class _Specialized(Marker):
    """A block, and what it leaves behind: a value or an exception, whose numbers are its results."""

    block: Block
    ending: paths.Path
    escaping: list[Atom]
    is_local: Any


def _atom(m: Machine, value: Value) -> Atom:
    return trees.Flattened(m, value).atoms[0]


def _value(m: Machine, atom: Atom) -> Value:
    return trees.leaf(m, trees.Real(False), atom)


@intrinsic
def reusable(m: Machine, function: Value, example: Value, orders: int, caught: tuple[type, ...]) -> Value:
    """`function` of one number or array, specialized here and now, so that each call only copies its code.

    A solver calls its function in several places, inside loops, and nesting would multiply that work.
    The calls may be differentiated `orders` times, and may stand in a `try` for the classes `caught`.
    """
    like, home, before, held = _atom(m, example), cursor.block, m.state, len(m.held)
    is_local = lambda var: var.block is not None and not home.within(var.block)
    outer = m.orders, m.operators_open
    m.state, m.orders, m.operators_open = before.copy(), orders, m.operators_open + 1
    with inside(child_block()) as block:
        x = parameter(like.type, "x", like.shape)
        run = lambda: calls.call(m, function, _value(m, x))
        try:
            result = exceptions.contained(m, run, exceptions.watched(m) | set(caught), "the solver")
        except paths.Unreachable:  # it always raises
            cursor.block = home
            Copier().inline(block, [like])
            raise
        finally:
            m.orders, m.operators_open = outer
        if rules.has_written(m, before.heap):
            raise m.error(
                "the function given to this solver changes something outside itself",
                "Have it only return a value. To count iterations, pass report=True.",
            )
        ending = paths.Path(cursor.block, State([], m.state.heap), result)
        escaping: Any = [slot[0] for slot in Join(m, [ending], None, is_local, placeholder).slots]
        block.results = paths.finish(m, block, escaping)
    del m.held[held:]
    m.state = before
    return Partial(_call, (_Specialized("function", optimize(block), ending, escaping, is_local),))


@intrinsic
def _call(m: Machine, code: _Specialized, x: Value) -> Value:
    argument = _atom(m, x)
    if argument.type.ndim:
        argument = SHAPED(argument, *code.block.params[0].shape)
    results = dict(zip(code.escaping, Copier().inline(code.block, [argument])))
    rename = lambda address: address if m.outside.owns(address) else m.new_address()
    ending = paths.Path(cursor.block, code.ending.state, code.ending.value)
    after = Join(m, [ending], None, code.is_local, lambda old, name: results[old[0]], rename=rename)  # type: ignore[index]
    m.state.heap.update(item for item in after.state.heap.items() if not m.outside.owns(item[0]))
    m.held.append(after.value)
    return exceptions.reraised(m, after.value)


@intrinsic
def linear_call(m: Machine, function: Value, transposed: Value, x: Value) -> Value:
    """`function(x)`, a constant square linear map. Every derivative only applies it or its transpose."""
    like, handlers, orders = _atom(m, x), m.handlers, m.orders

    def primal(map: Value) -> Block:
        def run(params: Any) -> list[Atom]:
            block, before, held = cursor.block, m.state, len(m.held)
            m.state = before.copy()
            result = _atom(m, calls.call(m, map, _value(m, params[0])))
            m.state, m.held[held:] = before, []
            results, cursor.block = paths.finish(m, block, [result]), block
            return [STOP_GRADIENT(SHAPED(results[0], *like.shape) if like.shape else results[0])]

        return as_block([like], run)

    m.handlers, m.orders = [], 0  # it runs among the derivatives, where no `try` reaches
    try:
        there = primal(function)
        back = there if transposed is None else primal(transposed)
    finally:
        m.handlers, m.orders = handlers, orders
    captured = tuple(dict.fromkeys([*free_vars(there), *free_vars(back)]))
    # Each rule's derivative calls the rules themselves, so they are tied in a knot.
    applies_there, applies_back = as_block([like], list), as_block([like], list)
    rule = Rule(there, forward=applies_there, backward=applies_back, captured=captured)
    transpose = Rule(back, forward=applies_back, backward=applies_there, captured=captured)
    for block, each in ((applies_there, rule), (applies_back, transpose)):
        with inside(block):
            block.results = list(CALL(*block.params, *captured, rule=each, impure=False))
    constants = [STOP_GRADIENT(a) if a.type.is_float and not a.type.is_list else a for a in captured]
    return _value(m, CALL(like, *constants, rule=rule, impure=False)[0])
