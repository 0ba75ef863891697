"""A write to nearly all of an array, as elements that are computed where they are used.

The shifted slices of a stencil or its adjoint then make one loop that gathers, not a sweep for each.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from adc.backends.native.instructions import BELOW
from adc.backends.native.lowering.arrays import Array, Computed, Index, Shape, static_size
from adc.backends.native.lowering.loops import Combine, indexable
from adc.backends.native.lowering.views import broadcast
from adc.ir import control
from adc.ir.nodes import ONE, TRUE, ZERO, Atom, Const
from adc.primitives.arithmetic import AND, MAXIMUM, SELECT
from adc.primitives.arrays import covers_most, window

_LEAST_SIZE = 256  # of an array whose size is known


def is_overlay(a: Array, where: Sequence[Atom], steps: Sequence[int]) -> bool:
    """Also for one element of a vector that is not in memory, such as a boundary value."""
    is_end = a.type.ndim == 1 and tuple(steps) == (0,) and not a.reads and not a.cost
    return static_size(a.shape) >= _LEAST_SIZE and (is_end or covers_most(a, where, steps))


def overlay(
    a: Array, value: Atom, where: Sequence[Atom], steps: Sequence[int], combine: Combine | None
) -> Array:
    spans = [(start, count if step else ONE) for start, count, step in window(where, steps)]
    source = indexable(broadcast(value, [count for _, count in spans]))

    def element(index: Index) -> Atom:
        inner = [position - start for position, (start, _) in zip(index, spans)]
        old = a.at(index)
        new = lambda: [combine(old, source.at(inner)) if combine else source.at(inner)]
        return control.branch(_is_inside(inner, [count for _, count in spans]), new, lambda: [old])[0]

    return Computed(a.type.dtype, a.shape, element, [a, source], cost=1)


def _is_inside(index: Index, shape: Shape) -> Atom:
    """One comparison along the last axis, since to combine masks costs more than to make them."""
    tests = [AND(position >= 0, position < count) for position, count in zip(index, shape)]
    if isinstance(tests[-1], Const) or isinstance(index[-1], Const):
        return functools.reduce(AND, tests)
    return BELOW(index[-1], SELECT(functools.reduce(AND, tests[:-1], TRUE), MAXIMUM(shape[-1], ZERO), ZERO))
