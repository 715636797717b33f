"""Where a demonstrated placement puts a new child on a new parent, before any collision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.sampling import farthest_points
from sapwood.perception.warp.anchors import Anchors, align, reflection_of, turns_of
from sapwood.perception.warp.category import ROUND
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.shape_fit import ShapeFit

NEARBY = 0.012
"""Metres. Points are paired if they are within this much of the closest pair's gap."""
MOST_PAIRS = 100
ANCHORS = 10
FARTHEST = 0.05
"""Metres. Objects further apart than this at release were not placed on one another."""
CLOSED = np.radians(25)
"""A ring of points with no wider gap than this is closed."""
PLUMB = 0.95
"""The cosine of the angle from upright within which a way in counts as straight down."""
DOWN = np.array([0.0, 0.0, -1.0])


@dataclass(frozen=True, slots=True, eq=False)
class Goal:
    """Where the interaction points put the child, in the parent's frame."""

    pose: Pose
    outwards: Array
    """The direction from the release back to the approach."""
    lead_in: float
    """Metres between those two in the demonstration."""
    pivot: Array
    """The middle of the interaction points."""
    encircles: bool
    """Whether the child goes right round the line through the pivot, as a handle does a peg."""
    may_roll: bool
    """Whether a turn about `outwards` is harmless, as it is about a peg or a plumb line."""
    roll: float = 0.0
    """Radians by which it has been turned so, away from the demonstration."""

    @property
    def hangs(self) -> bool:
        """In the world's frame, whether it is threaded on from the side."""
        return bool(self.encircles and self.outwards[2] < PLUMB)

    def moved(self, by: Pose) -> Goal:
        outwards, pivot = by.rotation @ self.outwards, by.apply(self.pivot)
        return replace(self, pose=by @ self.pose, outwards=outwards, pivot=pivot)


def pairs(demonstration: Demonstration) -> Array:
    """The parent's points that were near the child at the release, in the parent's frame."""
    surface = demonstration.parent.fit.points
    gaps = release_gaps(demonstration)
    near = surface[gaps < gaps.min() + NEARBY]
    return np.take(near, farthest_points(near, MOST_PAIRS), axis=0)


def yaw_matters(demonstration: Demonstration, role: str) -> bool:
    """Whether the placement depends on which way the "child" or the "parent" faces.

    It does not for a mug under a bowl, where the interaction points go right round the axis.
    """
    fit = (demonstration.child if role == "child" else demonstration.parent).fit
    places = pairs(demonstration)
    if role == "child":
        places = _released(demonstration).inverse().apply(places)
    return fit.model.traits.turns != ROUND and widest_opening(places, DOWN) > np.pi / 2


def widest_opening(points: Array, axis: Array) -> float:
    """The widest angle about an axis through the origin in which there is no point."""
    bearings = np.sort(np.arctan2(*np.linalg.svd(axis[None])[2][1:] @ points.T))
    return float(np.diff(bearings, append=bearings[0] + 2 * np.pi).max())


def _released(demonstration: Demonstration) -> Pose:
    """`parent_from_child` at the release."""
    return demonstration.parent.fit.pose.inverse() @ demonstration.child_at(demonstration.release)


def release_gaps(demonstration: Demonstration) -> Array:
    child = _released(demonstration).apply(demonstration.child.fit.points)
    gaps = np.asarray(KDTree(child).query(demonstration.parent.fit.points)[0])
    if gaps.min() > FARTHEST:
        raise Failure(
            f"in the demonstration the {demonstration.child.fit.model.name} is released "
            f"{100 * gaps.min():.0f} cm from the {demonstration.parent.fit.model.name}",
            "bad_demonstration",
        )
    return gaps


def placement_goals(
    demonstration: Demonstration, child: ShapeFit, parent: ShapeFit
) -> Iterator[Goal]:
    goals = [_warped(demonstration, child, parent)]
    ours, theirs = reflection_of(child.model.traits), reflection_of(parent.model.traits)
    if ours is not None and theirs is not None:
        goals.append(_warped(demonstration, child, parent, (ours, theirs)))
    sides = turns_of(parent.model.traits) if yaw_matters(demonstration, "parent") else [Pose()]
    twins = [
        replace(g, pose=g.pose @ turn).moved(side)
        for side in sides
        for turn in turns_of(child.model.traits)
        for g in goals
    ]
    yield from twins
    for angle in np.radians([15, -15, 30, -30, 45, -45]):
        for goal in (twin for twin in twins if twin.may_roll):
            turn = rotation_from_rotvec(angle * goal.outwards)
            rolled = Pose.about(goal.pivot, turn) @ goal.pose
            yield replace(goal, pose=rolled, roll=float(angle))


def _warped(
    demonstration: Demonstration,
    child: ShapeFit,
    parent: ShapeFit,
    reflections: tuple[Array, Array] | None = None,
) -> Goal:
    """The paper's transfer. Reflecting both objects gives a twin: a mug that faces away."""
    ours, theirs = reflections or (np.eye(3), np.eye(3))
    shown_child, shown_parent = demonstration.child.fit, demonstration.parent.fit
    released, places = _released(demonstration), pairs(demonstration)
    virtual = released.inverse().apply(places) @ ours
    places = places @ theirs
    # The first points are the sparsest, so a virtual point's anchors lie on several sides of it.
    virtual = Anchors.tie(virtual, shown_child.points[:800], ANCHORS).on(child.points)
    before, after = shown_parent.points, parent.points
    targets = Anchors.tie(places, before, 1).on(after)

    approached = shown_parent.pose.inverse() @ demonstration.child_at(demonstration.approach)
    pivot = places.mean(axis=0)
    way = theirs @ ((approached @ released.inverse()).apply(theirs @ pivot) - theirs @ pivot)
    up = -DOWN @ parent.pose.rotation
    if np.linalg.norm(way) < 0.005:
        way = 0.05 * -DOWN @ shown_parent.pose.rotation
    shown_way = way / np.linalg.norm(way)
    spread = places - pivot
    threaded = np.square(spread @ shown_way).mean() > 0.3 * np.square(spread).sum(axis=1).mean()
    outwards = _along(before, after, places, way) if threaded else shown_way
    swing = rotation_from_rotvec(np.cross(shown_way, outwards))
    pose = align(virtual, targets, swing @ theirs @ released.rotation @ ours, stiffness=0.15)
    may_roll = bool(threaded or outwards @ up > PLUMB)
    around = released.apply(shown_child.points) @ theirs - pivot
    encircles = widest_opening(around, shown_way) < CLOSED
    lead_in = float(np.linalg.norm(way))
    return Goal(pose, outwards, lead_in, targets.mean(axis=0), encircles, may_roll)


def _along(before: Array, after: Array, places: Array, way: Array) -> Array:
    """The direction of `way` on a new parent, from how the part that it runs along has warped."""
    line = (places[:, None] + np.linspace(0, 1, 12)[:, None] * way).reshape(-1, 3)
    rows = KDTree(line).query(before)[0] < 0.006
    direction = way / np.linalg.norm(way)
    stations = before[rows] @ direction
    stations -= stations.mean()
    bent: Array = direction + stations @ (after - before)[rows] / (stations @ stations + 1e-6)
    return bent / np.linalg.norm(bent)
