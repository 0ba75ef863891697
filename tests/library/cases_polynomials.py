import numpy as np
from numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial

from tests.library.cases import case, floats

P, X, Y = floats(4), np.linspace(-1, 1, 5), floats(5, 2)

case(
    lambda p, x: (
        np.polyval(p, x),
        np.polyval(p, x[1]),
        np.polyval([1, 2], x),
        np.vander(x, 3),
        np.vander(p, increasing=True),
    ),
    P,
    X,
)
case(
    lambda p, x: (
        np.polyder(p, 2),
        np.polyint(p, 2, x),
        np.polyadd(p, x),
        np.polysub(x, p),
        np.polymul(p, [0, 1, 2]),
    ),
    P,
    X,
)
case(lambda x, y: np.polyfit(x, y, 2, full=True), X, Y, order=1)
case(lambda x, y: np.polyfit(x, y[:, 0], 1, w=y[:, 1] + 2, cov=True), X, Y)
case(
    lambda x, c: (
        polynomial.polyval(x, c),
        chebyshev.chebval(x, c),
        legendre.legval(x[1], c),
        polynomial.polyval(x[:2], c.reshape(2, 2)),
    ),
    X,
    P,
)
case(lambda x, c: (hermite.hermval(x, c), hermite_e.hermeval(x, c), laguerre.lagval(x, c)), X, P)
case(lambda x: (polynomial.polyvander(x, 2), chebyshev.chebvander(x, 3), legendre.legvander(x, 3)), X)
case(lambda x: (hermite.hermvander(x, 2), hermite_e.hermevander(x, 2), laguerre.lagvander(x, 2)), X)
case(
    lambda y: (
        polynomial.polyfit(X, y, [0, 2]),
        chebyshev.chebfit(X, y, 2),
        legendre.legfit(X, y, 2, w=X + 2),
    ),
    Y,
)
case(lambda y: (hermite.hermfit(X, y, 2), hermite_e.hermefit(X, y, 2), laguerre.lagfit(X, y, 2)), Y, order=0)
case(
    lambda p: (np.sort(np.roots(p)), np.sort(abs(np.roots(abs(p) + 2)))), np.array([1.0, 0.3, -2.0]), order=1
)
case(lambda p: np.roots(np.append(p, 0)), np.array([1.0, -3.0, 2.0]), order=1)
