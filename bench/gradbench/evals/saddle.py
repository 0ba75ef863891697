"""The saddle point of the examples, in each pair of modes."""

from functools import partial

from adc import jit
from bench.modes import MODE_PAIRS
from examples.saddle import main


def arguments(start):
    return tuple(map(float, start)), 1e-5


FUNCTIONS = {modes: partial(jit(main), modes) for modes in MODE_PAIRS}
