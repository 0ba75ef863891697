"""The primitives that lowering adds, which with scalar arithmetic and control flow are all LLVM is told.

A buffer is a flat run of elements. It has a vector's type and no shape, and like every IR value it is
never changed: `optimize.ownership` is what turns a store into a write in place.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from adc.ir.nodes import PRIMITIVES, Atom, Const, Inferred, Op, Primitive, Var
from adc.ir.types import BOOL, INT, OBJECT, Type


def _instruction(name: str, infer: Callable[..., Any], **rules: Any) -> Primitive:
    prim = Primitive(name, infer, **rules)
    del PRIMITIVES[name]  # the registry lists what every back end must support
    return prim


def _like_first(first: Atom, *others: Atom, **attrs: Any) -> Inferred:
    return first.type, ()


def buffer_type(dtype: str) -> Type:
    return Type(dtype, 1)


def flat_types(types: Sequence[Type]) -> list[Type]:
    """How values cross to and from Python: a scalar as itself, an array as a buffer and its extents."""
    return [
        part
        for type in types
        for part in ([buffer_type(type.dtype), *[INT] * type.ndim] if type.ndim else [type])
    ]


def _simplify_load(buffer: Atom, position: Atom) -> Atom | None:
    if isinstance(buffer, Const) and isinstance(position, Const) and 0 <= position.value < len(buffer.value):
        return Const(buffer.value[position.value], buffer.type.element)
    stored = buffer.op if isinstance(buffer, Var) else None
    return stored.args[2] if stored and stored.prim is STORE and stored.args[1] == position else None


ALLOCATE = _instruction("allocate", lambda *shape, dtype, impure: (buffer_type(dtype), ()))


def allocate(dtype: str, *shape: Atom) -> Atom:
    """An uninitialised buffer for an array of this shape; or a MemoryError."""
    return ALLOCATE(*shape, dtype=dtype, impure=True)


# Like `allocate`, but the buffer is that of a NumPy array, which is the second result. It is never released.
NEW_ARRAY = _instruction("new_array", lambda *shape, dtype, impure: [(buffer_type(dtype), ()), (OBJECT, ())])
LOAD = _instruction("load", lambda buffer, position: (buffer.type.element, ()), simplify=_simplify_load)
# store(buffer, position, value)
STORE = _instruction("store", _like_first, consumes=True)
RESERVE = _instruction("reserve", _like_first, consumes=True)


def reserve(buffer: Atom, count: Atom) -> Atom:
    """The same elements, with room for at least `count`. Never shared, which would mean copying it all."""
    return RESERVE(buffer, count, impure=True)


# own(buffer, index): the same buffer, of which each trip of the loop with this index has elements to itself.
OWN = _instruction("own", _like_first, consumes=True)
# Another name for a buffer whose elements are no longer wanted.
SAME_BUFFER = _instruction("same_buffer", _like_first, consumes=True)
RELEASE = _instruction("release", lambda buffer: [], effect=True)

# Always true. As a loop's "go on?" it says what kind of array loop that is, which survives rebuilding:
# "parallel" if no trip touches memory that another writes, "serial" if one may, "cold" if it seldom runs.
# One that is `short` is known to end within microseconds.
ARRAY_LOOP = _instruction("array_loop", lambda index, kind, short=False: (BOOL, ()))


def _notes(loop: Op) -> dict[str, Any]:
    go = loop.blocks[0].results[0]
    return go.op.attrs if isinstance(go, Var) and go.op and go.op.prim is ARRAY_LOOP else {}


def array_loop_kind(loop: Op) -> str | None:
    return _notes(loop).get("kind")


def is_short(loop: Op) -> bool:
    return _notes(loop).get("short", False)


# A product that may be fused with a sum, and in which zero does not win.
TIMES = _instruction("times", _like_first, elementwise=True, commutative=True)
# a * b + c, rounded once where the processor can.
MULTIPLY_ADD = _instruction("multiply_add", _like_first, elementwise=True)
# below(position, count): 0 <= position < count, in one comparison. The count is not negative.
BELOW = _instruction("below", lambda position, count: (BOOL, ()), elementwise=True)
REINTERPRET = _instruction("reinterpret", lambda a, dtype: (Type(dtype), ()), elementwise=True)

# Gives up the call if its operand is true, so that the careful variant is run instead.
BAIL_IF = _instruction("bail_if", lambda test: [], effect=True)
# call_python(*flat operands, site, impure): the flat results of a `host.Site`, in buffers of their own.
CALL_PYTHON = _instruction(
    "call_python", lambda *args, site, impure: [(type, ()) for type in flat_types(site.results)], effect=True
)
# The Python object that the compiled function returns, from flat values of these types.
BOX_RESULTS = _instruction("box_results", lambda *args, types: (OBJECT, ()))
# call_blas(output, *operands, routine): passes everything by reference. Each buffer is followed by an
# offset into it, and the output's place among the operands is held by its offset, at `output_at`.
CALL_BLAS = _instruction("call_blas", _like_first, consumes=True)
# also_written(buffer, output): a buffer that was lent to the call_blas that gave `output`, and filled by it.
ALSO_WRITTEN = _instruction("also_written", _like_first, consumes=True)
