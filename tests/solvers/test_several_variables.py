import subprocess
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import adc
from adc.solvers import dense, krylov, structures
from adc.solvers.tableau import Polyhedron
from tests.solvers.test_one_variable import status


def surface(case):
    def f(v):
        x, y = v
        if case == 0:
            return 100 * (y - x * x) ** 2 + (1 - x) ** 2
        if case == 1:
            return (x - 1e6) ** 2 + (y - 2e-6) ** 2 + (x * y - 2) ** 2
        if case == 2:
            return x * x + np.cos(y)
        if case == 3:
            return x * x + y**3
        return x * x + np.exp(-y) if case == 4 else x * x + np.log(y)

    return f


def test_minima_and_their_absence():
    solve = lambda case, *start: adc.argmin(surface(float(case)), np.array(start, dtype=float))
    assert_allclose(solve(0, -1.2, 1), [1, 1], rtol=1e-14)
    assert_allclose(solve(1, 1, 1), [1e6, 2e-6], rtol=1e-14)
    assert_allclose(abs(solve(2, 1, 0)), [0, np.pi], atol=1e-14)  # the gradient leads only to a saddle
    assert status(solve, 3, 1, 1) == status(solve, 4, 1, 1) == "unbounded"
    assert status(solve, 5, 1, -1) == "not finite"


def test_a_large_multilinear_problem_on_simplices():
    def true_sentence(cells):  # tiny in scale, and flat in how each outer cell splits what is left
        return cells[4, 1] * np.prod(1 - cells[:4, 1]) * np.prod(1 - cells[5:, 1]) / 64

    best = adc.argmax(true_sentence, np.full((9, 3), 1 / 3), simplex=True, backend="python")
    assert_allclose(best[:, 1], np.arange(9) == 4, atol=1e-14)
    assert_allclose(best.sum(axis=1), 1, rtol=1e-14)
    assert best.min() >= 0


def test_sizes_on_both_sides_of_the_dense_limit():
    def solve(size, is_separable):
        features = np.random.default_rng(0).normal(size=(200, size))
        signed = features * np.sign(features[:, :1] if is_separable else np.cos(np.arange(200))[:, None])
        loss = lambda w: np.sum(np.logaddexp(0, -signed @ w))
        best, report = adc.argmin(loss, np.zeros(size), report=True, backend="python")
        assert report.value == pytest.approx(loss(best), rel=1e-14)
        return special.expit(-signed @ best) @ signed

    for size in (10, 30, 11):
        assert_allclose(solve(size, False), 0, atol=1e-8)
    assert status(solve, 10, True) == status(solve, 30, True) == "unbounded"


def test_a_fit_whose_normal_equations_are_singular():
    years, y = np.linspace(1900, 2000, 60), np.sin(np.linspace(0, 9, 60))
    powers = np.vander(years, 5, increasing=True)
    expected = np.polynomial.Polynomial.fit(years, y, 4).convert().coef
    assert_allclose(adc.least_squares(lambda p: powers @ p - y, np.zeros(5)), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_a_step_gains_enough_and_leaves_a_saddle(seed):
    random = np.random.default_rng(seed)
    matrix, radius = random.normal(size=(2, 2)), 10 ** random.uniform(-1, 1)
    matrix, gradient = (matrix + matrix.T) / 2, random.normal(size=2) * (seed % 4 > 0)
    step = dense.trust_step(matrix, gradient, radius, 0.0, np.zeros(2))[0]
    gain, slope = -(gradient + matrix @ step / 2) @ step, np.linalg.norm(gradient)
    assert np.linalg.norm(step) <= 1.1 * radius
    if slope:  # Cauchy's condition, on which convergence rests
        assert gain >= 0.1 * slope * min(radius, slope / np.linalg.norm(matrix, 2))
    else:
        assert gain == pytest.approx(-min(np.linalg.eigvalsh(matrix)[0], 0) * radius**2 / 2)


@pytest.mark.parametrize(
    "solve, f, x0, options, message",
    [
        (adc.argmin, lambda x: x * x, np.ones(2), {}, "one real number"),
        (adc.root, lambda x: x[0], np.ones(2), {}, "as many numbers"),
        (adc.root, lambda z: z * z + 1, 1j, {}, "real numbers"),
        (adc.root, lambda x: x, np.ones(2), {"bracket": (0, 1)}, "one number"),
        (adc.argmin, np.sum, np.ones(2), {"bounds": [(0, 1), (2, 5)]}, "a pair for each variable"),
        (adc.argmin, np.sum, np.ones(2), {"equalities": (np.ones(3), 1.0)}, "a column for each"),
        (adc.argmin, 3, 1.0, {}, "expected a function"),
    ],
)
def test_mistakes(solve, f, x0, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        solve(f, x0, backend="python", **options)


def test_a_slow_markov_chain_keeps_its_total():
    rates = np.array([[-1, 1, 0], [2, -5, 3], [0, 4, -4]])
    for speed in (0.1, 1e-5):
        chain = np.eye(3) + speed * rates
        shares = adc.fixed_point(lambda p: p @ chain, np.array([0.0, 0, 1]), backend="python")  # noqa: B023
        assert_allclose(shares, np.array([8, 4, 3]) / 15, rtol=1e-9)


def test_a_generated_file_stands_alone(tmp_path):
    (tmp_path / "model.py").write_text(
        "import adc\ndef f(a):\n    return adc.root(lambda x: x * x - a, 1.0)\n"
    )
    command = [sys.executable, "-m", "adc", "grad", f"{tmp_path / 'model.py'}:f"]
    text, names = subprocess.run(command, check=True, capture_output=True, text=True).stdout, {}
    exec(text, names)
    assert "import adc" not in text and names["f_grad"](4.0) == pytest.approx(0.25)
    with pytest.raises(ArithmeticError, match="no solution"):
        names["f_grad"](-1.0)


def test_iterative_solves():
    random = np.random.default_rng(0)
    matrix, b = np.eye(150) + random.normal(size=(150, 150)) / 16, random.normal(size=150)
    for method, a in ((krylov.gmres, matrix), (krylov.conjugate_gradients, matrix @ matrix.T)):
        x, is_solved = method(a.__matmul__, b, 1e-13, 1000)[:2]
        assert is_solved
        assert_allclose(x, np.linalg.solve(a, b), atol=1e-10)
        singular = np.eye(150) - 1 / 150
        assert not method(singular.__matmul__, krylov.irregular(150), 1e-6, 1000)[1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_faces_lead_to_the_optimum_of_degenerate_linear_programs():
    random, infeasible = np.random.default_rng(0), 0
    for _ in range(60):
        a, b, cost = random.integers(-1, 3, (3, 6)), random.integers(0, 3, 3), random.integers(-3, 4, 6) * 1.0
        a, b = np.vstack([a, a[0] + a[1]]), np.append(b, b[0] + b[1])  # one row is redundant
        expected = optimize.linprog(cost, A_eq=a, b_eq=b, bounds=(0, 1))
        region = Polyhedron(np.zeros(6), np.ones(6), np.column_stack([a, b]) * 1.0)
        x, is_feasible = region.enter(random.uniform(-1, 2, 6))
        assert is_feasible == expected.success
        infeasible += not is_feasible
        for _ in range(30 * is_feasible):
            region.choose_face(x, cost)
            x = region.move(x, -100 * region.reduce(cost), False)[0]
        if is_feasible:
            assert_allclose([cost @ x, *a @ x], [expected.fun, *b], atol=1e-9)
    assert 0 < infeasible < 50


class Pair(NamedTuple):
    first: float
    rest: list


@dataclass(frozen=True)
class Named:
    name: str
    table: np.ndarray


def test_structures():
    x0 = {"pair": Pair(1, [2.0, 3]), "named": Named("n", np.array([[4, 5]], np.float32)), "none": None}
    assert structures.flatten(x0).tolist() == [1, 2, 3, 4, 5]
    back = structures.shaped_like(x0, -np.arange(5.0), is_result=True)
    assert (back["pair"], back["named"].name, back["none"]) == (Pair(0.0, [-1.0, -2.0]), "n", None)
    assert (back["named"].table.tolist(), back["named"].table.dtype) == ([[-3, -4]], np.float32)
    assert structures.spread({"pair": (0, [None, 7])}, x0, 9.0).tolist() == [0, 9, 7, 9, 9]
    assert structures.row_lengths([np.ones((2, 3)), {"a": 1, "b": 0}, [[1.0], (1, 2)]]).tolist() == [
        3,
        3,
        2,
        1,
        2,
    ]
    with pytest.raises(ValueError, match="shaped like x0"):
        structures.spread([0, 0, 0], [1.0, 2.0], 0.0)


def test_the_libraries_load_on_first_use():
    code = "import sys, adc; assert 'adc.solvers' not in sys.modules; adc.argmin, adc.prob.flip"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_entropy_is_followed_away_from_a_bound():
    softmax = lambda z: adc.argmax(lambda p: z @ p - p @ np.log(p), np.ones(3) / 3, simplex=True)
    for z in np.array([[12.0, 0, -12], [16, 0, -16], [26, -15, 34]]):
        assert softmax(z) == pytest.approx(np.exp(z - np.logaddexp.reduce(z)), rel=1e-8, abs=1e-14)


def test_slow_iteration_finds_the_fixed_point_that_attracts():
    assert adc.fixed_point(lambda n: n + 0.001 * n * (1 - n / 1000), 10.0) == pytest.approx(1000)


class Layer:
    def __init__(self, weight, squash):
        self.weight, self.squash = weight, squash

    def __call__(self, x):
        return self.squash(self.weight * x)


def test_an_object_that_can_be_called_holds_unknowns():
    x0 = {"layer": Layer(0.0, np.tanh), "bias": 0.0, "link": lambda x: 2 * x}
    loss = lambda p: (p["layer"](1.0) - 0.5) ** 2 + (p["link"](p["bias"]) - 1) ** 2
    best = adc.argmin(loss, x0, backend="python")
    assert_allclose([best["layer"].weight, best["bias"]], [np.arctanh(0.5), 0.5])


def test_bounds_in_a_dict_go_by_field():
    lowest = {"rest": 2.0, "first": 1.0}
    best = adc.argmin(
        lambda p: p.first + p.rest[0], Pair(5.0, [5.0]), bounds=(lowest, None), backend="python"
    )
    assert best == Pair(1.0, [2.0])


def test_many_entries_of_a_simplex_reach_zero_at_once():
    point = np.random.default_rng(0).uniform(size=1000)
    distance = lambda x: np.sum((x - point) ** 2)
    nearest, report = adc.argmin(distance, np.ones(1000), simplex=True, report=True, backend="python")
    level = np.max((np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, 1001))
    assert_allclose(nearest, np.maximum(point - level, 0), atol=1e-10)
    assert report.iterations < 300
