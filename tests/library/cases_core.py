import numpy as np

from tests.library.cases import case, floats

case(lambda a, b: (a + b, a - b, a * b, a / (b + 2), -a, +a), floats(2, 3), floats(3))
case(lambda a: (a.sum(), a.sum(0), np.mean(a, axis=-1, keepdims=True), a.max(1), np.min(a)), floats(3, 4))
case(lambda a, b: (a @ b, b.T @ a.T, a[0] @ b, a @ b[:, 0], a[0] @ a[1]), floats(2, 3), floats(3, 4))
case(lambda a: (a[1:, ::-1], a[None, ..., 0], a[[0, 0, 2]], a[a > 0], a[[0, 1], [2, 2]]), floats(3, 4))
case(lambda a: (a.reshape(-1), a.T.ravel(), a.reshape(4, 3, order="F"), a.flatten()), floats(3, 4))
case(
    lambda a, b: (
        *(np.arctan2(a, b), np.cbrt(a), np.ceil(a), np.floor(a), np.trunc(a), np.copysign(a, b), np.fabs(a)),
        np.true_divide(b, 3),
        *(np.divide(a, b), np.floor_divide(a, b), np.remainder(a, b), np.negative(a), np.positive(a)),
        *(np.equal(a, a), np.not_equal(a, b), np.less(a, b), np.less_equal(a, b), np.logical_not(a > 0)),
        *(np.greater(a, b), np.greater_equal(a, b), np.full_like(a, b[0]), np.ones(np.ndim(a))),
        np.matmul(np.transpose(a), np.real_if_close(a)),
    ),
    floats(2, 3, seed=1),
    floats(3, low=0.5, high=0.9),
)
case(
    lambda i, j: (
        *(np.bitwise_and(i, j), np.bitwise_or(i, j), np.bitwise_xor(i, j), np.invert(i)),
        *(np.left_shift(i, j), np.right_shift(i, j), np.bool_(i), np.int16(i), np.int64(i[0])),
        *(np.uint8(i) - np.uint8(j), np.uint16(j), np.uint32(j), np.uint64(j)),
    ),
    np.array([5, -3, 0, 200]),
    np.array([1, 2, 3, 7]),
)


def _quiet_logarithm(a):
    with np.errstate(invalid="ignore"):
        return np.where(a > 0, np.log(a), 0.0)


case(_quiet_logarithm, np.array([-1.0, 0.5, 2.0]))
