"""python -m bench.breadth [TEXT]...     the rows whose heading or name holds one of the texts"""

import contextlib
import gc
import math
import os
import sys
import tempfile

import adc
from bench import page
from bench.breadth import graphical, operators, prob, prolog, solvers, sources
from bench.breadth.cases import first_and_warm

SECTIONS = {
    "Operators": operators.CASES,
    "Long programs and commands": sources.CASES,
    "Solvers": solvers.CASES,
    "Probabilistic programs": prob.CASES,
    "Prolog": prolog.CASES,
    "Graphical models": graphical.CASES,
}
PAGE = page.DOCS / "scaling.md"
HEADERS = ["call, and what grows", "sizes", "job grows", "first call, ms", "grows", "warm, ms", "grows"]
SLACK = 2  # a larger job also leaves the processor's caches


def milliseconds(seconds):
    return f"{1e3 * seconds:,.0f}" if seconds >= 0.01 else f"{1e3 * seconds:.2g}"


def cells(usual, large, job):
    if math.isnan(usual):
        return "", ""
    mark = "**" if large / usual > SLACK * job else ""
    return f"{milliseconds(usual)} → {milliseconds(large)}", f"{mark}{large / usual:.1f}×{mark}"


def row(case):
    usual, large = case.sizes
    job = case.job(large) / case.job(usual)
    first, warm = zip(first_and_warm(case, usual), first_and_warm(case, large))
    found = case.name, f"{usual:,} → {large:,}", f"{job:,.4g}×", *cells(*first, job), *cells(*warm, job)
    print(*found, sep=" | ", file=sys.stderr)
    return found


def run(texts):
    adc.grad(operators.chain)(operators.vector(3))  # the compiler's own start is no part of any row
    gc.freeze()
    for heading, cases in SECTIONS.items():
        chosen = [
            case for case in cases if not texts or any(text in f"{heading}: {case.name}" for text in texts)
        ]
        if chosen:
            lines = [HEADERS, ["---"] * len(HEADERS), *map(row, chosen)]
            figures = "\n".join(f"| {' | '.join(line)} |" for line in lines)
            print(
                page.publish(heading, figures, PAGE) if chosen == cases else figures, end="\n\n", flush=True
            )


if __name__ == "__main__":
    os.environ["ADC_CACHE_DIR"] = ""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        run(sys.argv[1:])
