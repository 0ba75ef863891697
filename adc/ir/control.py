"""Structured control flow, and how to build it.

if(test)                    blocks: then, else; the results are those of the one taken
loop(start, stop, *inits)   the body maps (index, *carried) to (go on?, *carried); the index runs over
                            range(start, stop, step). A `while` is a loop that stops at FOREVER.
rec(*args)                  calls its body, a function that may use enclosing values
recur(*args)                inside a rec, at any depth: calls the body `target` again
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from adc.ir import integers
from adc.ir.builder import append, as_atom, assume, child_block, decided, inside, is_visible, parameter
from adc.ir.nodes import FALSE, PRIMITIVES, TRUE, Atom, Block, Const, Inferred, Primitive, Var
from adc.ir.types import INT, OBJECT, Type

IF, LOOP, REC, RECUR = Primitive("if"), Primitive("loop"), Primitive("rec"), Primitive("recur")
FOREVER = Const(1 << 62, INT)

Atoms = Sequence[Atom]


def branch(test: Atom, then: Callable[[], Sequence[Any]], orelse: Callable[[], Sequence[Any]]) -> list[Atom]:
    test = decided(test)
    if isinstance(test, Const):
        return [as_atom(result) for result in (then if test.value else orelse)()]
    blocks = child_block(), child_block()
    for block, build, truth in zip(blocks, (then, orelse), (True, False)):
        assume(block, test, truth)
        with inside(block):
            block.results = [as_atom(result) for result in build()]
    pairs = list(zip(blocks[0].results, blocks[1].results, strict=True))
    merged = {pair: atom for pair in pairs if (atom := without_branching(test, *pair)) is not None}
    needed = [pair for pair in dict.fromkeys(pairs) if pair not in merged]
    if needed or blocks[0].ops or blocks[1].ops:
        blocks[0].results, blocks[1].results = [a for a, _ in needed], [b for _, b in needed]
        merged.update(zip(needed, append(IF, [test], {}, [either(*pair) for pair in needed], blocks).outs))
    return [merged[pair] for pair in pairs]


def without_branching(test: Atom, a: Atom, b: Atom) -> Atom | None:
    """`a if test else b`, where neither is computed in its branch and choosing is trivial."""
    if a == b:
        return a
    if {a, b} == {TRUE, FALSE}:
        return test if a == TRUE else ~test
    if a.type.is_scalar and a.type != OBJECT and is_visible(a) and is_visible(b):
        return PRIMITIVES["select"](test, a, b)
    return None


def either(a: Atom, b: Atom) -> Inferred:
    assert a.type == b.type, (a.type, b.type)
    return a.type, [m if m == n and is_visible(m) else None for m, n in zip(a.shape, b.shape)]


def _kept_extents(init: Atom, varying: Sequence[int]) -> list[Atom | None]:
    return [None if axis in varying else n for axis, n in enumerate(init.shape)]


def carried_parameter(init: Atom, name: str = "", varying: tuple[int, ...] = ()) -> Var:
    """A parameter of the current block that starts as `init`, and keeps its extents unless `varying`."""
    varying = (0,) if init.type.is_list else varying
    param = parameter(init.type, name, _kept_extents(init, varying))
    param.varying = varying
    return param


def _carried_parameters(inits: Atoms, like: Sequence[Var | None]) -> list[Var]:
    models = [*like, *[None] * len(inits)]
    return [
        carried_parameter(init, model.name, model.varying) if model else carried_parameter(init)
        for init, model in zip(inits, models)
    ]


def index_parameter(start: Atom, stop: Atom, step: int, name: str = "") -> Var:
    index = parameter(INT, name)
    last = integers.offset(stop, -1 if step > 0 else 1)
    integers.bound(index, *(([start], [last]) if step > 0 else ([last], [start])))
    return index


def close_loop(start: Atom, stop: Atom, step: int, inits: Atoms, body: Block) -> list[Atom]:
    results = [(init.type, _kept_extents(init, p.varying)) for init, p in zip(inits, body.params[1:])]
    return list(append(LOOP, [start, stop, *inits], {"step": step}, results, [body]).outs)


def loop(
    start: Any,
    stop: Any,
    inits: Sequence[Any],
    body: Callable[..., Sequence[Any]],
    step: int = 1,
    like: Sequence[Var | None] = (),
    index_name: str = "",
) -> list[Atom]:
    """`body(index, *carried)` gives (go on?, *carried). `like` lends names and varying axes."""
    start, stop, atoms = as_atom(start), as_atom(stop), [as_atom(init) for init in inits]
    if integers.at_most(stop, start) if step > 0 else integers.at_most(start, stop):
        return atoms
    if integers.difference(stop, start) == step:
        return [as_atom(result) for result in body(start, *atoms)[1:]]
    with inside(child_block()) as block:
        index = index_parameter(start, stop, step, index_name)
        block.results = [as_atom(result) for result in body(index, *_carried_parameters(atoms, like))]
    return close_loop(start, stop, step, atoms, block)


def opaque(types: Sequence[Type]) -> list[Inferred]:
    return [(type, [None] * type.rank) for type in types]


def recursion(inits: Atoms, body: Callable[..., Atoms], like: Sequence[Var | None] = ()) -> list[Atom]:
    """`body(target, *params)` gives the results, and may call `recur(target, ...)`."""
    with inside(child_block()) as block:
        block.results = list(body(block, *_carried_parameters(inits, like)))
    return list(append(REC, inits, {}, opaque([result.type for result in block.results]), [block]).outs)


def recur(target: Block, args: Atoms, types: Sequence[Type]) -> list[Atom]:
    return list(append(RECUR, args, {"target": target}, opaque(types)).outs)
