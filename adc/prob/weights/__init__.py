"""The arithmetic that leads from a model's real inputs to its weights.

`reals` records it, `functions` extends that to `math`, NumPy and SciPy, `whole` to any other function
that adc can differentiate, and `formulas` runs the record. `adjoints` has the derivatives of the last two.
"""
