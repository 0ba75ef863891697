"""The intermediate representation: types, operations, builder, printer and verifier."""

from adc.ir import nodes  # noqa: F401  (first, because it and the builder import each other)
