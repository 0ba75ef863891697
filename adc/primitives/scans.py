"""Products and running operations. No rule here divides, so all are exact at zeros, to any order."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adc.ir.nodes import ONE, ZERO, Atom, Const, Primitive
from adc.primitives.arithmetic import EQ, MAXIMUM, MINIMUM, MUL, PLUS, SCALE, SELECT
from adc.primitives.arrays import FULL, INDEX, SHAPED, shaped_like
from adc.primitives.functions import EXP
from adc.primitives.joining import CONCATENATE, span
from adc.primitives.reductions import SUM, flip


def delayed(a: Atom, axis: int, first: float) -> Atom:
    """Each element moved one place on along an axis, with `first` in the gap."""
    n, steps = a.shape[axis], (1,) * a.type.ndim
    gap = FULL(Const(first, a.type.element), *a.shape[:axis], MINIMUM(n, ONE), *a.shape[axis + 1 :])
    rest = INDEX(a, *span(a.shape, axis, ZERO, MAXIMUM(n - 1, ZERO)), steps=steps)
    return SHAPED(CONCATENATE(gap, rest, axis=axis), *a.shape)


def linear_recurrence(a, b, axis):  # type: ignore[no-untyped-def]  # pasted into generated files
    """y[i] = a[i] * y[i - 1] + b[i], by joining steps in pairs. A zero factor wins over inf and NaN."""
    a, y = np.moveaxis(a, axis, 0).copy(), np.moveaxis(b, axis, 0).copy()
    n = len(y)
    gaps = [1 << k for k in range(n.bit_length() - 1)]
    for first, gap in [(2 * g - 1, g) for g in gaps] + [(3 * g - 1, g) for g in reversed(gaps)]:
        late, early = slice(first, n, 2 * gap), slice(first - gap, n - gap, 2 * gap)
        y[late] += np.where((a[late] == 0) | (y[early] == 0), 0, a[late] * y[early])
        a[late] = np.where((a[late] == 0) | (a[early] == 0), 0, a[late] * a[early])
    return np.moveaxis(y, 0, axis)


def _jvp_recurrence(results: Sequence[Atom], tangents: Any, a: Atom, b: Atom, axis: int) -> list[Atom]:
    da, driving = tangents
    if da is not None:
        through_a = SCALE(da, delayed(results[0], axis, 0))
        driving = through_a if driving is None else PLUS(through_a, driving)
    return [RECURRENCE(a, driving, axis=axis)]


def _transpose_recurrence(bars: Any, bar: Atom, a: Atom, b: Atom, axis: int) -> None:
    bars.add(b, lambda: flip(RECURRENCE(delayed(flip(a, axis), axis, 0), flip(bar, axis), axis=axis), axis))


# y[i] = a[i] * y[i - 1] + b[i] along an axis, from y[0] = b[0]. The operands have one shape, and the
# products are the chain rule's.
RECURRENCE = Primitive(
    "recurrence",
    lambda a, b, axis: (b.type, b.shape),
    lambda a, b, axis: f"{{2}}({{0}}, {{1}}, {axis})",
    helper=linear_recurrence,
    jvp=_jvp_recurrence,
    linear=slice(1, 2),
    transpose=_transpose_recurrence,
    costly=True,
)


def _running(name: str, numpy: str, identity: float, partials: Sequence[Any]) -> Primitive:
    """y[i] = f(y[i - 1], a[i]), given the partial derivatives of f."""

    def jvp(results: Sequence[Atom], tangents: Sequence[Atom], a: Atom, axis: int) -> list[Atom]:
        before = delayed(results[0], axis, identity)
        carried, entering = (partial(results[0], before, a) for partial in partials)
        return [RECURRENCE(carried, SCALE(entering, tangents[0]), axis=axis)]

    spell = lambda a, axis: f"{numpy}({{0}}, axis={axis})"
    return Primitive(name, lambda a, axis: (a.type, a.shape), spell, jvp=jvp, costly=True)


def _weight(position: int) -> Callable[..., Atom]:
    def partial(y: Atom, *terms: Atom) -> Atom:
        return EXP(SELECT(EQ(y, -math.inf), -math.inf, terms[position] - y))

    return partial


# Like sums, products are of floats, int64 or uint64.
CUMPROD = _running("cumprod", "np.cumprod", 1, MUL.partials)
CUMMAX = _running("cummax", "np.maximum.accumulate", -math.inf, MAXIMUM.partials)
CUMMIN = _running("cummin", "np.minimum.accumulate", math.inf, MINIMUM.partials)
CUMLOGSUMEXP = _running("cumlogsumexp", "np.logaddexp.accumulate", -math.inf, (_weight(0), _weight(1)))


def _jvp_prod(results: Any, tangents: Sequence[Atom], a: Atom, axis: int) -> list[Atom]:
    before = lambda x: delayed(CUMPROD(x, axis=axis), axis, 1)
    others = SCALE(before(a), flip(before(flip(a, axis)), axis))
    return [SUM(SCALE(others, tangents[0]), axes=(axis,))]


PROD = Primitive(
    "prod",
    lambda a, axis: shaped_like(a, a.shape[:axis] + a.shape[axis + 1 :]),
    lambda a, axis: f"{{0}}.prod({f'axis={axis}' if a.type.ndim > 1 else ''})",
    jvp=_jvp_prod,
    costly=True,
)
