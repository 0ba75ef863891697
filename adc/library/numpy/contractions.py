"""Sums of products over named axes: `einsum`, and the products that are special cases of it."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from adc.ir.immutable import immutable
from adc.ir.nodes import ONE, Atom, Const
from adc.library.numpy import operands
from adc.library.numpy.diagonals import Diagonal
from adc.library.numpy.shapes import permuted
from adc.library.numpy.ufuncs import deliver
from adc.primitives.arithmetic import CAST, NE
from adc.primitives.arrays import BROADCAST, IOTA, RESHAPE, SCATTER, SHAPED, TRANSPOSE, may_be_one, size
from adc.primitives.reductions import MATMUL, SUM
from adc.specializer import arrays, exceptions, iteration, operators
from adc.specializer.knowledge import known
from adc.specializer.machine import Machine
from adc.specializer.registry import implements, intrinsic
from adc.specializer.values import Array, Value

Labels = Sequence[Hashable]
_TYPICAL_EXTENT = 100  # stands in for an unknown one when the order of products is chosen


class Factor(NamedTuple):
    """An array with a label on each axis."""

    data: Atom
    labels: Labels

    def extents(self, labels: Labels) -> list[Atom]:
        return [self.data.shape[self.labels.index(label)] for label in labels]

    def ordered(self, labels: Labels) -> Atom:
        return TRANSPOSE(self.data, axes=tuple(map(self.labels.index, labels)))

    def grouped(self, *groups: Labels) -> Atom:
        """With one axis for each group of labels."""
        data = self.ordered([label for group in groups for label in group])
        return RESHAPE(data, *[size(self.extents(group)) for group in groups])

    def spread(self, labels: Labels) -> Atom:
        """Shaped to broadcast against an array with these labels."""
        data = self.ordered([label for label in labels if label in self.labels])
        shape = [self.extents([label])[0] if label in self.labels else ONE for label in labels]
        return RESHAPE(data, *itertools.dropwhile(lambda n: n is ONE, shape))

    def summed_to(self, kept: Labels) -> Factor:
        axes = tuple(k for k, label in enumerate(self.labels) if label not in kept)
        return Factor(SUM(self.data, axes=axes), [label for label in self.labels if label in kept])


def _product(a: Factor, b: Factor, kept: Labels) -> Factor:
    """The sum over every label that is not kept."""
    a, b = a.summed_to([*kept, *b.labels]), b.summed_to([*kept, *a.labels])
    shared = [label for label in a.labels if label in b.labels]
    batch, inner = ([label for label in shared if (label in kept) == keep] for keep in (True, False))
    rows, columns = ([label for label in each.labels if label not in shared] for each in (a, b))
    if not inner or batch and not (rows and columns):  # a stack of thin products is slower than a sum
        labels = list(dict.fromkeys([*(a if rows or not columns else b).labels, *columns]))
        return Factor(a.spread(labels) * b.spread(labels), labels).summed_to(kept)
    left, right = (filter(None, groups) for groups in ((batch, rows, inner), (batch, inner, columns)))
    product = MATMUL(a.grouped(*left), b.grouped(*right), chain=False)
    return Factor(RESHAPE(product, *a.extents(batch + rows), *b.extents(columns)), batch + rows + columns)


def _work(a: Factor, b: Factor) -> tuple[bool, int]:
    extents = dict(zip([*a.labels, *b.labels], [*a.data.shape, *b.data.shape]))
    work = math.prod(int(n.value) if isinstance(n, Const) else _TYPICAL_EXTENT for n in extents.values())
    return len(extents) == len(a.labels) + len(b.labels), work  # outer products come last


def summable(data: Atom, dtype: str) -> Atom:
    """As `dtype`, and then as one that the IR can sum."""
    wide = dtype if dtype[0] == "f" else "uint64" if dtype[0] == "u" else "int64"
    return CAST(CAST(data, dtype=dtype), dtype=wide)


def contract(factors: Sequence[Factor], output: Labels, dtype: str) -> Atom:
    """Multiplies the cheapest pair first. A label has one extent, and comes at most once in a factor."""
    pending = [Factor(summable(data, dtype), labels) for data, labels in factors]
    while len(pending) > 1:
        pairs = itertools.combinations(range(len(pending)), 2)
        i, j = min(pairs, key=lambda pair: _work(pending[pair[0]], pending[pair[1]]))
        b, a = pending.pop(j), pending.pop(i)
        pending.insert(i, _product(a, b, [*output, *[label for each in pending for label in each.labels]]))
    return CAST(pending[0].summed_to(output).ordered(output), dtype=dtype)


def common_dtype(atoms: Sequence[Atom]) -> str:
    return np.result_type(*[atom.type.dtype for atom in atoms]).name


def _invalid(m: Machine, failed: bool, problem: str) -> None:
    exceptions.check(m, failed, ValueError, f"einstein sum subscripts string {problem}")


def _parse(m: Machine, args: Sequence[Value]) -> tuple[Sequence[Value], list[list[Any]], list[Any] | None]:
    """The operands, their subscripts and the output's, from either way of calling `einsum`."""
    if isinstance(args[0], str):
        inputs, arrow, output = args[0].replace(" ", "").replace("...", "\0").partition("->")
        _invalid(m, not all(c.isalpha() or c == "\0" for c in inputs.replace(",", "") + output), "is invalid")
        *terms, last = [[... if c == "\0" else c for c in term] for term in (*inputs.split(","), output)]
        _invalid(m, len(terms) != len(args) - 1, "does not have one term for each operand")
        return args[1:], terms, last if arrow else None
    if m.class_of(args[0]) is str:
        raise m.error("the subscripts of `einsum` depend on the data", "Write them as a literal string.")

    def subscripts(sublist: Value) -> list[Any]:
        items = iteration.items_of(m, sublist)
        return [k if k is ... else known(m, operators.as_index(m, k), "this subscript") for k in items]

    odd = len(args) % 2
    return (
        args[: len(args) - odd : 2],
        list(map(subscripts, args[1::2])),
        subscripts(args[-1]) if odd else None,
    )


def _labels(m: Machine, term: list[Any], rank: int) -> list[Any]:
    """The axes that an ellipsis covers are labelled -1, -2... from the right."""
    dots = term.count(...)
    fits = len(term) - 1 <= rank if dots else len(term) == rank
    _invalid(m, dots > 1 or not fits, "does not match the number of dimensions of an operand")
    at = term.index(...) if dots else rank
    return [*term[:at], *range(len(term) - dots - rank, 0), *term[at + 1 :]]


def _output_labels(m: Machine, terms: list[list[Any]], output: list[Any] | None) -> list[Any]:
    counts = Counter(label for term in terms for label in term)
    covered = [label for label in counts if isinstance(label, int) and label < 0]
    if output is None:
        output = [..., *sorted(label for label in counts if counts[label] == 1 and label not in covered)]
    _invalid(m, bool(covered) and ... not in output, "has no ellipsis in its output for the extra dimensions")
    labels = _labels(m, output, len(output) + len(covered) - output.count(...))
    _invalid(m, len(set(labels)) < len(labels), "includes an output subscript multiple times")
    _invalid(m, not set(labels) <= set(counts), "includes an output subscript that is in no input")
    return labels


@immutable
class WritableDiagonal(Diagonal):
    def write(self, m: Machine, data: Atom, value: Atom) -> Atom:
        positions = IOTA(self.shape(data.shape)[0])
        return SCATTER(data, value, positions, positions)


def _diagonals(m: Machine, array: Array, labels: list[Any]) -> tuple[Array, list[Any]]:
    """A view with each repeated label once."""
    for second, label in enumerate(labels):
        if (first := labels.index(label)) < second:
            rest = [k for k in range(len(labels)) if k not in (first, second)]
            array = permuted.run(m, array, (first, second, *rest))
            rows, columns, *_ = arrays.shape(m, array)
            message = "dimensions for a collapsing index don't match ({} != {})"
            exceptions.check(m, NE(rows, columns), ValueError, message, rows, columns)
            return _diagonals(
                m, arrays.viewed(array, WritableDiagonal()), [label, *[labels[k] for k in rest]]
            )
    return array, labels


def _broadcast_together(m: Machine, factors: Sequence[Factor]) -> list[Factor]:
    extents: dict[Hashable, tuple[Atom, ...]] = {}
    for data, labels in factors:
        for label, n in zip(labels, data.shape):
            extents[label] = operands.check_broadcast(m, extents.get(label, ()), [n])

    def stretched(data: Atom, labels: Labels) -> Factor:
        shape = [extents[label][0] for label in labels]
        renamed = SHAPED(data, *[own if may_be_one(own) else n for own, n in zip(data.shape, shape)])
        return Factor(BROADCAST(renamed, *shape), labels)

    return [stretched(*factor) for factor in factors]


@implements(np.einsum)
@intrinsic
def einsum(
    m: Machine, *args: Value, out: Value = None, dtype: Value = None, optimize: Value = False
) -> Value:
    """`optimize` changes only the order of the products, which is always chosen here."""
    values, terms, output = _parse(m, args)
    given = [operands.as_array(m, value) for value in values]
    terms = [_labels(m, term, len(arrays.shape(m, array))) for term, array in zip(terms, given)]
    labels = _output_labels(m, terms, output)
    views = [_diagonals(m, *each) for each in zip(given, terms)]
    if len(views) == 1 and out is None and 0 < len(labels) == len(views[0][1]):
        return permuted.run(m, views[0][0], tuple(map(views[0][1].index, labels)))
    factors = _broadcast_together(m, [Factor(arrays.read(m, view), term) for view, term in views])
    name = common_dtype([each.data for each in factors]) if dtype is None else operands.dtype_name(m, dtype)
    return deliver(m, contract(factors, labels, name), out, c_order=False, casting="safe")


@implements(np.tensordot, np.linalg.tensordot)
@intrinsic
def tensordot(m: Machine, a: Value, b: Value, axes: Value = 2) -> Value:
    x, y = operands.data(m, a), operands.data(m, b)
    if not iteration.is_sequence(m, axes):
        count = known(m, operators.as_index(m, axes), "the number of axes")
        axes = tuple(range(-count, 0)), tuple(range(count))
    ours, theirs = (operands.axes_of(m, k, z.type.ndim) for k, z in zip(iteration.items_of(m, axes), (x, y)))
    operands.check_same_shape(
        m, [x.shape[k] for k in ours], [y.shape[k] for k in theirs], "shape-mismatch for sum"
    )
    paired, rank = dict(zip(theirs, ours)), x.type.ndim
    labels = [paired.get(k, rank + k) for k in range(y.type.ndim)]
    y = SHAPED(y, *[x.shape[paired[k]] if k in paired else n for k, n in enumerate(y.shape)])
    output = [label for label in (*range(rank), *labels) if label not in ours]
    factors = Factor(x, range(rank)), Factor(y, labels)
    return arrays.new(m, contract(factors, output, common_dtype([x, y])))


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(np.asarray(a), np.asarray(b))
    return np.tensordot(a, b, (-1, -1))[()]


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(np.ravel(a)[:, None], np.ravel(b), out=out)


@implements(np.linalg.outer)
def _outer_of_vectors(x1: Any, x2: Any, /) -> Any:
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise ValueError("Input arrays must be one-dimensional")
    return np.outer(x1, x2)


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.ravel(a) @ np.ravel(b)


@implements(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1, keepdims: bool = False) -> Any:
    a, b = np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError("vecdot: Input operand 1 has a mismatch in its core dimension 0")
    products = a * b
    total = np.sum(products, -1, products.dtype)
    return np.expand_dims(total, axis) if keepdims else total


def _matvec(x1: Any, x2: Any, /) -> Any:
    return np.matmul(x1, np.asarray(x2)[..., None])[..., 0]


def _vecmat(x1: Any, x2: Any, /) -> Any:
    return np.matmul(np.asarray(x1)[..., None, :], x2)[..., 0, :]


if hasattr(np, "matvec"):  # since NumPy 2.2
    implements(np.matvec)(_matvec)
    implements(np.vecmat)(_vecmat)


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    rank = max(np.ndim(a), np.ndim(b))
    a, b = np.array(a, copy=None, ndmin=rank), np.array(b, copy=None, ndmin=rank)
    blocks = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    return blocks.reshape([m * n for m, n in zip(a.shape, b.shape)]).copy()


@implements(np.cross)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(a, axisa, -1), np.moveaxis(b, axisb, -1)
    if a.shape[-1] not in (2, 3) or b.shape[-1] not in (2, 3):
        raise ValueError("incompatible dimensions for cross product (dimension must be 2 or 3)")
    ax, ay, bx, by = a[..., 0], a[..., 1], b[..., 0], b[..., 1]
    if _is_planar(a) and _is_planar(b):
        return np.asarray(ax * by - ay * bx)
    az, bz = (each[..., 2] if each.shape[-1] == 3 else np.zeros_like(each[..., 0]) for each in (a, b))
    return np.moveaxis(np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1), -1, axisc)


@intrinsic
def _is_planar(m: Machine, vectors: Array) -> bool:
    """Vectors of a length that is only known at run time must have three components."""
    length = arrays.shape(m, vectors)[-1]
    if not isinstance(length, Const):
        message = "code compiled for any length takes the cross product of vectors of length 3, not {}"
        exceptions.check(m, NE(length, 3), ValueError, message, length)
    return isinstance(length, Const) and length.value == 2


@implements(np.linalg.cross)
def _cross_in_space(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    if np.shape(x1)[axis] != 3 or np.shape(x2)[axis] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return np.cross(x1, x2, axis=axis)
