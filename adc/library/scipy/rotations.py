"""`scipy.spatial.transform.Rotation`, as unit quaternions with the scalar last."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.spatial import transform

from adc.library.scipy.callbacks import found, moving, orders
from adc.library.staging import original
from adc.specializer.registry import implements, imports, member


def rotation(quaternions):  # type: ignore[no-untyped-def]  # pasted into generated files
    import scipy.spatial.transform

    return scipy.spatial.transform.Rotation(quaternions, False)


def quaternions_of(rotations):  # type: ignore[no-untyped-def]  # pasted into generated files
    return rotations.as_quat()


def _product(p: Any, q: Any) -> Any:
    u, v = p[..., :3], q[..., :3]
    scalar = p[..., 3:] * q[..., 3:] - np.sum(u * v, -1, keepdims=True)
    return np.concatenate([p[..., 3:] * v + q[..., 3:] * u + np.cross(u, v), scalar], -1)


class Rotation:
    stands_for, export, convert_first = transform.Rotation, staticmethod(rotation), "its rotation vector"

    def __init__(self, quaternions: Any):
        self._q = quaternions

    def as_quat(self, canonical: bool = False, *, scalar_first: bool = False) -> Any:
        q = self._q.copy()
        if canonical:  # the first of w, x, y, z that is not zero is positive
            q = q * np.sign(np.sign(q) @ np.array([4.0, 2, 1, 8]))[..., None]
        return np.roll(q, 1, -1) if scalar_first else q

    def as_matrix(self) -> Any:
        v, w = self._q[..., :3], self._q[..., 3, None, None]
        turn = np.cross(np.eye(3), v[..., None, :])
        return np.eye(3) + 2 * (w * turn + turn @ turn)

    def as_rotvec(self, degrees: bool = False) -> Any:
        q = self.as_quat(True)
        squared, w = np.sum(q[..., :3] ** 2, -1, keepdims=True), q[..., 3:]
        is_small = squared < 1e-4  # where the quotient's derivatives cancel, its series stands in
        sine = np.sqrt(np.where(is_small, 1, squared))
        ratio = np.where(
            is_small,
            1 + squared * (1 / 6 + squared * (3 / 40 + squared * 5 / 112)),
            np.arctan2(sine, w) / sine,
        )
        return q[..., :3] * ratio * (360 / math.pi if degrees else 2)

    def as_euler(self, seq: str, degrees: bool = False) -> Any:
        angles = found(original(rotation, self._q).as_euler(seq), self._q.ndim)
        if orders():
            matrix, order = self.as_matrix(), seq if seq.isupper() else seq[::-1].upper()
            i, j = "XYZ".index(order[0]), "XYZ".index(order[1])
            k, sign = 3 - i - j, 1 if (j - i) % 3 == 1 else -1
            row, column = matrix[..., i, :], matrix[..., :, i if order[0] == order[2] else k]
            if order[0] == order[2]:
                first, last = (column[..., j], -sign * column[..., k]), (row[..., j], sign * row[..., k])
                middle = np.arctan2(across := np.hypot(*last), row[..., i])
            else:
                first, last = (-sign * column[..., j], column[..., k]), (-sign * row[..., j], row[..., i])
                middle = np.arctan2(sign * row[..., k], across := np.hypot(*last))
            if np.any(across < 1e-7):
                raise ArithmeticError("Euler angles have no derivative in gimbal lock")
            again = np.stack([np.arctan2(*first), middle, np.arctan2(*last)], -1)
            angles = moving(angles, again if seq.isupper() else again[..., ::-1])
        return np.degrees(angles) if degrees else angles

    def magnitude(self) -> Any:
        return 2 * np.arctan2(np.linalg.norm(self._q[..., :3], axis=-1), np.abs(self._q[..., 3]))

    def inv(self) -> Any:
        return Rotation(self._q * np.array([-1.0, -1, -1, 1]))

    def apply(self, vectors: Any, inverse: bool = False) -> Any:
        return np.sum((self.inv() if inverse else self).as_matrix() * np.asarray(vectors)[..., None, :], -1)

    def __mul__(self, other: Any) -> Any:
        return from_quat(_product(self._q, other._q))

    def __pow__(self, n: Any) -> Any:
        return from_rotvec(n * self.as_rotvec())

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        if self._q.ndim == 1:
            raise TypeError("Single rotation has no len().")
        return len(self._q)

    def __getitem__(self, key: Any) -> Any:
        if self._q.ndim == 1:
            raise TypeError("Single rotation is not subscriptable.")
        return Rotation(self._q[key])

    def __iter__(self) -> Any:
        return iter([self[k] for k in range(len(self))])

    def __getattr__(self, name: str) -> Any:
        return self._q.ndim == 1 if name == "single" else getattr(original(rotation, self._q), name)


@imports(transform.Rotation)
def _import(m: Any, value: Any, read: Any) -> Any:
    return read.by_value(Rotation, _q=read(quaternions_of))


@implements(transform.Rotation)
@member(transform.Rotation, "from_quat")
def from_quat(quat: Any, *, scalar_first: bool = False) -> Any:
    q = np.asarray(quat, float)
    lengths = np.linalg.norm(q, axis=-1, keepdims=True)
    if q.shape[-1] != 4 or np.any(lengths == 0):
        raise ValueError("Expected `quat` to have shape (..., 4), and no zero norm.")
    return Rotation((np.roll(q, -1, -1) if scalar_first else q) / lengths)


@member(transform.Rotation, "identity")
def identity(num: Any = None) -> Any:
    return Rotation(np.zeros(4 if num is None else (num, 4)) + np.eye(4)[3])


@member(transform.Rotation, "from_rotvec")
def from_rotvec(rotvec: Any, degrees: bool = False) -> Any:
    half = np.asarray(rotvec, float) * (math.pi / 360 if degrees else 0.5)
    if half.shape[-1] != 3:
        raise ValueError("Expected `rot_vec` to have shape (..., 3).")
    squared = np.sum(half * half, -1, keepdims=True)
    is_small = squared < 1e-4
    angle = np.sqrt(np.where(is_small, 1, squared))
    ratio = np.where(
        is_small, 1 - squared / 6 * (1 - squared / 20 * (1 - squared / 42)), np.sin(angle) / angle
    )
    cosine = np.where(is_small, 1 - squared / 2 * (1 - squared / 12 * (1 - squared / 30)), np.cos(angle))
    return Rotation(np.concatenate([half * ratio, cosine], -1))


@member(transform.Rotation, "from_euler")
def from_euler(seq: str, angles: Any, degrees: bool = False) -> Any:
    halves = np.atleast_1d(np.asarray(angles, float)) * (math.pi / 360 if degrees else 0.5)
    is_valid = 0 < len(seq) <= 3 and not (seq.strip("xyz") and seq.strip("XYZ"))
    if not is_valid or halves.shape[-1] != len(seq) or any([a == b for a, b in zip(seq, seq[1:])]):
        raise ValueError("Expected up to 3 axes of one case, none twice running, and an angle for each.")
    q = np.eye(4)[3]
    for k, letter in enumerate(seq):
        half = halves[..., k, None]
        turn = np.sin(half) * np.eye(4)["xyz".index(letter.lower())] + np.cos(half) * np.eye(4)[3]
        q = _product(q, turn) if seq.isupper() else _product(turn, q)
    return Rotation(q)


@member(transform.Rotation, "from_matrix")
def from_matrix(matrix: Any) -> Any:
    a = np.asarray(matrix, float)
    if a.shape[-2:] != (3, 3) or np.any(np.linalg.det(a) <= 0):
        raise ValueError("Expected `matrix` to have shape (..., 3, 3), and a positive determinant.")
    for _ in range(12):  # Newton's iteration for the nearest orthogonal matrix
        a = a / np.cbrt(np.linalg.det(a))[..., None, None]
        a = (a + np.linalg.inv(a).mT) / 2
    trace, spin = (
        np.trace(a, 0, -2, -1)[..., None],
        a[..., [2, 0, 1], [1, 2, 0]] - a[..., [1, 2, 0], [2, 0, 1]],
    )
    upper = np.concatenate([a + a.mT + (1 - trace[..., None]) * np.eye(3), spin[..., None]], -1)
    rows = np.concatenate([upper, np.concatenate([spin, 1 + trace], -1)[..., None, :]], -2)  # 4 q q^T
    best = np.argmax(np.diagonal(rows, 0, -2, -1), -1)
    return from_quat(np.sum(rows * (np.arange(4) == best[..., None])[..., None], -2))
