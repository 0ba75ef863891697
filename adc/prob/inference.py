"""The exact questions. This code runs both as plain Python and compiled, under `grad`, `jit` or a solver."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from adc import custom_jvp
from adc.prob.choices import current_search, with_keywords
from adc.prob.circuit import evaluate, log_best
from adc.prob.distribution import Distribution
from adc.prob.exploration import OWN_FUNCTIONS
from adc.prob.limits import MAX_STATES
from adc.prob.plans import Prepared, prepare
from adc.prob.tasks import BEST, CHOICES, EVIDENCE, MARGINAL, PROBABILITY
from adc.staging import in_python
from adc.staging.numbers import stage

Model = Callable[..., Any]
_FLOATS, _INTS = ("float64", 1), ("int64", 1)


def marginal(model: Model, /, *args: Any, max_states: int = MAX_STATES, **keywords: Any) -> Distribution:
    """The distribution of `model(*args)`, over the runs that end and meet their conditions."""
    model = with_keywords(model, keywords)
    if (search := current_search()) is not None:
        return search.infer(search, MARGINAL, model, args)
    prepared, circuit, weights = _weighed(MARGINAL, model, args, max_states)
    support, places, kept = _support(prepared)
    return Distribution(support, evaluate(circuit, weights)[kept], places)


def probability(model: Model, /, *args: Any, max_states: int = MAX_STATES, **keywords: Any) -> float:
    """The probability that the result is True, or a number other than 0. No other object counts as true."""
    return _outputs(PROBABILITY, with_keywords(model, keywords), args, max_states)[0].item()


def evidence(model: Model, /, *args: Any, max_states: int = MAX_STATES, **keywords: Any) -> float:
    """The total weight of the runs that end and meet their conditions."""
    return _outputs(EVIDENCE, with_keywords(model, keywords), args, max_states)[0].item()


def log_evidence(model: Model, /, *args: Any, max_states: int = MAX_STATES, **keywords: Any) -> float:
    """The logarithm of `evidence`, which does not underflow."""
    return _outputs(EVIDENCE, with_keywords(model, keywords), args, max_states)[1].item()


def most_likely(
    model: Model, /, *args: Any, choices: bool = False, max_states: int = MAX_STATES, **keywords: Any
) -> tuple[Any, ...]:
    """`(result, log weight)` of the single heaviest run; with `choices`, also the list of its choices."""
    task, model = CHOICES if choices else BEST, with_keywords(model, keywords)
    if (search := current_search()) is not None:
        result, made, log_weight = search.infer(search, task, model, args)
    else:
        prepared, circuit, weights = _weighed(task, model, args, max_states)
        (result, made), log_weight = _best_run(prepared), log_best(circuit, weights)
    return (result, log_weight, made) if choices else (result, log_weight)


OWN_FUNCTIONS.update([marginal, probability, evidence, log_evidence, most_likely])


def _outputs(task: str, model: Model, args: tuple[Any, ...], max_states: int) -> Any:
    if (search := current_search()) is not None:
        return search.infer(search, task, model, args)
    _, circuit, weights = _weighed(task, model, args, max_states)
    return evaluate(circuit, weights)


def _weighed(task: str, model: Model, args: tuple[Any, ...], max_states: int) -> tuple[Any, Any, Any]:
    """The prepared call, its circuit, and the weights as a function of what compiled code has computed."""
    prepared, computed = stage(prepare, (task, model, args, max_states))
    circuit, weights = _circuit(prepared)
    if not computed:
        return prepared, circuit, weights
    pieces, start = [], 0
    for each in computed:
        pieces.append(np.ravel(_unless_pinned(prepared, start, each)))
        start += np.size(each)
    formulas, numbers, targets, sources, corrections = _formulas(prepared)
    numbers[targets] = np.concatenate(pieces)[sources]
    return prepared, circuit, evaluate(formulas, numbers) + corrections


@in_python(None, _FLOATS)
def _circuit(prepared: Prepared) -> Any:
    return prepared.plan.question.circuit, prepared.weights


@in_python(None, _FLOATS, _INTS, _INTS, _FLOATS)
def _formulas(prepared: Prepared) -> Any:
    numbers, sources = prepared.snapshot.numbers, prepared.snapshot.sources
    targets = np.flatnonzero(sources >= 0)
    return prepared.plan.formulas.function, numbers.copy(), targets, sources[targets], prepared.corrections


@in_python(None, None, _INTS)
def _support(prepared: Prepared) -> Any:
    return prepared.support()


@in_python(None, None)
def _best_run(prepared: Prepared) -> Any:
    return prepared.best_run()


@in_python()
def _insist_on_free(prepared: Prepared, start: int, size: int) -> Any:
    prepared.insist_on_free(start, size)


# The identity. Its rule runs only if the numbers are differentiated, which nothing else could tell.
_unless_pinned = custom_jvp(lambda prepared, start, numbers: numbers, (0, 1))


@_unless_pinned.defjvp
def _check_and_pass_on(prepared: Any, start: int, primals: Any, tangents: Any) -> Any:
    _insist_on_free(prepared, start, np.size(primals[0]))
    return _unless_pinned(prepared, start, primals[0]), tangents[0]
