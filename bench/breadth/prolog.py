"""The questions of adc.prolog, on simulated data."""

from functools import partial
from pathlib import Path

import numpy as np

import adc
from adc.prolog import Program
from bench.breadth.cases import Case, command, cube
from bench.breadth.prob import asking

PAIRS = "0.4 : s --> s, s.  0.6 : s --> [a]."
CHAIN = """
    hmm(_, []).
    hmm(S, [O|Os]) :- emit(S, O), next(S, T), hmm(T, Os).
    0.7 : next(a, a).  0.3 : next(a, b).  0.4 : next(b, a).  0.6 : next(b, b).
    0.9 : emit(a, x).  0.1 : emit(a, y).  0.2 : emit(b, x).  0.8 : emit(b, y).
"""


def sentences(count, length=12):
    rows = np.random.default_rng(0).choice(["x", "y"], (count, length), p=[0.7, 0.3])
    return [f"hmm(a, [{','.join(row)}])" for row in rows]


def facts(n):
    return "\n".join(f"0.5 : edge(n{k}, n{k + 1})." for k in range(n))


def labels(p):
    return np.array([p, 1 - p, 0.4, 0.6, 0.9, 0.1, 0.2, 0.8])


def likelihood(p, goals):
    return HMM.log_likelihood(goals, labels(p))


def parses(n):
    return partial(Program(PAIRS).probability, f"s([{','.join('a' * n)}], [])")


def paths(n):
    Path("paths.pl").write_text(f"{facts(n)} path(X, X). path(X, Z) :- edge(X, Y), path(Y, Z).")
    return command("prolog", "paths.pl", "--query", f"path(n0, n{n})")


HMM = Program(CHAIN)
CASES = [
    Case("`Program`: clauses", 500, lambda n: partial(Program, facts(n))),
    Case("`probability`: words of `s --> s, s`", 10, parses, cube),
    Case("`answers`: answers", 500, lambda n: partial(Program(facts(n)).answers, "edge(X, Y)")),
    Case("`log_likelihood`: steps of an HMM", 500, asking(likelihood, partial(sentences, 1))),
    Case("`grad` of `log_likelihood`: goals", 100, asking(adc.grad(likelihood), sentences)),
    Case("`fit`: goals", 20, lambda n: partial(HMM.fit, sentences(n))),
    Case("`adc prolog`: clauses", 300, paths, repeats=False),
]
