"""Walks the library: every sample on both back ends, and a sample for every function."""

import contextlib
import importlib
import os
import pkgutil
from pathlib import Path

import numpy as np
import pytest

from tests import oracle
from tests.library.cases import CASES

for _module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if _module.name.startswith("cases_"):
        importlib.import_module(f"tests.library.{_module.name}")

# (back end, whether extents are unknown, dtype). ADC_THOROUGH=1 runs them all; otherwise each sample gets
# two, which between them cover both back ends and both kinds of extent.
SETTINGS = [(b, u, d) for d in ("float64", "float32") for b in ("native", "python") for u in (False, True)]


def _settings(position):
    if os.environ.get("ADC_THOROUGH") == "1":
        return SETTINGS
    unknown = position % 2 == 0
    return [("native", unknown, "float64"), ("python", not unknown, "float64")]


@pytest.mark.parametrize(
    ("case", "backend", "unknown", "dtype"),
    [
        pytest.param(
            case, *setting, id=f"{case.name}-{setting[0]}-{'unknown' if setting[1] else 'known'}-{setting[2]}"
        )
        for position, case in enumerate(CASES)
        for setting in _settings(position)
    ],
)
def test_sample(case, backend, unknown, dtype):
    single = lambda arg: isinstance(arg, np.ndarray) and arg.dtype == np.float64
    args = [arg.astype(dtype) if single(arg) else arg for arg in case.args]
    with oracle.unknown_extents() if unknown else contextlib.nullcontext():
        oracle.check(case.function, *args, backend=backend, **case.options)
