"""Choosing points: on a mesh's surface, and well spread among many."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.mesh import Mesh


def farthest_points(points: Array, count: int, weights: Array | None = None) -> NDArray[np.intp]:
    """Indices of points, each the farthest from those before it. `weights` scale the distances."""
    scale = np.ones(len(points)) if weights is None else weights**2
    columns = np.ascontiguousarray((points - points[0]).T, np.float32)
    chosen: NDArray[np.intp] = _farthest(columns, scale.astype(np.float32), min(count, len(points)))
    return chosen


@njit(cache=True, nogil=True, fastmath=True)
def _farthest(columns: Any, scale: Any, count: int) -> Any:
    size = columns.shape[1]
    chosen = np.zeros(count, np.intp)
    gaps, latest = np.full(size, 1e30, np.float32), np.empty(size, np.float32)
    bits = gaps.view(np.int32)  # Positive floats sort as their bits do, and integers vectorise.
    for k in range(1, count):
        latest[:] = 0
        for axis in range(len(columns)):
            last = columns[axis, chosen[k - 1]]
            for i in range(size):
                latest[i] += (columns[axis, i] - last) * (columns[axis, i] - last)
        for i in range(size):
            gaps[i] = min(gaps[i], latest[i] * scale[i])
        best: Any = 0
        for i in range(size):
            best = max(best, np.int64(bits[i]) << 32 | i)
        chosen[k] = best & 0xFFFFFFFF
    return chosen


def face_normals(vertices: Array, faces: NDArray[np.int32]) -> tuple[Array, Array]:
    """Each face's unit normal, and its area."""
    a, b, c = vertices[faces.T]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    return normals / np.maximum(lengths, 1e-30)[:, None], lengths / 2


def sample_surface(mesh: Mesh, count: int) -> tuple[Array, NDArray[np.intp]]:
    """Points spread evenly by area, the same every time, and the face that each lies on."""
    areas = face_normals(mesh.vertices, mesh.faces)[1].cumsum()
    steps = np.arange(count) + 0.5
    on = np.searchsorted(areas, steps * areas[-1] / count)
    u, v = steps * 0.7548776662 % 1, steps * 0.5698402910 % 1  # The R2 low-discrepancy sequence.
    folded = u + v > 1
    a, b, c = mesh.vertices[mesh.faces[on].T]
    return a + np.abs(folded - u)[:, None] * (b - a) + np.abs(folded - v)[:, None] * (c - a), on
