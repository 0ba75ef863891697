"""What only the interpreter can do or say: text, clocks, loggers, identities and hashes."""

from __future__ import annotations

import logging
import time
import typing
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from adc.ir.types import FLOAT, INT
from adc.specializer import calls, exceptions, host, iteration, opaques, tables
from adc.specializer.heap import Instance
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic, member
from adc.specializer.values import Abstract, Array, Opaque, Ref, Value, is_number

for _name in ("time", "perf_counter", "monotonic", "process_time"):
    for _clock, _type in ((getattr(time, _name), FLOAT), (getattr(time, f"{_name}_ns"), INT)):
        implements(_clock)(
            intrinsic(lambda m, *, clock=_clock, type=_type: opaques.evaluate(m, clock, type=type))
        )

implements(typing.cast)(lambda typ, val: val)


@implements(logging.getLogger)
@intrinsic
def _get_logger(m: Machine, name: Value = None) -> Value:
    return replace(opaques.evaluate(m, logging.getLogger, name), cls=logging.Logger)


@intrinsic
def _joined_at_once(m: Machine, separator: Value, pieces: Value) -> Value:
    items = iteration.fixed_items(m, pieces)
    if items is None and type(pieces) is not Opaque:
        return None
    return host.call(m, str.join, (separator, pieces if items is None else tuple(items)), {})


@member(str, "join")
def _join(separator: str, pieces: Any, /) -> str:
    text = _joined_at_once(separator, pieces)
    if text is None:
        text, gap = "", ""
        for piece in pieces:
            text, gap = "".join((text, gap, piece)), separator
    return text


def _text_method(name: str, result: Any) -> Any:
    """A method whose result keeps its type when the string is only known at run time."""
    method = getattr(str, name)

    def run(m: Machine, *args: Value, **kwargs: Value) -> Value:
        found = host.call(m, method, args, kwargs)
        if type(found) is not Opaque:
            return found
        return replace(found, cls=str) if result is str else calls.call(m, result, found)

    return intrinsic(run)


for _result, _names in {
    str: "capitalize center ljust lower lstrip removeprefix removesuffix replace rjust "
    "rstrip strip title upper zfill",
    int: "count find index rfind",
    bool: "endswith isalpha isdigit startswith",
}.items():
    for _name in _names.split():
        member(str, _name)(_text_method(_name, _result))


class _Identity:
    """`id(of)`. Objects have no address here, so it can only be compared, or be a key."""

    stands_for, export = int, staticmethod(id)

    def __init__(self, of: Any):
        self.of = of

    def __eq__(self, other: Any) -> Any:
        return self.of is other.of if hasattr(other, "of") else _not_a_number()

    @staticmethod
    def hashable(m: Machine, of: Value) -> Hashable:
        if type(of) is Array and not of.view:
            of = of.buffer
        if type(of) is not Ref:
            return _Identity, tables.hashable(m, of)
        m.insist_on_identity(of)
        return _Identity, of


@intrinsic
def _not_a_number(m: Machine, *operands: Value) -> Value:
    raise m.error(
        "id() is not a number in compiled code", "Compare objects with `is`, or number them yourself."
    )


for _name in "lt le gt ge add radd sub rsub mul rmul mod floordiv and rshift xor int index".split():
    setattr(_Identity, f"__{_name}__", _not_a_number)


@implements(id)
@intrinsic
def _id(m: Machine, value: Value) -> Value:
    if is_number(value) or isinstance(value, tuple):
        raise m.error(f"a {m.describe(value)} has no identity in compiled code", "Compare values instead.")
    return m.allocate(Instance(_Identity, {"of": value}))


@implements(hash)
@intrinsic
def _hash(m: Machine, value: Value) -> Value:
    cls = m.class_of(value)
    if cls and getattr(cls, "stands_for", cls).__hash__ is None:
        exceptions.fail(m, TypeError, f"unhashable type: '{m.describe(value)}'")
    if not _hashes_by_value(m, value):
        raise m.error(
            "the hash of this object is its address, which compiled code does not have", "Define __hash__."
        )
    return opaques.evaluate(m, hash, value, type=INT)


def _hashes_by_value(m: Machine, value: Value) -> bool:
    if isinstance(value, tuple):
        return all(_hashes_by_value(m, item) for item in value)
    if type(value) is Opaque or not isinstance(value, Abstract):
        return True
    return m.class_of(value).__hash__ is not object.__hash__
