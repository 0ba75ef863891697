"""NumPy."""

from adc.library.numpy import (  # noqa: F401
    calculus,
    contractions,
    creation,
    indexing,
    linalg,
    linalg_norms,
    linalg_spectral,
    operands,
    products,
    reductions,
    shapes,
    ufuncs,
)
