"""Text, dates and other objects that exist only at run time, in lists, dicts and arrays."""

import datetime
import fractions
import json
import pickle
import queue
import statistics

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

import adc

pytestmark = pytest.mark.usefixtures("backend")

SITES = np.array(["north", "south", "north", "east"] * 3)
GAINS = {"north": 1.0, "south": 2.0, "east": 4.0}


def test_a_log_that_grows_with_the_data():
    def f(x, n):
        log = ["start"]
        for k in range(n):
            x *= 1.1
            log.append(f"x = {x:.2f}" if x > 1.3 else None if k else "first")
        return x, log

    assert adc.grad(f, has_aux=True)(1.0, 9) == (approx(1.1**9), f(1.0, 9)[1])


def by_week(x, n):
    weeks = {"00": [x]}
    for k in range(n):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(k)
        weeks.setdefault(day.strftime("%W"), []).append(x * day.day)
    return sum(week[-1] * len(week) for week in weeks.values())


def by_site(x, n):
    sites, which = np.unique(SITES, return_inverse=True)
    total = x * np.sum(which * (SITES[:, None] == sites).astype(float)[:, 1])
    for site in sites:
        total += GAINS[site] * np.mean((x * np.arange(12.0))[SITES == site])
    return total + x * np.sum(np.isin(np.array(["east", "west"]), SITES))


@pytest.mark.parametrize("f", [by_week, by_site])
def test_as_keys_and_labels(f):
    assert adc.grad(f)(1.0, 20) == approx(f(1.0, 20))


def test_a_list_does_not_hide_a_derivative():
    def f(x, n):
        return sum(x * item for item in [json.loads(repr(x * k)) for k in range(n)])

    with pytest.raises(adc.CompileError, match="cannot see inside"):
        adc.grad(f)(1.0, 20)


def test_attributes_of_functions():
    def counted(x):
        counted.calls += 1
        return x * getattr(counted, "gain", 1.0)

    def f(x):
        def inner(y):
            return inner.scale * counted(y)

        inner.scale = x
        return inner(x)

    counted.calls, g = 0, adc.grad(f)
    assert g(3.0) == 6.0
    counted.gain = 2.0
    assert (g(3.0), counted.calls) == (12.0, 2)


def test_patterns_look_inside_what_python_gives(backend):
    def f(x, text):
        match pickle.loads(pickle.dumps(json.loads(text))):
            case [a, b]:
                return x * (a + b)
            case [_, *others]:
                return x * len(others)
            case {"rate": rate, **others}:
                return x * rate * len(others)
            case str(missing=_):
                return 0.0
        return -x

    for text in "[1, 2]", "[1, 2, 3, 4, 5]", '{"rate": 2, "a": 0, "b": 0}', '"ab"', "[]":
        assert adc.jit(f)(1.5, text) == f(1.5, text)


def test_queues_fractions_and_quantiles(backend):
    fifth = fractions.Fraction(3, 2)

    def f(x, n):
        line = queue.PriorityQueue()
        for k in range(n):
            line.put((x * fifth * (k * 7 % n), k))
        served = [line.get()[0] * (k + 1) for k in range(line.qsize())]
        return statistics.quantiles(served, n=10)[-1] + statistics.quantiles(served, method="inclusive")[0]

    assert adc.value_and_grad(f)(0.5, 12) == pytest.approx((f(0.5, 12), f(1.0, 12)))


def test_a_sampler_in_a_pure_package_draws_at_each_call():
    draw = adc.jit(lambda x: x * Rotation.random().as_quat()[0])
    assert draw(1.0) != draw(1.0)
