"""The programs with nested derivatives, as they are written."""

import ast
import importlib

import numpy as np
import pytest

import adc

NAMES = ["confusion", "equilibrium", "saddle", "particle", "prob_lambda", "prob_prolog"]
MODULES = {name: importlib.import_module(f"examples.{name}") for name in NAMES}


@pytest.mark.filterwarnings("ignore:main keeps being recompiled")
@pytest.mark.parametrize("name", NAMES)
def test_cases(name, backend):
    main = adc.jit(MODULES[name].main)
    for args, expected, tolerance in MODULES[name].CASES:
        np.testing.assert_allclose(main(*args), expected, rtol=0, atol=tolerance, err_msg=repr(args))


def test_confusion_cases_without_jit(backend):
    for (case, x), expected, tolerance in MODULES["confusion"].CASES:
        np.testing.assert_allclose(case(x), expected, rtol=0, atol=tolerance, err_msg=case.__name__)


@pytest.mark.parametrize("name", ["prob_lambda", "prob_prolog"])
def test_an_interpreter_melts_into_arithmetic(name):
    text = adc.source(adc.grad(MODULES[name].likelihood), (0.5, 0.5))
    function, *checks = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    assert {check.name for check in checks} == {"_check_structure", "_as_float"}
    assert function.end_lineno - function.lineno < 36
    inside = [node for statement in function.body for node in ast.walk(statement)]
    assert not [
        node for node in inside if isinstance(node, (ast.For, ast.While, ast.Lambda, ast.FunctionDef))
    ]
    called = {ast.unparse(node.func) for node in inside if isinstance(node, ast.Call)}
    assert called <= {"float", "_check_structure", "_as_float"}
    scope = {}
    exec(text, scope)
    a, b = 0.3, 0.6  # the likelihood is a (1-a)^3 b (1-b)^2
    by_hand = (1 - a) ** 2 * (1 - 4 * a) * b * (1 - b) ** 2, a * (1 - a) ** 3 * (1 - b) * (1 - 3 * b)
    assert scope["likelihood_grad"]((a, b)) == pytest.approx(by_hand, rel=1e-13)
