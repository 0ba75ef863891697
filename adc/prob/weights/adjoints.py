"""A function that adc differentiates, in the form of a circuit, so that `evaluate` takes it to any order."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adc import vjp

Function = Callable[..., Any]


def pullback(function: Function, order: int) -> Function:
    """Of `function(sizes, parts, flat)`. Each order's `flat` is the one below's, and then its cotangents."""
    if not order:
        return function
    below = pullback(function, order - 1)

    def pull(sizes: Any, parts: tuple[Any, ...], flat: Any) -> Any:
        size = sizes[-1]
        return vjp(lambda given: below(sizes[:-1], parts, given), flat[:size])[1](flat[size:])[0]

    return pull


@dataclass(frozen=True)
class Differentiable:
    value: Function  # of the numbers
    pull: Function  # of `(sizes, flat)`, with a size for each order
    sizes: tuple[int, ...]  # of the results, of the numbers, and of each adjoint's numbers

    @functools.cached_property
    def adjoint(self) -> Differentiable:
        return replace(self, sizes=(*self.sizes, self.sizes[-1] + self.sizes[-2]))

    def solve(self, flat: Any) -> Any:
        return self.pull(np.array(self.sizes[1:-1]), flat) if len(self.sizes) > 2 else self.value(flat)
