"""Generated files in plain CPython, beside a hand-derived gradient and beside operator overloading."""

import numpy as np
import pytest

import adc
from bench import overloading
from bench.workloads import BY_NAME

pytestmark = pytest.mark.benchmark(min_time=1e-4, max_time=0.3, min_rounds=5)


def from_file(function, *example):
    scope = {}
    exec(adc.source(adc.grad(function), *example), scope)
    return scope[f"{function.__name__}_grad"]


def logistic_by_hand(weights, features, labels):
    probabilities = 1 / (1 + np.exp(-(features @ weights)))
    return (probabilities - labels) @ features / len(labels) + 0.02 * weights


@pytest.mark.parametrize("author", ["adc", "hand"])
@pytest.mark.parametrize("name", ["logistic_small", "logistic_large"])
def test_array_file(benchmark, name, author):
    workload = BY_NAME[name]
    benchmark.group = name
    gradient = from_file(workload.program.loss, *workload.arguments) if author == "adc" else logistic_by_hand
    workload.check(benchmark(gradient, *workload.arguments))


def logistic_map(rate):
    x = 0.2
    for _ in range(200):
        x = rate * x * (1.0 - x)
    return x


@pytest.mark.parametrize("author", ["adc", "overloading", "autograd"])
def test_scalar_file(benchmark, author):
    benchmark.group = "logistic_map"
    if author == "adc":
        gradient = from_file(logistic_map, 2.5)
    else:
        gradient = (overloading if author == "overloading" else pytest.importorskip("autograd")).grad(
            logistic_map
        )
    assert benchmark(gradient, 2.5) == pytest.approx(1 / 2.5**2)  # the fixed point is 1 - 1 / rate
