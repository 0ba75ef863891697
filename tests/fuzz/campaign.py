"""Decides which settings each random program is run in."""

import random

from tests.fuzz.compare import Setting, compare
from tests.fuzz.modes import SECOND_ORDER


def settings_for(seed, native, count=4):
    """`count` of four modes, simplest first. `native` is the share of programs that are also run natively."""
    rng = random.Random(f"settings {seed}")
    first = (
        rng.choice(["forward", "forward", "by_columns"]),
        rng.choice(["reverse", "reverse", "pulled_twice"]),
    )
    modes = ["value", *first, rng.choice(list(SECOND_ORDER))]
    modes = sorted(
        sorted(modes, key=lambda mode: rng.random() * (1 + modes.index(mode)))[-count:], key=modes.index
    )
    settings = [Setting(mode, optimized=rng.random() < 0.8) for mode in modes]
    if rng.random() < native:
        settings += [Setting(mode, "native", rng.random() < 0.8) for mode in modes[-2:]]
    return settings


def first_finding(program, settings):
    """(setting, Finding) for the first setting in which the program fails or is refused, else None."""
    return next(((each, found) for each in settings if (found := compare(program, each))), None)
