import numpy as np

from tests.library.cases import case, floats

case(lambda a: (np.diff(a), np.diff(a, 2, 0), np.diff(a > 0), np.ediff1d(a)), floats(3, 4))
