"""Decides which settings each random program is run in."""

import random

from tests.fuzz.compare import Setting, compare

FIRST_ORDER = {
    "forward": ["forward", "forward", "by_columns"],
    "reverse": ["reverse", "reverse", "pulled_twice"],
}
OUTER = ["forward", "forward", "by_columns", "reverse", "reverse", "reverse"]


def settings_for(seed, program):
    """Nearly all the time goes in compiling, so two settings share out what has to be covered.

    One is forward and one reverse; one is native and one Python; one is of second order, which checks the
    value and the slope as well. Each is held to the oracle, and so to the other.
    """
    rng = random.Random(f"settings {seed}")
    first, inner = rng.sample(sorted(FIRST_ORDER), 2)
    modes = [rng.choice(FIRST_ORDER[first]), f"{rng.choice(OUTER)}_over_{inner}"]
    backends = rng.sample(["python", "native"], 2)
    optimized = rng.sample([True, rng.random() < 0.5], 2)
    if program.sweeps:  # only optimised loops are spread
        optimized[backends.index("native")] = True
    settings = list(zip(modes, backends, optimized))
    if rng.random() < 0.3:  # with no derivative, the optimiser has the program as it was written
        settings.insert(0, ("value", rng.choice(backends), True))
    spread = rng.choice([("lanes",), ("threads",), ("lanes", "threads"), *[()] * 2 * (not program.sweeps)])
    batches = rng.choice([("batches",), ("batches",), ()])
    return [Setting(mode, where, on, spread * (where == "native") + batches) for mode, where, on in settings]


def first_finding(program, settings):
    """The first setting in which the program fails or is refused, and the Finding; else two Nones."""
    return next(((each, found) for each in settings if (found := compare(program, each))), (None, None))
