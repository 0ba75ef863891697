"""Times each eval's primal and derivative on simulated inputs, and prints a Markdown table."""

import argparse

from bench import machine
from bench.gradbench import evals, inputs
from bench.gradbench.evaluation import evaluate
from bench.summary import duration, table_line

REPETITION = {"min_runs": 2, "min_seconds": 0.3}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    evals.add_selection(parser)
    names = parser.parse_args().evals
    print(machine.describe(), end="\n\n")
    print(
        table_line(["eval", "size", "function", "fastest run"]), table_line(["---"] * 3 + ["---:"]), sep="\n"
    )
    for name in names:
        for description, input in inputs.workloads(name):
            for function in evals.load(name).FUNCTIONS:
                _, times = evaluate(name, function, input | REPETITION)
                print(table_line([name, description, function, duration(min(times) / 1e9)]), flush=True)


if __name__ == "__main__":
    main()
