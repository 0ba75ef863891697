"""Finds the BLAS and LAPACK routines that SciPy exports."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import os
import sys
from importlib.machinery import PathFinder
from typing import Any

from adc.backends.native.host import Site, capsule_name, capsule_pointer


class BlasRoutine:
    """A cell for a routine's address. Native code has it filled on first need, as SciPy is slow to import."""

    def __init__(self, name: str):
        self.name, self.cell = name, ctypes.c_void_p()
        self.finder = Site(self._find, [], [])

    def _find(self) -> None:
        module = _alone("cython_lapack" if self.name[1:] in _LAPACK else "cython_blas")
        capsule = module.__pyx_capi__[self.name]
        if b" int *" not in capsule_name(capsule):  # which is the routine's C signature
            raise RuntimeError(
                'adc needs a SciPy whose BLAS has 32-bit ints; with this one use backend="python"'
            )
        self.cell.value = capsule_pointer(capsule)


@functools.cache
def _alone(name: str) -> Any:
    """An extension module of `scipy.linalg`, which loads in a tenth of the time that the package takes."""
    import scipy

    full_name = f"scipy.linalg.{name}"
    spec = PathFinder.find_spec(full_name, [os.path.join(scipy.__path__[0], "linalg")])
    if "scipy.linalg" in sys.modules or not spec or not spec.loader:
        return importlib.import_module(full_name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if "scipy.linalg" not in sys.modules:
        sys.modules.pop(full_name, None)  # so that the package, if it is imported, gets it as an attribute
    return module


_LAPACK = "potrf", "getrf"
_ROUTINES = "gemm", "gemv", "trsm", "trsv", *_LAPACK
BLAS = {precision + name: BlasRoutine(precision + name) for precision in "sd" for name in _ROUTINES}
