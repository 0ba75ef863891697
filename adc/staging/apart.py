"""For libraries with large kernels: calls that are not inlined.

An inlined kernel is compiled again for each call, and for each derivative that a solver takes of it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from adc.ir.nodes import Atom, Primitive
from adc.ir.types import FLOAT
from adc.primitives.matrices import total
from adc.primitives.reductions import MATMUL
from adc.specializer import arrays
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import scalar
from adc.staging.hooks import for_any_sizes, in_python
from adc.staging.sizes import is_for_a_file
from adc.transforms import jit
from adc.transforms.control import compiling, stop_gradient

F = TypeVar("F", bound=Callable[..., Any])


def apart(*results: tuple[str, int]) -> Callable[[F], F]:
    """A pure function that is compiled by itself: once for all callers and sizes, and only if it is reached.

    A call costs a few microseconds, and passes no derivative. `results` are as for `in_python`.
    """

    def wrap(function: F) -> Any:
        compiled = functools.cache(lambda: for_any_sizes(jit(function)))
        called = in_python(*results)(lambda *args: compiled()(*args))

        def call(*args: Any) -> Any:
            if is_for_a_file() or not compiling():
                return function(*args)
            return tuple([each if each.ndim else each[()] for each in called(*stop_gradient(args))])

        return call

    return wrap


class Smooth(Protocol):
    """A pure function from a float64 vector to a float, whose derivatives are compiled elsewhere."""

    def value(self, x: np.ndarray) -> float: ...

    def slopes(self, x: np.ndarray, *directions: np.ndarray) -> np.ndarray:
        """The gradient, differentiated along each of the directions in turn."""


def _each_left_out(directions: Sequence[Atom]) -> list[list[Atom]]:
    return [[*directions[:k], *directions[k + 1 :]] for k in range(len(directions))]


def _jvp(results: Any, tangents: Sequence[Any], function: Atom, x: Atom, *directions: Atom) -> list[Atom]:
    kept = [directions, *_each_left_out(directions)]
    return [
        total(
            *[tangent and _SLOPES(function, x, *rest, tangent) for rest, tangent in zip(kept, tangents[1:])]
        )
    ]


def _transpose(bars: Any, bar: Atom, function: Atom, x: Atom, *directions: Atom) -> None:
    """A derivative is symmetric in its directions, and a cotangent is one more."""
    for direction, rest in zip(directions, _each_left_out(directions)):
        bars.add(direction, lambda rest=rest: _SLOPES(function, x, *rest, bar))


_SLOPES = Primitive(
    "slopes_apart",
    lambda function, x, *directions: (x.type, x.shape),
    lambda *operands: "{0}.slopes(" + ", ".join(f"{{{k}}}" for k in range(1, len(operands))) + ")",
    jvp=_jvp,
    linear=slice(2, None),
    transpose=_transpose,
    costly=True,
)
_VALUE = Primitive(
    "value_apart",
    lambda function, x: (FLOAT, ()),
    "{0}.value({1})",
    jvp=lambda results, tangents, function, x: [MATMUL(_SLOPES(function, x), tangents[1], chain=True)],
    costly=True,
)


def call_apart(function: Smooth, x: np.ndarray) -> float:
    """`function.value(x)`, to any order. In compiled code, `function` is a result of `in_python`."""
    return function.value(x)


implements(call_apart)(intrinsic(lambda m, function, x: scalar(_VALUE(function.atom, arrays.read(m, x)))))
