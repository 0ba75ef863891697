"""NumPy."""

from adc.library.numpy import (  # noqa: F401
    calculus,
    contractions,
    creation,
    indexing,
    linalg_norms,
    operands,
    products,
    reductions,
    shapes,
    ufuncs,
)
