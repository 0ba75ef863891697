"""The sliding dot product of two vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from adc.ir.nodes import Atom, Const, Primitive
from adc.primitives.arrays import FIRST_TWO, FULL, UPDATE
from adc.primitives.matrices import total
from adc.primitives.reductions import flip


def correlate(a, v):  # type: ignore[no-untyped-def]  # pasted into generated files
    """A correlation in which an exact zero wins over an infinity or a NaN."""
    result = np.correlate(a, v)
    for k in np.flatnonzero(np.isnan(result)):
        window = a[k : k + len(v)]
        result[k] = np.where((window == 0) | (v == 0), 0, window * v).sum()
    return result


def _jvp(results: Any, tangents: Sequence[Any], a: Atom, v: Atom, chain: bool) -> list[Atom]:
    da, dv = tangents
    return [total(da and CORRELATE(da, v, chain=True), dv and CORRELATE(a, dv, chain=True))]


def _transpose(bars: Any, bar: Atom, a: Atom, v: Atom, chain: bool) -> None:
    def spread() -> Atom:
        margin = v.shape[0] - 1
        padded = UPDATE(
            FULL(Const(0, a.type.element), a.shape[0] + margin), bar, margin, *bar.shape, steps=(1,)
        )
        return CORRELATE(padded, flip(v, 0), chain=True)

    bars.add(a, spread)
    bars.add(v, lambda: CORRELATE(a, bar, chain=True))


# correlate(a, v): wherever `v`, which is not empty, fits inside `a`. For `chain`, see SCALE.
CORRELATE = Primitive(
    "correlate",
    lambda a, v, chain: (a.type, [a.shape[0] - v.shape[0] + 1]),
    lambda a, v, chain: "{2}({0}, {1})" if chain else "np.correlate({0}, {1})",
    helper=correlate,
    jvp=_jvp,
    linear=FIRST_TWO,
    transpose=_transpose,
    costly=True,
)
