"""What is timed, and what the right answers are. No answer comes from a derivative tool."""

import importlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.modes import MODE_PAIRS
from bench.structures import leaves, map_leaves
from bench.tools.with_overloading import load_overloaded


@dataclass(frozen=True)
class Example:
    """A call of an example's `main`. The answer is that of `case` in its CASES, by default the same call."""

    name: str
    module: str
    arguments: tuple
    case: tuple | None = None

    def prepare(self, tool):
        return tool.prepare_example(self)

    def check(self, result):
        cases = load_overloaded(self.module).CASES
        answers = {arguments: (answer, tolerance) for arguments, answer, tolerance in cases}
        answer, tolerance = answers[self.case or self.arguments]
        np.testing.assert_allclose(np.array(result, float), answer, rtol=0, atol=tolerance)


@dataclass(frozen=True)
class Gradient:
    """The gradient of a program's `loss` in its first argument, at `simulate(rng, **size)`."""

    name: str
    module: str
    size: dict
    checkpointed: bool = False  # whether the tool's `checkpoint` replaces the program's own
    operator = "grad"

    @cached_property
    def program(self):
        return importlib.import_module(self.module)

    @cached_property
    def arguments(self):
        return self.program.simulate(np.random.default_rng(0), **self.size)

    def prepare(self, tool):
        return tool.prepare_gradient(self)

    def check_value(self, value):
        np.testing.assert_allclose(value, self.program.loss(*self.arguments), rtol=1e-9)

    def check(self, gradient):
        assert map_leaves(np.shape, gradient) == map_leaves(np.shape, self.arguments[0])
        assert all(np.asarray(leaf).dtype == np.float64 for leaf in leaves(gradient))
        for direction, slope in self.numerical_slopes:
            np.testing.assert_allclose(
                sum(leaves(map_leaves(np.vdot, gradient, direction))), slope, rtol=1e-6
            )

    @cached_property
    def numerical_slopes(self):
        """Random directions, each with the slope of the plain NumPy program along it."""
        rng = np.random.default_rng(1)
        directions = [map_leaves(lambda x: rng.normal(size=np.shape(x)), self.arguments[0]) for _ in range(3)]
        return [(direction, self.central_difference(direction)) for direction in directions]

    def central_difference(self, direction, step=1e-4):
        point, *data = self.arguments

        def loss_at(t):
            return self.program.loss(map_leaves(lambda x, dx: x + t * dx, point, direction), *data)

        near, far = loss_at(step) - loss_at(-step), loss_at(2 * step) - loss_at(-2 * step)
        return (8 * near - far) / (12 * step)


class OptimiserCall(Gradient):
    """A gradient as SciPy's optimisers call it: the point and the result are NumPy arrays."""

    def prepare(self, tool):
        function, (_, *data) = super().prepare(tool)
        return lambda point: np.asarray(function(point, *data)), self.arguments[:1]


class Hessian(Gradient):
    operator = "hessian"

    def check(self, hessian):
        point, *data = self.arguments
        for direction in np.random.default_rng(1).normal(size=(2, *point.shape)) / np.sqrt(point.size):
            near, far = (
                sum(self.program.loss(point + t * direction, *data) for t in (-step, step))
                for step in (4e-3, 8e-3)
            )
            curvature = (16 * near - far - 30 * self.program.loss(point, *data)) / (12 * 4e-3**2)
            ours = direction.ravel() @ np.reshape(hessian, (point.size, -1)) @ direction.ravel()
            np.testing.assert_allclose(ours, curvature, rtol=1e-5)


def small_and_large(program, small, large, kind=Gradient):
    sizes = {"small": small, "large": large}
    return [kind(f"{program}_{label}", f"bench.programs.{program}", size) for label, size in sizes.items()]


NESTED = [
    # Newton's method has converged by the eight steps of the example's own case.
    Example("game", "examples.equilibrium", ("coupled", 30.0, 30.0, 10), case=("coupled", 30.0, 30.0, 8)),
    *(Example(f"saddle_{modes}", "examples.saddle", (modes, (1.0, 1.0), 1e-5)) for modes in MODE_PAIRS),
    *(Example(f"particle_{modes}", "examples.particle", (modes, 0.0, 0.1, 1e-5)) for modes in MODE_PAIRS),
    *(
        Example(f"{interpreter}_{mode}", f"examples.{interpreter}", (mode, (0.5, 0.5), 1000, 0.1))
        for interpreter in ("prob_lambda", "prob_prolog")
        for mode in "fr"
    ),
]

LOOPS = [
    *small_and_large("garch", dict(steps=250), dict(steps=20_000)),
    *small_and_large("kalman", dict(steps=50), dict(steps=1000)),
    *small_and_large("predator_prey", dict(steps=100), dict(steps=2000)),
    *small_and_large("lennard_jones", dict(side=3), dict(side=7)),
    *small_and_large("stencil", dict(side=16, steps=20), dict(side=128, steps=200)),
    *small_and_large("time_warping", dict(length=20), dict(length=200)),
    *small_and_large("kepler", dict(orbits=100), dict(orbits=20_000)),
]

ARRAYS = [
    *small_and_large("logistic", dict(samples=100, features=10), dict(samples=20_000, features=100)),
    *small_and_large("network", dict(samples=32, width=16), dict(samples=1024, width=256)),
    *small_and_large("gaussian_process", dict(points=20), dict(points=500)),
    *small_and_large(
        "mixture",
        dict(samples=100, components=3, dimensions=2),
        dict(samples=10_000, components=20, dimensions=10),
    ),
    *small_and_large("denoising", dict(side=32), dict(side=1024)),
    *small_and_large("spectrum", dict(points=100), dict(points=20_000), OptimiserCall),
]

OTHERS = [
    *small_and_large("epidemic", dict(groups=4, steps=100), dict(groups=32, steps=1000)),
    *small_and_large("regimes", dict(states=3, steps=200), dict(states=16, steps=10_000)),
    *small_and_large("option", dict(paths=100, steps=12), dict(paths=10_000, steps=100)),
    *small_and_large("truss", dict(nodes=50), dict(nodes=50_000)),
    *small_and_large("survival", dict(patients=200, features=5), dict(patients=100_000, features=20)),
    *small_and_large("attention", dict(length=16, width=16), dict(length=512, width=64)),
]

# Written last, and the compiler has not been tuned on them.
FRESH = [
    *small_and_large("dosing", dict(patients=10, steps=48), dict(patients=2000, steps=240)),
    *small_and_large("seasons", dict(period=4, steps=120), dict(period=24, steps=24_000)),
    *small_and_large("seismic", dict(cells=50, steps=60), dict(cells=2000, steps=1000)),
    *small_and_large("coating", dict(layers=6, colours=30), dict(layers=60, colours=2000)),
    *small_and_large("ratings", dict(teams=20, games=380), dict(teams=5000, games=500_000)),
    *small_and_large("embedding", dict(points=30), dict(points=1000)),
]

HESSIANS = [
    Hessian(f"{program}_hessian", f"bench.programs.{program}", size)
    for program, size in {
        "garch": dict(steps=20_000),
        "kalman": dict(steps=1000),
        "predator_prey": dict(steps=2000),
        "lennard_jones": dict(side=4),
        "epidemic": dict(groups=8, steps=200),
        "logistic": dict(samples=20_000, features=100),
        "survival": dict(patients=10_000, features=20),
        "gaussian_process": dict(points=300),
        "spectrum": dict(points=20_000),
        "rosenbrock": dict(length=300),
    }.items()
]

CALLS = [
    Gradient("scalar_call", "bench.programs.one_line", {}),
    Gradient("array_call", "bench.programs.rosenbrock", dict(length=10)),
]

BY_NAME = {each.name: each for each in NESTED + LOOPS + ARRAYS + OTHERS + FRESH + HESSIANS + CALLS}
