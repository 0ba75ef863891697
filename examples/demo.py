"""Solves the two-player game, and times it beside operator overloading. Run `python -m examples.demo`."""

import time
import timeit

import adc
from bench.tools.with_overloading import load_overloaded
from examples import equilibrium

ARGUMENTS = ("quadratic", 0.0, 0.0, 10)


def seconds_per_call(function):
    timer = timeit.Timer(lambda: function(*ARGUMENTS))
    calls, _ = timer.autorange()
    return min(timer.repeat(3, calls)) / calls


def main():
    compiled = adc.jit(equilibrium.main)
    start = time.perf_counter()
    a, b = compiled(*ARGUMENTS)
    first_call = time.perf_counter() - start
    lines = len(adc.source(compiled, *ARGUMENTS).splitlines())
    ours, theirs = seconds_per_call(compiled), seconds_per_call(load_overloaded("examples.equilibrium").main)

    print("A Nash equilibrium as the root of an argmax of an argmax, with five derivatives open at once.")
    print(f"  answer          a = {a:.6f}, b = {b:.6f} (exactly 50 and 50)")
    print(f"  generated code  {lines} lines as Python; the first call took {first_call:.2f} s")
    print(f"  adc             {ours * 1e6:,.1f} microseconds a call")
    print(f"  overloading     {theirs * 1e6:,.1f} microseconds a call")
    print(f"  speed-up        {theirs / ours:,.0f} times")


if __name__ == "__main__":
    main()
