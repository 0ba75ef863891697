"""The charged particle of the examples, in each pair of modes."""

from functools import partial

from adc import jit
from bench.modes import MODE_PAIRS
from examples.particle import main


def arguments(w):
    return float(w), 0.1, 1e-5


FUNCTIONS = {modes: partial(jit(main), modes) for modes in MODE_PAIRS}
