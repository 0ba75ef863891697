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
