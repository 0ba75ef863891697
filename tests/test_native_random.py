"""Random IR gives the same results as machine code as through a direct evaluator."""

import os
import random

import numpy as np
import pytest

from adc.backends.native import compile_block
from adc.ir.builder import inside, parameter
from adc.ir.copier import Copier
from adc.ir.evaluate import evaluator
from adc.ir.nodes import PRIMITIVES as P
from adc.ir.nodes import Block, const
from adc.ir.types import Type
from adc.optimize import optimize
from adc.primitives.arrays import SHAPED
from tests.test_python_backend_random import Generator, evaluate, outcome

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


class ArrayProgram:
    """Chains array operations on arguments of small and awkward shapes, running NumPy alongside."""

    def __init__(self, seed):
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.arguments, self.pool = [], []
        with inside(Block()) as block:
            self.argument(self.extents(self.random.randint(1, 3)))
            for _ in range(12):
                self.random.choice(self.steps())(*self.random.choice(self.pool[-3:]))
            kept = [self.pool[-1], *self.random.sample(self.pool, min(2, len(self.pool)))]
            block.results, self.expected = [atom for atom, _ in kept], [value for _, value in kept]
        self.block = optimize(block)

    def steps(self):
        return [self.combine, self.combine, self.view, self.write, self.rearrange, self.reduce, self.contract]

    def extents(self, rank):
        return self.random.choices([1, 1, 2, 3, 3, 5, 19], k=rank)

    def argument(self, shape):
        value = self.rng.normal(size=shape)
        atom = parameter(Type("float64", len(shape)))
        known = self.random.choice([0, 0.5, 1])
        atom = SHAPED(
            atom, *[const(n) if self.random.random() < known else m for n, m in zip(shape, atom.shape)]
        )
        self.arguments.append(value)
        self.pool.append((atom, value))
        return atom, value

    def emit(self, name, *operands, **attrs):
        """Operands are (atom, value) pairs."""
        atoms = [atom for atom, _ in operands]
        value = evaluator(P[name], atoms, attrs)(*[value for _, value in operands])
        pair = P[name](*atoms, **attrs), value
        if np.ndim(value):
            self.pool.append(pair)
        return pair

    def fitting(self, shape):
        """A value that broadcasts to this shape."""
        fits = lambda v: v.ndim <= len(shape) and all(n in (1, m) for n, m in zip(v.shape[::-1], shape[::-1]))
        found = [pair for pair in self.pool if fits(pair[1])]
        if found and self.random.random() < 0.7:
            return self.random.choice(found)
        return self.argument(
            [self.random.choice([n, n, 1]) for n in shape[self.random.randrange(len(shape)) :]]
        )

    def window(self, value):
        where, steps, shape = [], [], []
        for axis, n in enumerate(value.shape):
            step = self.random.choice([1, 1, 1, -1, 2, 0 if axis else 1])
            start = self.random.choice([n - 1 if step < 0 else 0, self.random.randrange(n)])
            count = [len(range(n)[start::step])] if step else []
            where, steps, shape = [*where, start, *count], [*steps, step], shape + count
        return [(const(k), k) for k in where], tuple(steps), shape

    def combine(self, a, value):
        self.emit(
            "tanh", self.emit(self.random.choice(["add", "mul"]), (a, value), self.fitting(value.shape))
        )

    def view(self, a, value):
        where, steps, _ = self.window(value)
        self.emit("index", (a, value), *where, steps=steps)

    def write(self, a, value):
        where, steps, shape = self.window(value)
        self.emit(
            self.random.choice(["update", "add_at"]), (a, value), self.fitting(shape), *where, steps=steps
        )

    def rearrange(self, a, value):
        axes = tuple(self.rng.permutation(value.ndim).tolist())
        turned = P["transpose"](a, axes=axes), value.transpose(axes)
        self.pool.append(turned)
        shape = self.random.choice([value.shape, (value.size,), (value.size, 1)])
        if self.random.random() < 0.5:
            self.emit("reshape", turned, *[(const(n), n) for n in shape])

    def reduce(self, a, value):
        if value.ndim > 1:
            self.emit(
                self.random.choice(["sum", "max"]), (a, value), axes=(self.random.randrange(value.ndim),)
            )

    def contract(self, a, value):
        if value.ndim == 2:
            other = self.argument([value.shape[1], *self.extents(self.random.randint(0, 1))])
            self.emit("matmul", (a, value), other, chain=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_array_operations_agree_with_numpy(seed):
    program = ArrayProgram(seed)
    results = compile_block(program.block)(*program.arguments)
    for got, expected in zip(results, program.expected, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-9, strict=True)
