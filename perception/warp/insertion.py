"""Sliding one surface into place against another, without letting them touch."""

from typing import Any

import numpy as np
from numba import njit

from sapwood.core.geometry import Array

HORIZON = 0.012
"""Metres. Surfaces further apart than this are simply far."""
STEP = 0.002
CELL = 0.003
MOST_CELLS = 4_000_000


class Obstacle:
    """Dense points on a surface, with a grid that holds the nearest of them to each cell."""

    def __init__(self, points: Array) -> None:
        self.points = np.ascontiguousarray(points)
        self.corner = points.min(axis=0) - HORIZON
        extents = points.max(axis=0) + HORIZON - self.corner
        self.cell = max(CELL, float(extents.prod() / MOST_CELLS) ** (1 / 3))
        self.grid = np.full((extents / self.cell).astype(int) + 1, -1, np.int32)
        _spread(self.points, self.corner, self.cell, self.grid)


class Slider:
    """A child's points, which only translate, beside an obstacle.

    Distances are unsigned, as the inside of a thin wall cannot be told from beyond it. So the
    child starts in the clear and moves in steps that are too short to pass through anything.
    """

    def __init__(self, child: Array, obstacle: Obstacle) -> None:
        self._child, self._obstacle = np.ascontiguousarray(child), obstacle

    def close_pairs(self, offset: Array, within: float) -> tuple[Array, Array]:
        """The lengths and directions of the gaps, from obstacle to child, that are this small."""
        field = self._obstacle
        gaps = _gaps(
            self._child, offset, field.points, field.corner, field.cell, field.grid, within
        )
        return gaps[:, 3], gaps[:, :3] / gaps[:, 3:]

    def gap(self, offset: Array, at_most: float = HORIZON) -> float:
        return float(self.close_pairs(offset, at_most)[0].min(initial=at_most))

    def eased(self, offset: Array, clearance: float, fixed: Array | None = None) -> Array:
        """A nearby offset with more clearance, reached without moving along `fixed`."""
        for _ in range(4):
            lengths, directions = self.close_pairs(offset, clearance)
            if not len(lengths) or lengths.min() > 0.95 * clearance:
                break
            if fixed is not None:
                directions = directions - np.outer(directions @ fixed, fixed)
            weighted = directions.T * (clearance - lengths) ** 2
            stiffness = weighted @ directions
            stiffness += np.eye(3) * (0.1 * np.trace(stiffness) + 1e-18)
            push = np.linalg.solve(stiffness, weighted @ (clearance - lengths))
            offset = offset + push * min(1, STEP / (np.linalg.norm(push) + 1e-12))
        return offset

    def slide(
        self, start: Array, direction: Array, distance: float, keep: float, least: float
    ) -> list[Array]:
        """The offsets along a line, giving way sideways to `keep` clear where that is possible.

        It ends early where the gap would be under `least`.
        """
        path, steps = [start], int(np.ceil(distance / STEP))
        for _ in range(steps):
            ahead = self.eased(path[-1] + direction * distance / steps, keep, fixed=direction)
            if self.gap(ahead, least) < least:
                break
            path.append(ahead)
        return path


def simplified(path: Array, tolerance: float) -> Array:
    """The fewest corners that stay this near to a path (Douglas and Peucker)."""
    chord, offsets = path[-1] - path[0], path - path[0]
    along = (offsets @ chord / max(chord @ chord, 1e-18)).clip(0, 1)
    errors = np.linalg.norm(offsets - np.outer(along, chord), axis=1)
    if errors.max() <= tolerance:
        return path[[0, -1]]
    corner = errors.argmax()
    before, after = simplified(path[: corner + 1], tolerance), simplified(path[corner:], tolerance)
    return np.vstack([before[:-1], after])


@njit(cache=True, nogil=True, fastmath=True)
def _spread(points: Any, corner: Any, cell: float, grid: Any) -> None:
    least, reach = np.full(grid.shape, np.inf, np.float32), int(np.ceil(HORIZON / cell))
    for n in range(len(points)):
        x, y, z = (points[n] - corner) / cell
        for i in range(max(int(x) - reach, 0), min(int(x) + reach + 1, grid.shape[0])):
            for j in range(max(int(y) - reach, 0), min(int(y) + reach + 1, grid.shape[1])):
                across = (i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2
                for k in range(max(int(z) - reach, 0), min(int(z) + reach + 1, grid.shape[2])):
                    squared = across + (k + 0.5 - z) ** 2
                    if squared < least[i, j, k]:
                        least[i, j, k], grid[i, j, k] = squared, n


@njit(cache=True, nogil=True, fastmath=True)
def _gaps(
    child: Any, offset: Any, points: Any, corner: Any, cell: float, grid: Any, within: float
) -> Any:
    """A row for each close point: the vector from the obstacle, and its length."""
    gaps, count = np.empty((len(child), 4)), 0
    for n in range(len(child)):
        x, y, z = child[n, 0] + offset[0], child[n, 1] + offset[1], child[n, 2] + offset[2]
        i, j, k = (x - corner[0]) / cell, (y - corner[1]) / cell, (z - corner[2]) / cell
        if 0 <= i < grid.shape[0] and 0 <= j < grid.shape[1] and 0 <= k < grid.shape[2]:
            m = grid[int(i), int(j), int(k)]
            if m >= 0:
                x, y, z = x - points[m, 0], y - points[m, 1], z - points[m, 2]
                length = np.sqrt(x * x + y * y + z * z) + 1e-9
                if length < within:
                    gaps[count, 0], gaps[count, 1], gaps[count, 2], gaps[count, 3] = x, y, z, length
                    count += 1
    return gaps[:count]
