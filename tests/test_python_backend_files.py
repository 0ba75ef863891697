"""A file has one body, and guards only where they are needed. It must still keep every promise."""

import itertools
import math
import runpy

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import adc

pytestmark = pytest.mark.filterwarnings("error")
INF, NAN, array = math.inf, math.nan, np.array


def as_file(function, *example):
    source, scope = adc.source(adc.grad(function), *example), {}
    exec(source, scope)
    return scope[f"{function.__name__}_grad"], source


def discarded_root(x):
    return np.sum(np.where(x > 0, np.sqrt(x), x))


def self_distance(x):
    return np.sqrt(np.sum((x - x) ** 2)) + x[0]


def impossible_state(t, log_p):
    return np.log(np.sum(np.exp(t * log_p)))


def missing_rows(w, features):
    scores = features @ w
    return np.sum(np.where(np.isnan(scores), 0, scores))


def unread_element(x):
    return (x * x)[0]


def branch_not_taken(x, y):
    product = x * y
    return product if y < 1 else x


def idle_root(x, weight):
    for _ in range(20):
        x = x + weight * math.sqrt(x)
    return x


def root(x):
    return math.sqrt(x)


def dead_branch(x):
    size = -abs(x)
    return x / size if size > 1 else 2 * x


def numpy_pole(x, y):
    return np.log(x) + np.divide(x, y)


@pytest.mark.parametrize(
    "function, args, expected",
    [
        (discarded_root, [array([-1.0, 0.0, 4.0])], [1, 1, 0.25]),
        (self_distance, [array([1.0, 2.0])], [1, 0]),
        (impossible_state, [1.0, array([-INF, -2.0])], -2),
        (missing_rows, [array([1.0, 1.0]), array([[1.0, 2.0], [NAN, INF]])], [1, 2]),
        (unread_element, [array([3.0, NAN, INF])], [6, 0, 0]),
        (branch_not_taken, [2.0, INF], 1),
        (idle_root, [0.0, 0.0], 1),
        (root, [0.0], INF),
        (dead_branch, [3.0], 2),
        (numpy_pole, [0.0, 0.0], INF),
    ],
)
def test_zero_wins_and_poles_are_infinite(function, args, expected):
    gradient, source = as_file(function, *args)
    np.testing.assert_allclose(gradient(*args), expected)
    assert "try:" not in source and source.count("_grad") == 1


def entropy(x):
    return x * math.log(x)


def ratio(x, y):
    return x / float(y[0]) + math.exp(-x)


def own_error(x):
    if x <= 0:
        raise KeyError("not positive")
    return math.log(x) * x


def whole_power(x, n):
    return x**n * x


def padded(x, n):
    return x * len(np.zeros(n - 1))


def residuals(w, features, targets):
    return np.sum((features @ w - targets) ** 2)


def weighted(x, weights):
    return np.sum(x * weights)


@pytest.mark.parametrize(
    "function, cases",
    [
        (entropy, [[0.0], [-1.0]]),
        (ratio, [[1.0, np.zeros(1)], [-1e3, np.ones(1)], [1.0, np.ones(0)]]),
        (own_error, [[0.0]]),
        (whole_power, [[0.0, -1], [1e200, 2]]),
        (padded, [[1.0, 0]]),
        (residuals, [[np.ones(k), np.ones((3, 2)), np.ones(n)] for k, n in [(3, 3), (1, 3), (2, 2)]]),
        (weighted, [[np.ones(2), np.ones(3)]]),
    ],
)
def test_it_raises_what_the_original_does(function, cases):
    gradient = as_file(function, *cases[0])[0]
    for args in cases:
        with pytest.raises((ArithmeticError, LookupError, ValueError)) as original:
            function(*args)
        with pytest.raises(original.type):
            gradient(*args)


def test_lengths_of_one_broadcast():
    w = array([1.0, -2.0])
    gradient = as_file(residuals, w, np.ones((4, 2)), np.ones(4))[0]
    for rows, count in [(3, 3), (1, 3), (3, 1), (0, 0), (1, 0)]:
        features, targets = np.arange(rows * 2.0).reshape(rows, 2), np.arange(count) + 1.0
        errors = features @ w - targets
        expected = 2 * errors @ np.broadcast_to(features, (len(errors), 2))
        np.testing.assert_allclose(gradient(w, features, targets), expected)


def stretched(a, b, c):
    rate = np.exp(a + c)
    return np.sum(rate - b * (a + c)) + np.sum(np.maximum(a * b, c) * rate) + np.sum(a * c) ** 2


def test_every_mix_of_stretched_axes():
    shapes, rng, scope = [(2, 3), (1, 3), (2, 1), (1, 1)], np.random.default_rng(0), {}
    exec(adc.source(adc.grad(stretched, (0, 1, 2)), *np.ones((3, 4, 5))), scope)
    for mix in itertools.product(shapes, repeat=3):
        args, steps = ([rng.normal(size=shape) * size for shape in mix] for size in (1, 1e-6))
        above, below = (stretched(*[x + sign * dx for x, dx in zip(args, steps)]) for sign in (1, -1))
        bars = scope["stretched_grad"](*args)
        assert tuple(bar.shape for bar in bars) == mix
        assert sum(map(np.vdot, bars, steps)) == pytest.approx((above - below) / 2, rel=1e-5)


def line(theta, x):
    slope, _, offset = theta
    return np.sum((slope * x + offset) ** 2) + theta[0]


def test_unpacking_stays_unpacking():
    gradient, source = as_file(line, np.ones(3), np.ones(4))
    assert "slope, _, offset = theta" in source and "np.zeros" not in source
    np.testing.assert_allclose(gradient([1.0, 9.0, 2.0], [1.0, 2.0]), [23, 0, 14])
    for count in (2, 4):
        with pytest.raises(ValueError, match="values to unpack"):
            gradient(np.ones(count), [1.0])


def picked(scores, labels):
    return np.sum(np.maximum(scores, 0.0)[np.arange(len(labels)), labels])


def test_one_pick_from_each_row_and_a_tie():
    scores, labels = array([[1.0, 2.0], [3.0, 0.0], [-1.0, 5.0]]), array([1, -1, 0])
    gradient, source = as_file(picked, scores, labels)
    assert "add.at" not in source
    np.testing.assert_array_equal(gradient(scores, labels), [[0, 1], [0, 0.5], [0, 0]])


def newton(e):
    angle = 1.0
    for _ in range(30):
        angle -= (angle - e * math.sin(angle) - 1) / (1 - e * math.cos(angle))
    return angle


def test_what_the_forward_sweep_has_checked_is_plain_arithmetic_in_the_reverse_one():
    gradient, source = as_file(newton, 0.3)
    assert not any(word in source for word in ("_times", "_divide", "np.", "raise Z"))
    angle = newton(0.3)
    assert gradient(0.3) == pytest.approx(math.sin(angle) / (1 - 0.3 * math.cos(angle)))


def volatility(alpha):
    variance, total = 1.0, 0.0
    for _ in range(30):
        total += math.log(2 * variance) + 1 / variance
        variance = 0.5 + alpha * variance
    return total


def test_a_check_that_cannot_fail_is_left_out():
    gradient, source = as_file(volatility, 0.3)
    assert "ZeroDivisionError" not in source
    assert gradient(0.3) == pytest.approx((volatility(0.3 + 1e-6) - volatility(0.3 - 1e-6)) / 2e-6)
    with pytest.raises(ValueError, match="domain"):
        gradient(-0.5)


def bell(x):
    return math.exp(-x * x)


def test_a_file_can_be_differentiated_where_a_guarded_factor_is_zero(tmp_path):
    (path := tmp_path / "bell_grad.py").write_text(adc.source(adc.grad(bell), 1.0))
    assert "_times(" in path.read_text()
    assert adc.grad(runpy.run_path(str(path))["bell_grad"], backend="python")(0.0) == -2


def doubling(x, w):
    w *= 2
    return math.sin(np.sum(w) * math.sqrt(x))


def test_a_write_before_an_error_is_made_once_when_the_code_is_only_run():
    w = np.ones(9)
    with pytest.raises(ValueError, match="domain"):
        adc.grad(doubling, backend="python")(-1.0, w)
    assert w.tolist() == [2.0] * 9


def weighted(w, df):
    return (w * df["a"] + df["b"] * df["c"] * w).sum()


def test_lengths_that_were_compared_are_not_compared_again():
    pd = pytest.importorskip("pandas")
    gradient, source = as_file(weighted, 1.0, pd.DataFrame(np.ones((3, 3)), columns=list("abc")))
    assert "Length of values" not in source
    assert gradient(1.0, pd.DataFrame({"a": [1.0], "b": [2.0], "c": [3.0]})) == 7


def contradictory(x):
    positive = x > 0
    if positive and not positive:
        raise ValueError("never")
    return x * x


def test_a_contradiction_is_left_out():
    gradient, source = as_file(contradictory, 1.0)
    assert "never" not in source and gradient(3.0) == 6


def well(depth, r):
    shape = (2 / r) ** 2.5 if r < 1.5 else math.sin(r)
    return depth * shape * shape


def test_a_branch_and_its_reverse_share_their_work():
    source, scope = adc.source(adc.grad(well, (0, 1)), 1.0, 1.0), {}
    exec(source, scope)
    assert source.count("2.0 / r") == 1
    assert scope["well_grad"](3.0, 1.0) == pytest.approx((32, -480))


def soft_maxima(x):
    return logsumexp(x) + np.sum(logsumexp(x, axis=1))


def test_a_maximum_that_may_be_of_nothing_is_one_call():
    gradient, source = as_file(soft_maxima, x := np.arange(6.0).reshape(2, 3))
    assert "concatenate" not in source and "initial=-math.inf" in source
    assert gradient(x) == pytest.approx(softmax(x) + softmax(x, axis=1))
    assert gradient(np.empty((2, 0))).shape == (2, 0)


def scaled_by_reciprocal(x, w, d):
    return np.sum(x * (1.0 / d) * w)


def over_divisor(x, w, d):
    return x / d * w[0]


@pytest.mark.parametrize("function, x", [(scaled_by_reciprocal, np.ones(2)), (over_divisor, 1.0)])
def test_a_zero_divisor_raises_though_the_cotangent_is_numpys(function, x):
    for gradient in (as_file(function, x, np.ones(2), 2.0)[0], adc.grad(function, backend="python")):
        np.testing.assert_allclose(gradient(x, array([3.0, 3.0]), 2.0), 1.5)
        with pytest.raises(ZeroDivisionError):
            gradient(x, np.ones(2), 0.0)


def test_the_least_narrow_int_is_not_negated():
    shifted = adc.jit(lambda a: a + -128, backend="python")
    assert shifted(array([1, 2], np.int8)).tolist() == [-127, -126]


def test_a_slice_that_moves_only_on_a_very_long_axis():
    tail = adc.jit(lambda a: a[len(a) // 50 // 50 // 50 // 40 :].sum(), backend="python")
    assert tail(np.ones(5_000_001, bool)) == 5_000_000


def windows(a, i, j):
    return a[i:j], a[j:i:-1], a[j::-2], a[i : i + 2], a[::-1]


def test_slices_whose_ends_are_known_only_at_run_time():
    exec(adc.source(adc.jit(windows), np.arange(9.0), 1, 5), scope := {})
    for n, i, j in itertools.product((0, 1, 5), range(-7, 7), range(-7, 7)):
        np.testing.assert_equal(scope["windows"](np.arange(n * 1.0), i, j), windows(np.arange(n * 1.0), i, j))


def near_edges(x, y):
    return math.asin(x) + math.log1p(y) * math.floor(y)


def test_the_edges_of_other_domains():
    gradient = as_file(near_edges, 0.5, 0.5)[0]
    assert gradient(0.6, 2.0) == pytest.approx(1.25) and gradient(1.0, 0.0) == INF
    for args in (1.5, 0.0), (0.0, -1.0):
        with pytest.raises(ValueError):
            gradient(*args)
