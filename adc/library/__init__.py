"""Builtins, `math`, NumPy and SciPy, written over the primitives.

A plain function here is compiled like the user's own code. One marked `@intrinsic` runs at compile time
instead, on abstract values, and emits IR. Importing this package registers them all.
"""

from adc.library import complex_numbers, deferred, numpy, python  # noqa: F401
