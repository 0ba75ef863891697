"""The GradBench tool keeps to the protocol, and the checker tells right from wrong."""

import json
import subprocess
import sys

import pytest

from bench.gradbench import tool
from bench.gradbench.check import agree


def test_conversation(tmp_path):
    input = {"x": [0.0, 0.0], "min_runs": 3, "min_seconds": 0}
    requests = [
        {"kind": "start"},
        {"kind": "define", "module": "unheard_of"},
        {"kind": "define", "module": "lse"},
        {"kind": "evaluate", "module": "lse", "function": "gradient", "input": input},
        {"kind": "analysis", "of": 3, "valid": True},
    ]
    lines = "".join(json.dumps({"id": id, **request}) + "\n" for id, request in enumerate(requests))
    printed = subprocess.check_output([sys.executable, tool.__file__], input=lines, text=True, cwd=tmp_path)
    start, declined, defined, evaluated, analysed = map(json.loads, printed.splitlines())
    assert (start, defined, analysed) == ({"id": 0, "tool": "adc"}, {"id": 2, "success": True}, {"id": 4})
    assert not declined["success"]
    assert evaluated["output"] == pytest.approx([0.5, 0.5])
    assert [timing["name"] for timing in evaluated["timings"]] == ["evaluate"] * 3


@pytest.mark.parametrize(
    ("expected", "actual"),
    [(1.0, 1.001), (1.0, float("nan")), (1.0, float("inf")), (10**6, 10**6 + 1), ([1.0], []), ({"a": 1}, {})],
)
def test_disagreement(expected, actual):
    assert agree(expected, expected)
    assert not agree(expected, actual)
