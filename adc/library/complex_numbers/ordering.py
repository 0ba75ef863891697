"""Sorting complex numbers, by real and then imaginary part, as programs do with eigenvalues."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.library.complex_numbers.dispatch import for_complex
from adc.library.complex_numbers.values import pack


@for_complex(np.sort)
def sort(a: Any, axis: Any = -1) -> Any:
    z = np.asarray(a)
    order = np.argsort(z, axis)
    return pack(np.take_along_axis(z.real, order, axis), np.take_along_axis(z.imag, order, axis))


def _end_of_order(position: int, *originals: Any) -> None:
    @for_complex(*originals)
    def extreme(a: Any, axis: Any = None) -> Any:
        ordered = np.moveaxis(sort(a, axis), axis or 0, 0)
        return np.where(np.isnan(ordered[-1]), ordered[-1], ordered[position])[()]


_end_of_order(0, np.min, np.amin)
_end_of_order(-1, np.max, np.amax)
