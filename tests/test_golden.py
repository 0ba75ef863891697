"""Generated files, pinned so that a change in how they read shows in review.

To accept a change:  ADC_UPDATE_GOLDEN=1 pytest tests/test_golden.py
"""

import os
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adc
from tests.golden import models

FOLDER = Path(__file__).parent / "golden"
COMMANDS = {
    "call_price_grad.py": "grad models.py:call_price --wrt spot,volatility",
    "ridge_grad.py": "grad models.py:ridge --type 'w=float[:]' --type 'features=float[:, :]' "
    "--type 'targets=float[:]'",
    "logistic_map_vjp.py": "vjp models.py:logistic_map --wrt x,growth",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_file_is_current(name):
    check = [] if os.environ.get("ADC_UPDATE_GOLDEN") else ["--check"]
    command = [sys.executable, "-m", "adc", *shlex.split(COMMANDS[name]), "-o", name, *check]
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr + __doc__


def generated(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))[name]


def test_the_files_are_right():
    option, data = (100, 95, 0.2, 1.5), (np.array([1.0, -2.0]), np.arange(6.0).reshape(3, 2), np.ones(3))
    assert generated("call_price_grad")(*option) == pytest.approx(
        adc.grad(models.call_price, (0, 2))(*option)
    )
    assert generated("ridge_grad")(*data) == pytest.approx(adc.grad(models.ridge)(*data))
    value, backpropagator = generated("logistic_map_vjp")(0.3, 2.5, 4)
    assert value == pytest.approx(models.logistic_map(0.3, 2.5, 4))
    assert backpropagator(1.0) == pytest.approx(adc.grad(models.logistic_map, (0, 1))(0.3, 2.5, 4))
