"""Registers the library. Every first call waits for this, so most parts wait until they may be needed."""

from __future__ import annotations

import functools
from importlib import import_module
from typing import Any

import numpy as np

from adc.library import complex_numbers, numpy, python  # noqa: F401
from adc.specializer import registry

# The parts that are loaded once the user has imported a module.
_BY_MODULE = {
    **{name: f"python.{name}" for name in ("fractions", "queue", "random", "statistics")},
    **{name: name for name in ("numpy.fft", "numpy.random", "pandas")},
    **{f"scipy.{name}": f"scipy.{name}" for name in ("fft", "fftpack", "ndimage", "spatial")},
    "numpy.ma": "numpy.masked",
    "numpy.polynomial": "numpy.polynomial numpy.series",
    "scipy.integrate": "scipy.integrate scipy.ode scipy.boundary_values",
    "scipy.interpolate": "scipy.interpolate scipy.splines",
    "scipy.linalg": "scipy.linalg scipy.linalg_equations scipy.linalg_matrices scipy.linalg_structured",
    "scipy.optimize": "scipy.optimize scipy.minimize",
    "scipy.signal": "scipy.signal scipy.systems",
    "scipy.sparse": "scipy.sparse.construction",
    "scipy.sparse.csgraph": "scipy.sparse.graphs",
    "scipy.sparse.linalg": "scipy.sparse.linalg",
    "scipy.spatial.transform": "scipy.rotations",
    "scipy.special": "scipy.special scipy.special_physics scipy.special_polynomials",
    "scipy.stats": "scipy.stats scipy.multivariate scipy.summaries",
}
# The parts that are loaded when a function of NumPy's is called that has no version yet.
_REST_OF_NUMPY = """
    calculus contractions correlations histograms linalg linalg_norms linalg_spectral
    padding poly1d quantiles splitting
"""


def _load_for(module: str) -> None:
    if registry.is_foreign(module):  # and not the user's own `random.py`
        for part in _BY_MODULE[module].split():
            import_module(f"adc.library.{part}")


@functools.cache
def load_rest_of_numpy() -> None:
    for part in _REST_OF_NUMPY.split():
        import_module(f"adc.library.numpy.{part}")


def _before_call(m: Any, function: Any, args: Any, kwargs: Any) -> None:
    of_numpy = isinstance(function, np.ufunc) or (getattr(function, "__module__", None) or "")[:5] == "numpy"
    if of_numpy and not registry.implementation(function):
        load_rest_of_numpy()


registry.OVERRIDES.insert(0, _before_call)
for _module in _BY_MODULE:
    registry.once_imported(_module, functools.partial(_load_for, _module))
