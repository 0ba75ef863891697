"""The parts of the library that wait until the user has imported the module that they stand for."""

from functools import partial
from importlib import import_module

from adc.specializer.registry import once_imported

for _name in ("numpy.fft", "scipy.fft", "scipy.special"):
    once_imported(_name, partial(import_module, f"adc.library.{_name}"))
