"""Running one of an eval's functions as GradBench asks."""

from time import perf_counter_ns

import numpy as np

from bench.gradbench import evals


def as_json(value):
    if isinstance(value, dict):
        return {key: as_json(part) for key, part in value.items()}
    return np.asarray(value).tolist()


def repeat(function, arguments, min_runs, min_seconds):
    """The result, and the nanoseconds of each call after one that compiles."""
    result = function(*arguments)
    times, elapsed = [], 0
    while len(times) < min_runs or elapsed < min_seconds * 1e9:
        # Releasing the last result lets its buffers be reused, as the C++ tools reuse theirs.
        del result
        start = perf_counter_ns()
        result = function(*arguments)
        times.append(perf_counter_ns() - start)
        elapsed += times[-1]
    return result, times


def evaluate(name, function, input):
    """The output as JSON values, and the nanoseconds of each run."""
    module = evals.load(name)
    fields = dict(input) if isinstance(input, dict) else {"x": input}
    runs, seconds = fields.pop("min_runs", 1), fields.pop("min_seconds", 0.0)
    result, times = repeat(module.FUNCTIONS[function], module.arguments(**fields), runs, seconds)
    if hasattr(module, "report"):
        result = module.report(function, result)
    return as_json(result), times
