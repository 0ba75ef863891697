"""The LLVM text for vectors: scalar instructions widened, and memory that is accessed under a mask."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from adc.backends.native.llvm import scalars
from adc.backends.native.llvm.function import Function
from adc.backends.native.parallel.variation import LANES

MASK = f"<{LANES} x i1>"
EVERY_LANE = "splat (i1 true)"
_TYPE = r"\b(?:i1|i8|i16|i32|i64|float|double)\b"


def vector(type: str) -> str:
    return f"<{LANES} x {type}>"


def suffix(type: str) -> str:
    """How an intrinsic's name spells a vector of this type."""
    return f"v{LANES}" + {"double": "f64", "float": "f32", "ptr": "p0"}.get(type, type)


def steps(stride: int) -> str:
    return f"<{', '.join(f'i64 {stride * lane}' for lane in range(LANES))}>"


@functools.cache
def widened(template: str) -> str | None:
    """A template of `scalars` for vectors; None if it calls the C library."""
    if re.search(r"@(?!llvm\.)", template):
        return None

    def widen(line: str) -> str:
        last = ""

        def token(found: re.Match[str]) -> str:
            nonlocal last
            if found["type"]:
                last = found["type"]
                return vector(last)
            if found["name"]:
                return f"{found['name']}.v{LANES}{found['suffix']}"
            return f"splat ({last} {found['number']})" if found["number"] else found[0]

        kept = r"i1 false\)|extractvalue|\.pair, 1"
        name, number = r"(?P<name>@[\w.]+)\.(?P<suffix>[fi]\d+)", r"(?<= )(?P<number>-?\d[\d.]*)"
        return re.sub(f"{kept}|{name}|(?P<type>{_TYPE})|{number}", token, line)

    return "\n".join(map(widen, template.splitlines()))


def call(code: Function, result: str, name: str, *operands: tuple[str, str], flags: str = "") -> str:
    """Declares and calls an intrinsic. Each operand is a type and a value."""
    code.module.declarations[f"declare {result} @llvm.{name}({', '.join(t for t, _ in operands)})"] = None
    text = f"call {flags} {result} @llvm.{name}({', '.join(f'{t} {value}' for t, value in operands)})"
    if result != "void":
        return code.let(text)
    code.do(text)
    return ""


def splat(code: Function, type: str, value: str) -> str:
    if not value.startswith("%"):
        return f"splat ({type} {value})"
    first = code.let(f"insertelement {vector(type)} poison, {type} {value}, i64 0")
    return code.let(
        f"shufflevector {vector(type)} {first}, {vector(type)} poison, {vector('i32')} zeroinitializer"
    )


def select(code: Function, mask: str, type: str, chosen: str, other: str) -> str:
    return code.let(f"select {MASK} {mask}, {vector(type)} {chosen}, {vector(type)} {other}")


def both(code: Function, mask: str, test: str) -> str:
    return select(code, mask, "i1", test, "zeroinitializer")


def first_lanes(code: Function, count: str) -> str:
    return code.let(f"icmp slt {vector('i64')} {steps(1)}, {splat(code, 'i64', count)}")


def any_lane(code: Function, mask: str) -> str:
    return code.let(f"icmp ne i{LANES} {code.let(f'bitcast {MASK} {mask} to i{LANES}')}, 0")


def reduce(code: Function, way: str, type: str, values: str) -> str:
    """`way` is as LLVM names it."""
    return call(code, type, f"vector.reduce.{way}.{suffix(type)}", (vector(type), values))


def add_up(code: Function, type: str, start: str, values: str, in_order: bool = False) -> str:
    name, flags = f"vector.reduce.fadd.{suffix(type)}", "" if in_order else scalars.RELAXED
    return call(code, type, name, (type, start), (vector(type), values), flags=flags)


def _or_spare(code: Function, places: str, mask: str) -> str:
    """Lanes that are off get a cell on the stack, since a mask would cost a branch for each lane."""
    if mask == EVERY_LANE:
        return places
    return select(code, mask, "ptr", places, splat(code, "ptr", code.cell("i64")))


def load(code: Function, type: str, place: str, scattered: bool, mask: str) -> str:
    """`place` is a vector of addresses if `scattered`, and otherwise the address of the first lane."""
    name, pointer = f"load.{suffix(type)}.p0", "ptr"
    if scattered:
        name, pointer = f"gather.{suffix(type)}.{suffix('ptr')}", vector("ptr")
        place, mask = _or_spare(code, place, mask), EVERY_LANE
    operands = (pointer, place), ("i32", "1"), (MASK, mask), (vector(type), "zeroinitializer")
    return call(code, vector(type), f"masked.{name}", *operands)


def load_spaced(code: Function, type: str, place: str, stride: int, mask: str) -> str:
    """Every `stride`-th element from the address of the first lane."""
    count = LANES * stride
    wide, name = f"<{count} x {type}>", f"masked.load.{suffix(type).replace(f'v{LANES}', f'v{count}')}.p0"
    wanted = shuffle(code, MASK, mask, [LANES if k % stride else k // stride for k in range(count)])
    values = call(
        code, wide, name, ("ptr", place), ("i32", "1"), (f"<{count} x i1>", wanted), (wide, "zeroinitializer")
    )
    return shuffle(code, wide, values, range(0, count, stride))


def shuffle(code: Function, type: str, values: str, picks: Sequence[int]) -> str:
    """A pick just past the end of the vector gives zero."""
    order = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
    return code.let(f"shufflevector {type} {values}, {type} zeroinitializer, {order}")


def store(code: Function, type: str, values: str, place: str, scattered: bool, mask: str) -> None:
    name, pointer = f"store.{suffix(type)}.p0", "ptr"
    if scattered:
        name, pointer = f"scatter.{suffix(type)}.{suffix('ptr')}", vector("ptr")
        place, mask = _or_spare(code, place, mask), EVERY_LANE
    call(code, "void", f"masked.{name}", (vector(type), values), (pointer, place), ("i32", "1"), (MASK, mask))
