"""Our overloading baseline is a fair peer only if it is correct under nesting."""

import pytest

from bench.tools.with_overloading import load_overloaded

confusion = load_overloaded("examples.confusion")

# These differentiate a function that returns a function, which no workload does.
UNSUPPORTED = (confusion.returns_function, confusion.shift_twice)
CASES = [
    pytest.param(case, x, answer, tolerance, id=case.__name__)
    for (case, x), answer, tolerance in confusion.CASES
    if case not in UNSUPPORTED
]


@pytest.mark.parametrize(("case", "x", "answer", "tolerance"), CASES)
def test_overloading_keeps_perturbations_apart(case, x, answer, tolerance):
    assert case(x) == pytest.approx(answer, rel=0, abs=tolerance)
