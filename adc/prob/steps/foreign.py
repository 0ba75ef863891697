"""Calls of code that is not explored: builtins, NumPy and the like."""

from __future__ import annotations

import bisect
import functools
import heapq
import itertools
import operator
import random
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from adc import stop_gradient
from adc.prob.errors import ModelError, model_line
from adc.prob.states.kinds import Record, kind_of
from adc.prob.states.snapshot import reals_reached
from adc.prob.steps import iteration, prelude
from adc.prob.steps.iteration import Cursor, Generator
from adc.prob.steps.routines import Callback
from adc.prob.weights import functions, whole
from adc.prob.weights.reals import Tape
from adc.staging import is_library

if TYPE_CHECKING:
    from adc.prob.steps.runner import Runner

# These neither change nor call what they are given.
INERT = {len, range, isinstance, callable, int, bool, str, abs, round, divmod, ord, chr}
_CHANGING_METHODS = {
    *("append", "appendleft", "extend", "extendleft", "insert"),
    *("pop", "popleft", "popitem", "remove", "clear"),
    *("sort", "reverse", "rotate", "add", "discard", "update", "subtract", "setdefault", "move_to_end"),
    *("difference_update", "intersection_update", "symmetric_difference_update", "fill", "put", "partition"),
    *("__setitem__", "__delitem__", "__setattr__", "__iadd__"),
}
_CHANGING_FIRST = {
    *(setattr, delattr, operator.setitem, operator.delitem, operator.iadd, bisect.insort, bisect.insort_left),
    *(heapq.heappush, heapq.heappop, heapq.heapify, heapq.heapreplace, heapq.heappushpop),
    *(np.copyto, np.put, np.place, np.putmask, np.fill_diagonal),
}
_CALLING_BACK = {"map", "filter", "sorted", "sort", "min", "max", "starmap", "accumulate", "takewhile"}
_UNBOUND = (types.MethodDescriptorType, types.WrapperDescriptorType)
_SAMPLERS = (random.Random, np.random.Generator, np.random.RandomState)
_SAMPLING_METHODS = {("scipy", "rvs"), ("scipy", "sample"), ("pandas", "sample"), ("statistics", "samples")}
_NUMERICAL = ("math", "numpy", "scipy")  # their functions are pure, but for those named above
_AS_FUNCTIONS = {"mean", "std", "var", "round"}  # methods of arrays that would need the numbers' values
_PARTIAL: Any = functools.partial
_CACHED = type(functools.cache(len))
_COMBINING = {
    *(itertools.product, itertools.permutations),
    *(itertools.combinations, itertools.combinations_with_replacement),
    np.ndindex,
}
_ITERATORS: dict[Any, Any] = {zip: iteration.zipped, enumerate: iteration.enumerated}


def call(runner: Runner, f: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    owner, name = getattr(f, "__self__", None), getattr(f, "__name__", "")
    if type(owner) is np.ndarray and name in _AS_FUNCTIONS:
        f, owner, args = getattr(np, name), None, (owner, *args)
    if type(f) is np.ufunc and len(args) == f.nargs == f.nin + 1:
        args, kwargs = args[:-1], kwargs | {"out": args[-1]}
    if isinstance(owner, _SAMPLERS) or (_package(owner), name) in _SAMPLING_METHODS:
        problem = f"`{name}` draws a number that exact inference cannot see"
        raise ModelError(model_line(), problem, "Use flip or categorical.")
    changed = args[0] if type(f) in _UNBOUND and args else owner
    if name in _CHANGING_METHODS and changed is not None and type(changed) is not types.ModuleType:
        runner.writable(changed)
    if type(owner) in (list, dict, set, str) and name != "sort":
        return f(*args, **kwargs)
    if type(f).__hash__ is not None and (result := _special(runner, f, args, kwargs)) is not iteration.DONE:
        return result
    if name == "at" or "out" in kwargs:
        runner.writable(kwargs.get("out", args[0] if args else None))
    if runner.is_symbolic and (symbolic := _stand_in(f, owner, name, args, kwargs)):
        f = functools.partial(_or_whole, runner.tape, symbolic, f, owner)
    elif runner.is_symbolic and _can_be_whole(f, owner, args, kwargs):
        f = functools.partial(_follow, runner.tape, f)
    elif runner.is_symbolic and _is_operator(f) and f not in runner.own_functions:
        if reals := reals_reached((args, kwargs)):
            runner.tape.pin(reals)
    elif isinstance(f, np.ufunc) and runner.lifts_arrays and not any(functions.reals_in(args)):
        args = tuple(map(functions.lowered, args))
    if name in _CALLING_BACK:
        routed = lambda value: Callback(runner, value) if callable(value) else value
        args, kwargs = tuple(map(routed, args)), {key: routed(value) for key, value in kwargs.items()}
    try:
        result = f(*args, **kwargs)
    except Exception:
        if getattr(f, "__module__", None) != "builtins":  # it may have failed only for want of plain numbers
            if reals := list(functions.reals_in([owner, *args, *kwargs.values()])):
                runner.tape.pin(reals)
            if runner.lifts_arrays and functions.is_symbolic(args):
                return f(*map(functions.lowered, args), **kwargs)
        raise
    if (
        runner.lifts_arrays
        and type(result) is np.ndarray
        and result.dtype.kind == "f"
        and result.base is None
    ):
        return functions.lifted(result)
    return (
        Cursor(result)
        if isinstance(result, Iterator) and not isinstance(result, Record) and kind_of(result)
        else result
    )


def _special(runner: Runner, f: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result, or DONE if the call is an ordinary one."""
    if f in _ITERATORS:
        return _ITERATORS[f](*args, **kwargs)
    if f in prelude.STAND_INS:
        return runner.call(prelude.STAND_INS[f], *args, **kwargs)
    if f in _COMBINING:
        return iteration.listed(f(*args, **kwargs))
    if (
        args
        and type(args[0]) in (Generator, Cursor)
        and f in prelude.CONSUMERS
        and (len(args) == 1 or f is sum)
    ):
        return runner.call(*prelude.CONSUMERS[f], *args, **kwargs)
    if f is stop_gradient and reals_reached(args):
        return functions.without_derivative(*args)
    if f is _PARTIAL:  # its arguments are only kept
        return f(*args, **kwargs)
    if type(f) is _CACHED:
        with runner.sealed():
            return f(*args, **kwargs)
    if f is id:
        runner.identified(args[0])
    elif f in _CHANGING_FIRST:
        runner.writable(args[0])
    return iteration.DONE


def _stand_in(f: Any, owner: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """What to call instead, for symbolic numbers."""
    if type(owner) is np.ndarray:
        method = functions.ARRAY_METHODS.get(name)
        return method and functions.is_symbolic(owner) and functools.partial(method, owner)
    found = type(f).__hash__ is not None and functions.stand_in(f)
    if type(owner).__module__.startswith("scipy.stats"):
        found = functions.DENSITIES.get((getattr(owner, "name", ""), name))
    elif type(f).__module__.startswith("scipy.stats") and hasattr(f, "freeze"):
        found = lambda *args, **kwargs: _Frozen(f, args, kwargs)
    return found if found and _holds_reals(args, kwargs) else None


class _Frozen(Record):
    """A distribution of SciPy's, with symbolic parameters."""

    def __init__(self, dist: Any, args: tuple[Any, ...], kwds: dict[str, Any]):
        self.dist, self.args, self.kwds = dist, args, kwds

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not callable(method := getattr(self.dist, name)):
            raise AttributeError(f"`{name}` is not a method of the distribution")
        return functools.partial(prelude.with_parameters, method, self.args, **self.kwds)


def _holds_reals(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return any(True for _ in functions.reals_in([args, *kwargs.values()]))


def _package(value: Any) -> str:
    return (getattr(value, "__module__", None) or type(value).__module__).partition(".")[0]


def _is_operator(f: Any) -> bool:
    """adc's own operators compile what they are given, and may have derivative rules of their own."""
    return is_library(type(f).__module__) or is_library(getattr(f, "__module__", None))


def _can_be_whole(f: Any, owner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether it is a pure function of numbers, some of them symbolic."""
    is_function = owner is None or type(owner) is types.ModuleType or hasattr(owner, "freeze")
    return (
        (_package(f) in _NUMERICAL and is_function or is_library(type(f).__module__))
        and hasattr(f, "__name__")  # an object that can be called, such as a spline, can also be changed
        and not isinstance(f, type)
        and f not in _CHANGING_FIRST
        and "out" not in kwargs
        and _holds_reals(args, kwargs)
        and whole.is_data([args, *kwargs.values()])
    )


def _or_whole(tape: Tape, stand_in: Any, f: Any, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return stand_in(*args, **kwargs)
    except (TypeError, ValueError):
        if tape.restarts or not _can_be_whole(f, owner, args, kwargs):
            raise
    return whole.called_whole(tape, f, args, kwargs)


def _follow(tape: Tape, f: Any, /, *args: Any, **kwargs: Any) -> Any:
    """NumPy moves, adds and multiplies symbolic numbers as they are, which keeps views and is quickest."""
    if _package(f) == "numpy" and not _is_operator(f):
        tape.is_probing, tape.needs_values = True, False
        try:
            result = f(*args, **kwargs)
        except Exception:  # the call with plain numbers will tell whether it is the model's
            tape.needs_values = True
        finally:
            tape.is_probing = False
        if not tape.needs_values:
            return result
    return whole.called_whole(tape, f, args, kwargs)
