"""A cloud as a level range image, where the relief round a point is a few look-ups away.

A network samples a few hundred points, and a handle is a thousandth of a scene. So points are
sampled by how far they stand out, and each carries a picture of the whole cloud around it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

SIDE = 7
"""Readings along each side of a patch."""
PATCHES = 3 * 2 * SIDE * SIDE
"""Numbers in a point's three patches: a height and a mark of absence for each reading."""
RIDGE = 0.03
"""Metres that a handle typically stands out, and to each side of which it is looked for."""
FEWEST_IN_CELL = 1.3
"""Cells are enlarged until they hold this many points on average, so a sparse cloud has no gaps."""


@dataclass(frozen=True, slots=True, eq=False)
class RangeImage:
    depth: NDArray[np.float32]
    """0 where a cell is empty."""
    cell: float
    """The tangent of a cell's angle."""
    points: NDArray[np.float32]
    """The front surface in each cell that has one, in the camera's frame."""
    cells: NDArray[np.int64]
    """The row and column of each."""

    @classmethod
    def of(cls, points: NDArray[np.float32], cell: float, half_width: float) -> "RangeImage":
        """`points` are in the camera's frame. `half_width` is the tangent of half of the view."""
        while True:
            depth, front, cells, inside = _project(points, cell, int(half_width / cell) + 1)
            if inside >= FEWEST_IN_CELL * len(front) or cell > half_width / 8:
                return cls(depth, cell, front, cells)
            cell *= 1.25

    def ridges(self) -> NDArray[np.float32]:
        """From 0 to 1, how far each point stands out from what is on both sides of it."""
        found: NDArray[np.float32] = _ridges(self.depth, self.cells, self.cell)
        return found

    def patches(
        self, chosen: NDArray[np.intp], spacings: tuple[float, float, float]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Heights above the plane round each chosen point, and its normal, from the first patch."""
        found: tuple[NDArray[np.float32], NDArray[np.float32]] = _patches(
            self.depth, self.cells[chosen], self.points[chosen], self.cell, spacings
        )
        return found


@njit(cache=True, nogil=True, error_model="numpy")
def _project(points: Any, cell: float, half: int) -> Any:
    side, inside, filled = 2 * half, 0, 0
    nearest, places = np.zeros(side * side, np.float32), np.full(len(points), -1, np.int32)
    for i in range(len(points)):
        z = points[i, 2]
        u, v = points[i, 0] / (z * cell) + half, points[i, 1] / (z * cell) + half
        if z > 0 and 0 <= u < side and 0 <= v < side:
            place = places[i] = int(v) * side + int(u)
            inside, filled = inside + 1, filled + (nearest[place] == 0)
            if nearest[place] == 0 or z < nearest[place]:
                nearest[place] = z
    rows, count = np.full(side * side, -1, np.int32), 0
    front, shares = np.zeros((filled, 3), np.float32), np.zeros(filled, np.float32)
    cells = np.empty((filled, 2), np.int64)
    for i in range(len(points)):
        place, z = places[i], points[i, 2]
        if place >= 0 and z < nearest[place] + 0.005 + 0.01 * z * z:
            if rows[place] < 0:
                rows[place], cells[count, 0], cells[count, 1] = count, place // side, place % side
                count += 1
            shares[rows[place]] += 1
            for axis in range(3):
                front[rows[place], axis] += points[i, axis]
    depth = nearest.reshape(side, side)
    for row in range(filled):
        for axis in range(3):
            front[row, axis] /= shares[row]
        depth[cells[row, 0], cells[row, 1]] = front[row, 2]
    return depth, front, cells, inside


@njit(cache=True, inline="always")
def _read(depth: Any, row: int, column: int) -> Any:
    return depth[row, column] if 0 <= row < len(depth) and 0 <= column < len(depth) else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def _ridges(depth: Any, cells: Any, cell: float) -> Any:
    found = np.empty(len(cells), np.float32)
    for i in range(len(cells)):
        row, column = cells[i, 0], cells[i, 1]
        z, best = depth[row, column], 0.0
        step = int(RIDGE / (z * cell)) + 1
        for down, across in ((0, step), (step, 0)):
            a, b = (
                _read(depth, row - down, column - across),
                _read(depth, row + down, column + across),
            )
            if a > 0 and b > 0:  # A slope's two sides cancel, and an outline's differ too much.
                best = max(best, (a + b - max(abs(a - b) - 2 * RIDGE, 0.0)) / 2 - z)
        found[i] = min(max(best - 0.002 - 0.003 * z * z, 0.0) / (0.6 * RIDGE), 1.0)
    return found


@njit(cache=True, inline="always")
def _slope(grid: Any, down: int, across: int, steps: Any) -> Any:
    """The typical step between readings, as the mean of the middle third, found by counting."""
    count = 0
    for v in range(SIDE - 2 * down):
        for u in range(SIDE - 2 * across):
            if grid[v, u] > 0 and grid[v + 2 * down, u + 2 * across] > 0:
                steps[count] = (grid[v + 2 * down, u + 2 * across] - grid[v, u]) / 2
                count += 1
    total, middle = 0.0, 1e-9
    for j in range(count):
        below = 0
        for k in range(count):
            below += (steps[k] < steps[j]) | ((steps[k] == steps[j]) & (k < j))
        if abs(2 * below - count) <= count // 3:
            total, middle = total + steps[j], middle + 1
    return total / middle


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _patches(depth: Any, cells: Any, points: Any, cell: float, spacings: Any) -> Any:
    found = np.zeros((len(cells), len(spacings), 2, SIDE, SIDE), np.float32)
    normals = np.empty((len(cells), 3), np.float32)
    grid, steps = np.empty((SIDE, SIDE), np.float32), np.empty(SIDE * SIDE, np.float32)
    offsets, half = np.empty(SIDE, np.int64), SIDE // 2
    for i in range(len(cells)):
        z, per_u, per_v = points[i, 2], 0.0, 0.0
        for scale, spacing in enumerate(spacings):
            stride = spacing / (z * cell)
            for k in range(SIDE):
                offsets[k] = np.rint((k - half) * stride)
            for v in range(SIDE):
                for u in range(SIDE):  # Nearness, unlike depth, is linear across a plane's image.
                    read = _read(depth, cells[i, 0] + offsets[v], cells[i, 1] + offsets[u])
                    grid[v, u] = z * z / read if read > 0 else 0.0
            if scale == 0:
                per_u, per_v = (
                    _slope(grid, 0, 1, steps) / stride,
                    _slope(grid, 1, 0, steps) / stride,
                )
            for v in range(SIDE):
                for u in range(SIDE):
                    height = grid[v, u] - z - per_u * offsets[u] - per_v * offsets[v]
                    if grid[v, u] > 0:
                        found[i, scale, 0, v, u] = 2 * height / (abs(height) + max(RIDGE, spacing))
                    else:
                        found[i, scale, 1, v, u] = 0.5
        x, y = per_u / cell, per_v / cell
        along = z - (x * points[i, 0] + y * points[i, 1]) / z
        length = np.sqrt(x * x + y * y + along * along)
        normals[i, 0], normals[i, 1], normals[i, 2] = x / length, y / length, along / length
    return found.reshape(len(cells), PATCHES), normals
