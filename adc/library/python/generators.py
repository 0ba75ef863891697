"""The methods of generators, for those that are used as coroutines."""

from __future__ import annotations

from types import GeneratorType
from typing import Any

from adc.library.python.iterators import END
from adc.specializer import iteration, paths
from adc.specializer.machine import Machine
from adc.specializer.registry import intrinsic, member
from adc.specializer.values import Value


@intrinsic
def resumed(m: Machine, generator: Value, thrown: Value, sent: Value = None) -> Value:
    """Its next item, or END."""
    return paths.converge(
        m, lambda end: iteration.advance(m, generator, lambda: paths.park(m, end, END), thrown, sent)
    )


def _unless_ended(item: Any) -> Any:
    if item is END:
        raise StopIteration
    return item


@member(GeneratorType, "send")
def _send(generator: Any, value: Any, /) -> Any:
    return _unless_ended(resumed(generator, None, value))


@member(GeneratorType, "throw")
def _throw(generator: Any, exception: Any, /) -> Any:
    return _unless_ended(resumed(generator, exception() if isinstance(exception, type) else exception))


@member(GeneratorType, "close")
def _close(generator: Any) -> None:
    try:
        item = resumed(generator, GeneratorExit())
    except GeneratorExit:
        return
    if item is not END:
        raise RuntimeError("generator ignored GeneratorExit")
