"""The discrete Fourier transform."""

from __future__ import annotations

from typing import Any

import numpy as np

from adc.ir.nodes import ZERO, Atom, Const, Primitive
from adc.ir.types import INT
from adc.primitives.arrays import FIRST_TWO, INDEX, shaped_like


def fourier_pairs(re, im, axis):  # type: ignore[no-untyped-def]  # pasted into generated files
    numbers = np.empty(re.shape, np.result_type(re.dtype, np.complex64))
    numbers.real, numbers.imag = re, im
    return np.fft.fft(numbers, axis=axis, out=numbers)[..., None].view(re.dtype)


def transform(re: Atom, im: Atom, axis: int) -> tuple[Atom, Atom]:
    """The parts of the unscaled transform of `re + i im`. With parts swapped in and out it runs backward."""
    pairs = FFT(re, im, axis=axis)
    return _part(pairs, 0), _part(pairs, 1)


def _part(pairs: Atom, which: int) -> Atom:
    whole = [atom for n in pairs.shape[:-1] for atom in (ZERO, n)]
    return INDEX(pairs, *whole, Const(which, INT), steps=(1,) * (pairs.type.ndim - 1) + (0,))


def _transpose(bars: Any, bar: Atom, re: Atom, im: Atom, axis: int) -> None:
    im_bar, re_bar = transform(_part(bar, 1), _part(bar, 0), axis)
    bars.add(re, lambda: re_bar)
    bars.add(im, lambda: im_bar)


# Of two float arrays of one shape, along an axis that is not empty. A new last axis holds the two parts.
FFT = Primitive(
    "fft",
    lambda re, im, axis: shaped_like(re, (*re.shape, Const(2, INT))),
    lambda re, im, axis: f"{{2}}({{0}}, {{1}}, {axis})",
    helper=fourier_pairs,
    linear=FIRST_TWO,
    transpose=_transpose,
    costly=True,
)
