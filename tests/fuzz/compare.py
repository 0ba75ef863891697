"""Runs one program under CPython, dual numbers and adc, and says how they differ."""

import contextlib
import functools
import io
import itertools
import linecache
import re
import signal
import traceback
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np

import adc
from adc import optimize
from adc.autodiff.batching import Batch
from adc.backends.native import threads
from adc.backends.native.llvm import machine
from adc.backends.native.llvm import threads as chunks
from adc.backends.native.parallel import choice
from adc.backends.native.serial import choice as stages
from adc.runtime.compiled import _dispatcher
from tests.fuzz import duals
from tests.fuzz.modes import MODES

# A program is run once with each as `n`, at a different point. adc assumes more if the first is above 1.
TRIP_COUNTS = ((3, 2, 5, 4), (0, 3, 1, 5, 4))
TOLERANCE = 1e-8
LARGEST = 1e5
PATIENCE = 6.0  # seconds of processor time for one compilation and its runs
_serial = itertools.count()


class Setting(NamedTuple):
    mode: str
    backend: str = "python"
    optimized: bool = True
    spread: tuple = ()  # of "batches", "lanes" and "threads", to be used wherever they are allowed


class Finding(NamedTuple):
    kind: str  # "wrong", "crash", "slow" or "refused"
    summary: str  # the same for failures that are likely to have one cause
    details: str = ""


class Outcome(NamedTuple):
    error: str | None
    results: tuple  # the value, the slope and the curvature
    printed: list
    state: list


class Untestable(Exception):
    """The program is ill-formed, endless or numerically wild, so no comparison would mean anything."""


class _OutOfTime(BaseException):
    pass


@contextlib.contextmanager
def _time_limit(seconds):
    def interrupt(*_):
        raise _OutOfTime

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@contextlib.contextmanager
def _loaded(program):
    name, module = f"<random program {next(_serial)}>", {"__name__": "random_program"}
    linecache.cache[name] = len(program.source), None, program.source.splitlines(True), name
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(compile(program.source, name, "exec"), module)
            yield module
    finally:
        linecache.cache.pop(name, None)


def _observe(module, n, run, dtype=float, nudge=0.0):
    """What comes of `run(f, point, direction, n, w)`, from a fresh state."""
    point, direction, w, store = np.random.default_rng(n).uniform(-1, 1, (4, module["N"] + 2))
    split = lambda numbers: (float(numbers[0]), float(numbers[1]), numbers[2:].astype(dtype))
    w, printed = w[2:].astype(dtype), io.StringIO()
    module.update(LEVEL=0.25, LOG=[0.5], STORE=store[2:].astype(dtype))
    error, results = None, ()
    with contextlib.redirect_stdout(printed):
        try:
            results = run(module["f"], split(point + nudge * direction), split(direction), n, w)
        except (ArithmeticError, LookupError, ValueError, TypeError) as raised:
            # Programs provoke one kind of TypeError. Any other comes of shrinking, or from the compiler.
            meant = not isinstance(raised, TypeError) or "NoneType" in str(raised)
            if not meant or any(frame.name == "_add" for frame in traceback.extract_tb(raised.__traceback__)):
                raise
            error = type(raised).__name__
    state = [module["LEVEL"], *module["LOG"], *module["STORE"], *w]
    numbers = lambda values: [None if value is None else float(duals.real(value)) for value in values]
    return Outcome(error, tuple(numbers(results)), numbers(printed.getvalue().split()), numbers(state))


def _by_duals(f, point, direction, *rest):
    values = []

    def along(t):
        values.append(f(*[x + t * dx for x, dx in zip(point, direction)], *rest))
        return values[0] + 0.0

    slope, curvature = duals.value_and_slope(lambda t: duals.value_and_slope(along, t, 1.0)[1], 0.0, 1.0)
    return values[0], slope, curvature


def _difference(got, want, tolerance=TOLERANCE):
    """The name of the first part in which two outcomes differ."""
    if got.error != want.error:
        return "exception"
    named = [
        (name, [a], [b]) for name, a, b in zip(("value", "slope", "curvature"), got.results, want.results)
    ]
    for name, ours, theirs in [
        *named,
        ("output", got.printed, want.printed),
        ("state", got.state, want.state),
    ]:
        if ours != [None] and (
            len(ours) != len(theirs) or not np.allclose(ours, theirs, tolerance, tolerance)
        ):
            return name
    return None


@functools.lru_cache(maxsize=1)
def expectations(program):
    """The right outcome for each trip count at which the program is tame."""
    expected = {}
    try:
        with _time_limit(1.0), _loaded(program) as plain, _loaded(program) as dual:
            dual.update(duals.OPERATORS | duals.LIBRARIES)
            for n in TRIP_COUNTS[program.size == 4]:
                want, nearby = (_observe(dual, n, _by_duals, object, nudge) for nudge in (0.0, 1e-13))
                sizes = np.abs([*want.results, *want.printed, *want.state])
                if _difference(nearby, want, TOLERANCE / 10) or not np.all(sizes < LARGEST):
                    continue
                # Only dual numbers can run a derivative operator; for all else CPython has the last word.
                is_plain = duals.OPERATORS.keys().isdisjoint(re.findall(r"\w+", program.text))
                if not is_plain or not _difference(_observe(plain, n, MODES["value"]), want):
                    expected[n] = want
    except (Exception, _OutOfTime) as error:
        raise Untestable(repr(error)) from None
    if not expected:
        raise Untestable("it is not tame")
    return expected


@contextlib.contextmanager
def _compiling_with(setting):
    """Left to itself, the compiler would find loops as short as ours not worth spreading."""
    changes = [(optimize, "ENABLED", setting.optimized)]
    if "batches" in setting.spread:
        changes += [(Batch, "_sweeps_a_matrix", lambda self, op: True)]
    if "lanes" in setting.spread:
        changes += [(choice, "_LEAST_GAIN", 0), (stages, "_LEAST_GAIN", 0), (stages, "_HANDING_ON", -1000)]
    if "threads" in setting.spread:
        machine.runtime()  # which sets the limit
        changes += [(choice, "_may_be_long", lambda loop: True), (chunks, "_amount", lambda *_: "1.0e15")]
    with contextlib.ExitStack() as stack:
        for change in changes:
            stack.enter_context(mock.patch.object(*change))
        if "threads" in setting.spread:
            stack.callback(setattr, threads.LIMIT, "value", threads.LIMIT.value)
            threads.LIMIT.value = 2
        yield


def compare(program, setting):
    """A Finding, or None if adc does just what it should."""
    expected = expectations(program)
    _dispatcher.cache_clear()  # a mode is the same code each time, and must start with no history
    compiled = adc.jit(MODES[setting.mode], backend=setting.backend)
    try:
        with _time_limit(PATIENCE), _loaded(program) as module, _compiling_with(setting):
            for n, want in expected.items():
                got = _observe(module, n, compiled)
                if part := _difference(got, want):
                    return Finding("wrong", part, f"n = {n}\ngot  {got}\nwant {want}")
    except adc.CompileError as error:
        return Finding("refused", re.sub(r" ?\(?`[^`]*`\)?", " _", error.problem), str(error))
    except _OutOfTime:
        return Finding("slow", f"over {PATIENCE:.0f} s")
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1].name
        return Finding("crash", f"{type(error).__name__} in {place}", traceback.format_exc(-7)[:3000])
    return None
