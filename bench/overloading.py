"""The plain baseline: dual numbers and a tape, by operator overloading.

Each application of an operator takes a fresh tag, larger than all that are open. An operation
unwraps only its newest tag and treats older numbers as constants, so nesting never confuses them.
"""

import itertools
import math
import operator

from bench.structures import map_leaves

fresh_tags = itertools.count(1)


class Number:
    """A `value` that depends on the input of the derivative called `tag`."""

    __slots__ = ("tag", "value")

    def __neg__(self):
        return self.chain(-self.value, -1.0)

    def __lt__(self, other):
        return self.value < other

    def __le__(self, other):
        return self.value <= other

    def __gt__(self, other):
        return self.value > other

    def __ge__(self, other):
        return self.value >= other


class Dual(Number):
    __slots__ = ("tangent",)

    def __init__(self, tag, value, tangent):
        self.tag, self.value, self.tangent = tag, value, tangent

    def chain(self, value, slope):
        return Dual(self.tag, value, slope * self.tangent)

    def chain_with(self, other, value, slope, other_slope):
        return Dual(self.tag, value, slope * self.tangent + other_slope * other.tangent)


class Taped(Number):
    __slots__ = ("tape", "inputs", "adjoint")

    def __init__(self, tag, value, tape, inputs=()):
        self.tag, self.value, self.tape, self.inputs, self.adjoint = tag, value, tape, inputs, None
        tape.append(self)

    def chain(self, value, slope):
        return Taped(self.tag, value, self.tape, ((self, slope),))

    def chain_with(self, other, value, slope, other_slope):
        return Taped(self.tag, value, self.tape, ((self, slope), (other, other_slope)))


def tag_of(x):
    return x.tag if isinstance(x, Number) else 0


def binary(operation, left_slope, right_slope):
    """An operator method and its reflection. The slopes are functions of the operands and result."""

    def apply(a, b):
        a_tag, b_tag = tag_of(a), tag_of(b)
        x = a.value if a_tag >= b_tag else a
        y = b.value if b_tag >= a_tag else b
        z = operation(x, y)
        if a_tag > b_tag:
            return a.chain(z, left_slope(x, y, z))
        if b_tag > a_tag:
            return b.chain(z, right_slope(x, y, z))
        return a.chain_with(b, z, left_slope(x, y, z), right_slope(x, y, z))

    return apply, lambda b, a: apply(a, b)


Number.__add__, Number.__radd__ = binary(operator.add, lambda x, y, z: 1.0, lambda x, y, z: 1.0)
Number.__sub__, Number.__rsub__ = binary(operator.sub, lambda x, y, z: 1.0, lambda x, y, z: -1.0)
Number.__mul__, Number.__rmul__ = binary(operator.mul, lambda x, y, z: y, lambda x, y, z: x)
Number.__truediv__, Number.__rtruediv__ = binary(
    operator.truediv, lambda x, y, z: 1.0 / y, lambda x, y, z: -z / y
)


def unary(function, slope):
    """`function`, extended to tagged numbers. The slope is a function of the result."""

    def apply(a):
        if not isinstance(a, Number):
            return function(a)
        z = apply(a.value)
        return a.chain(z, slope(z))

    return apply


exp = unary(math.exp, lambda z: z)
sqrt = unary(math.sqrt, lambda z: 0.5 / z)


def jvp(f, primals, tangents):
    tag = next(fresh_tags)
    result = f(*map_leaves(lambda x, dx: Dual(tag, x, dx), primals, tangents))
    return (
        map_leaves(lambda y: y.value if tag_of(y) == tag else y, result),
        map_leaves(lambda y: y.tangent if tag_of(y) == tag else 0.0, result),
    )


def derivative(f):
    return lambda x: jvp(f, (x,), (1.0,))[1]


def backpropagate(tape):
    """Empty the tape as it is read: it and its numbers refer to each other."""
    while tape:
        number = tape.pop()
        if number.adjoint is None:
            continue
        for source, slope in number.inputs:
            share = slope * number.adjoint
            source.adjoint = share if source.adjoint is None else source.adjoint + share


def grad(f):
    def gradient(x):
        tag, tape = next(fresh_tags), []
        inputs = map_leaves(lambda value: Taped(tag, value, tape), x)
        result = f(inputs)
        if tag_of(result) == tag:
            result.adjoint = 1.0
        backpropagate(tape)
        return map_leaves(lambda number: 0.0 if number.adjoint is None else number.adjoint, inputs)

    return gradient
