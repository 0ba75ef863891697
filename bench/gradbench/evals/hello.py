"""The protocol's smoke test."""

from adc import grad, jit


def square(x):
    return x * x


def arguments(x):
    return (float(x),)


FUNCTIONS = {"square": jit(square), "double": grad(square)}
