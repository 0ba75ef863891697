"""What a row of the tables is, and how it is timed."""

import gc
import math
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

from click.testing import CliRunner

from adc.cli import main

WARM_SECONDS, WARM_CALLS = 0.03, 3


@dataclass
class Case:
    """`prepare(size)` gives the call to time. The job's own work is in proportion to `job(size)`."""

    name: str
    size: int
    prepare: Callable[[int], Callable[[], object]]
    job: Callable[[int], float] = float
    factor: int = 10
    repeats: bool = True  # a command runs once in its process, so it is never warm

    @property
    def sizes(self):
        return self.size, self.factor * self.size


def square(size):
    return size**2


def cube(size):
    return size**3


def command(*words):
    return partial(_run, [str(word) for word in words])


def _run(words):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def _seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def _time(size):
    call = _case.prepare(size)
    gc.collect()
    first, warm = _seconds(call), []
    while _case.repeats and (len(warm) < WARM_CALLS or sum(warm) < WARM_SECONDS):
        warm.append(_seconds(call))
    return first, min(warm, default=math.nan)


def _adopt(case):
    global _case
    _case = case


def first_and_warm(case, size):
    """In seconds, in a fork of this process, so that no row finds another's compiled code."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _adopt, (case,)) as pool:
        return pool.submit(_time, size).result()
