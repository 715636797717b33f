"""A coarse cloud of what a moving robot could run into, kept up from depth images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import Mask, PointTest
from sapwood.perception.depth import cloud_from_scan, in_view, seen_through
from sapwood.perception.pose.target import TargetPose
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.solids import highest, thinned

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
MOST_VIEWS = 40
STRIDE, STRIDES = 0.12, 20
"""What the edge of a view cuts off is taken to go on, in so many steps of these metres."""


def surroundings(known: Array, scan: Scan, on_robot: PointTest, target: TargetPose) -> Array:
    """The `known` points that a scan does not see through, and its own. The target is left out."""
    lens, seen = scan.world_from_camera.position, cloud_from_scan(scan).points
    seen = seen[(seen[:, 2] > FLOOR) & (np.linalg.norm(seen - lens, axis=1) < RANGE)]
    seen = thinned(seen, VOXEL)
    stale = seen_through(known, [scan], SLACK) | (np.linalg.norm(known - lens, axis=1) > KEPT)
    points = thinned(np.concatenate([seen[~on_robot(seen)], known[~stale]]), VOXEL)
    margin = AROUND_TARGET[0] + AROUND_TARGET[1] * np.sum((target.centre - target.viewpoint) ** 2)
    local = target.pose.inverse().apply(points)
    low, high = target.corners.min(axis=0) - margin, target.corners.max(axis=0) + margin
    return np.asarray(points[((local < low) | (local > high)).any(axis=1)])


def with_view(views: Sequence[Scan], scan: Scan) -> tuple[Scan, ...]:
    """The latest views, without their images."""
    blank = replace(scan, colour=np.zeros((0, 0, 3), np.uint8), depth=np.zeros((0, 0), np.float32))
    return (*views, blank)[-MOST_VIEWS:]


def unseen_parts(points: Array, views: Sequence[Scan]) -> Array:
    """The x and y of places to which what has been seen may go on, since no view covers them.

    The camera watches the target, so a base that went round a table's end would drive blind.
    It may do so only if it has seen that end.
    """
    if not (len(points) and views):
        return np.zeros((0, 2))
    lens = views[-1].world_from_camera.position
    tops = highest(points, STRIDE)
    tops[:, 2] = np.minimum(tops[:, 2], lens[2] - 0.25)
    angles = np.arange(8) * np.pi / 4
    ways = np.tile(np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), (len(tops), 1))
    tips = np.repeat(tops, 8, axis=0)
    back = (lens - tips)[:, :2]
    going = np.sum(ways[:, :2] * back, axis=1) < 0.6 * np.linalg.norm(back, axis=1)
    found = []
    for _ in range(STRIDES):
        tips, ways = tips[going] + STRIDE * ways[going], ways[going]
        going = ~_covered(tips, views)
        found.append(tips[going, :2])
    return np.concatenate(found)


def _covered(points: Array, views: Sequence[Scan]) -> Mask:
    covered = np.zeros(len(points), bool)
    for view in views:
        near = np.linalg.norm(points - view.world_from_camera.position, axis=1) < RANGE
        covered |= near & in_view(points, [view])
    return covered


def warm_up() -> None:
    colour, depth = np.zeros((8, 8, 3), np.uint8), np.ones((8, 8), np.float32)
    cloud_from_scan(Scan(colour, depth, Intrinsics(8, 8, 8, 8, 4, 4), Pose(), 0.0))
