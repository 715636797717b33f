"""Carrying a demonstrated placement, and the way in to it, to a new pair of objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.warp.anchors import Anchors, align, reflection_of, require_match, turns_of
from sapwood.perception.warp.category import ROUND
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.insertion import HORIZON, Slider, simplified
from sapwood.perception.warp.sampling import farthest_points, sample_surface
from sapwood.perception.warp.shape_fit import ShapeFit

NEARBY = 0.012
"""Metres. Points are paired if they are within this much of the closest pair's gap."""
MOST_PAIRS = 100
ANCHORS = 10
KEEP_CLEAR = 0.007
"""Metres kept between the objects on the way in, where there is room."""
LEAST_CLEAR = 0.003
"""Metres. The child stops, or the placement is dropped, where the gap would be smaller."""
FALL_SHORT = 0.02
"""Metres. A placement is dropped if the child is stopped further than this from its goal."""
STAND_OFF = 0.02
"""Metres between the objects where the approach begins."""
FARTHEST = 0.05
"""Metres. Objects further apart than this at release were not placed on one another."""
DOWN = np.array([0.0, 0.0, -1.0])


@dataclass(frozen=True, slots=True, eq=False)
class TransferredPlacement:
    path: tuple[Pose, ...]
    """`world_from_child`, joined by straight moves, from clear of the parent to the release."""
    clearance: float
    """Metres between the two objects at the release."""

    @property
    def pose(self) -> Pose:
        return self.path[-1]

    def tool_path(self, child_from_tool: Pose) -> list[Pose]:
        """The same path as `world_from_tool`, for a child that is held in this way."""
        return [pose @ child_from_tool for pose in self.path]


@dataclass(frozen=True, slots=True, eq=False)
class Goal:
    """Where the interaction points put the child, in the parent's frame."""

    pose: Pose
    outwards: Array
    """The direction from the release back to the approach."""
    pivot: Array
    """The middle of the interaction points."""
    may_roll: bool
    """Whether a turn about `outwards` is harmless, as it is about a peg or a plumb line."""


def transfer_placement(
    demonstration: Demonstration, child: ShapeFit, parent: ShapeFit, limit: int = 16
) -> list[TransferredPlacement]:
    """Up to `limit` placements: the demonstrated one, its symmetric twins, then their neighbours.

    Raises Failure if the child cannot be brought into place without hitting the parent.
    """
    for role, fit, shown in (
        ("child", child, demonstration.child.fit),
        ("parent", parent, demonstration.parent.fit),
    ):
        require_match(demonstration, role, fit)
        if not fit.yaw_known and yaw_matters(demonstration, role):
            raise Failure(f"it is not known which way the {shown.model.name} faces", "unknown_yaw")
    skin, obstacle = _dense(child, 0.0025), KDTree(_dense(parent, 0.002))
    shown_gap = _shown_gap(demonstration)
    tried = (
        _inserted(goal, skin, obstacle, parent.pose, shown_gap)
        for goal in islice(_goals(demonstration, child, parent), 2 * limit + 8)
    )
    if placements := list(islice(filter(None, tried), limit)):
        return placements
    raise Failure(
        f"this {child.model.name} does not fit this {parent.model.name} as it was demonstrated: "
        "they would collide on the way in",
        "no_placement",
    )


def pairs(demonstration: Demonstration) -> Array:
    """The parent's points that were near the child at the release, in the parent's frame."""
    surface = demonstration.parent.fit.points
    gaps = _gaps(demonstration)
    near = surface[gaps < gaps.min() + NEARBY]
    return near[farthest_points(near, MOST_PAIRS)]


def yaw_matters(demonstration: Demonstration, role: str) -> bool:
    """Whether the placement depends on which way the "child" or the "parent" faces.

    It does not for a mug under a bowl, where the interaction points go right round the axis.
    """
    fit = (demonstration.child if role == "child" else demonstration.parent).fit
    places = pairs(demonstration)
    if role == "child":
        places = _released(demonstration).inverse().apply(places)
    bearings = np.sort(np.arctan2(places[:, 1], places[:, 0]))
    widest = np.diff(bearings, append=bearings[0] + 2 * np.pi).max()
    return fit.model.traits.turns != ROUND and bool(widest > np.pi / 2)


def best_demonstration(demonstrations: Sequence[Demonstration]) -> Demonstration:
    """The one whose transfer best replays them all, itself included."""

    def error(teacher: Demonstration, pupil: Demonstration) -> float:
        child, parent = pupil.child.fit, pupil.parent.fit
        require_match(teacher, "child", child)
        require_match(teacher, "parent", parent)
        shown = KDTree(_released(pupil).apply(child.points))
        twins = islice(_goals(teacher, child, parent), 4)
        return min(float(shown.query(g.pose.apply(child.points[:300]))[0].mean()) for g in twins)

    if len(demonstrations) == 1:
        return demonstrations[0]
    return min(demonstrations, key=lambda one: sum(error(one, other) for other in demonstrations))


def _released(demonstration: Demonstration) -> Pose:
    """`parent_from_child` at the release."""
    return demonstration.parent.fit.pose.inverse() @ demonstration.child_at(demonstration.release)


def _gaps(demonstration: Demonstration) -> Array:
    child = _released(demonstration).apply(demonstration.child.fit.points)
    gaps = np.asarray(KDTree(child).query(demonstration.parent.fit.points)[0])
    if gaps.min() > FARTHEST:
        raise Failure(
            f"in the demonstration the {demonstration.child.fit.model.name} is released "
            f"{100 * gaps.min():.0f} cm from the {demonstration.parent.fit.model.name}",
            "bad_demonstration",
        )
    return gaps


def _shown_gap(demonstration: Demonstration) -> float:
    return float(_gaps(demonstration).min())


def _goals(demonstration: Demonstration, child: ShapeFit, parent: ShapeFit) -> Iterator[Goal]:
    goals = [_warped(demonstration, child, parent)]
    ours, theirs = reflection_of(child.model.traits), reflection_of(parent.model.traits)
    if ours is not None and theirs is not None:
        goals.append(_warped(demonstration, child, parent, (ours, theirs)))
    sides = turns_of(parent.model.traits) if yaw_matters(demonstration, "parent") else [Pose()]
    twins = [
        Goal(side @ g.pose @ turn, side.rotation @ g.outwards, side.apply(g.pivot), g.may_roll)
        for side in sides
        for turn in turns_of(child.model.traits)
        for g in goals
    ]
    yield from twins
    for angle in np.radians([15, -15, 30, -30, 45, -45]):
        for goal in (twin for twin in twins if twin.may_roll):
            turn = rotation_from_rotvec(angle * goal.outwards)
            rolled = Pose(goal.pivot - turn @ goal.pivot, turn) @ goal.pose
            yield Goal(rolled, goal.outwards, goal.pivot, False)


def _warped(
    demonstration: Demonstration,
    child: ShapeFit,
    parent: ShapeFit,
    reflections: tuple[Array, Array] | None = None,
) -> Goal:
    """The paper's transfer. Reflecting both objects gives its twin, the mug facing the other way."""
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
    return Goal(pose, outwards, targets.mean(axis=0), bool(threaded or outwards @ up > 0.95))


def _along(before: Array, after: Array, places: Array, way: Array) -> Array:
    """The direction of `way` on a new parent, from how the part that it runs along has warped."""
    line = (places[:, None] + np.linspace(0, 1, 12)[:, None] * way).reshape(-1, 3)
    rows = KDTree(line).query(before)[0] < 0.006
    direction = way / np.linalg.norm(way)
    stations = before[rows] @ direction
    stations -= stations.mean()
    bent: Array = direction + stations @ (after - before)[rows] / (stations @ stations + 1e-6)
    return bent / np.linalg.norm(bent)


def _dense(fit: ShapeFit, spacing: float) -> Array:
    area = 20 * fit.points.var(axis=0).sum()
    return sample_surface(fit.local_mesh, int(np.clip(area / spacing**2, 2000, 30_000)))[0]


def _inserted(
    goal: Goal, skin: Array, obstacle: KDTree, world_from_parent: Pose, shown_gap: float
) -> TransferredPlacement | None:
    points = goal.pose.apply(skin)
    slider = Slider(points, obstacle)
    # Start where the child is wholly past all of the parent that lies near its line of travel.
    frame = np.linalg.svd(goal.outwards[None])[2][1:].T
    shadow = KDTree(points[::8] @ frame).query(
        obstacle.data[::4] @ frame, distance_upper_bound=0.012
    )
    passed = obstacle.data[::4][np.isfinite(shadow[0])] @ goal.outwards
    rear = (points @ goal.outwards).min()
    distance = max(passed.max(initial=rear) - rear, 0.0) + STAND_OFF
    path = slider.slide(distance * goal.outwards, -goal.outwards, distance, KEEP_CLEAR, LEAST_CLEAR)
    if path[-1] @ goal.outwards > FALL_SHORT or np.linalg.norm(path[-1]) > 2 * FALL_SHORT:
        return None
    # Let go no higher above the parent than the demonstrator did.
    rest = float(np.clip(shown_gap, LEAST_CLEAR + 0.001, HORIZON))
    down = DOWN @ world_from_parent.rotation
    for _ in range(10):
        if (spare := slider.gap(path[-1]) - rest) < 0.0005:
            break
        path.append(path[-1] + down * min(spare, 0.005))
    corners = simplified(np.array(path), 0.001)
    poses = tuple(world_from_parent @ goal.pose.shifted(offset) for offset in corners)
    return TransferredPlacement(poses, slider.gap(path[-1]))
