"""The derivative operators, on simulated data."""

import math
from functools import partial, reduce

import numpy as np

import adc
from bench.breadth.cases import Case, square


def vector(n):
    return np.random.default_rng(0).uniform(0.1, 0.9, n)


def links(x):
    return np.sin(x[1:] - x[:-1]) * x[1:]


def chain(x):
    return np.sum(links(x) ** 2)


def orbit(a, steps=1000):
    x = 0.5
    for _ in range(steps):
        x = a * math.sin(x) + 0.1 * x * x
    return x


def stretches(a, count):
    stretch = adc.checkpoint(lambda x: orbit(a + 0.01 * x, 100))
    x = 0.0
    for _ in range(count):
        x = stretch(x)
    return x


def recursion(a, depth):
    return a if depth == 0 else math.sin(a * recursion(a, depth - 1))


def from_list(xs):
    return sum(x * y for x, y in zip(xs, xs[1:]))


def from_dict(table):
    return sum(value * value for value in table.values())


forward_rule = adc.custom_jvp(lambda x: math.tanh(x))
forward_rule.defjvps(lambda dx, y, x: dx * (1 - y * y))
reverse_rule = adc.custom_vjp(lambda x: math.tanh(x))
reverse_rule.defvjp(lambda x: (math.tanh(x), x), lambda x, bar: (bar / math.cosh(x) ** 2,))


def each(function):
    return adc.grad(lambda xs: sum(x * function(x) for x in xs))


def on_vector(function):
    return lambda n: partial(function, vector(n))


def nested(order):
    return reduce(lambda f, _: adc.grad(f), range(order), orbit)


def taylor_terms(order):
    """The products in one multiplication of truncated series."""
    return (order + 1) * (order + 2) / 2


CASES = [
    Case("`jit`: elements", 10_000, on_vector(adc.jit(chain))),
    Case("`grad`: elements", 10_000, on_vector(adc.grad(chain))),
    Case("`grad`, Python back end: elements", 10_000, on_vector(adc.grad(chain, backend="python"))),
    Case("`grad`: items of a list", 1000, lambda n: partial(adc.grad(from_list), vector(n).tolist())),
    Case(
        "`grad`: keys of a dict", 50, lambda n: partial(adc.grad(from_dict), {f"k{k}": 0.5 for k in range(n)})
    ),
    Case("`grad`: depth of a recursion", 90, lambda n: partial(adc.grad(recursion), 0.9, n)),
    Case("`value_and_grad`: trips", 10_000, lambda n: partial(adc.value_and_grad(orbit), 0.9, n)),
    Case("`derivative`: trips", 10_000, lambda n: partial(adc.derivative(orbit), 0.9, n)),
    Case("`derivative`: order", 1, lambda n: partial(adc.derivative(orbit, n), 0.9), taylor_terms, 2),
    Case("`derivative`: higher order", 3, lambda n: partial(adc.derivative(orbit, n), 0.9), taylor_terms, 2),
    Case("`grad` of `grad`: order", 2, lambda n: partial(nested(n), 0.9), taylor_terms, 2),
    Case("`jvp`: elements", 10_000, on_vector(lambda x: adc.jvp(links, (x,), (x,)))),
    Case("`vjp` and its call: elements", 10_000, on_vector(lambda x: adc.vjp(links, x)[1](x[1:]))),
    Case("`hvp`: elements", 10_000, on_vector(lambda x: adc.hvp(chain, x, x))),
    Case("`jacfwd`: elements", 100, on_vector(adc.jacfwd(links)), square),
    Case("`jacrev`: elements", 100, on_vector(adc.jacrev(links)), square),
    Case("`jacobian`: elements", 100, on_vector(adc.jacobian(links)), square),
    Case("`hessian`: elements", 100, on_vector(adc.hessian(chain)), square),
    Case("`stop_gradient`: calls", 10_000, on_vector(each(adc.stop_gradient))),
    Case("`custom_jvp`: calls", 10_000, on_vector(each(forward_rule))),
    Case("`custom_vjp`: calls", 10_000, on_vector(each(reverse_rule))),
    Case("`checkpoint`: stretches", 100, lambda n: partial(adc.grad(stretches), 0.9, n)),
    Case("`check_grads`: elements", 1000, on_vector(lambda x: adc.check_grads(chain, (x,)))),
]
