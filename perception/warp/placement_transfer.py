"""Carrying a demonstrated placement, and the way in to it, to a new pair of objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.perception.sampling import farthest_points, sample_surface
from sapwood.perception.warp.anchors import require_match
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.insertion import HORIZON, Obstacle, Slider, simplified
from sapwood.perception.warp.placement_goals import (
    CLOSED,
    DOWN,
    Goal,
    placement_goals,
    release_gaps,
    widest_opening,
    yaw_matters,
)
from sapwood.perception.warp.shape_fit import ShapeFit

KEEP_CLEAR = 0.007
"""Metres kept between the objects on the way in, where there is room."""
LEAST_CLEAR = 0.0015
"""Metres. The child stops, or the placement is dropped, where the gap would be smaller."""
REST_CLEAR = 0.004
"""Metres left at the release, where there is room, for the errors of the two fits."""
FALL_SHORT = 0.02
"""Metres. A placement is dropped if the child is stopped further than this from its goal."""
STAND_OFF = 0.02
"""Metres between the objects where the approach begins."""


@dataclass(frozen=True, slots=True, eq=False)
class TransferredPlacement:
    path: tuple[Pose, ...]
    """`world_from_child`, joined by straight moves, from clear of the parent to the release."""
    clearance: float
    """Metres between the two objects at the release."""
    roomy: int
    """How many of the path's first poses are reached with the two objects still far apart."""
    goal: Goal
    """In the world's frame."""

    @property
    def pose(self) -> Pose:
        return self.path[-1]

    def tool_path(self, child_from_tool: Pose) -> list[Pose]:
        """The same path as `world_from_tool`, for a child that is held in this way."""
        return [pose @ child_from_tool for pose in self.path]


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
    skin, obstacle = _dense(child, 0.0025), Obstacle(_dense(parent, 0.002))
    shown_gap = float(release_gaps(demonstration).min())
    tried = (
        _inserted(goal, skin, obstacle, parent.pose, shown_gap)
        for goal in islice(placement_goals(demonstration, child, parent), 2 * limit + 8)
    )
    if placements := list(islice(filter(None, tried), limit)):
        return placements
    raise Failure(
        f"this {child.model.name} does not fit this {parent.model.name} as it was demonstrated: "
        "they would collide on the way in",
        "no_placement",
    )


def best_demonstration(demonstrations: Sequence[Demonstration]) -> Demonstration:
    """The one whose transfer best replays them all, itself included."""

    def error(teacher: Demonstration, pupil: Demonstration) -> float:
        child = pupil.child.fit
        try:
            twins = transfer_placement(teacher, child, pupil.parent.fit, limit=4)
        except Failure:
            return 1.0
        shown = KDTree(pupil.child_at(pupil.release).apply(child.points))
        return min(float(np.mean(shown.query(t.pose.apply(child.points[:300]))[0])) for t in twins)

    if len(demonstrations) == 1:
        return demonstrations[0]
    return min(demonstrations, key=lambda one: sum(error(one, other) for other in demonstrations))


def _dense(fit: ShapeFit, spacing: float) -> Array:
    area = 20 * fit.points.var(axis=0).sum()
    return sample_surface(fit.local_mesh, int(np.clip(area / spacing**2, 2000, 30_000)))[0]


def _inserted(
    goal: Goal, skin: Array, obstacle: Obstacle, world_from_parent: Pose, shown_gap: float
) -> TransferredPlacement | None:
    points = goal.pose.apply(skin)
    slider = Slider(points, obstacle)
    # Start beyond the first place on the way in where the two come close, such as a peg's tip.
    past = (obstacle.points @ goal.outwards).max() - (points @ goal.outwards).min()
    stations = np.arange(past + HORIZON, 0, -HORIZON)
    meeting = next((s for s in stations if slider.gap(s * goal.outwards) < HORIZON), 0.0)
    distance = max(meeting + STAND_OFF, min(goal.lead_in, past + STAND_OFF))
    path = slider.slide(distance * goal.outwards, -goal.outwards, distance, KEEP_CLEAR, LEAST_CLEAR)
    if path[-1] @ goal.outwards > FALL_SHORT or np.linalg.norm(path[-1]) > 2 * FALL_SHORT:
        return None
    roomy = [k for k in range(1, 6) if slider.gap(path[-min(k, len(path))]) >= REST_CLEAR]
    path = path[: max(len(path) + 1 - min(roomy, default=1), 1)]
    # Let go no higher above the parent than the demonstrator did.
    rest = float(np.clip(shown_gap, REST_CLEAR, HORIZON))
    down = DOWN @ world_from_parent.rotation
    for _ in range(10):
        if (spare := slider.gap(path[-1]) - rest) < 0.0005:
            break
        path.append(path[-1] + down * min(spare, 0.005))
    if (
        goal.encircles
        and widest_opening(points + path[-1] - goal.pivot, goal.outwards) > 2 * CLOSED
    ):
        return None
    close = next((k for k, at in enumerate(path) if slider.gap(at) < HORIZON), len(path) - 1)
    far, near = (simplified(np.array(part), 0.001) for part in (path[: close + 1], path[close:]))
    poses = tuple(world_from_parent @ goal.pose.shifted(offset) for offset in [*far, *near[1:]])
    clearance = slider.gap(path[-1])
    return TransferredPlacement(poses, clearance, len(far), goal.moved(world_from_parent))


def warm_up() -> None:
    """Compile the insertion, or load it from numba's cache."""
    points = np.eye(3) / 100
    Slider(points[farthest_points(points, 2)], Obstacle(points)).gap(np.zeros(3))
