"""Functions whose source is pasted into the generated modules that need them."""

import numpy as np


def sign(x):  # type: ignore[no-untyped-def]
    return 1.0 if x > 0 else -1.0 if x < 0 else abs(x)


def times(a, b):  # type: ignore[no-untyped-def]
    """A product in which an exact zero wins over an infinity or a NaN."""
    return a * b if a and b else 0.0


def array_times(a, b):  # type: ignore[no-untyped-def]
    """An elementwise product in which an exact zero wins over an infinity or a NaN."""
    return np.where((a == 0) | (b == 0), 0, a * b)[()]


def matrix_times(a, b):  # type: ignore[no-untyped-def]
    """A matrix product in which an exact zero wins over an infinity or a NaN."""
    product = a @ b
    if not np.isnan(product).any():
        return product
    if b.ndim == 1:
        return array_times(a, b).sum(axis=-1)
    if a.ndim == 1:
        return array_times(a, b.T).sum(axis=-1)
    rows = [array_times(row[..., None], b).sum(axis=-2) for row in np.moveaxis(a, -2, 0)]
    return np.stack(rows, axis=-2)
