"""Fits a JAX parameter through an adc function, under `jax.jit`."""

import jax
import jax.numpy as jnp

from adc.interop import to_jax
from examples.ecosystem.pendulum import final_angle


def main():
    swing, state = to_jax(final_angle), jnp.array([1.0, 0.0])
    slope = jax.jit(jax.grad(lambda damping: (swing(state, damping) - final_angle((1.0, 0.0), 0.5)) ** 2))
    damping = jnp.float32(0.1)
    for _ in range(40):
        damping -= slope(damping)
    return float(damping)


if __name__ == "__main__":
    print(main())
