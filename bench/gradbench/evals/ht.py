"""Hand tracking: the gaps between measured points and a skinned mesh, and their Jacobian."""

from typing import NamedTuple

import numpy as np

from adc import jacfwd, jit, jvp


class Hand(NamedTuple):
    parents: np.ndarray
    base_relatives: np.ndarray
    inverse_base_absolutes: np.ndarray
    base_positions: np.ndarray
    weights: np.ndarray
    triangles: np.ndarray
    is_mirrored: bool


def turn(angle, i, j):
    """The homogeneous rotation that takes axis i towards axis j."""
    matrix = np.eye(4)
    matrix[i, i] = matrix[j, j] = np.cos(angle)
    matrix[j, i], matrix[i, j] = np.sin(angle), -np.sin(angle)
    return matrix


def rotation_matrix(rotation):
    angle = np.linalg.norm(rotation)
    if angle < 1e-4:
        return np.eye(3)
    x, y, z = rotation / angle
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    return np.eye(3) + np.sin(angle) * cross + (1.0 - np.cos(angle)) * (cross @ cross)


def bone_transforms(theta, hand):
    bones = len(hand.parents)
    bend, spread = np.zeros(bones), np.zeros(bones)
    for f in range(0, 20, 4):
        bend[f + 2], spread[f + 2], bend[f + 3], bend[f + 4] = theta[f + 6 : f + 10]
    absolutes = np.empty((bones, 4, 4))
    for b, parent in enumerate(hand.parents):
        local = hand.base_relatives[b] @ turn(spread[b], 0, 1) @ turn(bend[b], 1, 2)
        absolutes[b] = local if parent < 0 else absolutes[parent] @ local
    return absolutes @ hand.inverse_base_absolutes


def skin(theta, hand):
    blended = np.einsum("vb,bij->vij", hand.weights, bone_transforms(theta, hand)[:, :3])
    vertices = np.einsum("vij,vj->vi", blended, hand.base_positions)
    if hand.is_mirrored:
        vertices[:, 0] = -vertices[:, 0]
    return vertices @ rotation_matrix(theta[:3]).T + theta[3:6]


def gaps(theta, us, hand, correspondences, points):
    vertices = skin(theta, hand)
    if len(us) == 0:
        return (points - vertices[correspondences]).ravel()
    corners = vertices[hand.triangles[correspondences]]
    u0, u1 = us[:, :1], us[:, 1:]
    return (points - (u0 * corners[:, 0] + u1 * corners[:, 1] + (1.0 - u0 - u1) * corners[:, 2])).ravel()


def jacobian(theta, us, hand, correspondences, points):
    by_theta = jacfwd(gaps)(theta, us, hand, correspondences, points)
    if len(us) == 0:
        return by_theta

    def by_u(column):
        # A point depends on its own row of `us` alone, so one tangent serves all the rows.
        tangent = np.zeros_like(us)
        tangent[:, column] = 1.0
        return jvp(lambda us: gaps(theta, us, hand, correspondences, points), (us,), (tangent,))[1]

    return np.column_stack((by_u(0), by_u(1), by_theta))


def arguments(theta, us, data):
    model = data["model"]
    hand = Hand(*(np.array(model[field]) for field in Hand._fields[:-1]), model["is_mirrored"])
    observed = np.array(data["correspondences"], int), np.array(data["points"], float)
    return np.array(theta, float), np.array(us, float).reshape(-1, 2), hand, *observed


FUNCTIONS = {"objective": jit(gaps), "jacobian": jit(jacobian)}
