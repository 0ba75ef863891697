"""Evidence files: UAI's two layouts, lines of NAME=STATE, or a JSON object. And lists of variables."""

from __future__ import annotations

import json
import os
import warnings
from typing import Any

from adc.graphical.decisions import InfluenceDiagram
from adc.graphical.errors import FormatError, ModelError
from adc.graphical.formats.source import Source, Tokens, shown
from adc.graphical.model import Model
from adc.graphical.names import Name, Names


def observe(evidence: dict[Any, Name], names: Names, name: Name, state: Name) -> None:
    """Add to the evidence, in the model's own names."""
    variable = names.variable(name)
    name = names.variables[variable]
    state = names.states[name][names.state(variable, state)]
    if evidence.setdefault(name, state) != state:
        raise ModelError(f"the evidence is impossible: {name!r} is both {evidence[name]!r} and {state!r}")


def observe_text(evidence: dict[Any, Name], names: Names, text: str) -> None:
    """NAME=STATE, where either may hold an equals sign of its own."""
    cuts = [(text[:k].strip(), text[k + 1 :].strip()) for k, mark in enumerate(text[:1000]) if mark == "="]
    if not cuts:
        raise ModelError(f"expected NAME=STATE and found {shown(text)}")
    observe(evidence, names, *next((cut for cut in cuts if cut[0] in names.states), cuts[0]))


def read_evidence(path: str | os.PathLike[str], model: Model | InfluenceDiagram) -> dict[Any, Name]:
    source, names, evidence = Source(path), model.layout.names, dict[Any, Name]()
    line = None
    try:
        if source.text.lstrip().startswith("{"):
            for name, state in json.loads(source.text, object_pairs_hook=tuple):
                observe(evidence, names, name, state if isinstance(state, int) else str(state))
        elif "=" in source.text:
            for line, text in enumerate(source.text.split("\n"), 1):  # noqa: B007
                if text.strip() and not text.lstrip().startswith("#"):
                    observe_text(evidence, names, text)
        else:
            _read_uai(Tokens(source), names, evidence)
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"this is not JSON: {error.msg}") from None
    except FormatError:
        raise
    except (ValueError, RecursionError) as error:
        raise source.error(line, str(error)) from None
    return evidence


def _read_uai(tokens: Tokens, names: Names, evidence: dict[Any, Name]) -> None:
    """A count and that many pairs of numbers. The older layout has the number of samples before that."""
    if not tokens.items:
        return
    if len(tokens.items) % 2 == 0 and tokens.peek() == "1":
        tokens.at += 1
    count = tokens.integer("the number of observed variables")
    if count == 0 and tokens.peek():
        warnings.warn(
            str(tokens.error("the count is 0, so the rest of the file is not evidence")), stacklevel=3
        )
        return
    if len(tokens.items) - tokens.at != 2 * count:
        problem = (
            f"expected {count} pairs of variable and state, and found {len(tokens.items) - tokens.at} numbers"
        )
        raise tokens.error(f"{problem}; a file with several samples is not supported")
    with tokens.located():
        for _ in range(count):
            variable = _variable(tokens, names)
            states = names.states[variable]
            state = tokens.integer(f"the state of variable {variable!r}", 0, len(states) - 1)
            observe(evidence, names, variable, states[state])


def _variable(tokens: Tokens, names: Names) -> Name:
    """By its number, if the model's variables have numbers, and else by its position."""
    number = tokens.integer("a variable", 0, len(names.variables))
    by_name = not names.variables or isinstance(names.variables[0], int) or number == len(names.variables)
    return names.variables[names.variable(number) if by_name else number]


def read_query(path: str | os.PathLike[str], model: Model) -> list[Name]:
    tokens = Tokens(Source(path))
    with tokens.located():
        query = [
            _variable(tokens, model.layout.names) for _ in range(tokens.integer("the number of variables"))
        ]
    tokens.end("the last variable")
    return query


def read_variables(path: str | os.PathLike[str], model: Model | InfluenceDiagram) -> list[Name]:
    """A name on each line, or several that spaces or commas separate."""
    source, names, found = Source(path), model.layout.names, list[Name]()
    with source.located(lambda: line):
        for line, text in enumerate(source.text.split("\n"), 1):  # noqa: B007
            words = [text.strip()] if text.strip() in names.states else text.replace(",", " ").split()
            found += [names.variables[names.variable(word)] for word in words]
    return found
