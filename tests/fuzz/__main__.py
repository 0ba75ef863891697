"""Runs a campaign: `python -m tests.fuzz --count 1000 --seed 0`. Program k has the seed `seed + k`."""

import argparse
import gc
import math
import sys
import time
from collections import Counter, defaultdict

from adc.ir import verifier
from tests.fuzz.campaign import first_finding, settings_for
from tests.fuzz.compare import Untestable
from tests.fuzz.generator import SCALES, generate
from tests.fuzz.grammar import FEATURES
from tests.fuzz.shrink import shrink


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many programs to run")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first")
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop early after this long")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES, help="use only these")
    parser.add_argument("--scale", choices=SCALES, default="long", help="how large the programs are")
    parser.add_argument("--shrink", type=float, default=20, help="seconds to spend shrinking each failure")
    parser.add_argument("--refusals", action="store_true", help="show one refused program of each kind too")
    return parser.parse_args()


def main():
    options, verifier.ENABLED = parse_arguments(), True
    gc.disable()  # what a compilation makes is in use until it ends
    deadline, totals, seeds = time.monotonic() + options.seconds, Counter(), defaultdict(list)
    for seed in range(options.seed, options.seed + options.count):
        if time.monotonic() > deadline:
            break
        gc.collect(1 if seed % 100 else 2)
        program = generate(seed, options.features, options.scale)
        try:
            setting, finding = first_finding(program, settings_for(seed, program))
        except Untestable:
            totals["untestable"] += 1
            continue
        totals[finding.kind if finding else "agreed"] += 1
        if not finding:
            continue
        seeds[finding[:2]].append(seed)
        is_new = len(seeds[finding[:2]]) == 1 or finding.kind == "wrong"
        if is_new and finding.kind != "slow" and (finding.kind != "refused" or options.refusals):
            program, finding = shrink(program, setting, finding, options.shrink)
            print(f"seed {seed}, N = {program.size}, {setting}: {finding.kind}: {finding.summary}")
            print(program.text + finding.details, end="\n\n", flush=True)
    print(f"{totals.total()} programs:", ", ".join(f"{count} {kind}" for kind, count in totals.most_common()))
    for (kind, summary), found in sorted(seeds.items(), key=lambda item: (item[0][0], -len(item[1]))):
        print(f"{len(found):5} {kind}: {summary} (seeds {', '.join(map(str, found[:5]))})")
    return any(kind != "refused" for kind, _ in seeds)


if __name__ == "__main__":
    sys.exit(main())
