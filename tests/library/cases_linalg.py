import numpy as np
from numpy import linalg as la

from tests.library.cases import case, floats

case(lambda v: [la.norm(v, order) for order in (None, 0, 1, 2, 3, -1.5, np.inf, -np.inf)], floats(4))
case(
    lambda t: (la.norm(t), la.norm(t, axis=1), la.norm(t, 1, -1, True), la.vector_norm(t, axis=(0, 2))),
    floats(2, 3, 4),
)
