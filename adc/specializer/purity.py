"""Which of other packages' functions may be called while compiling, to fold them or to learn a type."""

from __future__ import annotations

import builtins
import enum
from typing import Any

import numpy as np

_NAMES = "abs ascii bin bytes chr complex divmod float format hex int issubclass oct ord pow repr round str"
_BUILTINS = [getattr(builtins, name) for name in _NAMES.split()]
_MODULES = "math cmath _operator string fractions decimal statistics _struct re".split()
_SCIPY = "special linalg fft signal spatial ndimage integrate._quadrature".split()
_PACKAGES = ("numpy", *[f"scipy.{name}" for name in _SCIPY])
_FUNCTIONS = (("json", "loads"), ("ast", "literal_eval"))
_CLASSES = (type(None), str, bytes, int, float, complex, range, tuple, frozenset)
_NUMPY_CLASSES = (np.dtype, np.ndarray, np.generic)
_IMPURE_MODULES = tuple(
    f"numpy.{name}" for name in "random testing lib._npyio _core._ufunc_config ctypeslib".split()
)
_SAMPLERS = ("samples", "clarkson_woodruff_transform")  # and whatever has "rand" in its name
_IMPURE_PREFIXES = tuple("save load set gen from tofile dump memmap put copyto place fill".split())


def is_pure(function: Any) -> bool:
    """Whether its result depends only on its arguments, and calling it changes nothing."""
    if isinstance(function, np.ufunc | enum.EnumMeta) or any(function is each for each in _BUILTINS):
        return True
    owner, name = getattr(function, "__objclass__", None), getattr(function, "__name__", "")
    module = getattr(owner or function, "__module__", None) or ""
    if "rand" in name or name in _SAMPLERS:
        return False
    if module.startswith("numpy"):
        is_on_sets = name.startswith(("setdiff", "setxor"))
        if module.startswith(_IMPURE_MODULES) or name.startswith(_IMPURE_PREFIXES) and not is_on_sets:
            return False
    if (module, name) in _FUNCTIONS or function is str.maketrans or owner in (*_CLASSES, *_NUMPY_CLASSES):
        return True
    bound_to = getattr(function, "__self__", None)
    if isinstance(bound_to, np.ufunc) or any(bound_to is cls for cls in (str, int, float, bytes)):
        return True
    return module in _MODULES or module.startswith(_PACKAGES)
