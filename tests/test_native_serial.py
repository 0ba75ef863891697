"""Recurrences and tables that are run out of order give what CPython gives, and its first error."""

import math

import numpy as np
import pytest

import adc
from adc.backends.native.serial import choice, wavefronts
from tests.test_native_parallel import afresh, needs_lanes, points

pytestmark = needs_lanes
thorough = lambda f: pytest.param(f, marks=pytest.mark.thorough)


@pytest.fixture
def used(monkeypatch):
    """The rewrites that get made, of which any that is allowed is taken to pay."""
    names, staged, filled = set(), choice.in_stages, wavefronts._Wavefront
    monkeypatch.setattr(choice, "in_stages", lambda *args: names.add("stages") or staged(*args))
    monkeypatch.setattr(wavefronts, "_Wavefront", lambda *args: names.add("wavefront") or filled(*args))
    monkeypatch.setattr(choice, "_LEAST_GAIN", 0)
    monkeypatch.setattr(choice, "_HANDING_ON", -1000)
    return names


def check_gradient(f, x, *others):
    value, gradient = adc.value_and_grad(afresh(f))(x, *others)
    along = np.cos(np.arange(x.size)).reshape(x.shape)
    slope = (f(x + 1e-6 * along, *others) - f(x - 1e-6 * along, *others)) / 2e-6
    assert value == pytest.approx(f(x, *others), rel=1e-12)
    assert np.vdot(gradient, along) == pytest.approx(slope, rel=1e-6, abs=1e-7)


def alignment(x, y):
    table = np.zeros((len(x) + 1, len(y) + 1))
    for i in range(1, len(x) + 1):
        gap = 0.3 * x[i - 1]
        for j in range(1, len(y) + 1):
            match = table[i - 1, j - 1] + x[i - 1] * y[j - 1]
            table[i, j] = math.log(
                math.exp(match / 9) + math.exp(table[i, j - 1] / 2 - gap) + table[i - 1, j]
            )
    return table.sum()


def steep_and_backwards(x, y):
    """A cell reads two columns further on in the last row, and one that the next row has yet to overwrite."""
    table = np.ones((len(y) + 4, len(x) + 2))
    for i in range(len(x), 0, -1):
        for j in range(2, len(y) + 2):
            around = table[j + 2, i + 1] - table[j - 1, i] + 0.5 * table[j - 2, i - 1]
            table[j, i] = np.tanh(around * x[i - 1] + y[j - 2]) if around > 0.1 else x[i - 1] * around / 9
    return table.sum()


def keeps_small_arrays(x, y):
    table = np.zeros((len(x) + 1, len(y) + 1))
    for i in range(len(x)):
        for j in range(len(y)):
            options = np.array([table[i, j], table[i, j + 1], table[i + 1, j]]) * -x[i]
            table[i + 1, j + 1] = (x[i] - y[j]) ** 2 - np.log(np.sum(np.exp(options)))
    return table.sum()


def wraps_around(x, y):
    table = np.ones((len(x), len(y)))
    for i in range(len(x)):
        for j in range(len(y)):
            table[i, j] = np.tanh(table[i, j - 1] - table[i - 1, j - 1] * x[i] + y[j])
    return table.sum()


def reads_the_last_rows_end(x, y):
    table = np.ones((len(x) + 1, len(y) + 1))
    for i in range(len(x)):
        for j in range(len(y)):
            table[i + 1, j + 1] = np.tanh(table[i + 1, j] - table[i, len(y)] * x[i] + y[j])
    return table.sum()


def starts_each_row_from_the_last(x, y):
    table = np.ones((len(x) + 1, len(y) + 1))
    for i in range(len(x)):
        table[i + 1, 0] = table[i, -1]
        for j in range(len(y)):
            table[i + 1, j + 1] = np.tanh(table[i + 1, j] * x[i] - y[j])
    return table.sum()


def carries_a_float(x, y):
    table, drift = np.ones((len(x) + 1, len(y) + 1)), 0.0
    for i in range(len(x)):
        for j in range(len(y)):
            drift = table[i + 1, j + 1] = np.tanh(table[i + 1, j] * x[i] - y[j] + drift / 2)
    return table.sum()


@pytest.mark.parametrize("f", [alignment, thorough(steep_and_backwards), thorough(keeps_small_arrays)])
def test_a_table_is_filled_along_diagonals(f, used):
    for rows, columns in [(70, 9), (9, 45), (33, 10)]:
        check_gradient(f, points(rows) / 2, points(columns) / 3)
    assert "wavefront" in used


@pytest.mark.parametrize(
    "f", [wraps_around, reads_the_last_rows_end, starts_each_row_from_the_last, carries_a_float]
)
def test_a_table_whose_diagonals_depend_on_themselves_is_filled_by_rows(f, used):
    x, y = points(11), points(13)
    assert adc.jit(afresh(f))(x, y) == pytest.approx(f(x, y), rel=1e-12)
    assert "wavefront" not in used


def fails_in_two_cells(x, y):
    table = np.ones((len(x) + 1, len(x) + 1))
    for i in range(len(x)):
        for j in range(len(x)):
            table[i + 1, j + 1] = math.log(x[i]) + y[j] + np.tanh(table[i + 1, j])
    return table.sum()


def test_the_first_error_by_rows_is_raised(used):
    x = points(20)
    x[1] = -1.0  # on the second diagonal, but after the first row's end
    with pytest.raises(IndexError):
        adc.jit(afresh(fails_in_two_cells))(x, points(19))
    assert "wavefront" in used


def filtered(x):
    level, trend, total, out = 1.0, 0.1, 0.0, np.zeros(len(x))
    for t in range(len(x)):
        error = math.exp(-x[t]) - level
        if error > -0.5:
            total += math.log(1 + error * error) / (1 + level)
        out[t] = math.sin(level) * x[t]
        level, trend = level + trend + 0.3 * error, 0.8 * trend + 0.01 * error * level
    return total + out @ x


def uses_its_total(x):
    state, total = 1.0, 0.0
    for t in range(len(x) - 1, -1, -1):
        total += math.log(state + x[t])
        state = 0.5 * state + 1 / (1 + total * total)
    return total * state


def follows_its_own_index(x):
    at, total = 0, 0.0
    for value in x:
        at = (3 * at + 1) % len(x)
        total += math.log(x[at] + value)
    return total


@pytest.mark.parametrize("f", [filtered, thorough(uses_its_total)])
def test_a_recurrence_is_run_in_stages(f, used):
    for n in (9, 128, 129, 300):
        check_gradient(f, points(n))
    assert "stages" in used


def test_loads_are_not_taken_ahead_of_the_recurrence_that_places_them(used):
    assert adc.jit(afresh(follows_its_own_index))(points(50)) == follows_its_own_index(points(50))
    assert not used


def fails_late_and_early(x, y):
    state, total = 1.0, 0.0
    for t in range(len(x)):
        total += math.log(state)
        state = 0.5 * state + x[t] * y[t]
    return total


def test_the_first_error_by_trips_is_raised(used):
    x = points(50)
    x[3] = -1e3
    with pytest.raises(ValueError, match="math domain error|positive"):
        adc.jit(afresh(fails_late_and_early))(x, points(40))
    assert "stages" in used


def test_the_users_own_recurrence_keeps_its_rounding(used):
    def f(x):
        state, total = 0.1, 0.0
        for value in x:
            state = ((state * 0.7 + value / 3) * 1.1 - state / 7) * 0.9
            total += state / value
        return total, state

    assert adc.jit(f)(points(300)) == f(points(300))
    assert "stages" in used
