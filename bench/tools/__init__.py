"""One module for each tool that is timed.

`prepare_example(workload)` and `prepare_gradient(workload)` return a function and its arguments.
They neither call nor compile it, so that its first call can be timed.
"""

import importlib
import importlib.util

PEER_PACKAGES = ("jax", "autograd", "torch")


def is_missing(tool):
    return tool in PEER_PACKAGES and importlib.util.find_spec(tool) is None


def load(tool):
    return importlib.import_module(f"{__name__}.with_{tool}")
