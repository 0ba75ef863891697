"""Growable lists of scalars or of arrays: users' lists, and the tapes of reverse mode.

A list does not record the shapes of its arrays; whoever reads one says what its shape is. That lets
an element that was never written stand for zeros of any shape, so a list's cotangent needs only a length.
"""

from __future__ import annotations

from typing import Any

from adc.ir import integers
from adc.ir.nodes import Atom, Const, Primitive, Var
from adc.ir.types import Type
from adc.primitives.arithmetic import operands_of
from adc.primitives.arrays import FIRST, FIRST_TWO, FULL, INDEX

_OBJECTS = "np.fromiter({0}, object)"


def zeros(type: Type, shape: tuple[Atom, ...]) -> Atom:
    return LIST_ZEROS(*shape, type=type) if type.is_list else FULL(Const(0, type.element), *shape)


def zeros_like(atom: Atom) -> Atom:
    return zeros(atom.type, atom.shape)


def _zero(type: Type) -> str:
    return {"float64": "0.0", "int64": "0", "bool": "False", "object": "None"}.get(
        type.dtype, f"np.{type.dtype}(0)"
    )


LIST_ZEROS = Primitive("list_zeros", lambda n, type: (type, (n,)), lambda n, type: f"[{_zero(type)}] * {{0}}")


def _transpose_push(bars: Any, bar: Atom, items: Atom, value: Atom) -> None:
    # The cotangent is as long as the list, and using its length spares saving the list's.
    bars.add(value, lambda: LIST_GET(bar, bar.shape[0] - 1, *value.shape))
    bars.add(items, lambda: LIST_RESIZE(bar, bar.shape[0] - 1))


def _transpose_resize(bars: Any, bar: Atom, items: Atom, n: Atom) -> None:
    dropped = integers.difference(items.shape[0], n)
    bars.add(items, lambda: LIST_RESIZE(bar, items.shape[0] if dropped is None else bar.shape[0] + dropped))


def _transpose_set(bars: Any, bar: Atom, items: Atom, value: Atom, position: Atom) -> None:
    bars.add(value, lambda: LIST_GET(bar, position, *value.shape))
    cleared = lambda: LIST_CLEAR(bar, position) if value.shape else LIST_SET(bar, zeros_like(value), position)
    bars.add(items, cleared)


def _transpose_add(bars: Any, bar: Atom, items: Atom, value: Atom, position: Atom) -> None:
    bars.add(value, lambda: LIST_GET(bar, position, *value.shape))
    bars.add(items, lambda: bar)


def _transpose_plus(bars: Any, bar: Atom, items: Atom, others: Atom) -> None:
    bars.add(items, lambda: bar)
    bars.add(others, lambda: bar)


def _simplify_get(items: Atom, position: Atom, *shape: Atom) -> Atom | None:
    if isinstance(items, Var) and items.op and items.op.prim is LIST_PUSH and not shape:
        before, value = items.op.args
        return value if before.shape[0] == position else None
    if vector := operands_of(items, ARRAY_TO_LIST):
        part = vector[0].op if isinstance(vector[0], Var) else None
        if part and part.prim is INDEX and part.attrs["steps"] == (1,):
            vector, position = part.args, part.args[1] + position
        whole = operands_of(vector[0], LIST_TO_ARRAY)
        return LIST_GET(whole[0], position) if whole else INDEX(vector[0], position, steps=(0,))
    return None


def _simplify_set(items: Atom, value: Atom, position: Atom) -> Atom | None:
    return items if (operands_of(value, LIST_GET) or ())[:2] == (items, position) else None


LIST_PUSH = Primitive(
    "list_push",
    lambda items, value: (items.type, (items.shape[0] + 1,)),
    "{0}.append({1})",
    linear=FIRST_TWO,
    transpose=_transpose_push,
    consumes=True,
)
LIST_GET = Primitive(
    "list_get",
    lambda items, position, *shape: (items.type.element, shape),
    "{0}[{1}]",
    simplify=_simplify_get,
    linear=FIRST,
    transpose=lambda bars, bar, items, position, *shape: bars.change(
        items, lambda total: LIST_ADD(total, bar, position)
    ),
    view=True,
)
LIST_SET = Primitive(
    "list_set",
    lambda items, value, position: (items.type, items.shape),
    "{0}[{2}] = {1}",
    simplify=_simplify_set,
    linear=FIRST_TWO,
    transpose=_transpose_set,
    consumes=True,
)
# Makes an array zeros of any shape: the one that a write has replaced need not have had the new one's.
LIST_CLEAR: Primitive = Primitive(
    "list_clear",
    lambda items, position: (items.type, items.shape),
    lambda items, position: f"{{0}}[{{1}}] = {_zero(items.type)}",
    linear=FIRST,
    transpose=lambda bars, bar, items, position: bars.add(items, lambda: LIST_CLEAR(bar, position)),
    consumes=True,
)
LIST_ADD: Primitive = Primitive(
    "list_add",
    lambda items, value, position: (items.type, items.shape),
    "{0}[{2}] = {0}[{2}] + {1}",
    linear=FIRST_TWO,
    transpose=_transpose_add,
    consumes=True,
)
# The sum of two lists of arrays that are equally long.
LIST_PLUS = Primitive(
    "list_plus",
    lambda items, others: (items.type, items.shape),
    "{0}[:] = map(np.add, {0}, {1})",
    linear=FIRST_TWO,
    transpose=_transpose_plus,
    consumes=True,
)
# Drops elements from the end, or adds zeros there.
LIST_RESIZE = Primitive(
    "list_resize",
    lambda items, n: (items.type, (n,)),
    lambda items, n: f"{{0}}[{{1}}:] = [{_zero(items.type)}] * ({{1}} - len({{0}}))",
    linear=FIRST,
    transpose=_transpose_resize,
    consumes=True,
)
# Between a list of scalars and a vector.
LIST_TO_ARRAY = Primitive(
    "list_to_array",
    lambda items: (Type(items.type.dtype, 1), items.shape),
    lambda items: f"np.array({{0}}, np.{items.type.dtype})" if items.type.dtype != "object" else _OBJECTS,
    linear=FIRST,
    transpose=lambda bars, bar, items: bars.add(items, lambda: ARRAY_TO_LIST(bar)),
)
ARRAY_TO_LIST: Primitive = Primitive(
    "array_to_list",
    lambda a: (a.type.element.listed(), a.shape),
    lambda a: "{0}.tolist()" if a.type.dtype in ("float64", "int64", "bool") else "list({0})",
    linear=FIRST,
    transpose=lambda bars, bar, a: bars.add(a, lambda: LIST_TO_ARRAY(bar)),
)
