"""The small motion of the object that brings most of its lines onto one of their matches.

Gauss-Newton on a mixture: each match pulls in proportion to its quality and to how near it already
is, against a constant share for none being right. The nearness that is asked for tightens from step
to step, so hidden parts and false edges drop out.
"""

from typing import Any

import numpy as np
from numba import njit

from sapwood.perception.pose.lighting import accumulate, solve
from sapwood.perception.pose.lines import COLUMNS, FIRST_MATCH, WEIGHT

UNMATCHED = 0.08
"""The quality at which a match is as likely to be wrong as right."""
STEPS = 10
INDEPENDENT = 40.0
"""How many lines' worth of evidence there is at most. Neighbours err together."""


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def align(lines: Any, optics: Any, centre: Any, leeway: Any, loose: float, tight: float) -> Any:
    """A turn about `centre` and a shift, in the camera's frame; and each line's support after it.

    `leeway` is how far each of the six is expected to go. `loose` and `tight` are pixels.
    """
    slopes = _slopes(lines, optics, centre)
    motion, support = np.zeros(6), np.zeros(len(lines))
    share = min(INDEPENDENT / (lines[:, WEIGHT].sum() + 1e-9), 1.0)
    for step in range(STEPS + 1):
        spread = loose * (tight / loose) ** min(step / (STEPS - 3), 1.0)
        system = np.zeros((6, 7))
        for i in range(len(lines)):
            moved = total = pull = 0.0
            for k in range(6):
                moved += slopes[i, k] * motion[k]
            for column in range(FIRST_MATCH, COLUMNS, 2):
                gap = (lines[i, column] - moved) / spread
                if lines[i, column + 1] and abs(gap) < 3.5:
                    chance = lines[i, column + 1] * np.exp(-0.5 * gap * gap)
                    total, pull = total + chance, pull + chance * lines[i, column]
            support[i] = total
            if total:
                a, b, c, d, e, f = slopes[i]
                weight = share * lines[i, WEIGHT] * total / ((total + UNMATCHED) * spread**2)
                accumulate(system, (a, b, c, d, e, f, pull / total), weight)
        if step < STEPS:
            for k in range(6):
                system[k, k] += 1 / leeway[k] ** 2
            motion = solve(system)
    return motion, support


@njit(cache=True, error_model="numpy", fastmath=True)
def _slopes(lines: Any, optics: Any, centre: Any) -> Any:
    """Pixels that each line's point moves along it, for each radian of turn and metre of shift."""
    fx, fy, cx, cy = optics
    slopes = np.empty((len(lines), 6))
    for i in range(len(lines)):
        z = lines[i, 2]
        x, y = (lines[i, 0] - cx) / fx * z, (lines[i, 1] - cy) / fy * z
        gx, gy = fx * lines[i, 3] / z, fy * lines[i, 4] / z
        gz = -(gx * x + gy * y) / z
        x, y, z = x - centre[0], y - centre[1], z - centre[2]
        slopes[i, 0], slopes[i, 1], slopes[i, 2] = y * gz - z * gy, z * gx - x * gz, x * gy - y * gx
        slopes[i, 3], slopes[i, 4], slopes[i, 5] = gx, gy, gz
    return slopes
