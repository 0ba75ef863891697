import numpy as np

from tests.library.cases import case, floats

case(lambda a, b: (a + b, a - b, a * b, a / (b + 2), -a, +a), floats(2, 3), floats(3))
case(lambda a: (a.sum(), a.sum(0), np.mean(a, axis=-1, keepdims=True), a.max(1), np.min(a)), floats(3, 4))
case(lambda a, b: (a @ b, b.T @ a.T, a[0] @ b, a @ b[:, 0], a[0] @ a[1]), floats(2, 3), floats(3, 4))
case(lambda a: (a[1:, ::-1], a[None, ..., 0], a[[0, 0, 2]], a[a > 0], a[[0, 1], [2, 2]]), floats(3, 4))
case(lambda a: (a.reshape(-1), a.T.ravel(), a.reshape(4, 3, order="F"), a.flatten()), floats(3, 4))
