"""Complex numbers. The IR has none, so each is an object that holds a real and an imaginary part."""

from adc.library import numpy  # noqa: F401  (these build on its methods)
from adc.library.complex_numbers import algebra, dispatch, functions, ordering, python, ufuncs, values  # noqa: F401
