"""A gripper as a few spheres: enough to keep imagined hands off the table and off each other."""

import itertools
from collections.abc import Sequence

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.cloud import Surface
from sapwood.perception.deformer.pinch import DEPTH

SPHERES = np.array(
    [
        *((x, y, 0.019, 0) for x in (-0.011, 0.011) for y in (-0.018, 0.018)),
        (0, 0, -0.02, 0.033),
        (0, -0.052, -0.072, 0.04),
        (0, 0.052, -0.072, 0.04),
        (0, 0, -0.12, 0.05),
        (0, 0, -0.19, 0.06),
        (0, 0, -0.255, 0.075),
    ]
)
"""Centres in the tool frame, and radii: the fingertips' corners, the fingers, the palm, the
body and the wrist. They enclose a Robotiq 2F-85 that is pinching."""
FINGERS = 5
"""How many of the spheres are of the fingers."""
LOWEST_PINCH = 0.024
"""Metres over the table, which keeps the fingertips off it."""
TILTS = np.radians([20, 35])
DOWN = np.diag([1.0, -1.0, -1.0])


def pinch_point(point: Array, surface: Surface) -> Array:
    """Where the tool goes to pinch at a point of the surface."""
    return np.array([*point[:2], max(point[2] - DEPTH, surface.under(point) + LOWEST_PINCH)])


def clearances(poses: Sequence[Pose], surface: Surface) -> Array:
    """Metres between each sphere and the table, and then between the spheres of different hands."""
    centres, radii = [pose.apply(SPHERES[:, :3]) for pose in poses], SPHERES[:, 3]
    gaps = [surface.height_of(hand) - radii for hand in centres]
    for a, b in itertools.combinations(centres, 2):
        gaps.append((np.linalg.norm(a[:, None] - b, axis=2) - radii[:, None] - radii).ravel())
    return np.concatenate(gaps)


def pinch_rotations() -> Array:
    """Ways to hold the tool for a pinch: from above or at a slant, each at four turns."""
    bearings = np.arange(8) * np.pi / 4
    leans = [(tilt * np.cos(b), tilt * np.sin(b), 0.0) for tilt in TILTS for b in bearings]
    turns = [rotation_from_rotvec((0, 0, bearing)) @ DOWN for bearing in bearings[:4]]
    return np.array([rotation_from_rotvec(v) @ t for v in [(0.0, 0.0, 0.0), *leans] for t in turns])


def plain_pinches(points: Sequence[Array], yaw: float) -> list[Pose]:
    """One hand straight down, or two that lean apart with their palms side by side."""
    if len(points) == 1:
        return [Pose(points[0], rotation_from_rotvec((0, 0, yaw)) @ DOWN)]
    x, y, _ = points[0] - points[1]
    turn = rotation_from_rotvec((0, 0, np.arctan2(y, x)))
    leans = [rotation_from_rotvec((0, side * TILTS[0], 0)) for side in (1, -1)]
    return [Pose(point, turn @ lean @ DOWN) for point, lean in zip(points, leans, strict=True)]
