"""Random tables and recurrences, forced out of order wherever that is allowed, against CPython."""

import importlib.util
import os
import random

import numpy as np
import pytest

import adc
from tests.test_native_parallel import needs_lanes
from tests.test_native_serial import used  # noqa: F401

FIRST, COUNT = map(int, os.environ.get("ADC_RANDOM_LOOPS", "0,6").split(","))


def table(pick):
    turned = pick(False, False, True)
    size = "(m + 6, n + 6)" if turned else "(n + 6, m + 6)"

    def cell():
        place = [f"i + {pick(-1, -1, 0, 0, 0, 1, -2)}", f"j + {pick(-1, -1, 0, 0, 1, 2, -2)}"]
        return f"{pick('a', 'a', 'a', 'b')}[{', '.join(place[::-1] if turned else place)}]"

    yield f"a, b, count, seen = np.full({size}, 0.3), np.ones({size}), 0, [0.5]"
    yield f"for i in range({pick('3, n + 3', '3, n + 3', 'n + 2, 2, -1')}):"
    yield "    row = x[i - 3] * 0.5"
    yield f"    for j in range({pick('3, m + 3', '3, m + 3', 'm + 2, 2, -1')}):"
    for _ in range(pick(1, 1, 2)):
        mixed = f"0.4 * {cell()} - 0.3 * {cell()} + 0.2 * {cell()} * row + y[j - 3]"
        value = f"{pick('np.tanh', 'math.sin')}({mixed})"
        guard = pick("", "", "", "if y[j - 3] > 0: ", f"if {cell()} > 0.123: ")
        yield f"        {guard}{cell()} {pick('=', '=', '+= 0.1 *')} {value}{pick('', '', ' + 1e-3 * count')}"
    yield "        " + pick("pass", "count += 2", f"seen.append({cell()})")
    yield "return np.sum(a * a + np.sin(b)) + count + np.array(seen) @ np.cos(np.arange(len(seen)))"


def recurrence(pick):
    leaf = lambda: pick("a", "a", "b", "c", "x[t]", "x[t]", "y[t % m]", "y[2]", "x[t - 1]")
    forms = [
        "0.3 * {} + 0.4 * {}",
        "math.sin({} * {})",
        "{} / (2 + {} ** 2)",
        "({} if x[t] > 0 else 0.5 * {})",
    ]
    forms += ["0.5 * math.log(1 + ({} - {}) ** 2 / 9)", "0.5 * max({}, {})", "0.5 * {} * np.tanh({})"]
    yield "a, b, c, total, out = 0.1, y[0], 0.7, 0.0, np.zeros(n)"
    yield f"for t in range({pick('n', '1, n', 'n - 1, -1, -1')}):"
    for target in ["a =", *[pick("a =", "b =", "c =", "total +=", "total +=", "out[t] =") for _ in range(3)]]:
        yield f"    {pick('', '', '', '', 'if a > 0.0123: ')}{target} {pick(*forms).format(leaf(), leaf())}"
    yield "    " + pick("pass", "pass", "a, b = b, a", "c = a")
    yield "return total + a * b + out @ x"


@needs_lanes
@pytest.mark.thorough
@pytest.mark.usefixtures("used")
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
@pytest.mark.parametrize("write, sizes", [(table, [(35, 9), (10, 13)]), (recurrence, [(261, 9), (10, 13)])])
def test_agrees_with_python(write, sizes, seed, tmp_path):
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    body = ["n, m = len(x), len(y)", *write(lambda *options: chance.choice(options))]
    lines = ["import math", "import numpy as np", "def f(x, y):", *[f"    {line}" for line in body]]
    (path := tmp_path / "serial.py").write_text("\n".join(lines))
    spec = importlib.util.spec_from_file_location("serial", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    for n, m in sizes:
        x, y = rng.normal(size=n), rng.normal(size=m)
        value, slopes = adc.value_and_grad(module.f, (0, 1), backend="native")(x, y)
        assert value == pytest.approx(module.f(x, y), rel=1e-9)
        for pair in zip(slopes, adc.grad(module.f, (0, 1), backend="python")(x, y)):
            np.testing.assert_allclose(*pair, rtol=1e-8, atol=1e-10)
