"""Emits operations into the current block, folding and sharing them on the way."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from adc.errors import Span
from adc.ir import evaluate, integers
from adc.ir.nodes import FALSE, PRIMITIVES, TRUE, Atom, Block, Const, Inferred, Op, Primitive, Var, const
from adc.ir.types import BOOL, INT, Type


class _Cursor(threading.local):
    block: Block = None  # type: ignore[assignment]
    span: Span | None = None


cursor = _Cursor()


class inside:
    """Emit into this block for a while. Not a generator, which would be several times slower."""

    def __init__(self, block: Block):
        self.block = block

    def __enter__(self) -> Block:
        self.outer, cursor.block = cursor.block, self.block
        return self.block

    def __exit__(self, *raised: object) -> None:
        cursor.block = self.outer


def child_block() -> Block:
    return Block(cursor.block)


def afresh(build: Callable[[], Atom]) -> Atom:
    """Emit without sharing. A block that is entered again would see what has been computed after it."""
    with inside(Block()) as scratch:
        atom = build()
    adopt(scratch)
    return atom


def adopt(scratch: Block) -> None:
    """Move a block's operations to the current one, which will not share them."""
    for op in scratch.ops:
        for out in op.outs:
            out.block = cursor.block
    cursor.block.ops += scratch.ops


def recall(key: Any) -> Any:
    block: Block | None = cursor.block
    while block is not None:
        found = block.memo.get(key)
        if found is not None:
            return found
        block = block.parent
    return None


def assume(block: Block, test: Atom, truth: bool) -> None:
    """Record that `test` has this value from here to the end of the block."""
    if isinstance(test, Var):
        block.memo[test] = TRUE if truth else FALSE
        if test.op and test.op.prim.name == "not":
            assume(block, test.op.args[0], not truth)


def decided(test: Atom) -> Atom:
    """`test`, or its value where an enclosing branch or an earlier check has settled it."""
    return recall(test) or test


def as_atom(value: Any) -> Atom:
    return value if isinstance(value, Atom) else const(value)


def _operands(prim: Primitive, args: Sequence[Any]) -> tuple[Atom, ...]:
    """Bare numbers take the dtype of the other operands of an elementwise operation."""
    for arg in args:
        if not isinstance(arg, Atom):
            break
    else:
        return tuple(args)
    peers = args[1:] if prim.name == "select" else args
    like = next((a for a in peers if isinstance(a, Atom)), None) if prim.elementwise else None
    return tuple(
        a if isinstance(a, Atom) else Const(a, like.type.element) if like else const(a) for a in args
    )


def emit(prim: Primitive, operands: Sequence[Any], attrs: dict[str, Any]) -> Any:
    """The result of an operation; a tuple of them if the primitive infers a list."""
    args = _operands(prim, operands)
    if prim.simplify and (simpler := prim.simplify(*args, **attrs)) is not None:
        return simpler
    form = integers.form_of_operation(prim.name, args) if args and args[0].type == INT else None
    if form is not None and (trivial := integers.as_atom(form)) is not None:
        return trivial
    key = form or (prim, frozenset(args) if prim.commutative else args, *attrs.items())
    shareable = not attrs.get("impure")
    result: Any
    if shareable and (found := recall(key)) is not None:
        return decided(found) if isinstance(found, Var) and found.type == BOOL else found
    assert prim.infer
    inferred = prim.infer(*args, **attrs)
    if isinstance(inferred, list):
        result = outs = append(prim, args, attrs, inferred).outs
    elif Var not in map(type, args) and (folded := evaluate.fold(prim, args, attrs, inferred)):
        return folded
    else:
        (result,) = outs = append(prim, args, attrs, [inferred]).outs
    if outs and outs[0].type == INT:
        outs[0].form = form
        if prim.bounds:
            integers.bound(outs[0], *prim.bounds(*args, **attrs))
    if shareable:
        cursor.block.memo[key] = result
    return result


def append(
    prim: Primitive,
    args: Sequence[Atom],
    attrs: dict[str, Any],
    results: Sequence[Inferred],
    blocks: Sequence[Block] = (),
) -> Op:
    """Add exactly this operation, with no folding or sharing."""
    op = Op(prim, tuple(args), attrs, (), tuple(blocks), cursor.span)
    cursor.block.ops.append(op)
    for type, shape in results:
        add_result(op, type, shape)
    return op


def add_result(op: Op, type: Type, shape: Sequence[Atom | None]) -> Var:
    out = Var(type, block=cursor.block)
    out.op = op
    op.outs += (out,)
    if shape:
        _measure(out, shape)
    return out


def parameter(type: Type, name: str = "", shape: Sequence[Atom | None] | None = None) -> Var:
    """A new parameter of the current block."""
    param = Var(type, name, cursor.block)
    cursor.block.params.append(param)
    _measure(param, [None] * type.rank if shape is None else shape)
    return param


def _measure(var: Var, shape: Sequence[Atom | None]) -> None:
    """Read the unknown extents at once, so that no later use of one keeps the value alive."""
    var.shape = tuple(PRIMITIVES["dim"](var, axis=k) if n is None else n for k, n in enumerate(shape))


def is_visible(atom: Atom) -> bool:
    """Whether the current block may use this atom."""
    return not isinstance(atom, Var) or (atom.block is not None and cursor.block.within(atom.block))


def named(atom: Atom, name: str) -> Atom:
    """Suggest a name for a value that has none."""
    if isinstance(atom, Var) and not atom.name:
        atom.name = name
    return atom
