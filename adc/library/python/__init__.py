"""Python's builtins and standard library."""

from adc.library.python import builtins, dicts, iterators, math, records, sequences  # noqa: F401
