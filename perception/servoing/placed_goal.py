"""Goals that say where each piece of a body's material belongs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, nearest_rotation, rotation_from_rotvec
from sapwood.core.units import Point
from sapwood.perception.servoing.body import Grip, Pulls, ShapeGoal, Skin, SoftBody
from sapwood.perception.servoing.hands import DOWN, pinch_point

PULLED = 200
"""About how many points of a skin are pulled."""
LARGEST_CELL = 5.0
"""Metres from a body beyond which a goal's numbers are taken not to be in metres."""
PATCH = 0.03
"""Metres round a pinch within which the material moves as one."""


@dataclass(frozen=True, eq=False)
class PlacedGoal(ShapeGoal):
    """A new kind defines `place` and `pinches`, and may refine `importance`."""

    body: SoftBody
    """As it was found."""

    def place(self, rest: Array) -> Array:
        """Where the material that was found at these points should go."""
        raise NotImplementedError

    def pinches(self) -> list[list[Grip]]:
        """Ways to take hold of the body for this goal, the best first."""
        raise NotImplementedError

    def importance(self, rest: Array) -> Array:
        return np.ones(len(rest))

    def pulls(self, skin: Skin) -> Pulls:
        rows = np.arange(0, len(skin), len(skin) // PULLED + 1)
        weights = self.importance(skin.rest[rows])
        pulls = Pulls.towards(skin, rows, self.place(skin.rest[rows]))
        return replace(pulls, weights=(weights / weights.sum()).repeat(3))

    def cloud(self, body: SoftBody) -> Array:
        return self.place(body.skin.rest[body.skin.seen])

    def motion_at(self, point: Array) -> Pose:
        """The rigid motion that takes the material round a point to its place."""
        offsets = PATCH / 2 * np.vstack([np.eye(3), -np.eye(3)])
        placed = self.place(point + offsets)
        rotation = nearest_rotation((placed - placed.mean(axis=0)).T @ offsets)
        return Pose(placed.mean(axis=0) - rotation @ point, rotation)

    def pinch(self, near: Array, bearing: Array, lean: float) -> Grip:
        """On top of the body. The hand leans towards a level `bearing`, and closes across it."""
        from sapwood.perception.servoing.planning import top_point

        point = pinch_point(top_point(self.body, near), self.body.surface)
        turn = rotation_from_rotvec((0, 0, math.atan2(bearing[1], bearing[0])))
        start = Pose(point, turn @ rotation_from_rotvec((0, lean, 0)) @ DOWN)
        return Grip("", start, start, point)


def clamp_of(body: SoftBody) -> Point:
    """The middle of what is held fast. Fails with `no_clamp`."""
    if not body.lattice.pinned.any():
        raise Failure(f"no side of {body} is held fast: use `find_clamp` first", code="no_clamp")
    return np.asarray(body.lattice.nodes[body.lattice.pinned].mean(axis=0))


def require_metres(points: Array, body: SoftBody, what: str) -> None:
    """Fails with `goal_units`."""
    if (gap := float(np.linalg.norm(points - body.centre, axis=-1).max())) > LARGEST_CELL:
        reason = f"{what} is {gap:.0f} m from {body}, so it seems not to be in metres"
        raise Failure(f"{reason}. Write its numbers with units, such as 550 mm", "goal_units")


def unit(vector: Array) -> Array:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
