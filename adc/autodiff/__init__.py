"""The forward and reverse transforms. Both map the IR into the same IR, so they nest."""

from adc.autodiff import custom  # noqa: F401  (first, because it and both modes import each other)
