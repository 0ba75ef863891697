"""Times tools in turns, so that a machine whose speed drifts treats them alike.

python -m bench.interleaved WORKLOAD...
"""

import math
import sys
import time

from bench import summary, tools
from bench.workloads import BY_NAME

PAIRS = (("adc", "jax"), ("adc_python", "autograd"))
SECONDS = 3.0


def fastest(workload, pair):
    calls = {tool: workload.prepare(tools.load(tool)) for tool in pair}
    for function, arguments in calls.values():
        workload.check(function(*arguments))
    best, end = dict.fromkeys(pair, math.inf), time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        for tool, (function, arguments) in calls.items():
            turn_ends = time.perf_counter() + 0.05
            while (start := time.perf_counter()) < turn_ends:
                function(*arguments)
                best[tool] = min(best[tool], time.perf_counter() - start)
    return [summary.Timing("In turns", workload.name, tool, best[tool], False) for tool in pair]


if __name__ == "__main__":
    print(
        summary.markdown([t for name in sys.argv[1:] for pair in PAIRS for t in fastest(BY_NAME[name], pair)])
    )
