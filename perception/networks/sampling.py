"""Choosing and grouping a cloud's points. At a network's sizes, brute force beats a tree.

Positive floats sort as their bits do, and integer minima vectorise. So the searches write each
point's number over the low bits of its squared distance, and take the least integer.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.perception.sampling import farthest_points

Points = NDArray[np.float32]

MOST_SEARCHED = 4096
"""Points that `search` can search among. Among more, `neighbours` builds a tree."""
_NUMBER, _NONE = np.int32(MOST_SEARCHED - 1), np.int32(0x7FFFFFFF)


def spread(cloud: NDArray[Any], count: int) -> Points:
    """`count` of the points, ordered so that the first n are evenly spread for every n.

    The centres of each level of a network are then simply the first points. A cloud with too
    few points repeats them.
    """
    if len(cloud) > 3 * count:  # Not by a stride, which would line up with an image's rows.
        cloud = cloud[(np.arange(3 * count) * 0.6180339887498949 % 1 * len(cloud)).astype(int)]
    return np.asarray(cloud[np.resize(farthest_points(cloud, count), count)], np.float32)


def nearest(points: Points, among: Points) -> NDArray[np.int64]:
    """For each point, the number of the nearest in `among`."""
    return neighbours(points, among, 1)[:, 0]


def neighbours(points: Points, among: Points, count: int) -> NDArray[np.int64]:
    """For each point, the numbers of the `count` nearest in `among`, nearest first."""
    if count > len(among):
        raise ValueError(f"cannot find {count} neighbours among {len(among)} points")
    if len(among) > MOST_SEARCHED:
        from scipy.spatial import KDTree

        return np.asarray(KDTree(among).query(points, range(1, count + 1))[1], np.int64)
    found: NDArray[np.int64] = search(
        np.ascontiguousarray(points, np.float32), np.ascontiguousarray(among.T, np.float32), count
    )
    return found


@njit(cache=True, nogil=True, fastmath=True)
def search(points: Any, columns: Any, count: int) -> Any:
    """`neighbours` for other kernels to call, with a point in each of the `columns`."""
    size = columns.shape[1]
    found, squared = np.empty((len(points), count), np.int64), np.empty(size, np.float32)
    bits = squared.view(np.int32)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for j in range(size):
            dx, dy, dz = columns[0, j] - x, columns[1, j] - y, columns[2, j] - z
            squared[j] = dx * dx + dy * dy + dz * dz
        for k in range(count):
            best = _NONE
            for j in range(size):
                best = np.int32(min(best, np.int32(bits[j] & ~_NUMBER | np.int32(j))))
            found[i, k] = best & _NUMBER
            bits[best & _NUMBER] = _NONE
    return found


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def normals(points: Any, columns: Any, radius: float) -> Any:
    """The normal, on its upper side, of the surface that `columns` sample round each point."""
    found, zero = np.empty((len(points), 3), np.float32), np.float32(0)
    reach = np.float32(radius * radius)
    for i in range(len(points)):
        n = x = y = z = xx = xy = xz = yy = yz = zz = zero
        for j in range(columns.shape[1]):
            dx = columns[0, j] - points[i, 0]
            dy = columns[1, j] - points[i, 1]
            dz = columns[2, j] - points[i, 2]
            w = max(reach - dx * dx - dy * dy - dz * dz, zero)
            wx, wy, wz = w * dx, w * dy, w * dz
            n, x, y, z = n + w, x + wx, y + wy, z + wz
            xx, xy, xz = xx + wx * dx, xy + wx * dy, xz + wx * dz
            yy, yz, zz = yy + wy * dy, yz + wy * dz, zz + wz * dz
        per = 1 / (np.float64(n) + 1e-30)
        a, b, c = xx - x * x * per, xy - x * y * per, xz - x * z * per
        d, e, f = yy - y * y * per, yz - y * z * per, zz - z * z * per
        # A flat patch's covariance has an adjugate whose rows all lie along the normal.
        rows = (
            (d * f - e * e, c * e - b * f, b * e - c * d),
            (c * e - b * f, a * f - c * c, b * c - a * e),
            (b * e - c * d, b * c - a * e, a * d - b * b),
        )
        best = 0 if rows[0][0] > rows[1][1] else 1
        u, v, t = rows[best] if rows[best][best] > rows[2][2] else rows[2]
        length = np.copysign(np.sqrt(u * u + v * v + t * t) + 1e-30, t)
        found[i, 0], found[i, 1], found[i, 2] = u / length, v / length, t / length
    return found
