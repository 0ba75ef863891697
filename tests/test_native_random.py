"""Random IR gives the same results as machine code as through a direct evaluator."""

import os

import numpy as np
import pytest
from test_python_backend_random import Generator, evaluate, outcome

from adc.backends.native import compile_block
from adc.ir.builder import inside, parameter
from adc.ir.copier import Copier
from adc.ir.nodes import Block, const
from adc.optimize import optimize
from adc.primitives.arrays import SHAPED

SEEDS = range(int(os.environ.get("ADC_RANDOM_PROGRAMS", "45")))


def with_known_length(block, length):
    with inside(Block()) as known:
        params = [parameter(param.type) for param in block.params]
        args = [SHAPED(param, const(length)) if param.type.ndim else param for param in params]
        known.results = Copier().inline(block, args)
    return optimize(known)


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_the_evaluator(seed):
    block = Generator(seed).program()
    known_length = [None, 4, 7][seed % 3]
    function = compile_block(with_known_length(block, known_length) if known_length else block)
    rng = np.random.default_rng(seed)
    for length in (4, 37, 3, 70, 2):
        vector = rng.normal(size=known_length or length)
        args = float(rng.normal()), float(rng.normal()), vector, int(rng.integers(0, 9))
        expected, got = outcome(evaluate, block, args, {}), outcome(function, *args)
        if isinstance(expected, str) or isinstance(got, str):
            assert got == expected
            continue
        for a, b in zip(got, expected, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-7, atol=1e-9)
