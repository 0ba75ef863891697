"""The ways to run a program under adc. Each gives the value and its derivatives along one direction.

`point` holds the differentiated arguments and `rest` the others. None stands for a result not computed.
"""

import numpy as np

import adc


def _dot(gradient, direction):
    return gradient[0] * direction[0] + gradient[1] * direction[1] + np.sum(gradient[2] * direction[2])


def value(f, point, direction, *rest):
    return f(point[0], point[1], point[2].copy(), *rest), None, None


def forward(f, point, direction, *rest):
    return *adc.jvp(lambda x, y, v: f(x, y, v, *rest), point, direction), None


def reverse(f, point, direction, *rest):
    result, gradient = adc.value_and_grad(f, (0, 1, 2))(*point, *rest)
    return result, _dot(gradient, direction), None


def pulled_twice(f, point, direction, *rest):
    result, pull = adc.vjp(lambda x, y, v: f(x, y, v, *rest), *point)
    return result, _dot(pull(3.0), direction) - _dot(pull(2.0), direction), None


def by_columns(f, point, direction, *rest):
    return None, _dot(adc.jacfwd(f, (0, 1, 2))(*point, *rest), direction), None


def _twice(outer, inner):
    def mode(f, point, direction, *rest):
        result = None

        def slope(x, y, v):
            nonlocal result
            result, first, _ = inner(f, (x, y, v), direction, *rest)
            return first

        first, second, _ = outer(slope, point, direction)
        return result, first, second

    return mode


FIRST_ORDER = {mode.__name__: mode for mode in (value, forward, reverse, pulled_twice, by_columns)}
SECOND_ORDER = {
    f"{outer.__name__}_over_{inner.__name__}": _twice(outer, inner)
    for outer in (forward, reverse, by_columns)
    for inner in (forward, reverse)
}
MODES = FIRST_ORDER | SECOND_ORDER
