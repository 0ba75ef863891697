"""Jitted JAX, with the programs' loops rewritten and the inputs already on the device."""

from functools import partial

import jax
import jax.numpy as jnp
import jax.scipy.linalg

from bench.loading import load_example
from bench.structures import map_leaves
from bench.tools import jax_loops
from bench.tools.operators import operators_from
from bench.tools.vectorised import load_vectorised

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_enable_compilation_cache", False)
# With one core, handing the work to another thread only adds latency.
jax.config.update("jax_cpu_enable_async_dispatch", False)

# The fastest of those tried. The other workloads do best with neither setting.
SCAN_SETTINGS = {
    "garch_small": dict(unroll=4),
    "garch_large": dict(unroll=8),
    "garch_hessian": dict(unroll=4),
    "predator_prey_hessian": dict(recompute=True),
    "dosing_large": dict(unroll=2, recompute=True),
    **dict.fromkeys(("epidemic_large", "regimes_large", "seasons_large"), dict(unroll=2)),
    **dict.fromkeys(
        ("option_large", "seasons_small", "coating_small", "coating_large"), dict(recompute=True)
    ),
    **dict.fromkeys(("predator_prey_small", "predator_prey_large"), dict(recompute=True)),
    **dict.fromkeys(("kepler_small", "kepler_large"), dict(recompute=True)),
    **dict.fromkeys(("kalman_small", "time_warping_small"), dict(recompute=True)),
}


def tuned_scan(step, state, inputs=None, length=None, recompute=False, unroll=1):
    step = jax.checkpoint(step, prevent_cse=False) if recompute else step
    return jax.lax.scan(step, state, inputs, length, unroll=unroll)


def rewrite_loops(program):
    for loop in jax_loops.REWRITES.get(program.__name__, ()):
        setattr(program, loop.__name__, partial(loop, program))


def jit_and_wait(f, arguments):
    """Inputs are traced, so XLA cannot fold the work away."""
    compiled = jax.jit(f)

    def run(*inputs):
        result = compiled(*inputs)
        # An executable's outputs are ready together; `jax.block_until_ready` would add microseconds.
        output = result
        while isinstance(output, tuple):
            output = output[0]
        output.block_until_ready()
        return result

    return run, jax.block_until_ready(map_leaves(jnp.asarray, arguments))


def prepare_example(workload):
    variant, *inputs = workload.arguments
    program = load_example(workload.module, operators_from(jax.grad, jax.jvp), jnp)
    rewrite_loops(program)
    program.while_loop = jax_loops.bounded_while_loop if variant[0] == "r" else jax.lax.while_loop
    return jit_and_wait(partial(program.main, variant), tuple(inputs))


def prepare_gradient(workload):
    scan = partial(tuned_scan, **SCAN_SETTINGS.get(workload.name, {}))
    program = load_vectorised(workload.module, jnp, jax.scipy.linalg, scan)
    if workload.checkpointed:
        program.checkpoint = jax.checkpoint
    # A scan's length must be known when it is traced.
    inputs = tuple(x for x in workload.arguments if not isinstance(x, int))
    lengths = workload.arguments[len(inputs) :]
    return jit_and_wait(
        getattr(jax, workload.operator)(lambda *inputs: program.loss(*inputs, *lengths)), inputs
    )
