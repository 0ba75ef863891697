"""Newton's step for k-means clustering."""

import numpy as np

from adc import grad, jit, jvp


def cost(centroids, points):
    total = 0.0
    for point in points:
        total += np.min(np.sum((centroids - point) ** 2, axis=1))
    return total


def newton_step(centroids, points):
    # The Hessian is diagonal, so its product with ones is its diagonal.
    slope, curvature = jvp(lambda c: grad(cost)(c, points), (centroids,), (np.ones_like(centroids),))
    return slope / curvature


def arguments(points, centroids):
    return np.array(centroids, float), np.array(points, float)


FUNCTIONS = {"cost": jit(cost), "dir": jit(newton_step)}
