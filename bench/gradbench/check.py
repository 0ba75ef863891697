"""Checks the tool's answers against recorded ones.

FOLDER holds EVAL.jsonl or EVAL.jsonl.gz, whose lines are objects with `function`, `input` and `output`.
"""

import argparse
import gzip
import json
import sys
from pathlib import Path

from bench.gradbench import evals, tool

TOLERANCE = 1e-4


def agree(expected, actual):
    """GradBench's rule: the same structure, equal integers, and close reals."""
    match expected, actual:
        case dict(), dict():
            return expected.keys() == actual.keys() and all(agree(expected[k], actual[k]) for k in expected)
        case list(), list():
            return len(expected) == len(actual) and all(map(agree, expected, actual))
        case int(), int():
            return expected == actual
        case int() | float(), int() | float():
            return abs(expected - actual) / max(1.0, abs(expected) + abs(actual)) <= TOLERANCE
    return False


def samples(folder, name):
    for path in sorted(folder.glob(f"{name}.jsonl*")):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
            yield from map(json.loads, lines)


def faults(name, recorded):
    for number, sample in enumerate(recorded, 1):
        reply = tool.answer(
            {"kind": "evaluate", "module": name, "function": sample["function"], "input": sample["input"]}
        )
        if not reply["success"] or not agree(sample["output"], reply["output"]):
            yield f"sample {number}, {sample['function']}: {reply.get('error', 'wrong output')}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    evals.add_selection(parser)
    options = parser.parse_args()
    passed = True
    for name in options.evals:
        recorded = list(samples(options.folder, name))
        found = list(faults(name, recorded))
        print(f"{name}: {len(recorded) - len(found)} of {len(recorded)} samples agree", *found, sep="\n")
        passed = passed and bool(recorded) and not found
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
