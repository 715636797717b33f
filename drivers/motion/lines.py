"""Straight lines for the tool of one arm, or of several in step, checked whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.motion import ik
from sapwood.drivers.motion.collision import EVERYTHING, GIVE, CollisionModel
from sapwood.drivers.motion.skeleton import Limb

TIGHT = 0.002
"""The metres that any path keeps from all that it did not begin nearer to."""

END_SLACK = 0.0001
"""Metres by which a line may end nearer than it began, since an arm stops that far off."""

LEAST_GAP = 0.0005
"""Metres from anything within which a line has no such slack, as many short ones would add up."""

Waypoints = Sequence[Sequence[Pose]]
"""For each waypoint, a pose for each arm."""


@dataclass(frozen=True, slots=True)
class Stop:
    """Why a path cannot go on."""

    reason: str
    code: str
    by_hand: bool = False
    """Whether a hand meets the surroundings, as it would in any posture."""


@dataclass(frozen=True, slots=True, eq=False)
class Lines:
    path: Array
    """The cell's postures, as far as they are free."""
    stop: Stop | None = None


def follow_lines(
    model: CollisionModel,
    limbs: Sequence[Limb],
    q: Array,
    waypoints: Waypoints,
    ignore: Mapping[str, frozenset[str]],
) -> Lines:
    if not waypoints:
        return Lines(q[None])
    stages = list(pairwise([[limb.pose_at(q) for limb in limbs], *waypoints]))
    steps = [max(map(ik.steps_between, *stage)) for stage in stages]
    path, stop = np.repeat(q[None], sum(steps) + 1, axis=0), None
    for k, limb in enumerate(limbs):
        pieces = [ik.line(a[k], b[k], n) for (a, b), n in zip(stages, steps, strict=True)]
        joints, cause = ik.trace(limb, q, np.concatenate(pieces))
        if len(joints) < len(path):
            path, stop = path[: len(joints)], Stop(cause, "unreachable")
        path[:, limb.chain] = joints[: len(path)]
    if len(path) > 1:
        margins = model.margins(TIGHT, ignore)
        place, pair = model.sweep(path, margins, model.floors(q, margins))
        if pair < 0:
            travel = max(limb.pose_at(q).distance_to(limb.pose_at(path[-1]))[0] for limb in limbs)
            place, pair = len(path) - 2, _ends_nearer(model, path, margins, travel)
        if pair >= 0:
            mover, other = model.sides(pair)
            reason, code = model.explain(pair)
            by_hand = bool(mover.hand_of) and other.frame == 0 and code == "collision"
            path, stop = path[: int(place) + 1], Stop(reason, code, by_hand)
    return Lines(path, stop)


def _ends_nearer(model: CollisionModel, path: Array, margins: Array, travel: float) -> int:
    """A pair that uses its give to get nearer, which move after move would end in contact, or -1.

    Clouds and meshes are rough, so a tool that slides past one may end nearer, but never touching.
    If it began touching, it may not spend most of its `travel` on going deeper.
    """
    before, after = model.gaps(path[0], margins), model.gaps(path[-1], margins)
    slack = np.where(model.pairs["give"] == GIVE, END_SLACK, np.inf)
    slack = np.where(after < LEAST_GAP, np.minimum(slack, (before < 0) * travel / 2), slack)
    nearer = np.flatnonzero(after < before - slack - 1e-6)
    return int(nearer[0]) if len(nearer) else -1


def checked_lines(
    model: CollisionModel,
    limbs: Sequence[Limb],
    q: Array,
    waypoints: Waypoints,
    ignore: Mapping[str, frozenset[str]],
    guarded: bool,
) -> tuple[Array, Failure | None]:
    """The whole path, or else a `Failure` is raised.

    A guarded move that is expected to touch something need be possible only as far as that. Its
    path comes with the failure to raise should the arm get to its end without having touched.
    """
    for poses in waypoints:
        for limb, pose in zip(limbs, poses, strict=True):
            ik.check_pose(limb, q, pose)
    lines = follow_lines(model, limbs, q, waypoints, ignore)
    touches = guarded and lines.stop is not None and lines.stop.by_hand
    if touches:
        anything = {name: names | {EVERYTHING} for name, names in ignore.items()}
        free, lines = len(lines.path), follow_lines(model, limbs, q, waypoints, anything)
        touches = len(lines.path) > free
    if lines.stop is None:
        return lines.path, None
    positions = limbs[0].along(lines.path)[0][:, :, 3]
    distance = np.linalg.norm(np.diff(positions, axis=0), axis=1).sum()
    failure = Failure(
        f"{' and '.join(limb.name for limb in limbs)} cannot move straight to "
        f"{waypoints[-1][0]}: after {distance * 100:.1f} cm, {lines.stop.reason}",
        code=lines.stop.code,
    )
    if not touches:
        raise failure
    return lines.path, failure
