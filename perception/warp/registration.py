"""Finding a shape again after it has moved a little: between the fingers, or once let go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.cloud import Cloud, PointTest, View
from sapwood.perception.depth import cloud_from_scan, seen_through
from sapwood.perception.scan import Scan
from sapwood.perception.warp.found import FoundShape, PlacedShape
from sapwood.perception.warp.shape_fit import ShapeFit

MOST_POINTS = 350
FEWEST_POINTS = 60
SCALES = (0.02, 0.012, 0.008, 0.006, 0.004, 0.003, 0.003, 0.003)
"""Metres at which a point counts for a quarter, in each step."""
EXPLAINED = 0.004
"""Metres from the surface within which a point is explained."""
FACING = 0.012
"""Metres added to the distance to a surface that faces away, which tells a wall's sides apart."""
LEAST_EXPLAINED = 0.7
SLIP_REACH = 0.03
"""Metres from where a held object should be within which it is looked for."""
LEAST_SLIP = 0.004
"""Metres. A smaller shift is within the error of the cameras."""
BETTER = 0.6
"""A shift is believed if it leaves at most this share of the misfit."""
APART = 0.006
"""Metres from the parent and the table within which a point is theirs."""
MOST_TILT = np.radians(12)
"""By which an object that was set down may have tipped."""
MOST_SLIDE = 0.03
"""Metres by which it may have slid."""
MOST_VANISHED = 0.08
"""The share of the parent that may be seen to be missing before it counts as moved."""
SWING = np.radians(45)
"""To either side, by a hanging object that has just been let go."""
OFF_PEG = 0.022
"""Metres from the parent beyond which the hole of a hanging object has nothing through it."""


@dataclass(frozen=True, slots=True, eq=False)
class Match:
    pose: Pose
    """`world_from_object`."""
    explained: float
    """The share of the points that lie on the surface."""
    misfit: float
    """Their mean squared distance from it, each counted up to `EXPLAINED`."""


class Surface:
    """A rigid shape that clouds are matched to, by point-to-plane ICP with a robust loss."""

    def __init__(self, fit: ShapeFit) -> None:
        self.points, self.normals = fit.points, fit.normals
        self._tree = KDTree(self.points)

    def gaps(self, pose: Pose, points: Array, within: float = np.inf) -> Array:
        """How far each point is from the surface at a pose, or infinity beyond `within`."""
        local = pose.inverse().apply(points)
        return np.asarray(self._tree.query(local, distance_upper_bound=within)[0])

    def match(self, cloud: Cloud, start: Pose, scales: Sequence[float] = SCALES) -> Match:
        """What the cloud says nothing of, such as a bowl's yaw, stays as it is at `start`."""
        cloud, pose = cloud[:: 1 + len(cloud) // MOST_POINTS], start
        middle = self.points.mean(axis=0)
        damping = np.diag(np.repeat([1.0, self.points.var(axis=0).sum()], 3)) * 0.004 * len(cloud)
        for scale in scales:
            local, normals, heights, gaps = self._pairs(cloud, pose)
            rows = np.hstack([normals, np.cross(local - middle, normals)])
            weighted = rows.T / (1 + (gaps / scale) ** 2) ** 2
            step = np.linalg.solve(weighted @ rows + damping, weighted @ heights)
            turn = rotation_from_rotvec(step[3:])
            pose = pose @ Pose(middle + step[:3] - turn @ middle, turn)
        gaps = self._pairs(cloud, pose)[3].clip(max=EXPLAINED)
        return Match(pose, float(np.mean(gaps < EXPLAINED)), float(np.mean(gaps**2)))

    def _pairs(self, cloud: Cloud, pose: Pose) -> tuple[Array, Array, Array, Array]:
        """Each point in the object's frame, the normal under it, its height and its distance."""
        local = pose.inverse().apply(cloud.points)
        towards = (cloud.viewpoints - cloud.points) @ pose.rotation
        distances, rows = map(np.asarray, self._tree.query(local, 8))
        away = np.einsum("ikj,ij->ik", self.normals[rows], towards) < 0
        distances = distances + FACING * away
        nearest = rows[np.arange(len(rows)), distances.argmin(axis=1)]
        normals = self.normals[nearest]
        heights = np.einsum("ij,ij->i", local - self.points[nearest], normals)
        return (
            local,
            normals,
            heights,
            np.maximum(np.abs(heights), distances.min(1) - 2 * EXPLAINED),
        )


def slip(
    fit: ShapeFit, before: Sequence[Scan], after: Sequence[Scan], carried: Pose, on_robot: PointTest
) -> Pose | None:
    """Where a held object is, if the cameras show that it is not where the hand `carried` it to.

    The same cameras saw it `before`, standing at `fit.pose`. Only the change is used, so errors
    in their calibration and in the fitted shape mostly cancel.
    """
    surface, floor = Surface(fit), fit.pose.apply(fit.points)[:, 2].min() + APART
    matches = []
    for scans, pose, reach in ((before, fit.pose, 2 * APART), (after, carried, SLIP_REACH)):
        cloud = _around(
            Cloud.merge([cloud_from_scan(scan) for scan in scans]), surface, pose, reach
        )
        cloud = cloud[(cloud.points[:, 2] > floor) & ~on_robot(cloud.points)]
        if len(cloud) < FEWEST_POINTS:
            return None
        matches.append(surface.match(cloud, pose))
    if min(match.explained for match in matches) < LEAST_EXPLAINED:
        return None
    bias = matches[0].pose @ fit.pose.inverse()
    if matches[1].misfit > BETTER * surface.match(cloud, bias @ carried, scales=()).misfit:
        return None
    found = bias.inverse() @ matches[1].pose
    return found if displacement(fit, carried, found) > LEAST_SLIP else None


def displacement(fit: ShapeFit, one: Pose, other: Pose) -> float:
    """The mean distance between where two poses put a shape's points."""
    return float(np.linalg.norm(one.apply(fit.points) - other.apply(fit.points), axis=1).mean())


def settled(placed: PlacedShape, views: Sequence[View]) -> FoundShape:
    """The object where later views show it. Raises Failure unless that is as it was placed."""
    child, parent, released = placed.shape, placed.parent, placed.shape.fit.pose
    surface, holder = Surface(child.fit), Surface(parent.fit)
    if _vanished(parent, [view.scan for view in views]) > MOST_VANISHED:
        raise Failure(f"{parent} is no longer where it was", "not_placed")
    cloud = Cloud.merge([view.cloud for view in views])
    cloud = cloud[cloud.points[:, 2] > parent.support + 2 * APART]
    cloud = _around(cloud, surface, released, 4 * MOST_SLIDE if placed.hangs else MOST_SLIDE)
    cloud = cloud[holder.gaps(parent.fit.pose, cloud.points, APART + EXPLAINED) > APART + EXPLAINED]
    if len(cloud) < FEWEST_POINTS:
        raise Failure(f"{child} is not to be seen at {parent}", "not_placed")
    rough = (surface.match(cloud[::4], start, SCALES[:4]) for start in _starts(placed))
    best = surface.match(cloud, max(rough, key=lambda match: match.explained).pose)
    if best.explained < LEAST_EXPLAINED:
        raise Failure(f"what is at {parent} does not look like {child} in place", "not_placed")
    moved = best.pose @ released.inverse()
    tilt = float(np.arccos(moved.rotation[2, 2].clip(-1, 1)))
    if placed.hangs:
        lowest = best.pose.apply(surface.points)[:, 2].min() - parent.support
        height = released.apply(surface.points)[:, 2].min() - parent.support
        if holder.gaps(parent.fit.pose, moved.apply(placed.pivot)) > OFF_PEG or lowest < height / 4:
            raise Failure(f"{child} does not hang from {parent}", "not_placed")
    elif tilt > MOST_TILT:
        raise Failure(f"{child} has tipped by {np.degrees(tilt):.0f} degrees", "not_placed")
    elif (slid := best.pose.distance_to(released)[0]) > MOST_SLIDE:
        raise Failure(f"{child} is {100 * slid:.0f} cm from where it was put", "not_placed")
    return child.at(best.pose)


def swept(placed: PlacedShape) -> Array:
    """Points through which a hanging object may pass as it swings about the peg and slides."""
    points = placed.shape.fit.pose.apply(placed.shape.fit.points[:600]) - placed.pivot
    turns = (
        rotation_from_rotvec(angle * placed.outwards) for angle in np.linspace(-1, 1, 7) * SWING
    )
    swung = np.vstack([points @ turn.T for turn in turns]) + placed.pivot
    return np.vstack([swung, swung - 2 * MOST_SLIDE * placed.outwards])


def _vanished(shape: FoundShape, scans: Sequence[Scan]) -> float:
    """The share of a shape, above the table, round which the images show empty space."""
    points = shape.fit.pose.apply(shape.fit.points)
    points = points[points[:, 2] > shape.support + 2 * APART]
    offsets = APART * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    empty = np.all([seen_through(points + offset, scans, APART) for offset in offsets], axis=0)
    return float(empty.sum() / max(len(points), 1))


def _around(cloud: Cloud, surface: Surface, pose: Pose, reach: float) -> Cloud:
    points = pose.apply(surface.points)
    low, high = points.min(axis=0) - reach, points.max(axis=0) + reach
    cloud = cloud[((cloud.points > low) & (cloud.points < high)).all(axis=1)]
    return cloud[np.isfinite(surface.gaps(pose, cloud.points, reach))]


def _starts(placed: PlacedShape) -> Iterator[Pose]:
    """Where it was let go, and for a hanging object where it may have swung and slid to."""
    pose, pivot = placed.shape.fit.pose, placed.pivot
    yield pose
    if not placed.hangs:
        return
    arm = pose.apply(placed.shape.fit.points).mean(axis=0) - pivot
    axis = np.cross(arm / np.linalg.norm(arm), (0, 0, -1))
    sine = float(np.linalg.norm(axis))
    plumb = axis * np.arcsin(min(sine, 1)) / max(sine, 1e-9)
    for swing in (plumb, (plumb @ placed.outwards) * placed.outwards):
        turn = rotation_from_rotvec(swing)
        for slide in (0.0, 0.025, 0.05):
            yield Pose(pivot - turn @ pivot - slide * placed.outwards, turn) @ pose
