"""One module for each eval.

`FUNCTIONS` maps the eval's function names to compiled functions, and `arguments(**input)` makes what
they are called with. `report(function, result)`, where there is one, lays a result out as the eval asks.
"""

import importlib

NAMES = ("ba", "det", "gmm", "hello", "ht", "kmeans", "llsq", "lse", "lstm", "ode", "particle", "saddle")


def load(name):
    if name not in NAMES:
        raise ValueError(f"there is no eval called {name!r}; choose from {', '.join(NAMES)}")
    return importlib.import_module(f"{__name__}.{name}")


def add_selection(parser):
    """Let a command take the names of the evals to run."""

    def eval_name(name):
        load(name)
        return name

    described = f"any of {', '.join(NAMES)} (default: all)"
    parser.add_argument("evals", nargs="*", type=eval_name, default=NAMES, metavar="EVAL", help=described)
