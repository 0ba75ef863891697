"""Generated files in plain CPython, beside hand-derived gradients and beside operator overloading.

`python -m bench.test_files` times them in turns, and prints a table.
"""

import math
import time
import types

import numpy as np
import pytest

import adc
from bench import overloading
from bench.programs import denoising, logistic, rosenbrock

pytestmark = pytest.mark.benchmark(min_time=1e-4, max_time=0.3, min_rounds=5)


def from_file(function, *example):
    scope = {}
    exec(adc.source(adc.grad(function), *example), scope)
    return scope[f"{function.__name__}_grad"]


def ridge(weights, features, targets):
    return np.mean((features @ weights - targets) ** 2) + 0.1 * (weights @ weights)


def ridge_by_hand(weights, features, targets):
    return 2 / len(targets) * ((features @ weights - targets) @ features) + 0.2 * weights


def logistic_by_hand(weights, features, labels):
    probabilities = 1 / (1 + np.exp(-(features @ weights)))
    return (probabilities - labels) @ features / len(labels) + 0.02 * weights


def rosenbrock_by_hand(x):
    gap, gradient = x[1:] - x[:-1] ** 2, np.zeros_like(x)
    gradient[1:] = 200 * gap
    gradient[:-1] -= 400 * x[:-1] * gap + 2 * (1 - x[:-1])
    return gradient


def denoising_by_hand(image, noisy):
    down, across = image[1:, :-1] - image[:-1, :-1], image[:-1, 1:] - image[:-1, :-1]
    weight = 0.2 / np.sqrt(down**2 + across**2 + 0.01)
    down *= weight
    across *= weight
    gradient = image - noisy
    gradient[1:, :-1] += down
    gradient[:-1, 1:] += across
    gradient[:-1, :-1] -= down + across
    return gradient


def layer(weights, features, targets):
    return np.mean((np.sum(np.tanh(features @ weights), axis=1) - targets) ** 2)


def layer_by_hand(weights, features, targets):
    hidden = np.tanh(features @ weights)
    errors = 2 / len(targets) * (hidden.sum(axis=1) - targets)
    return features.T @ (errors[:, None] * (1 - hidden * hidden))


def simulate_layer(rng, samples, width):
    return rng.normal(size=(width, width)) / width, *logistic.simulate(rng, samples, width)[1:]


def log_sum_exp(x):
    largest = np.max(x)
    return largest + np.log(np.sum(np.exp(x - largest)))


def log_sum_exp_by_hand(x):
    weights = np.exp(x - x.max())
    return weights / weights.sum()


def poisson(beta, features, counts):
    eta = features @ beta
    return np.sum(np.exp(eta) - counts * eta) + 0.05 * np.sum(beta[1:] ** 2)


def poisson_by_hand(beta, features, counts):
    gradient = (np.exp(features @ beta) - counts) @ features
    gradient[1:] += 0.1 * beta[1:]
    return gradient


def classifier(first, second, features, labels):
    scores = np.maximum(features @ first, 0) @ second
    scores = scores - scores.max(axis=1, keepdims=True)
    return np.mean(np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(labels)), labels])


def classifier_by_hand(first, second, features, labels):
    hidden = np.maximum(features @ first, 0)
    scores = hidden @ second
    errors = np.exp(scores - scores.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[np.arange(len(labels)), labels] -= 1
    return features.T @ (errors / len(labels) @ second.T * (hidden > 0))


def simulate_classifier(rng, samples, width):
    first, second = rng.normal(size=(width, 2 * width)) / width, rng.normal(size=(2 * width, 10))
    return first, second, rng.normal(size=(samples, width)), rng.integers(10, size=samples)


def peak(parameters, x, y, sigma):
    height, centre, width, background = parameters
    model = height * np.exp(-((x - centre) ** 2) / (2 * width**2)) + background
    return np.sum(((y - model) / sigma) ** 2)


def peak_by_hand(parameters, x, y, sigma):
    height, centre, width, background = parameters
    u = (x - centre) / width
    bell = np.exp(-0.5 * u**2)
    errors = 2 * (height * bell + background - y) / sigma**2
    slopes = errors * bell * u
    return np.array(
        [errors @ bell, height / width * slopes.sum(), height / width * (slopes @ u), errors.sum()]
    )


def simulate_peak(rng, n):
    return np.array([2.0, 0.1, 0.7, 0.3]), np.linspace(-3, 3, n), rng.normal(size=n), rng.uniform(1, 2, n)


def gaussian_process(logs, x, y):
    scale, length, noise = np.exp(logs)
    kernel = scale * np.exp(-0.5 * (x[:, None] - x) ** 2 / length**2) + noise * np.eye(len(x))
    return 0.5 * y @ np.linalg.solve(kernel, y) + np.sum(np.log(np.diag(np.linalg.cholesky(kernel))))


def gaussian_process_by_hand(logs, x, y):
    scale, length, noise = np.exp(logs)
    distances = (x[:, None] - x) ** 2 / length**2
    signal = scale * np.exp(-0.5 * distances)
    inverse = np.linalg.inv(signal + noise * np.eye(len(x)))
    alpha = inverse @ y
    weights = 0.5 * (inverse - np.outer(alpha, alpha))
    return np.array(
        [np.vdot(weights, signal), np.vdot(weights * signal, distances), noise * np.trace(weights)]
    )


def simulate_process(rng, n):
    return np.array([0.1, -0.3, -1.0]), *rng.normal(size=(2, n))


TABLES, LENGTHS = ((100, 10), (20_000, 100)), ((100,), (200_000,))
# The loss, its gradient by hand, what simulates its arguments, and a small and a large size.
ARRAYS = {
    "ridge": (ridge, ridge_by_hand, logistic.simulate, TABLES),
    "logistic": (logistic.loss, logistic_by_hand, logistic.simulate, TABLES),
    "layer": (layer, layer_by_hand, simulate_layer, ((100, 10), (5_000, 50))),
    "rosenbrock": (rosenbrock.loss, rosenbrock_by_hand, rosenbrock.simulate, LENGTHS),
    "denoising": (denoising.loss, denoising_by_hand, denoising.simulate, ((10,), (400,))),
    "log_sum_exp": (log_sum_exp, log_sum_exp_by_hand, rosenbrock.simulate, LENGTHS),
    "poisson": (poisson, poisson_by_hand, logistic.simulate, TABLES),
    "classifier": (classifier, classifier_by_hand, simulate_classifier, ((32, 10), (1_000, 100))),
    "peak": (peak, peak_by_hand, simulate_peak, LENGTHS),
    "gaussian_process": (gaussian_process, gaussian_process_by_hand, simulate_process, ((20,), (300,))),
}


def array_gradients(name, large):
    loss, by_hand, simulate, sizes = ARRAYS[name]
    arguments = simulate(np.random.default_rng(0), *sizes[large])
    return {"adc": from_file(loss, *arguments), "hand": by_hand}, arguments


@pytest.mark.parametrize("author", ["adc", "hand"])
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("name", ARRAYS)
def test_array_file(benchmark, name, large, author):
    benchmark.group = f"{name}_{'large' if large else 'small'}"
    gradients, arguments = array_gradients(name, large)
    np.testing.assert_allclose(
        benchmark(gradients[author], *arguments), gradients["hand"](*arguments), atol=1e-9
    )


def logistic_map(rate):
    x = 0.2
    for _ in range(200):
        x = rate * x * (1.0 - x)
    return x


def ricker(rate):
    population = 0.1
    for _ in range(100):
        population = population * math.exp(rate * (1.0 - population)) / 1.5
    return population


def nested_roots(a):
    x = 1.0
    for _ in range(100):
        x = math.sqrt(x * x + a) / (1.0 + x * x)
    return x


def concentration(absorption):
    scale = 100 * absorption / (30 * (absorption - 0.2))
    return scale * (math.exp(-0.5) - math.exp(-2.5 * absorption))


SCALARS = {
    "logistic_map": (logistic_map, 2.5),
    "ricker": (ricker, 1.5),
    "nested_roots": (nested_roots, 0.5),
    "concentration": (concentration, 1.2),
}


def scalar_gradient(name, author):
    function, x = SCALARS[name]
    if author == "adc":
        return from_file(function, x)
    tool = overloading if author == "overloading" else pytest.importorskip("autograd")
    functions = overloading if author == "overloading" else pytest.importorskip("autograd.numpy")
    return tool.grad(types.FunctionType(function.__code__, {"math": functions}))


@pytest.mark.parametrize("author", ["adc", "overloading", "autograd"])
@pytest.mark.parametrize("name", SCALARS)
def test_scalar_file(benchmark, name, author):
    benchmark.group, (function, x) = name, SCALARS[name]
    slope = (function(x + 1e-6) - function(x - 1e-6)) / 2e-6
    assert benchmark(scalar_gradient(name, author), x) == pytest.approx(slope, rel=1e-6)


def in_turns(functions, arguments, seconds=0.7):
    """The best time of each, in microseconds."""
    best, end = [math.inf] * len(functions), time.process_time() + seconds
    while time.process_time() < end:
        for k, function in enumerate(functions):
            for _ in range(5):
                start = time.perf_counter()
                function(*arguments)
                best[k] = min(best[k], 1e6 * (time.perf_counter() - start))
    return best


def main():
    print("| scalar gradient | file | plain overloading | autograd |\n| --- | ---: | ---: | ---: |")
    for name, (_, x) in SCALARS.items():
        ours, *others = in_turns(
            [scalar_gradient(name, each) for each in ("adc", "overloading", "autograd")], [x]
        )
        print(f"| {name} | {ours:,.1f} µs |", *[f"{other / ours:,.1f}× |" for other in others])
    print("\n| array gradient | small | file / by hand | large | file / by hand |\n| --- |" + " ---: |" * 4)
    for name in ARRAYS:
        print(f"| {name} |", end="")
        for large in (False, True):
            gradients, arguments = array_gradients(name, large)
            ours, by_hand = in_turns(list(gradients.values()), arguments)
            print(f" {ours:,.1f} µs | {ours / by_hand:.2f} |", end="")
        print()


if __name__ == "__main__":
    main()
