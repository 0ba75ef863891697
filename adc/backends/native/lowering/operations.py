"""The lowering of each primitive on arrays or lists, and the call to NumPy for those that have none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from adc.backends.native import host
from adc.backends.native.instructions import BAIL_IF
from adc.backends.native.lowering import boundary, correlation, linalg, lists, reductions, views, writes
from adc.backends.native.lowering.arithmetic import wrap_index
from adc.backends.native.lowering.arrays import Array, Computed, Strided, dense, is_small, uniform
from adc.backends.native.lowering.loops import indexable
from adc.ir import control
from adc.ir.builder import cursor
from adc.ir.code import Code
from adc.ir.evaluate import evaluator
from adc.ir.nodes import Atom, Const, Op
from adc.ir.types import Type
from adc.primitives.arithmetic import MUL, PLUS
from adc.primitives.checks import CHECK


def _swept(a: Array) -> Array:
    return a if is_small(a.shape) else indexable(a)


def _check(failed: Atom, *values: Atom, error: Code) -> Sequence[Atom]:
    if all(value.type.is_scalar for value in values):
        return CHECK(failed, *values, error=error)
    fail = host.raiser(error, [value.type for value in values], cursor.span)
    return control.branch(failed, lambda: boundary.call(fail, values, []), lambda: [])


def _host(*operands: Atom, code: Code, types: Sequence[Type], **_: Any) -> Sequence[Atom]:
    return boundary.call(host.expression(code, [a.type for a in operands]), operands, types)


# Each takes what its primitive does, with lowered operands. A scalar may be given as an array of rank 0.
RULES: dict[str, Callable[..., Atom | Sequence[Atom]]] = {
    "check": _check,
    "bail_if": BAIL_IF,
    "host": _host,
    "wrap_index": wrap_index,
    "stop_gradient": lambda a: a,
    "dim": lambda a, axis: a.shape[axis],
    "shaped": lambda a, *shape: views.with_extents(a, shape),
    "full": lambda value, *shape: uniform(value, shape),
    "iota": lambda n: Computed("int64", [n], lambda index: index[0]),
    "broadcast": lambda a, *shape: views.broadcast(a, shape),
    "reshape": lambda a, *shape: views.reshape(a, shape),
    "transpose": views.transpose,
    "index": lambda a, *where, steps: views.select_window(a, where, steps),
    "stack": writes.stack,
    "concatenate": writes.concatenate,
    "update": lambda a, value, *where, steps: writes.update(a, value, where, steps, None),
    "add_at": lambda a, value, *where, steps: writes.update(a, value, where, steps, PLUS),
    "gather": writes.gather,
    "scatter": lambda a, value, *indices: writes.scatter(a, value, indices, None),
    "scatter_add": lambda a, value, *indices: writes.scatter(a, value, indices, PLUS),
    "sum": lambda a, axes: reductions.total(_swept(a), axes),
    "max": lambda a, axes: reductions.extreme(_swept(a), axes, largest=True),
    "min": lambda a, axes: reductions.extreme(_swept(a), axes, largest=False),
    "cumsum": reductions.cumsum,
    "cumprod": lambda a, axis: reductions.scan([a], axis, Const(1, a.type.element), MUL),
    "cummax": lambda a, axis: reductions.running_extreme(a, axis, largest=True),
    "cummin": lambda a, axis: reductions.running_extreme(a, axis, largest=False),
    "recurrence": reductions.recurrence,
    "prod": lambda a, axis: reductions.reduce(_swept(a), [axis], Const(1, a.type.element), MUL),
    "argmax": lambda a: reductions.position_of_extreme(a, largest=True),
    "argmin": lambda a: reductions.position_of_extreme(a, largest=False),
    "nonzero": reductions.nonzero,
    "searchsorted": reductions.searchsorted,
    "list_zeros": lists.zeros,
    "list_push": lambda items, value: items.push(value),
    "list_set": lambda items, value, position: items.put(value, position, None),
    "list_add": lambda items, value, position: items.put(value, position, PLUS),
    "list_clear": lambda items, position: items.clear(position),
    "list_plus": lambda items, others: items.plus(others),
    "list_resize": lambda items, length: items.resize(length),
    "list_to_array": lambda items: items.as_array(),
    "array_to_list": lists.from_array,
    "correlate": correlation.correlate,
    **linalg.RULES,
}


def through_numpy(op: Op, args: Sequence[Atom]) -> list[Atom]:
    """Evaluate the primitive's Python spelling on the host."""
    assert op.prim.infer
    inferred = op.prim.infer(*args, **op.attrs)
    several = isinstance(inferred, list)
    function = host.spelled(evaluator(op.prim, op.args, op.attrs), [a.type for a in args], several)
    results = boundary.call(function, args, [out.type for out in op.outs])
    # Inferred extents are the ones that later operations know to be equal to others.
    return [
        dense(value.buffer, [n or m for n, m in zip(shape, value.shape)])
        if isinstance(value, Strided)
        else value
        for value, (_, shape) in zip(results, inferred if isinstance(inferred, list) else [inferred])
    ]
