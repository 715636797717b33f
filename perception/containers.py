"""Recognises a bin by its rim: four straight walls of one height around a hollow."""

import math
from dataclasses import dataclass

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import Mask
from sapwood.perception.solids import cell_keys

MIN_SIDE = 0.11
"""Metres along the shorter side of the smallest container."""
MIN_HEIGHT = 0.015
"""Metres to the rim of the shallowest tray."""
CELL = 0.005
"""Metres across a cell of the height map."""
RIM_BAND = 0.008
"""Metres to either side of a wall, and above and below its top, that count as its rim."""
MIN_RIM = 0.7
"""The share of the rectangle along which a rim must be seen. A round bowl gives about half."""
MAX_CORNER_CUT = 0.25
"""How far a rounded corner falls short, as a share of half the width. A circle's is 0.41."""
MAX_SURROUNDED = 0.45
"""The share of the rim that may have something higher outside it. More is a sloping dish."""


@dataclass(frozen=True, slots=True)
class Walls:
    """A rectangle through the middle of the rim. `world_from_rim` is level, at its centre."""

    world_from_rim: Pose
    half_size: Array
    height: float
    half_thickness: float

    def inset(self, points: Array) -> Array:
        """How far inside the rectangle each point is, seen from above."""
        local = self.world_from_rim.inverse().apply(points)[:, :2]
        inset: Array = (self.half_size - np.abs(local)).min(axis=1)
        return inset

    def owns(self, points: Array, heights: Array, margin: float) -> Mask:
        """Which points are on the walls, to within a margin."""
        beside = np.abs(self.inset(points)) < self.half_thickness + margin
        return beside & (heights < self.height + RIM_BAND + margin)


def _square_yaw(plan: Array) -> float:
    """The direction along and across which the points line up best."""
    best = 0.0
    for offsets in (np.arange(0, 90, 3.0), np.arange(-2, 2.1, 0.5)):
        yaws = best + np.radians(offsets)
        both = np.concatenate([yaws, yaws + math.pi / 2])
        along = (np.column_stack([np.cos(both), np.sin(both)]) @ plan.T / CELL).astype(int)
        score = np.array([np.square(np.bincount(row - row.min())).sum() for row in along])
        best = float(yaws[score.reshape(2, -1).sum(axis=0).argmax()])
    return best


def _outer_lines(along: Array) -> tuple[float, float]:
    """The outermost places where many points line up, past whatever leans on the walls."""
    start = along.min() - CELL
    counts = np.convolve(np.bincount(((along - start) / CELL).astype(int)), (1, 1), "full")
    strong = np.flatnonzero(counts >= 0.4 * counts.max())
    low, high = start + CELL * strong[[0, -1]]
    return (
        float(np.median(along[np.abs(along - low - CELL / 2) < 2 * CELL])),
        float(np.median(along[np.abs(along - high + CELL / 2) < 2 * CELL])),
    )


def find_walls(points: Array, heights: Array) -> Walls | None:
    """The walls of a container among points that may include its contents and neighbours."""
    if len(points) < 50 or np.ptp(points[:, :2], axis=0).min() < MIN_SIDE:
        return None
    order = np.argsort(-heights)
    tops = order[np.unique(cell_keys(points[order, :2], CELL), return_index=True)[1]]
    points, heights = points[tops], heights[tops]
    levels = np.convolve(np.bincount((heights.clip(0) / CELL).astype(int)), (1, 1, 1), "full")[1:]
    levels[: round(MIN_HEIGHT / CELL)] = 0
    for _ in range(4):
        level = int(levels.argmax())
        if levels[level] * CELL < 2 * MIN_SIDE:
            break
        if walls := _walls_at(points, heights, (level + 0.5) * CELL):
            return walls
        levels[max(0, level - 2) : level + 3] = 0
    return None


def _walls_at(points: Array, heights: Array, level: float) -> Walls | None:
    at_level = np.abs(heights - level) < 1.5 * RIM_BAND
    rim, middle = points[at_level], points[at_level].mean(axis=0)
    frame = Pose.from_xyz_rpy(middle, (0, 0, _square_yaw(rim[:, :2] - middle[:2] + 2.0)))
    local = frame.inverse().apply(rim)[:, :2]
    lines = np.array([_outer_lines(along) for along in local.T])
    half_size, centre = np.ptp(lines, axis=1) / 2, lines.mean(axis=1)
    if 2 * half_size.min() < MIN_SIDE:
        return None

    local -= centre
    on_rim = np.abs((half_size - np.abs(local)).min(axis=1)) < RIM_BAND
    seen = []
    for axis, sign in ((0, -1), (0, 1), (1, -1), (1, 1)):
        wall = on_rim & (np.abs(sign * local[:, axis] - half_size[axis]) < RIM_BAND)
        stretches = np.unique(np.floor(local[wall, 1 - axis] / (2 * CELL)))
        seen.append(len(stretches) * CELL / half_size[1 - axis])
    if np.mean(seen) < MIN_RIM or min(seen) < MIN_RIM / 2:
        return None
    corners = half_size * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])[:, None]
    cut = np.linalg.norm(local - corners, axis=2).min(axis=1)
    if np.sort(cut)[2] > MAX_CORNER_CUT * half_size.min():
        return None

    frame = frame @ Pose.from_xyz_rpy((*centre, 0))
    spread = np.abs((half_size - np.abs(local[on_rim])).min(axis=1))
    height = float(np.quantile(heights[at_level][on_rim], 0.7))
    walls = Walls(frame, half_size, height, float(np.quantile(spread, 0.8)))
    inset = walls.inset(points)
    beyond = frame.inverse().apply(points[(inset < -RIM_BAND) & (heights > height)])
    bearings = np.unique(np.floor(np.arctan2(beyond[:, 1], beyond[:, 0]) / math.tau * 24))
    if len(bearings) > 24 * MAX_SURROUNDED:
        return None
    lid = (inset > 2 * RIM_BAND) & (np.abs(heights - height) < RIM_BAND)
    hollow = lid.sum() * CELL**2 < 0.6 * np.prod(2 * half_size - 4 * RIM_BAND)
    return walls if hollow else None
