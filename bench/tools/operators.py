"""The operators that the examples import from adc, built from a peer's `grad` and `jvp`."""

from types import SimpleNamespace


def operators_from(grad, jvp):
    return SimpleNamespace(grad=grad, jvp=jvp, derivative=lambda f: lambda x: jvp(f, (x,), (1.0,))[1])
