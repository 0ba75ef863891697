"""Reductions, running operations and order statistics."""

import numpy as np

from tests.library.cases import case, floats

V, M, T = floats(5), floats(3, 4), floats(2, 3, 4)
ZEROS = np.array([[0.5, 0.0, -1.5, 2.0, 0.7], [0.0, 1.2, 0.0, 0.8, -0.6], [0.0, 0.0, 0.0, 1.1, 0.9]])
GAPS = np.where([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 1, 0]], np.nan, M)

case(
    lambda a: (np.prod(a), a.prod(1), np.prod(a, (0, 2), keepdims=True), np.prod(a[:0], 0), np.prod(a > 0)), T
)
case(lambda a: (np.prod(a, 1), np.prod(a, 0), np.cumprod(a, 1), a.cumprod(0), np.cumprod(a)), ZEROS)
case(
    lambda a: (
        np.cumsum(a),
        a.cumsum(1),
        np.cumsum(a > 0, 0),
        np.cumprod(a, -2),
        np.cumsum(a[:0], 0),
        np.cumprod(a[:, :1], 1),
    ),
    T,
)
case(
    lambda a: (
        a.sum(1, where=a > 0, initial=a[0, 0]),
        np.prod(a, where=a < 0, initial=2),
        np.max(a, 0, where=a < 0, initial=-2),
        np.min(a[:0], initial=3.0),
        np.mean(a, 1, where=a > -0.8),
        np.var(a, where=a > 0),
        np.any(a > 0, 1, where=a < 0.5),
        np.all(a > 0, where=a > 0),
    ),
    M,
)
case(
    lambda a: (
        np.var(a),
        a.var(1, ddof=1),
        np.std(a, (0, 2), keepdims=True),
        a.std(),
        np.var(a > 0),
        np.std(a, 0, correction=1),
        np.ptp(a, 1),
    ),
    T,
)
case(
    lambda a: (
        np.argmax(a),
        a.argmin(0),
        np.argmax(a, 1, keepdims=True),
        np.argmin(a, keepdims=True),
        np.argmax(a > 0, 1),
        np.count_nonzero(a > 0),
        np.count_nonzero(a > 0, 0),
    ),
    M,
)
case(
    lambda a, w: (
        np.average(a),
        np.average(a, 0, w),
        np.average(a, weights=a * a),
        np.average(a.T, -1, w, True, keepdims=True),
        np.average(a, 1, returned=True),
    ),
    M,
    floats(3, low=0.5),
)
case(
    lambda a: (
        np.nansum(a),
        np.nanprod(a, 1),
        np.nanmean(a, axis=0),
        np.nanvar(a, 1, ddof=1),
        np.nanstd(a),
        np.nanmax(a, 0),
        np.nanmin(a, keepdims=True),
        np.nanargmax(a),
        np.nanargmin(a, 1),
        np.nancumsum(a, 1),
        np.nancumprod(a),
        np.nan_to_num(a, nan=2.0),
    ),
    GAPS,
)


def reduces_into(a):
    out = np.zeros((5, 4), a.dtype)
    np.sum(a, 0, out=out[0])
    np.mean(a, 0, out=out[1])
    a.std(0, out=out[2])
    np.cumsum(a[0], out=out[3])
    np.clip(a[1], -0.5, 0.5, out=out[4])
    return out


case(reduces_into, M)
case(
    lambda v: (
        np.clip(v, -0.3, 0.4),
        v.clip(max=v[0] + 0.1),
        np.clip(v, v[::-1] - 0.1, None),
        np.clip(2.0, v[0], v[0] + 1),
        np.round(v, 1),
        (100 * v).round(-1),
        np.around(v),
        np.fix(3 * v),
        np.sinc(v),
        np.sinc(v - v.copy()[::-1]),
        np.isposinf(v),
        np.isneginf(v),
    ),
    V,
)
case(
    lambda v: (
        np.isclose(v, v[0]),
        np.allclose(v, v + 1e-12),
        np.allclose(v, 0),
        np.array_equal(v, v),
        np.array_equal(v, v[1:]),
        np.array_equiv(v, [v, v]),
    ),
    V,
)


def sorts(a):
    b = a.copy()
    b.sort(0)
    b[1].partition(2)
    b[1].sort()
    orders = (
        np.argsort(a),
        a.argsort(0, kind="stable"),
        np.argpartition(a, 1),
        a.argpartition([0, -1], 0),
        np.lexsort((a[0], a[1] > 0)),
    )
    return (
        b,
        np.sort(a),
        np.sort(a, None),
        np.partition(a, 2)[:, 2],
        np.sum(np.partition(a, -2, None)[-2:]),
        orders,
    )


case(sorts, M)
case(
    lambda v: (
        np.searchsorted(np.sort(v), 0.1),
        np.sort(v).searchsorted([[0, 1]], "right"),
        np.searchsorted(v, v, sorter=np.argsort(v)),
        np.digitize(v, [-0.5, 0, 0.5]),
        np.digitize(v, [0.5, 0], True),
        np.unique(v),
        np.unique(np.rint(2 * v), True, True, True),
    ),
    V,
)
case(
    lambda a: (np.median(a), np.median(a, 1), np.median(a, (0, 2), keepdims=True), np.median(np.arange(4))),
    T,
    step=1e-4,
)
case(
    lambda a: (
        np.quantile(a, 0.3),
        np.percentile(a, [10, 50, 100], axis=1),
        np.quantile(a, (a[0, 0] + 2) / 4, 0, keepdims=True),
        np.percentile(a, 40, method="nearest"),
    ),
    M,
    step=1e-4,
)
case(
    lambda a: (np.nanmedian(a, 1), np.nanquantile(a, [0.2, 0.9], 0), np.nanpercentile(a, 35)), GAPS, step=1e-4
)
case(
    lambda a: (
        np.add.reduce(a),
        np.multiply.reduce(a, 1),
        np.maximum.reduce(a, None),
        np.fmin.reduce(a, 1),
        np.logaddexp.reduce(a, 1),
        np.logaddexp2.reduce(a, initial=0.5),
        np.subtract.reduce(a, 1, keepdims=True),
        np.hypot.reduce(a, where=a > -0.5),
        np.logical_or.reduce(a > 0),
        np.logical_xor.reduce(a > 0),
    ),
    M,
)
case(
    lambda a: (
        np.add.accumulate(a),
        np.multiply.accumulate(a, 1),
        np.maximum.accumulate(a, 1),
        np.minimum.accumulate(a),
        np.logaddexp.accumulate(a, -1),
        np.subtract.accumulate(a),
        np.logical_and.accumulate(a > 0),
    ),
    M,
)
case(
    lambda a, v: (
        np.subtract.outer(a, v),
        np.multiply.outer(v[0], v),
        np.add.reduceat(v, [0, 3, 1]),
        np.maximum.reduceat(a, [0, 1], 1),
    ),
    M,
    V,
)


def updates_at(a):
    b = a.copy()
    np.add.at(b, [0, 0, 2], a**2)
    np.subtract.at(b, (slice(None), [1, 1]), a[:, :2])
    np.add.at(b, (1, 2), a[0, 0])
    np.multiply.at(b[0], [3, 3, 0], a[1, :3])
    np.maximum.at(b, ([1, 1], [0, 0]), a[2, :2])
    np.sin.at(b, [2, 2])
    return b


case(updates_at, M)
case(
    lambda a: (
        np.apply_along_axis(lambda x: x @ x, 1, a),
        np.apply_along_axis(lambda x, p: x[:2] * p, 0, a, 2.0),
        np.apply_over_axes(np.sum, a, [0, 2]),
    ),
    T,
)
case(
    lambda a, b: (
        np.logaddexp(a, b),
        np.logaddexp(a, a[0]),
        np.logaddexp2(a, b),
        np.fmax(a, b),
        np.fmin(a, np.nan),
        np.reciprocal(b + 2),
        np.float_power(b + 2, a),
        np.heaviside(a, 0.5),
        np.heaviside(0, b),
        np.deg2rad(a),
        np.radians(b),
        np.rad2deg(b) / 50,
        np.degrees(b) / 50,
    ),
    M,
    floats(4),
)
case(
    lambda v: (
        np.divmod(3 * v, v[0] + 2),
        divmod(v, 0.4),
        np.fmod(3 * v, 0.7),
        np.fmod([-7, 7], -3),
        np.modf(3 * v),
        np.ldexp(v, 2),
        np.frexp(v),
        np.signbit(v),
        np.nextafter(v, 2),
        np.spacing(v),
        np.gcd(np.arange(len(v)), 6),
        np.lcm(np.arange(len(v)), -6),
    ),
    V,
)
if hasattr(np, "cumulative_sum"):
    case(
        lambda a: (
            np.cumulative_sum(a, axis=1, include_initial=True),
            np.cumulative_prod(a[0]),
            np.unstack(a),
        ),
        M,
    )
