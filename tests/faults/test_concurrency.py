"""Threads and forked processes."""

import math
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import adc
from adc.backends.native import program, threads
from tests.faults.harness import isolated, load


def shared(x):
    return np.sum(np.sin(x) * np.exp(x))


def slope_of_shared(x):
    return (np.sin(x) + np.cos(x)) * np.exp(x)


@isolated
def test_eight_threads_compile_and_call_at_once(folder):
    sys.setswitchinterval(1e-4)
    slope, start = adc.grad(shared), threading.Barrier(8)
    careful = adc.grad(lambda x: np.sum(np.where(x > 0, np.sqrt(x), 0.0)))  # a NaN makes it compile again
    adc.jit(math.sin)(0.0)
    threads.LIMIT.value = 2

    def work(k):
        own = load(folder / f"model{k}.py", f"def f(x, a):\n    return a[{k}] * x ** {k + 2}\n")["f"]
        own, x = adc.grad(own, backend=["native", "python"][k % 2]), np.linspace(0, k, [20, 100_000][k // 6])
        expected = slope_of_shared(x)
        start.wait()
        for _ in range(20):
            np.testing.assert_allclose(slope(x), expected, rtol=1e-9, atol=1e-9)
            assert list(careful(np.array([-1.0, 4.0] * 10))) == [0.0, 0.25] * 10
            assert own(2.0, np.ones(8)) == (k + 2) * 2.0 ** (k + 1)
            with pytest.raises(IndexError):
                own(2.0, np.ones(k))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@isolated
def test_forked_workers_use_old_code_and_compile_new():
    slope, xs = adc.grad(shared), [np.linspace(0, k, 200_000) for k in (1, 2)]
    slope(xs[0])
    threads.LIMIT.value = 3
    expected = [slope(x) for x in xs]  # so threads have been started before the fork
    with multiprocessing.get_context("fork").Pool(2) as pool:
        np.testing.assert_array_equal(pool.map(slope, xs), expected)
        np.testing.assert_allclose(pool.map(adc.grad(math.sin), [0.0, 1.0]), np.cos([0.0, 1.0]))
    np.testing.assert_array_equal(slope(xs[0]), expected[0])


@isolated
def test_a_fork_while_another_thread_compiles():
    emit, begun, forked = program.emit, threading.Event(), threading.Event()

    def slow_emit(*args):
        program.emit = emit
        begun.set()
        forked.wait(0.2)
        return emit(*args)

    slope = adc.grad(lambda x: np.where(x > 0, np.sqrt(x), 0.0))
    for x, expected in [(4.0, 0.25), (-1.0, 0.0)]:  # the first compilation, then that of the careful variant
        program.emit = slow_emit
        (thread := threading.Thread(target=slope, args=[x])).start()
        begun.wait()
        if not (child := os.fork()):
            signal.alarm(30)
            os._exit(int(slope(x) != expected))
        forked.set()
        thread.join()
        assert os.waitpid(child, 0)[1] == 0
        begun.clear(), forked.clear()


def slowly_recorded(x, slots, log, k):
    for _ in range(100_000):
        x = math.sin(x)
    slots[k] = x
    log.append(k)


@isolated
def test_threads_that_write_one_object_lose_nothing():
    record, slots, log = adc.jit(slowly_recorded), np.zeros(40), []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: record(1.0, slots[:], log, k), range(40)))
    assert slots.all() and sorted(log) == list(range(40))
