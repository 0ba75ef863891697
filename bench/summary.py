"""One run's timings as Markdown tables."""

from statistics import geometric_mean
from typing import NamedTuple

from bench import machine, page

NESTED = "Nested derivatives"
LOOPS = "Loop programs"
ARRAYS = "Array programs"
OTHERS = "Other programs"
FRESH = "Untuned programs"
HESSIANS = "Hessians"
CALLS = "Warm calls"
FIRST_CALLS = "First calls"

TOOL_TITLES = {
    "adc": "adc",
    "adc_primal": "adc.jit of the loss",
    "adc_python": "adc's Python",
    "jax": "jitted JAX",
    "overloading": "plain overloading",
    "autograd": "autograd",
    "torch": "PyTorch",
}


class Timing(NamedTuple):
    table: str
    workload: str
    tool: str
    seconds: float
    lower_bound: bool = False
    set_up: float = 0.0  # seconds of importing and preparing, before a first call


def three_digits(number):
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def duration(seconds):
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{three_digits(seconds / size)} {unit}"
    return f"{three_digits(seconds * 1e9)} ns"


def ratio(timing, base):
    """None unless both were measured, and the base ran to its end."""
    return timing.seconds / base.seconds if timing and base and not base.lower_bound else None


def cell(row, tool):
    if tool not in row:
        return ""
    timing = row[tool]
    mark = "> " if timing.lower_bound else ""
    if tool == "adc_primal":
        factor = ratio(row.get("adc"), timing)
        return duration(timing.seconds) + (f" (gradient {three_digits(factor)}×)" if factor else "")
    factor = None if tool == "adc" else ratio(timing, row.get("adc"))
    return mark + duration(timing.seconds) + (f" ({mark}{three_digits(factor)}×)" if factor else "")


def table_line(cells):
    return f"| {' | '.join(cells)} |"


def table(rows):
    tools = [tool for tool in TOOL_TITLES if any(tool in row for row in rows.values())]
    lines = [
        ["workload", *(TOOL_TITLES[tool] for tool in tools)],
        ["---", *("---:" for _ in tools)],
        *([workload, *(cell(row, tool) for tool in tools)] for workload, row in rows.items()),
    ]
    return "\n".join(map(table_line, lines))


def comparison(rows, peer, base, extreme=min):
    ratios = {workload: ratio(row.get(peer), row.get(base)) for workload, row in rows.items()}
    ratios = {workload: factor for workload, factor in ratios.items() if factor}
    if not ratios:
        return None
    bounded = [workload for workload in ratios if rows[workload][peer].lower_bound]
    worst = extreme(ratios, key=ratios.get)
    return (
        f"- {TOOL_TITLES[peer]} / {TOOL_TITLES[base]}: geometric mean {'> ' if bounded else ''}"
        f"{three_digits(geometric_mean(ratios.values()))}× over {len(ratios)} of {len(rows)} rows, "
        f"{'lowest' if extreme is min else 'highest'} "
        f"{'> ' if worst in bounded else ''}{three_digits(ratios[worst])}× ({worst})."
    )


def reverse_against_forward(rows, modes):
    reverse, forward = (rows.get(f"particle_{pair}", {}).get("adc") for pair in (modes, "ff"))
    factor = ratio(reverse, forward)
    return factor and f"- adc's particle {modes} / ff: {three_digits(factor)}×."


def with_set_up(rows):
    whole = lambda timing: timing._replace(seconds=timing.seconds + timing.set_up)
    return {workload: {tool: whole(each) for tool, each in row.items()} for workload, row in rows.items()}


def section(title, rows):
    notes = [comparison(rows, peer, "adc") for peer in ("jax", "torch", "autograd")]
    notes += [comparison(rows, "autograd", "adc_python"), comparison(rows, "adc", "adc_primal", max)]
    if title == NESTED:
        notes += [reverse_against_forward(rows, modes) for modes in ("rf", "rr")]
    if title == FIRST_CALLS and notes[0]:
        notes.append(comparison(with_set_up(rows), "jax", "adc").replace("- ", "- With imports, ", 1))
    return page.publish(title, "\n\n".join(filter(None, [table(rows), "\n".join(filter(None, notes))])))


def markdown(timings):
    tables = {}
    for timing in timings:
        tables.setdefault(timing.table, {}).setdefault(timing.workload, {})[timing.tool] = timing
    return "\n\n".join([machine.describe(), *(section(*item) for item in tables.items())])
