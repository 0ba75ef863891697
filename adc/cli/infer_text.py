"""An answer of `adc infer`, as tables and lines for people to read."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from adc.display import table
from adc.graphical.planning import in_bytes

Answer = dict[str, Any]
_SHOWN_AS = {"log_z": "ln Z", "log_p": "ln weight", "expected_utility": "expected utility"}


def _printable(name: Any) -> str:
    """A name must not be able to steer the terminal."""
    return str(name) if str(name).isprintable() else ascii(name)


def as_text(answer: Answer) -> Iterator[str]:
    answer = dict(answer)
    if marginals := answer.pop("marginals", None):
        rows = [
            ("" if k else _printable(name), _printable(state), f"{p:.6g}")
            for name, probabilities in marginals.items()
            for k, (state, p) in enumerate(zip(answer["states"][name], probabilities))
        ]
        yield table(["variable", "state", "probability"], rows)
    if assignment := answer.pop("assignment", None):
        yield table(["variable", "state"], [list(map(_printable, pair)) for pair in assignment.items()])
    for decision, policy in answer.pop("policies", {}).items():
        headers = [*[f"if {_printable(name)}" for name in policy["given"]], f"choose {_printable(decision)}"]
        yield table(
            headers, [list(map(_printable, (*rule["seen"], rule["choice"]))) for rule in policy["rules"]]
        )
    answer.pop("states", None)
    yield "\n".join(f"{_heading(key)}: {_number(key, value)}" for key, value in answer.items())


def _heading(key: str) -> str:
    for name, shown in _SHOWN_AS.items():
        key = key.replace(name, shown)
    return key.replace("_", " ")


def _number(key: str, value: Any) -> str:
    if key == "memory":
        return in_bytes(value)
    if not isinstance(value, float):
        return str(value)
    if not key.startswith("log") or abs(value) >= 700:
        return f"{value:.12g}"
    what = "Z" if key.startswith("log_z") else "weight"
    return f"{round(value, 12) + 0.0:.12g} ({what}: {math.exp(value):.9g})"
