"""A library's function that cannot take symbolic numbers, as one operation that adc itself differentiates."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from adc import CompileError, jit, stop_gradient
from adc.errors import Span
from adc.prob.errors import model_line
from adc.prob.weights.adjoints import Differentiable, pullback
from adc.prob.weights.functions import is_symbolic, lowered
from adc.prob.weights.reals import PLAIN, Real, Tape

Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class _Slot:
    """Where an argument is among the operands. A Python float has no shape."""

    start: int
    shape: tuple[int, ...] | None
    is_moving: bool


def is_data(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(is_data, value))
    if type(value) is np.ndarray:
        return value.dtype != object or is_symbolic(value)
    return value is None or value is float or isinstance(value, (*PLAIN, str))


def _template(value: Any, operands: list[Any]) -> Any:
    """The value with slots for its symbolic parts, whose numbers are added to the operands."""
    if type(value) in (list, tuple):
        return type(value)([_template(item, operands) for item in value])
    items = list(value.flat) if type(value) is np.ndarray and value.dtype == object else [value]
    if not (reals := [item for item in items if type(item) is Real]):
        return lowered(value).copy() if type(value) is np.ndarray else value
    operands += items
    return _Slot(len(operands) - len(items), getattr(value, "shape", None), any(r.moving for r in reals))


def _filled(template: Any, numbers: Any) -> Any:
    if isinstance(template, list | tuple):
        return type(template)([_filled(item, numbers) for item in template])
    if not isinstance(template, _Slot):
        return template
    start, shape = template.start, template.shape
    if shape:
        value = numbers[start : start + math.prod(shape)].reshape(shape).copy()
    else:
        value = float(numbers[start]) if shape is None else numbers[start]
    return value if template.is_moving else stop_gradient(value)


def _identity(value: Any) -> Any:
    if type(value) is np.ndarray:
        return value.shape, value.dtype, _identity(value.tolist())
    if type(value) in (list, tuple):
        return type(value), *map(_identity, value)
    return (value.place,) if type(value) is Real else (type(value), value)


def _result(parts: Any, numbers: Any) -> Any:
    function, args, keywords = parts
    return function(*_filled(args, numbers), **dict(_filled(keywords, numbers)))


@functools.lru_cache(maxsize=256)
def _kernel(function: Function, order: int) -> Any:
    """Each function has its own, so that many of them are not taken for one that keeps changing."""
    return jit(pullback(lambda sizes, parts, numbers: np.ravel(_result(parts, numbers)), order))


def _pull(parts: Any, at: Span | None, sizes: Any, flat: Any) -> Any:
    try:
        return _kernel(parts[0], len(sizes))(sizes, parts, flat)
    except CompileError as error:
        raise CompileError(at, error.problem, error.remedy) from error


def called_whole(tape: Tape, function: Function, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The result as symbolic numbers. If it is anything but floats, the arguments are pinned."""
    given = args, tuple(keywords.items())
    if (key := (function, _identity(given))) not in tape.calls:
        operands: list[Any] = []
        parts = function, *_template(given, operands)
        numbers = np.array([tape.values[tape.place(each)] for each in operands], float)
        filled, named = _filled(parts[1:], numbers)
        try:
            result = function(*filled, **dict(named))
        except Exception:  # it may be the model's to catch
            tape.pin(operands)
        if type(result) not in (float, np.float64, np.ndarray) or np.result_type(result) != np.float64:
            tape.pin(operands)
        is_written = type(result) is np.ndarray and any(result is each for each in filled)  # as an `out`
        if is_written or not np.size(result):
            tape.pin(operands)
        tape.knowledge.is_partial |= any(type(each) is Real and not each.moving for each in operands)
        operation = Differentiable(
            lambda numbers: np.array(_result(parts, numbers), float).reshape(np.size(result)),
            functools.partial(_pull, parts, model_line()),
            (np.size(result), len(operands)),
        )
        values = list(result.flat) if type(result) is np.ndarray else [result]
        tape.calls[key] = tape.results_of(operation, operands, values), np.shape(result)
    reals, shape = tape.calls[key]
    return np.fromiter(reals, object).reshape(shape).copy() if shape else reals[0]
