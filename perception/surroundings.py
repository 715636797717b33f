"""A coarse cloud of what a moving robot could run into, kept up from depth images."""

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.cloud import PointTest
from sapwood.perception.depth import cloud_from_scan, seen_through
from sapwood.perception.pose.target import TargetPose
from sapwood.perception.scan import Scan
from sapwood.perception.solids import cell_keys

VOXEL = 0.03
"""Metres between points, which is less than any part of a robot is wide."""
RANGE = 2.2
"""Metres beyond which depth is too noisy to steer by."""
KEPT = 4.0
"""Metres from the camera beyond which points are forgotten, since odometry has drifted."""
FLOOR = 0.08
"""Metres above the floor below which a point is taken to be of it."""
SLACK = 0.02
"""Metres by which an image must show past a point to clear it."""
AROUND_TARGET = (0.02, 0.03)
"""Points are the target's within this many metres of its box, and this share of its range²."""


def surroundings(known: Array, scan: Scan, on_robot: PointTest, target: TargetPose) -> Array:
    """The `known` points that a scan does not see through, and its own. The target is left out."""
    lens, seen = scan.world_from_camera.position, cloud_from_scan(scan).points
    seen = seen[(seen[:, 2] > FLOOR) & (np.linalg.norm(seen - lens, axis=1) < RANGE)]
    seen = _thinned(seen)
    stale = seen_through(known, [scan], SLACK) | (np.linalg.norm(known - lens, axis=1) > KEPT)
    points = _thinned(np.concatenate([seen[~on_robot(seen)], known[~stale]]))
    margin = AROUND_TARGET[0] + AROUND_TARGET[1] * np.sum((target.centre - target.viewpoint) ** 2)
    local = target.pose.inverse().apply(points)
    low, high = target.corners.min(axis=0) - margin, target.corners.max(axis=0) + margin
    return np.asarray(points[((local < low) | (local > high)).any(axis=1)])


def _thinned(points: Array) -> Array:
    """The first point in each voxel."""
    return points[np.unique(cell_keys(points, VOXEL), return_index=True)[1]]


def warm_up() -> None:
    from sapwood.core.geometry import Pose
    from sapwood.perception.scan import Intrinsics

    colour, depth = np.zeros((8, 8, 3), np.uint8), np.ones((8, 8), np.float32)
    cloud_from_scan(Scan(colour, depth, Intrinsics(8, 8, 8, 8, 4, 4), Pose(), 0.0))
