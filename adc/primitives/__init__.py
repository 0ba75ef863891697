"""Each operation, declared once: its typing, Python spelling, derivative and, if linear, transpose."""

from adc.primitives import arithmetic, arrays, checks, functions, lists, reductions  # noqa: F401
