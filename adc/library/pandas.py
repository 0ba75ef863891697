"""A Series or a DataFrame is the array of its values. This refuses what labels would make differ."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from adc.library.numpy.operands import data
from adc.specializer import arrays, calls, host, registry
from adc.specializer.heap import Instance
from adc.specializer.inputs import is_numeric
from adc.specializer.machine import Machine
from adc.specializer.quote import call
from adc.specializer.registry import imports, intrinsic, member, raw_intrinsic
from adc.specializer.values import UNBOUND, Array, Partial, Ref, Value

_LABELLED = (pd.Series, pd.DataFrame)


def labels_are_positions(series):  # type: ignore[no-untyped-def]  # pasted into generated files
    return series.index.equals(pd.RangeIndex(len(series)))


def reorders(a, b):  # type: ignore[no-untyped-def]  # pasted into generated files
    return len(a) == len(b) and not a.index.equals(b.index) and a.index.isin(b.index).all()


def _addresses(m: Machine) -> list[int]:
    return [address for address, real in m.outside.objects.items() if isinstance(real, _LABELLED)]


def _original(m: Machine, array: Array) -> Any:
    """The pandas object that an array is the whole of, if any."""
    real = None if array.view else m.outside.objects.get(array.buffer.address)
    return real if isinstance(real, _LABELLED) else None


@imports(*_LABELLED)
def _import(m: Machine, value: Any, read: Any) -> Value:
    outside, source = m.outside, read.source
    for address in _addresses(m):
        if source and (other := outside.sources[address]):
            if reorders(value, outside.objects[address]):
                raise m.error(
                    f"`{source.label}` and `{other.label}` have the same labels in different orders",
                    "adc pairs values by position. Align them first, or pass .to_numpy().",
                )
            reason = f"{source.label} and {other.label} are in the same order"
            outside.guard(reason, "not ", call(reorders, source.code, other.code))
    if source:
        outside.guard_type(source, type(value))
    if is_numeric(np.asarray(value).dtype):
        return outside.array_like(value, source)
    if isinstance(value, pd.DataFrame):
        return outside.stand_in(value, source, lambda: Instance(Columns, {}))
    return NotImplemented


def _column(m: Machine, frame: Ref, name: Value) -> Value:
    real, source = m.outside.objects[frame.address], m.outside.sources[frame.address]
    if not isinstance(name, str) or name not in real.columns:
        raise m.error(
            "inside compiled code, a DataFrame only gives one column by its name",
            f"Select anything else before the call. The columns are {list(real.columns)!r:.200}.",
        )
    return m.outside.take(real[name], m.outside.item(source, name))


class Columns:
    """A DataFrame that is no matrix, because some of its columns do not hold numbers."""

    __getitem__ = __getattr__ = intrinsic(_column)

    @intrinsic
    def __len__(m: Any, frame: Ref) -> Value:
        real, source = m.outside.objects[frame.address], m.outside.sources[frame.address]
        return m.outside.take(
            len(real), m.outside.part(source, lambda code: call(len, code), ".size"), bare=True
        )


@intrinsic
def _values(m: Machine, array: Array, dtype: Value = None) -> Value:
    return calls.call(m, np.asarray, arrays.new(m, data(m, array)), dtype)


@member(np.ndarray, "__getattr__")
@intrinsic
def _attribute(m: Machine, array: Array, name: str) -> Value:
    real = _original(m, array)
    if _addresses(m) and name in ("values", "iloc", "iat", "to_numpy"):
        return Partial(_values, (array,)) if name == "to_numpy" else calls.call(m, _values, array)
    if isinstance(real, pd.DataFrame) and name in real.columns:
        return _column(m, array.buffer, name)
    return host.evaluate(m, getattr, array, name) if real is not None and hasattr(real, name) else UNBOUND


def _subscript(m: Machine, array: Array, key: Value) -> Value:
    real = _original(m, array)
    if real is None or type(key) is slice:
        return UNBOUND
    if isinstance(real, pd.DataFrame):
        return _column(m, array.buffer, key)
    if type(key) is Array and arrays.dtype(m, key) == "bool":
        return UNBOUND
    if labels_are_positions(real):
        if source := m.outside.sources[array.buffer.address]:
            m.outside.guard(f"{source.label} has the default index", call(labels_are_positions, source.code))
        return UNBOUND
    raise m.error(
        "this looks up a Series by label, and adc has only its values",
        "Use .iloc or .to_numpy(), or look it up before the call.",
    )


def _spread(m: Machine, array: Array, *args: Value, **kwargs: Value) -> Value:
    if _addresses(m) and "ddof" not in kwargs:
        raise m.error(
            "pandas and NumPy divide by different counts here, and this function uses both",
            "Pass ddof=1 for pandas' meaning, or ddof=0 for NumPy's.",
        )
    return UNBOUND


def _intercept(name: str, check: Any) -> None:
    """Where the user's own code calls this method of arrays, `check` answers unless it gives UNBOUND."""
    usual = registry.MEMBERS[np.ndarray, name]

    def method(m: Machine, array: Value, *args: Value, **kwargs: Value) -> Value:
        is_users = type(array) is Array and not m.frame.function.namespace.trusted
        answer = check(m, array, *args, **kwargs) if is_users else UNBOUND
        return (
            calls.apply(m, m.outside.take(usual, None), [array, *args], kwargs)
            if answer is UNBOUND
            else answer
        )

    member(np.ndarray, name)(raw_intrinsic(method))


_intercept("__getitem__", _subscript)
_intercept("std", _spread)
_intercept("var", _spread)
