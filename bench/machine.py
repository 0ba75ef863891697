"""The conditions that every tool is timed under."""

import os
import platform
from importlib import metadata
from pathlib import Path

THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "PJRT_NPROC",
)
XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false",
    # Compiles more loops to a single kernel, which makes JAX's Kalman filter over ten times faster.
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536",
)
DISTRIBUTIONS = ("adc-autodiff", "llvmlite", "numpy", "scipy", "jax", "jaxlib", "autograd", "torch")
CAN_PIN = hasattr(os, "sched_setaffinity")


def use_one_core():
    os.environ.update(dict.fromkeys(THREAD_COUNT_VARIABLES, "1"))
    os.environ["XLA_FLAGS"] = " ".join(XLA_FLAGS)
    if CAN_PIN:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def cpu_name():
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or "unknown CPU"


def installed_versions():
    yield f"Python {platform.python_version()}"
    for name in DISTRIBUTIONS:
        try:
            yield f"{name} {metadata.version(name)}"
        except metadata.PackageNotFoundError:
            continue


def describe():
    core = "pinned to one core" if CAN_PIN else "one thread, not pinned"
    return f"{cpu_name()} ({platform.machine()}), {core}, float64. {', '.join(installed_versions())}."
