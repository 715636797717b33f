"""What a cloud looks like from a gripper: how many points lie in each cell of a grid on the tool.

The cells follow a parallel gripper's parts: the gap between the fingers, the fingers, the palm,
and the space ahead. So the critic reads a collision or an empty grasp directly, on any furniture.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.networks.sampling import Points

NARROWEST, WIDEST = 0.05, 0.08
"""Metres between the fingers on the way in to a pull."""
ACROSS = np.array([-0.06, -0.033, -0.012, 0.012, 0.033, 0.06])
AHEAD = np.array([-0.13, -0.04, -0.024, -0.013, -0.005, 0.003, 0.011, 0.018, 0.028, 0.042, 0.075])
"""The cells' edges along the tool's x and z. Along y they move with the fingers."""
GRID = (len(ACROSS) - 1, 12, len(AHEAD) - 1)
CELLS = GRID[0] * GRID[1] * GRID[2]
_STEPS = 256
"""Millimetres that a table of cells covers, centred on the tool."""


class Grips(NamedTuple):
    """Poses of the tool, as arrays."""

    positions: Array
    rotations: Array
    openings: Array

    def at(self, rows: Any) -> "Grips":
        return Grips(self.positions[rows], self.rotations[rows], self.openings[rows])


def occupancy(surface: Points, grips: Grips) -> NDArray[np.float32]:
    """For each grip, from 0 to 1, how full each cell is. `surface` has a point in each column."""
    counts = _count(surface, *(np.ascontiguousarray(part, np.float32) for part in grips))
    filled: NDArray[np.float32] = counts / (counts + np.float32(3))
    return filled


@njit(cache=True, nogil=True)
def _table(edges: Any, stride: int) -> Any:
    """For each millimetre along an axis, its cell's place in the grid, or far below 0."""
    table = np.full(_STEPS, -10 * CELLS, np.int32)
    for cell in range(len(edges) - 1):
        low, high = round(1000 * edges[cell]), round(1000 * edges[cell + 1])
        table[max(low + _STEPS // 2, 1) : high + _STEPS // 2] = cell * stride
    return table


@njit(cache=True, nogil=True, fastmath=True)
def _count(surface: Any, positions: Any, rotations: Any, openings: Any) -> Any:
    counts, size = np.zeros((len(positions), CELLS), np.float32), surface.shape[1]
    across, ahead = _table(ACROSS, GRID[1] * GRID[2]), _table(AHEAD, 1)
    steps = np.empty((3, size), np.uint8)
    for grip in range(len(positions)):
        half = min(max(openings[grip], NARROWEST), WIDEST) / 2
        side = np.array([0.008, half - 0.008, half - 0.002, half + 0.018, half + 0.034, 0.11])
        along = _table(np.concatenate((-side[::-1], np.zeros(1), side)), GRID[2])
        for axis in range(3):
            a, b, c = rotations[grip, :, axis] * np.float32(1000)
            x, y, z = positions[grip]
            shift = np.float32(_STEPS // 2) - a * x - b * y - c * z
            for i in range(size):
                place = a * surface[0, i] + b * surface[1, i] + c * surface[2, i] + shift
                steps[axis, i] = np.int32(min(max(place, np.float32(0)), np.float32(_STEPS - 1)))
        for i in range(size):
            cell = across[steps[0, i]] + along[steps[1, i]] + ahead[steps[2, i]]
            if cell >= 0:
                counts[grip, cell] += 1
    return counts
