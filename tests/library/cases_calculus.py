import numpy as np

from tests.library.cases import case, floats

case(lambda a: (np.diff(a), np.diff(a, 2, 0), np.diff(a > 0), np.ediff1d(a)), floats(3, 4))
case(
    lambda a: (np.diff(a, prepend=0), np.diff(a, axis=0, append=a[:1]), np.ediff1d(a, [1, 2], a[0, 0])),
    floats(3, 4),
)

KNOTS = np.array([0.0, 1.0, 2.5, 3.0])
case(lambda a, h: (np.gradient(a), np.gradient(a, h, axis=0, edge_order=2)), floats(3, 4), 0.3)
case(lambda y, x: (np.gradient(y, x), np.gradient(y, x, edge_order=2)), floats(4), KNOTS)
case(
    lambda a, x: (
        np.trapezoid(a, x),
        np.trapezoid(a.T, x, axis=0),
        np.trapezoid(a[0], dx=x[1]),
        np.trapezoid(a, a),
    ),
    floats(3, 4),
    KNOTS,
)
case(
    lambda x, xp, fp: (np.interp(x, xp, fp), np.interp(x[1], xp, fp), np.interp(x, xp[:1], fp[:1])),
    np.array([-0.5, 0.4, 1.7, 4.0]),
    KNOTS,
    floats(4),
)
case(
    lambda x, xp, fp: (np.interp(x, xp, fp, -fp[0], 2.0), np.interp(x, xp + 0.1, fp, period=3.5)),
    np.array([-0.7, 0.4, 4.0]),
    KNOTS,
    floats(4),
)
case(lambda a, v: np.convolve(v, a, "same"), floats(7), floats(4))
case(
    lambda a, v: (
        np.convolve(a, v),
        np.correlate(a, v),
        np.correlate(v, a, "same"),
        np.correlate(a > 0, [1, 2], "full"),
    ),
    floats(7),
    floats(4),
    order=1,
)
case(
    lambda a: (np.cov(a), np.cov(a[0]), np.cov(a[0], a[1], bias=True), np.corrcoef(a, rowvar=False)),
    floats(3, 4),
)
case(lambda a, w: np.cov(a, fweights=[1, 2, 1, 3], aweights=w, ddof=1), floats(2, 4), floats(4, low=0.1))
case(lambda k, w: (np.bincount(k), np.bincount(k, w, minlength=7)), np.array([3, 0, 3, 1]), floats(4))
case(
    lambda a, w: (
        np.histogram(a, 3),
        np.histogram(a, [-0.5, 0, 0.7], weights=w),
        np.histogram(a.astype(float), 2, (0, 1), True),
    ),
    floats(9),
    floats(9, low=0.1, seed=1),
)
case(
    lambda a: (
        np.unwrap(9 * a),
        np.unwrap(9 * a, 5.0, 0),
        np.unwrap(a, period=0.7),
        np.unwrap([0, 2, 7], period=4),
    ),
    np.array([[0.1, 0.6, -0.3, 0.9], [-0.8, 0.2, 0.25, -0.6]]),
)
