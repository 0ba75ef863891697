"""Every tool on every workload.

pytest bench                          everything
pytest bench -m "not slow"            without the peers that take seconds, and with few first calls
pytest bench -k "particle and jax"    by workload, tool or test name
"""

import pytest

from bench import summary
from bench.workloads import ARRAYS, BY_NAME, CALLS, FRESH, HESSIANS, LOOPS, NESTED, OTHERS

# Rounds of at least 0.1 ms keep the timer's own cost out of the fastest calls.
pytestmark = pytest.mark.benchmark(min_time=1e-4, max_time=0.2, min_rounds=3)

COMPILED = ("adc", "adc_primal", "jax")
INTERPRETED = ("adc_python", "autograd", "torch")
QUICK_FIRST_CALLS = ("particle_rr", "kalman_large", "kepler_large", "network_large", "scalar_call")


def each_pair(workloads, tools, is_slow=lambda workload, tool: False):
    """A workload's tools run one after another, so that the machine's drift stays out of their ratios."""
    pairs = [
        pytest.param(
            workload, tool, id=f"{workload.name}-{tool}", marks=[pytest.mark.slow] * is_slow(workload, tool)
        )
        for workload in workloads
        for tool in tools
    ]
    return pytest.mark.parametrize(("workload", "tool"), pairs)


def takes_seconds(workload, tool):
    if tool == "overloading":
        return workload.name.startswith(("saddle", "particle"))
    return tool in ("autograd", "torch")


@each_pair(NESTED, ("adc", "jax", "overloading", "autograd", "torch"), is_slow=takes_seconds)
def test_nested(workload, tool, time_warm, time_once):
    measure = time_once if takes_seconds(workload, tool) else time_warm
    measure(summary.NESTED)


def interprets_long_loop(workload, tool):
    return tool in INTERPRETED and workload.name.endswith("large")


@each_pair(LOOPS, COMPILED + INTERPRETED, is_slow=interprets_long_loop)
def test_loops(workload, tool, time_warm, time_once):
    measure = time_once if interprets_long_loop(workload, tool) and tool != "adc_python" else time_warm
    measure(summary.LOOPS)


@each_pair(ARRAYS, COMPILED + INTERPRETED)
def test_arrays(time_warm):
    time_warm(summary.ARRAYS)


@each_pair(OTHERS, COMPILED)
def test_others(time_warm):
    time_warm(summary.OTHERS)


@each_pair(FRESH, COMPILED)
def test_fresh(time_warm):
    time_warm(summary.FRESH)


@each_pair(HESSIANS, ("adc", "jax"))
def test_hessians(time_warm):
    time_warm(summary.HESSIANS)


@each_pair(CALLS, ("adc", "jax"))
def test_overhead(time_warm):
    time_warm(summary.CALLS)


# A small workload is the same program as a large one.
FIRST_CALLS = [workload for name, workload in BY_NAME.items() if not name.endswith(("small", "hessian"))]


@each_pair(FIRST_CALLS, ("adc", "jax"), lambda workload, tool: workload.name not in QUICK_FIRST_CALLS)
def test_first_call(time_once):
    time_once(summary.FIRST_CALLS)
