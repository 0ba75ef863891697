"""The questions of adc.graphical, on simulated models of binary variables."""

from functools import partial
from pathlib import Path

import numpy as np

import adc
from adc.graphical import BOOLEAN, Factor, InfluenceDiagram, Model, pictures, read
from bench.breadth.cases import Case, command, square

REACH = 5
RANDOM = np.random.default_rng(0)


def families(n):
    """Each variable, after its parents: the one before it, and the one REACH before it."""
    return [[*[u for u in (v - REACH, v - 1) if u >= 0], v] for v in range(n)]


def rows(scope):
    return RANDOM.dirichlet(np.ones(2), (2,) * (len(scope) - 1))


def network(n):
    return Model([2] * n, [(scope, rows(scope)) for scope in families(n)])


def spaced(values):
    return " ".join(map(str, np.ravel(values)))


def bif(n):
    for *parents, v in families(n):
        yield f"variable v{v} {{ type discrete[2] {{ 0, 1 }}; }}"
        yield f"probability ( v{v} {spaced([f'v{u}' for u in parents])} ) {{"
        for key in np.ndindex(*[2] * len(parents)):
            yield f"({spaced(key)}) {spaced(rows([v]))};"
        yield "}"


def xml(n):
    yield "<BIF><NETWORK>"
    for *parents, v in families(n):
        yield f"<VARIABLE><NAME>{v}</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>"
        given = "".join(f"<GIVEN>{u}</GIVEN>" for u in parents)
        yield f"<DEFINITION><FOR>{v}</FOR>{given}<TABLE>{spaced(rows([*parents, v]))}</TABLE></DEFINITION>"
    yield "</NETWORK></BIF>"


def uai(n):
    yield f"BAYES {n} {'2 ' * n} {n}"
    yield from (f"{len(scope)} {spaced(scope)}" for scope in families(n))
    yield from (f"{2 ** len(scope)} {spaced(rows(scope))}" for scope in families(n))


def wcsp(n):
    yield f"band {n} 2 {n} {10 * n} {'2 ' * n}"
    for scope in families(n):
        yield f"{len(scope)} {spaced(scope)} 1 1 {spaced(RANDOM.integers(2, size=len(scope)))} 0"


def cnf(n):
    yield f"p cnf {n} {n}"
    for scope in families(n):
        yield f"{spaced((np.array(scope) + 1) * RANDOM.choice([-1, 1], len(scope)))} 0"


def saved(lines, n):
    path = Path(f"{n}.{lines.__name__}")
    path.write_text("\n".join(lines(n)))
    return path


def diagram(n):
    """A Markov decision process: states are even, and actions odd."""
    steps = range(0, n, 2)
    chances = [([0], [0.5, 0.5]), *[([s, s + 1, s + 2], rows([0, 0, 0])) for s in steps]]
    utilities = [([s, s + 1], RANDOM.random((2, 2))) for s in steps]
    return InfluenceDiagram([2] * (n + 1), {s + 1: [s] for s in steps}, chances, utilities)


@adc.grad
def learning_step(shared, model, records):
    return model.with_tables({"shared": shared}).log_likelihood(records)


def records(n):
    model = Model([2] * 50, [Factor(scope, rows(scope), "shared") for scope in families(50)[REACH:]])
    return partial(learning_step, rows([0, 0, 0]), model, RANDOM.integers(-1, 2, (n, 50)))


def formula(n):
    return read(saved(cnf, n))


def asking(name, *args, model=network, job=float, **options):
    prepare = lambda n: partial(getattr(model(n), name), *args, **options)
    return Case(f"`{name}`{' by search' * ('method' in options)}", SIZE, prepare, job)


def reading(lines):
    return Case(f"`read`, {lines.__name__}", SIZE, lambda n: partial(read, saved(lines, n)), repeats=False)


SIZE = 500
CASES = [
    *map(reading, (bif, xml, uai, wcsp, cnf)),
    *map(asking, ("induced_width", "log_partition", "marginals", "sensitivities", "mpe")),
    asking("mpe", method="search"),
    asking("marginal_map", range(10)),
    asking("eliminate", BOOLEAN),
    asking("log_partition_bounds", ibound=3),
    asking("mpe_bounds", ibound=3),
    asking("fewest_violations", model=formula),
    asking("count", model=formula, job=square),  # the count has as many more digits
    asking("count_bounds", model=formula, job=square, ibound=3),
    asking("solve", model=diagram),
    Case("`grad` of `log_likelihood`: records", SIZE, records),
    Case("`cluster_tree`", SIZE, lambda n: partial(pictures.cluster_tree, network(n)), repeats=False),
    Case("`adc infer`", SIZE, lambda n: command("infer", saved(bif, n)), repeats=False),
]
