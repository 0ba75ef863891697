"""Builtins, `math`, NumPy and SciPy, written over the primitives.

A plain function here is compiled like the user's own code. One marked `@intrinsic` runs at compile time
instead, on abstract values, and emits IR. Importing `loading` registers them.
"""
