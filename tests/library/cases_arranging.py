"""Making, joining, splitting and rearranging arrays."""

import copy

import numpy as np

from tests.library.cases import case, floats

V, M, T = floats(5), floats(3, 4), floats(2, 3, 4)

case(
    lambda a: (
        np.moveaxis(a, 0, -1),
        np.moveaxis(a, (0, 1), (2, 0)),
        a.swapaxes(0, 2),
        np.swapaxes(a, 1, 1),
        np.rollaxis(a, 2),
        np.rollaxis(a, 0, 2),
        a.mT,
        np.matrix_transpose(a),
    ),
    T,
)
case(
    lambda a: (
        np.squeeze(a[:, None], 1),
        np.sum(a, 1, keepdims=True).squeeze(-1),
        np.squeeze(a[0][None]),
        np.expand_dims(a, (0, -1)),
        np.atleast_1d(a[0, 0]),
        np.atleast_2d(a[0], a),
        np.atleast_3d(a[0], a),
    ),
    M,
)
case(
    lambda a: (
        np.flip(a),
        np.flip(a, (0, 2)),
        np.fliplr(a),
        np.flipud(a),
        np.rot90(a),
        np.rot90(a, 2),
        np.rot90(a, -1, (2, 1)),
        np.rot90(a, 4),
    ),
    T,
)
case(
    lambda a: (
        np.broadcast_to(a[0], (2, 4)),
        np.broadcast_arrays(a[0], a[:, :1], 2.0),
        np.broadcast_shapes(a.shape, (2, 1, 1)),
    ),
    M,
)
case(
    lambda a, v: (
        np.concatenate([a, a[:1]]),
        np.concatenate((a, a**2), -1),
        np.concatenate([[1], v, []]),
        np.concatenate((a, v), None),
        np.concatenate(a),
        np.append(v, 2.0),
        np.append(a, a, 0),
    ),
    M,
    V,
)
case(
    lambda a: (
        np.stack([a, 2 * a], -1),
        np.stack(a, 1),
        np.vstack([a, a[0]]),
        np.hstack([a[0], 1.0, a[0, 1]]),
        np.hstack((a, a)),
        np.dstack([a, a]),
        np.column_stack([a, a[:, 0]]),
        np.vstack(a),
        np.hstack(a),
    ),
    M,
)


def joins_growing_lists(v):
    parts, rows = [], []
    for k in range(len(v)):
        parts.append(v[k:] * v[k])
        rows.append(v * v[k])
    return np.concatenate(parts), np.hstack(parts), np.stack(rows, 1), np.vstack(rows), np.column_stack(rows)


case(joins_growing_lists, V)
case(lambda a: (np.block([[a, a[:, :1]], [a[0], 1.0]]), np.block([a[0], 2]), np.block([[[a]], [[a]]])), M)
case(
    lambda v: (
        np.r_[v, 0, 1:4, v[0]],
        np.r_[0:1:3j],
        np.c_[v, v**2],
        np.r_["0,2", v, v],
        np.r_[1.0, v],
        np.mgrid[0:2, 0:1:3j],
        np.ogrid[0:2, 1:4],
        np.mgrid[:3],
    ),
    V,
)
case(
    lambda a: (
        np.split(a, 2, 1),
        np.split(a, [1, 2]),
        np.array_split(a, 3, -1),
        np.hsplit(a, [3]),
        np.vsplit(a, 3),
        np.dsplit(a[None], 2),
    ),
    M,
)
case(
    lambda a, v: (
        np.delete(v, 1),
        np.delete(a, -1, 1),
        np.delete(a, [0, 2], 0),
        np.delete(a, slice(0, None, 2)),
        np.delete(v, v > 0),
    ),
    M,
    V,
)
case(
    lambda a, v: (
        np.insert(v, 1, v[0]),
        np.insert(v, [3, 0, -1], v[:3]),
        np.insert(a, 4, [1, 2, 3], 1),
        np.insert(a, [1], v[:4], 0),
        np.insert(v, 2, v),
    ),
    M,
    V,
)
case(
    lambda a, v: (
        np.diag(v),
        np.diag(v, 1),
        np.diag(v, -2),
        np.diag(a),
        np.diag(a, 2),
        np.diagflat(a[:2, :2]),
        np.diagonal(a, -1),
        a.diagonal(7),
        np.trace(a),
        a.trace(1),
    ),
    M,
    V,
)
case(
    lambda a: (
        np.diagonal(a, 1, 2, 0),
        np.trace(a, axis1=1, axis2=2),
        np.tril(a),
        np.triu(a, 1),
        np.tril(a[0, 0], -1),
        np.eye(len(a)),
        np.eye(2, 3, 1, int),
        np.identity(3),
        np.tri(3, 2),
    ),
    T,
)


def writes_diagonals(a):
    b, c, n = a.copy(), a[:, :3].copy(), len(a)
    np.fill_diagonal(b, a[0, 1])
    np.fill_diagonal(b.T, a[0, :2], wrap=True)
    c[np.diag_indices(n)] += 1.0
    c[np.diag_indices_from(c)] *= a[:, 3]
    c[np.tril_indices(n, -1)] = c[np.triu_indices(n, 1)]
    return b, c, a[np.triu_indices_from(a)], a[np.tril_indices_from(a, 1)]


case(writes_diagonals, M)
case(
    lambda v: (
        np.linspace(v[0], v[1], len(v)),
        np.linspace(0, 1, 4, endpoint=False, retstep=True),
        np.linspace(v, 2.0, 3, axis=1),
        np.linspace(0, 7, 3, dtype=int),
        np.linspace(v[0], 1, 1),
        np.logspace(v[0], 1, 4, base=2),
        np.geomspace(v[0] + 2, 9, 4),
    ),
    V,
)
case(
    lambda v: (
        np.meshgrid(v, v[:2]),
        np.meshgrid(v, v[:2], v[:3], indexing="ij", sparse=True),
        np.indices((2, len(v))),
        np.fromfunction(lambda i, j: v[0] * i + j, (2, 3)),
        np.fromiter((x * x for x in v), float),
        np.fromiter(v, float, 2),
    ),
    V,
)
case(
    lambda a: (
        np.take(a, [0, 5, 5]),
        a.take(1, 0),
        np.take(a, [[-1, 9]], 1, mode="wrap"),
        np.take(a, 99, mode="clip"),
        np.take_along_axis(a, np.argmax(a, 1, keepdims=True), 1),
        a[np.ix_([0, 2], a[0] > 0)],
    ),
    M,
)
case(
    lambda a: (
        np.nonzero(a > 0),
        (a > 0).nonzero(),
        np.where(a > 0),
        np.argwhere(a > 0),
        np.flatnonzero(a < 0),
        np.unravel_index(a.argmax(), a.shape),
        np.ravel_multi_index(([0, 2], [1, 3]), a.shape),
        np.extract(a > 0, a),
        np.trim_zeros(np.maximum(a[1], 0)),
        np.compress([True, False, True], a, 0),
        a.compress([0, 1], 1),
    ),
    M,
)


def puts(a):
    b, c, d = a.copy(), a.T.copy(), a.copy()
    np.put(b, [0, -1, 5], a[0, :2])
    b.put(13, a[1, 1], mode="wrap")
    np.put_along_axis(b, np.argmin(a, 0)[None], a[2] ** 2, 0)
    np.copyto(c, a[:, 0], where=c > 0)
    np.putmask(d, a > 0.2, a**2)
    np.place(d, a < 0, a[0, :2])
    return b, c, d


case(puts, M)
case(
    lambda v: (
        np.select([v < -0.5, v > 0], [v * v, 2.0], v),
        np.choose([0, 1, 1, 0, 1], [v, v[0]]),
        (v > 0).astype(int).choose([v, -v]),
        np.piecewise(v, [v < 0], [lambda x: x * x, np.sin]),
        np.piecewise(v, [v < 0, v > 5], [1.0, np.log]),
    ),
    V,
)
case(
    lambda a: (
        np.roll(a, 1),
        np.roll(a, -5, 1),
        np.roll(a, (1, 2), (0, 1)),
        np.tile(a[0], 2),
        np.tile(a, (2, 1, 2)),
        np.repeat(a, 2),
        a.repeat(2, 0),
        np.repeat(a, [1, 0, 3], 0),
        np.resize(a, (5, 3)),
    ),
    M,
)


def uses_methods(a):
    b = a.copy()
    b[0].fill(a[1, 1])
    b.T.flat[::5] = a[2, :2]
    b.flat[-1] += a.flat[3]
    b.view()[1, 2] = a.item(5) * a.item(0, 1) + a[:1, 0].item() + a[2, 2].item()
    total = sum(x * x for x in a.flat)
    for (i, j), x in np.ndenumerate(a):
        total += x * b[i, j]
    for index in np.ndindex(2, 2):
        total += b[index]
    facts = a.itemsize, a.nbytes, 2.0 in a, len(a.flat)
    return (
        b,
        total,
        a.tolist(),
        a.real,
        a.imag,
        np.real(a),
        np.imag(a),
        a.conj(),
        copy.copy(a),
        a.flat[[1, 7]],
        facts,
    )


case(uses_methods, M)
case(
    lambda v: (
        v * np.finfo(v.dtype).eps,
        np.finfo(float).max > 1,
        np.iinfo(np.int32).max,
        np.result_type(v, 1.0, np.int8),
        np.isscalar(v[0]),
        np.isscalar(v),
        np.iterable(v),
        np.can_cast(v.dtype, int),
        np.common_type(v),
    ),
    V,
)
case(
    lambda a: (
        np.pad(a, 1),
        np.pad(a, ((0, 2), (1, 0)), constant_values=(a[0, 0], 2)),
        np.pad(a, (1, 2), "edge"),
        np.pad(a[0], 6, "wrap"),
        np.pad(a, (5, 1), "reflect"),
        np.pad(a, [(1,), (9,)], "symmetric"),
    ),
    M,
)
case(
    lambda a: (
        np.pad(a[0], (7, 8), "reflect", reflect_type="odd"),
        np.pad(a, 2, "symmetric", reflect_type="odd"),
        np.pad(a, (2, 1), "linear_ramp", end_values=1),
        np.pad(a, 1, "mean", stat_length=2),
        np.pad(a[0], 2, "maximum"),
        np.pad(a[0], 1, "median"),
    ),
    M,
)
case(
    lambda a: (
        np.lib.stride_tricks.sliding_window_view(a, (2, 3)),
        np.lib.stride_tricks.sliding_window_view(a, 2, axis=1),
        np.ascontiguousarray(a.T),
        np.asfortranarray(a),
        np.asarray_chkfinite(a),
        np.zeros_like(a, order="F"),
    ),
    M,
)


@np.vectorize
def kinked(x, slope=2.0):
    return x * x if x > 0 else slope * x


case(
    lambda a: (
        kinked(a),
        kinked(a, slope=a[0]),
        np.vectorize(lambda x, p: (x * p[0], x > 0), excluded=[1])(a, a[0]),
    ),
    M,
)
