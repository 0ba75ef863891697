"""Our dual numbers and tape, on the unchanged examples."""

import math
from types import SimpleNamespace

from bench import overloading
from bench.loading import load_example

MATH = SimpleNamespace(**vars(math) | {"exp": overloading.exp, "sqrt": overloading.sqrt})


def load_overloaded(name):
    return load_example(name, overloading, MATH)


def prepare_example(workload):
    return load_overloaded(workload.module).main, workload.arguments
