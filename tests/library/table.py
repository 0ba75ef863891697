"""Writes docs/functions.md from the registry. Run `python -m tests.library.table`."""

import importlib
from pathlib import Path

import numpy as np

from adc.library import loading
from adc.specializer import registry

PAGE = Path(__file__).parents[2] / "docs" / "functions.md"
SCIENTIFIC = (
    *("numpy", "numpy.linalg", "numpy.fft", "numpy.random", "numpy.polynomial.polynomial"),
    *("scipy.linalg", "scipy.special", "scipy.fft", "scipy.stats", "scipy.signal"),
    *("scipy.integrate", "scipy.interpolate", "scipy.optimize", "scipy.spatial.distance"),
    *("scipy.spatial", "scipy.spatial.transform", "scipy.ndimage", "scipy.sparse", "scipy.sparse.linalg"),
    *("scipy.sparse.csgraph", "scipy.fftpack", "numpy.ma", "numpy.polynomial"),
)
STANDARD = (
    *("builtins", "math", "cmath", "random", "statistics", "itertools", "functools", "operator"),
    *("collections", "bisect", "heapq", "copy", "dataclasses", "contextlib"),
)
HEAD = """# Functions

adc compiles these, in both modes and on both back ends. `python -m tests.library.table` regenerates
this page.
[What compiles](language.md) says what happens to a function that is not here.

| in | compiled |
|---|---|
"""


def _compiles(replacement):
    """Some replacements are there only to refuse the call clearly."""
    code = getattr(replacement, "__code__", None)
    return replacement is not None and not (code and code.co_names == ("refuse",))


def registered(module_name):
    module = importlib.import_module(module_name)
    loading.load_rest_of_numpy()
    registry.load_deferred()
    names = sorted(name for name in getattr(module, "__all__", dir(module)) if not name.startswith("_"))
    return {
        name: vars(module)[name]
        for name in names
        if _compiles(registry.implementation(vars(module).get(name)))
    }


def members(cls):
    return sorted(
        name
        for (owner, name), each in registry.MEMBERS.items()
        if owner is cls and name[0] != "_" and _compiles(each)
    )


def text():
    rows = {name: list(registered(name)) for name in (*SCIENTIFIC, *STANDARD)}
    rows |= {"numpy.ndarray": members(np.ndarray), "numpy.random.Generator": members(np.random.Generator)}
    return HEAD + "".join(
        f"| `{name}` | {', '.join(found)} |\n" for name, found in sorted(rows.items()) if found
    )


if __name__ == "__main__":
    PAGE.write_text(text())
