"""The examples' loops, rewritten for JAX. Everything else is traced from the original source.

Each function in REWRITES takes the loaded program, then the arguments of its namesake there.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax

from bench.structures import map_leaves

# Reverse mode needs a fixed trip count. The longest flight takes 354 steps, which JAX is told for free.
MAX_FLIGHT_STEPS = 360


def select(test, if_true, if_false):
    return map_leaves(lambda a, b: jnp.where(test, a, b), if_true, if_false)


def root(program, f, x, n):
    def newton_step(_, x):
        y, slope = jax.jvp(f, (x,), (1.0,))
        return x - y / slope

    return lax.fori_loop(0, n, newton_step, x)


def ascend(program, slope_at, x, steps, rate):
    return lax.fori_loop(0, steps, lambda _, x: map_leaves(lambda xi, gi: xi + rate * gi, x, slope_at(x)), x)


def argmin(program, gradient, f, x, tolerance):
    slope_at = gradient(f)

    def height_at(x):
        # Heights are only compared. Left in the derivative, they would stop reverse mode at the `while`.
        return lax.stop_gradient(f(x))

    def unfinished(state):
        x, _, slope, rate, _ = state
        stride = program.distance(x, program.along(x, -rate, slope))
        return (program.norm(slope) > tolerance) & (stride > tolerance)

    def step(state):
        x, height, slope, rate, streak = state
        trial = program.along(x, -rate, slope)
        trial_height = height_at(trial)
        x, height, slope, rate, streak = lax.cond(
            trial_height < height,
            lambda: (trial, trial_height, slope_at(trial), rate, streak + 1),
            lambda: (x, height, slope, rate / 2.0, 0),
        )
        return x, height, slope, *select(streak == 10, (2.0 * rate, 0), (rate, streak))

    return lax.while_loop(unfinished, step, (x, height_at(x), slope_at(x), 1e-5, 0))[0]


def miss(program, gradient, w, dt):
    """`program.while_loop` is `lax.while_loop`, or `bounded_while_loop` under reverse mode."""
    charges = [(10.0, 10.0 - w), (10.0, 0.0)]
    uphill = gradient(lambda x: sum(1.0 / program.distance(x, charge) for charge in charges))

    def airborne(state):
        position, velocity = state
        return program.along(position, dt, velocity)[1] > 0.0

    def advance(state):
        position, velocity = state
        return program.along(position, dt, velocity), program.along(velocity, -dt, uphill(position))

    position, velocity = program.while_loop(airborne, advance, ((0.0, 8.0), (0.75, 0.0)))
    landing = program.along(position, -position[1] / velocity[1], velocity)
    return landing[0] * landing[0]


def bounded_while_loop(test, body, state):
    # Saving only the state lets XLA fuse the loop into one kernel, which is some twenty times faster.
    @partial(jax.checkpoint, prevent_cse=False)
    def step(state, _):
        return select(test(state), body(state), state), None

    return lax.scan(step, state, length=MAX_FLIGHT_STEPS)[0]


REWRITES = {
    "examples.equilibrium": (root,),
    "examples.saddle": (argmin,),
    "examples.particle": (argmin, miss),
    "examples.prob_lambda": (ascend,),
    "examples.prob_prolog": (ascend,),
}
