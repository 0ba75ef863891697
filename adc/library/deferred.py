"""The parts of the library that wait until the user has imported the module that they stand for."""

from functools import partial
from importlib import import_module

from adc.specializer.registry import is_foreign, once_imported

for _name in (
    "numpy.fft",
    "numpy.random",
    "numpy.polynomial",
    "pandas",
    "scipy.fft",
    "scipy.integrate",
    "scipy.interpolate",
    "scipy.linalg",
    "scipy.optimize",
    "scipy.signal",
    "scipy.spatial",
    "scipy.special",
    "scipy.stats",
):
    once_imported(_name, partial(import_module, f"adc.library.{_name}"))
once_imported("scipy.stats", partial(import_module, "adc.library.scipy.multivariate"))
once_imported("scipy.stats", partial(import_module, "adc.library.scipy.summaries"))
once_imported("fractions", lambda: is_foreign("fractions") and import_module("adc.library.python.fractions"))
once_imported("random", lambda: is_foreign("random") and import_module("adc.library.python.random"))
once_imported(
    "statistics", lambda: is_foreign("statistics") and import_module("adc.library.python.statistics")
)
