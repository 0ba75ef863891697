"""The standard library's objects when they come from outside, its errors, and its costs."""

import contextlib
import copy
import dataclasses
import enum
import functools
import heapq
import logging
import math
import statistics
import time
from collections import Counter, deque
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import adc

LOG = logging.getLogger("sample")
RECENT = deque([1.0], maxlen=2)
Colour = enum.Enum("Colour", "RED GREEN")


def test_outside_objects_are_written_back():
    def f(x, counts, seen, space, heap):
        RECENT.append(x)
        counts["calls"] += 1
        seen.add("f")
        space.last = x
        heapq.heappush(heap, -x)
        return x * sum(RECENT) * counts["calls"]

    state = Counter(), set(), SimpleNamespace(), [0.0]
    assert [adc.grad(f)(x, *state) for x in (2.0, 3.0)] == [5.0, 16.0]
    assert state == (Counter(calls=2), {"f"}, SimpleNamespace(last=3.0), [-3.0, 0.0, -2.0])
    assert (RECENT, RECENT.maxlen) == (deque([2.0, 3.0]), 2)


def test_objects_come_out_as_themselves():
    def f(x):
        queue = deque([x], 3)
        return queue, queue, Counter(a=x), SimpleNamespace(a=x), {"a": x}.items(), frozenset("a")

    got = adc.jit(f)(1.0)
    assert repr(got) == repr(f(1.0)) and got[0] is got[1]
    names = {}
    exec(adc.source(f, 1.0), names)
    assert repr(next(v for k, v in names.items() if k.startswith("f"))(1.0)) == repr(got)


def test_defaults_and_registrations_do_not_go_stale():
    class Scale:
        by = 2.0

    @dataclasses.dataclass
    class Record:
        scale: Scale = Scale()

    class Row(NamedTuple):
        weights: np.ndarray = np.ones(1)

    generic = functools.singledispatch(lambda x: x)
    g = adc.grad(lambda x: Record().scale.by * Row().weights[0] * generic(x))
    assert g(1.0) == 2.0
    Record().scale.by, Row().weights[0] = 3.0, 5.0
    assert g(1.0) == 15.0
    generic.register(float, lambda x: -x)
    assert g(1.0) == -15.0


def test_a_cache_made_outside_is_the_real_one():
    noise = functools.cache(lambda n: np.random.default_rng().normal(size=n))
    g = adc.grad(lambda x: x * noise(3)[0])
    assert g(1.0) == g(2.0) == noise(3)[0]
    noise.cache_clear()
    assert g(1.0) == noise(3)[0]


def test_long_lists_sort_and_queue_quickly():
    def f(items):
        queue, total = deque(sorted(items, key=lambda item: (item[1], -item[0]))), 0.0
        while queue:
            total = 0.5 * total + queue.popleft()[0]
        return total + sorted(value for value, _ in items)[1]

    items = [(math.sin(k), k % 7) for k in range(100_000)]
    value, gradient = adc.value_and_grad(f)(items)
    assert value == pytest.approx(f(items)) and sum(slope for slope, _ in gradient) == pytest.approx(3.0)
    assert len(adc.source(f, items)) == len(adc.source(f, items[:20]))


@dataclasses.dataclass
class Point:
    x: float


@pytest.mark.parametrize("backend", ["native", "python"])
def test_output_happens_once_and_in_order(backend, capsys, caplog):
    def f(x):
        start = time.perf_counter()
        for k in range(6):
            print(k, Point(x), [x, (x,)], {"a": np.ones(1) * x}, deque([x]), Colour.RED, None if x > 0 else x)
            LOG.warning("step %d: %.1f", k, x)
            x = -1.5 * x
        logging.getLogger("sample").warning(f"done {Point(x)!r:>20}")
        print(
            *[x, 1], "-".join(str(v) for v in (x, x)), time.time() > time.perf_counter() - start >= 0, sep=";"
        )
        return x * x

    f(2.0)
    want = capsys.readouterr().out, caplog.messages
    caplog.clear()
    adc.hessian(f, backend=backend)(2.0)
    assert (capsys.readouterr().out, caplog.messages) == want


def shrinking(x):
    table = {"a": x, "b": x}
    for key in table.keys():
        del table[key]


def unsuppressed(x):
    with contextlib.suppress(KeyError):
        return 1 / (x - x)


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda x: sorted([1, "a"]), TypeError),
        (lambda x: deque().popleft(), IndexError),
        (lambda x: heapq.heappop([]), IndexError),
        (lambda x: {1}.remove(2), KeyError),
        (lambda x: functools.reduce(max, []), TypeError),
        (lambda x: statistics.stdev([x]), statistics.StatisticsError),
        (lambda x: Colour(int(x)), ValueError),
        (lambda x: math.factorial(int(x) * 10), OverflowError),
        (lambda x: hash([x]), TypeError),
        (lambda x: copy.copy(v for v in [x]), TypeError),
        (shrinking, RuntimeError),
        (unsuppressed, ZeroDivisionError),
        (lambda x: id(Point(x)) + 1, adc.CompileError),
        (lambda x: adc.derivative(lambda y: {y: y})(x), adc.CompileError),
    ],
)
def test_errors(f, error):
    with pytest.raises(error):
        adc.jit(f, backend="python")(3.0)
