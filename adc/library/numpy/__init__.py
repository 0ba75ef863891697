"""NumPy."""

from adc.library.numpy import creation, indexing, operands, products, reductions, shapes, ufuncs  # noqa: F401
