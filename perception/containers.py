"""Recognises a bin by its rim: a rectangle, or any convex ring, of one height round a hollow."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import Mask
from sapwood.perception.solids import along, cell_keys, inset, rectangle, shrunk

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
MIN_RING = 0.85
"""The share of any other outline along which a rim must be seen."""
RING_CORNERS = 36
WIDER_THAN_A_MUG, WIDER_THAN_A_BOWL = 0.14, 0.21
"""Metres across a round container. One between the two must be deep or steep, as no bowl is."""
DEEP, STEEP = 0.6, 0.17
"""Its height as a share of its width, and the share of its radius over which its wall falls."""


@dataclass(frozen=True, slots=True)
class Walls:
    """An outline through the middle of the rim, and the level rectangle round that."""

    outline: Array
    world_from_rim: Pose
    half_size: Array
    height: float
    half_thickness: float

    @property
    def outside(self) -> Array | None:
        """The rim's outer edge, unless it is the rectangle."""
        return shrunk(self.outline, -self.half_thickness) if len(self.outline) > 4 else None

    def inset(self, points: Array) -> Array:
        """How far inside the outline each point is, seen from above."""
        return inset(self.outline, points)

    def owns(self, depths: Array, heights: Array, margin: float) -> Mask:
        """Which points, by their insets, are on the walls, to within a margin.

        Walls may slope. At each inset they are as high as nearly all the points there are.
        """
        beside = np.abs(depths) < self.half_thickness + margin
        rings = ((depths - self.half_thickness) / CELL).clip(0).astype(int)
        ranked, counts = np.lexsort((heights, rings)), np.bincount(rings)
        lows = heights[ranked[np.cumsum(counts) - counts + counts // 10]]
        slope = np.minimum.accumulate(np.r_[self.height, np.where(counts > 0, lows, 0.0)[1:]])
        places = self.half_thickness + CELL * (np.arange(len(slope)) + 0.5)
        highest = np.interp(depths - margin - CELL / 2, places, slope)
        on_slope = (depths > 0) & (heights < highest + np.minimum(margin, highest - slope[-1]))
        if len(self.outline) == 4:  # Its floor is flat, and may be wholly covered.
            on_slope &= depths < self.height / 2
        return np.asarray(beside & (heights < self.height + RIM_BAND + margin) | on_slope)


def _square_yaw(plan: Array) -> float:
    """The direction along and across which the points line up best."""
    best = 0.0
    for offsets in (np.arange(0, 90, 3.0), np.arange(-2, 2.1, 0.5)):
        yaws = best + np.radians(offsets)
        both = np.concatenate([yaws, yaws + math.pi / 2])
        cells = (np.column_stack([np.cos(both), np.sin(both)]) @ plan.T / CELL).astype(int)
        score = np.array([np.square(np.bincount(row - row.min())).sum() for row in cells])
        best = float(yaws[score.reshape(2, -1).sum(axis=0).argmax()])
    return best


def _outer_lines(places: Array) -> tuple[float, float]:
    """The outermost places where many points line up, past whatever leans on the walls."""
    start = places.min() - CELL
    counts = np.convolve(np.bincount(((places - start) / CELL).astype(int)), (1, 1), "full")
    strong = np.flatnonzero(counts >= 0.4 * counts.max())
    low, high = start + CELL * strong[[0, -1]]
    return (
        float(np.median(places[np.abs(places - low - CELL / 2) < 2 * CELL])),
        float(np.median(places[np.abs(places - high + CELL / 2) < 2 * CELL])),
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
    tried = []
    for _ in range(4):
        level = int(levels.argmax())
        if levels[level] * CELL < 2 * MIN_SIDE:
            break
        tried.append((level + 0.5) * CELL)
        if walls := _rectangle_at(points, heights, tried[-1]):
            return walls
        levels[max(0, level - 2) : level + 3] = 0
    rings = (_ring_at(points, heights, level) for level in (np.quantile(heights, 0.97), *tried))
    return next(filter(None, rings), None)


def _rectangle_at(points: Array, heights: Array, level: float) -> Walls | None:
    at_level = np.abs(heights - level) < 1.5 * RIM_BAND
    rim, middle = points[at_level], points[at_level].mean(axis=0)
    frame = Pose.from_xyz_rpy(middle, (0, 0, _square_yaw(rim[:, :2] - middle[:2] + 2.0)))
    local = frame.inverse().apply(rim)[:, :2]
    lines = np.array([_outer_lines(places) for places in local.T])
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
    thickness = float(np.quantile(spread, 0.8))
    walls = Walls(rectangle(frame, half_size), frame, half_size, height, thickness)
    return walls if _is_open(walls, points, heights) else None


def _ring_at(points: Array, heights: Array, level: float) -> Walls | None:
    at_level = np.abs(heights - level) < RIM_BAND
    rim = points[at_level, :2]
    if level < MIN_HEIGHT or len(rim) < 50 or np.ptp(rim, axis=0).min() < WIDER_THAN_A_MUG:
        return None
    angles = np.linspace(0, math.tau, RING_CORNERS, endpoint=False)
    outermost = (rim @ np.array([np.cos(angles), np.sin(angles)])).argmax(axis=0)
    edge = cv2.convexHull(rim[outermost].astype(np.float32))[:, 0].astype(float)
    if len(edge) < 3:
        return None
    edge = along(edge, math.inf if len(edge) > 4 else 4 * CELL)
    depths = inset(edge, rim)
    on_rim, stations = depths < 2 * RIM_BAND, along(edge, 2 * CELL)
    gaps = np.linalg.norm(stations[:, None] - rim[on_rim], axis=2).min(axis=1)
    thickness = max(float(np.median(depths[on_rim])), CELL / 2)
    outline = shrunk(edge, thickness)
    (x, y), sides, degrees = cv2.minAreaRect(outline.astype(np.float32))
    if np.mean(gaps < RIM_BAND) < MIN_RING or min(sides) < WIDER_THAN_A_MUG:
        return None
    frame = Pose.from_xyz_rpy((x, y, points[at_level, 2].mean()), (0, 0, math.radians(degrees)))
    height = float(np.quantile(heights[at_level][on_rim], 0.7))
    walls = Walls(outline, frame, np.array(sides) / 2, height, thickness)
    foot = heights[np.abs(walls.inset(points) - STEEP * min(sides) / 2) < CELL / 2]
    steep = len(foot) > 0 and np.quantile(foot, 0.2) < CELL + 0.15 * height
    is_bin = min(sides) > WIDER_THAN_A_BOWL or height > DEEP * min(sides) or steep
    return walls if is_bin and _is_open(walls, points, heights) else None


def _is_open(walls: Walls, points: Array, heights: Array) -> bool:
    """Whether the rim is the top of its walls, and has no lid."""
    depths = walls.inset(points)
    higher = points[(depths < -RIM_BAND) & (heights > walls.height)]
    x, y, _ = walls.world_from_rim.inverse().apply(higher).T
    if len(np.unique(np.floor(np.arctan2(y, x) / math.tau * 24))) > 24 * MAX_SURROUNDED:
        return False
    lid = (depths > 2 * RIM_BAND) & (np.abs(heights - walls.height) < RIM_BAND)
    share = cv2.contourArea(walls.outline.astype(np.float32)) / np.prod(2 * walls.half_size)
    return bool(lid.sum() * CELL**2 < 0.6 * share * np.prod(2 * walls.half_size - 4 * RIM_BAND))
