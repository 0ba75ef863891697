"""Sample calls of the library's functions. Each `cases_*.py` module declares some."""

from dataclasses import dataclass

import numpy as np

CASES = []


@dataclass
class Case:
    function: object
    args: tuple
    options: dict

    @property
    def name(self):
        code = self.function.__code__
        return f"{self.function.__module__.rpartition('cases_')[2]}:{code.co_firstlineno}"


def case(function, *args, **options):
    """`function(*args)` is held to NumPy's value and to finite differences; see `oracle.check` for
    options."""
    CASES.append(Case(function, args, options))


def floats(*shape, low=-1.0, high=1.0, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape)
