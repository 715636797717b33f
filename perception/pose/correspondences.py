"""Poses from pixels whose places on the object are known, some of them wrongly."""

from dataclasses import dataclass

import cv2
import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.pose.crops import projected

TOLERANCE = 4.0
"""Pixels of a crop, within which a point agrees with a pose."""
FEWEST = 8
TRIES = 60


@dataclass(frozen=True, slots=True, eq=False)
class Hypothesis:
    pose: Pose
    score: float
    """From 0 to 1: how well it explains what the network saw."""


def pose_from_points(points: Array, pixels: Array, matrix: Array) -> Pose | None:
    """The pose that projects the points nearest to their pixels. Rows of NaN are left out."""
    found = np.isfinite(pixels).all(axis=1)
    if found.sum() < 4:
        return None
    try:
        solved, turn, shift = cv2.solvePnP(
            points[found], pixels[found], matrix, None, flags=cv2.SOLVEPNP_SQPNP
        )
    except cv2.error:  # The points are in a line, or at one place.
        return None
    if not solved:
        return None
    return _pose(*cv2.solvePnPRefineLM(points[found], pixels[found], matrix, None, turn, shift))


def consensus(points: Array, pixels: Array, matrix: Array) -> tuple[Pose, float] | None:
    """The pose that most of the pairs agree with, by RANSAC, and the share that do."""
    if len(points) < FEWEST:
        return None
    found, _, _, agreeing = cv2.solvePnPRansac(
        points, pixels, matrix, None, None, None, False, TRIES, TOLERANCE, flags=cv2.SOLVEPNP_AP3P
    )
    pose = (
        pose_from_points(points[agreeing[:, 0]], pixels[agreeing[:, 0]], matrix) if found else None
    )
    if pose is None or (placed := pose.apply(points))[:, 2].min() <= 0:
        return None
    misses = np.linalg.norm(projected(matrix, placed) - pixels, axis=1)
    return pose, float((misses < TOLERANCE).mean())


def _pose(turn: Array, shift: Array) -> Pose | None:
    if not np.isfinite([turn, shift]).all():
        return None
    return Pose(shift[:, 0].copy(), rotation_from_rotvec(turn[:, 0]))
