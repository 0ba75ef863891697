"""Writes to outside state, as statements that the caller runs once the program has finished."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from adc.ir.code import Code, Named, attribute
from adc.specializer import arrays
from adc.specializer.heap import Box, Buffer, Instance, Table
from adc.specializer.machine import Machine
from adc.specializer.quote import call
from adc.specializer.values import UNBOUND, Array, Ref, Value


def write_back(target, values):  # type: ignore[no-untyped-def]  # pasted into generated files
    if isinstance(target, dict | set):
        target.clear()
        target.update(values)
    elif hasattr(target, "appendleft"):
        target.clear()
        target.extend(values)
    elif isinstance(target, list) or target.flags.writeable or target.tobytes() != values.tobytes():
        target[:] = values  # a read-only array is only an error if the write really happened


def changed(m: Machine) -> list[int]:
    heap = m.state.heap
    pools = {pool.address for pool in m.pools.values()}
    return [
        a for a in sorted(heap.keys() - pools) if m.outside.owns(a) and heap[a] is not m.outside.content(a)
    ]


def _is_stand_in(content: Any) -> bool:
    return type(content) is Instance and hasattr(content.cls, "stands_for")


def writes(m: Machine) -> Iterator[tuple[Code, Value, Code]]:
    """Each write as the source before its value, the value, and the source after it."""
    outside = m.outside
    # A stand-in is made from the objects that it holds, so those are written first.
    for address in sorted(changed(m), key=lambda address: _is_stand_in(m.load(Ref(address)))):
        content, source = m.load(Ref(address)), outside.sources[address]
        if type(content) is Box and content.value is UNBOUND:
            raise m.error(
                "deleting a variable outside the function is not supported", "Set it to None instead."
            )
        if address in outside.places:
            owner, name = outside.places[address]
            if isinstance(owner, dict) and not outside.standalone:
                yield Code.of(Named(owner), f"[{name!r}] = "), content.value, Code.of()
            else:
                if outside.standalone:
                    m.decide(m.knowledge.written, name)
                yield Code.of(attribute(outside.holder(owner), name), " = "), content.value, Code.of()
            continue
        if source is None:
            raise m.error(
                "the function changes an object that a generated file could not reach",
                "Pass the object as an argument, or keep it in a module-level variable.",
            )
        _keep_apart(m, address)
        if type(content) is Box:
            yield Code.of(source.code, ".cell_contents = "), content.value, Code.of()
        elif _is_stand_in(content):
            yield Code.of(Named(write_back), "(", source.code, ", "), m.allocate(content), Code.of(")")
        elif type(content) is Instance:
            for name, value in content.attributes.items():
                if value is not outside.attribute(outside.content(address), name) and value is not UNBOUND:
                    yield Code.of("object.__setattr__(", source.code, f", {name!r}, "), value, Code.of(")")
        elif type(content) is Buffer:
            if not isinstance(real := outside.objects[address], np.ndarray):
                raise m.error(
                    f"`{source.label}` is written, and adc only reads a {type(real).__name__}",
                    "Write to a copy, made with np.array.",
                )
            copy = arrays.new(m, arrays.read(m, Array(Ref(address))))
            target = Code.of(source.code, "" if content.shape else "[None]")
            yield Code.of(Named(write_back), "(", target, ", "), copy, Code.of(")")
        else:
            plain = (
                Table(dict, content.entries) if type(content) is Table and content.cls is not set else content
            )
            yield Code.of(Named(write_back), "(", source.code, ", "), plain, Code.of(")")


def _keep_apart(m: Machine, written: int) -> None:
    """Guard that no other object that the program has reached is, or overlaps, this one."""
    outside = m.outside
    real: Any = outside.objects[written]
    source = outside.sources[written]
    assert source
    for address, other in list(outside.sources.items()):
        if other is None or address == written or type(outside.objects[address]) is not type(real):
            continue
        reason = f"{source.label} and {other.label} are separate"
        if not isinstance(real, np.ndarray):
            outside.guard(reason, source.code, " is not ", other.code)
        elif np.shares_memory(real, outside.objects[address]):
            raise m.error(
                f"`{source.label}` is written, and shares memory with `{other.label}`",
                "Pass the whole array and slice it inside the function, or pass a copy.",
            )
        else:
            outside.guard(reason, "not ", call(np.shares_memory, source.code, other.code))
