"""The fit's two inner loops: nearest model points, and what the cameras saw of a place."""

from typing import Any

import numpy as np
from numba import njit

POSSIBLE, EMPTY, IN_FRONT = 0, 1, 2
CROPPED = 0.012
"""Metres above a support within which points are often removed along with the support."""


@njit(cache=True, nogil=True, fastmath=True)
def nearest(points: Any, towards: Any, model: Any, backside: float) -> Any:
    """Each point's nearest column of `model`, which has three rows of points and three of normals.

    A column that faces away from `towards` is up to `backside` metres further off, which keeps
    the two sides of a thin wall apart. For up to 4,096 columns, brute force beats a tree.
    """
    size = model.shape[1]
    found, squared = np.empty(len(points), np.int64), np.empty(size, np.float32)
    bits = squared.view(np.int32)  # Positive floats sort as their bits do, and integers vectorise.
    for i in range(len(points)):
        x, y, z = np.float32(points[i, 0]), np.float32(points[i, 1]), np.float32(points[i, 2])
        a, b = np.float32(backside * towards[i, 0]), np.float32(backside * towards[i, 1])
        c = np.float32(backside * towards[i, 2])
        for j in range(size):
            dx, dy, dz = model[0, j] - x, model[1, j] - y, model[2, j] - z
            away = min(model[3, j] * a + model[4, j] * b + model[5, j] * c, np.float32(0))
            squared[j] = dx * dx + dy * dy + dz * dz + away * away
        best = np.int32(0x7FFFFFFF)
        for j in range(size):
            best = np.int32(min(best, np.int32(bits[j] & np.int32(~0xFFF) | np.int32(j))))
        found[i] = best & 0xFFF
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def sight(points: Any, sightlines: Any, margin: float, support: float) -> Any:
    """For each point: IN_FRONT if a camera saw the object through it, EMPTY if it is outside the
    outline in most views, or else POSSIBLE."""
    eyes, axes, depths, slack = sightlines
    verdicts, side = np.zeros(len(points), np.int8), depths.shape[1]
    for i in range(len(points)):
        outside = 0
        for k in range(len(eyes)):
            x, y, z = (
                points[i, 0] - eyes[k, 0],
                points[i, 1] - eyes[k, 1],
                points[i, 2] - eyes[k, 2],
            )
            depth = max(axes[k, 0, 0] * x + axes[k, 0, 1] * y + axes[k, 0, 2] * z, 1e-3)
            u = int((axes[k, 1, 0] * x + axes[k, 1, 1] * y + axes[k, 1, 2] * z) / depth + side / 2)
            v = int((axes[k, 2, 0] * x + axes[k, 2, 1] * y + axes[k, 2, 2] * z) / depth + side / 2)
            least = np.inf
            if 0 < u < side - 1 and 0 < v < side - 1:
                for row in range(u - 1, u + 2):
                    least = min(
                        least, depths[k, row, v - 1], depths[k, row, v], depths[k, row, v + 1]
                    )
            if least == np.inf:
                outside += 1
            elif depth < least - margin - slack[k] and depths[k, u, v] < np.inf:
                verdicts[i] = IN_FRONT
        if 2 * outside > len(eyes) and not points[i, 2] < support + CROPPED:
            verdicts[i] = EMPTY
    return verdicts
