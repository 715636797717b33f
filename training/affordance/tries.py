"""Which interactions are tried. A random pull almost never works, so ground truth guides them.

A survey finds, for places along each handle and over each open part, the best way that works. It
teaches where to act, and what to propose. Exploration tries disturbed copies of those, and likely
looking grips anywhere in view. It teaches the critic.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec, rotation_from_rpy
from sapwood.perception.affordance.gripper_view import NARROWEST, WIDEST
from sapwood.perception.affordance.maps import ACTIONS, Action
from sapwood.perception.sampling import farthest_points
from sapwood.perception.shapes.articulated.furniture import Furniture
from sapwood.training.affordance.bench import HAND, Bench
from sapwood.training.affordance.grading import BY_THE_EDGE, grade, on_panel

TRY = np.dtype(
    [
        ("action", "i1"),
        ("part", "i1"),
        ("grade", "f4"),
        ("opening", "f4"),
        ("position", "f4", 3),
        ("rotation", "f4", (3, 3)),
    ]
)
"""`part` is the one that a survey aimed at, and -1 in exploration."""
Tries = NDArray[np.void]

DEPTH = 0.004
"""Metres by which the tool passes the middle of a handle."""
TILTS = [
    rotation_from_rpy(np.radians(angles))
    for angles in ((0, 0, 0), (0, 25, 0), (0, 0, 30), (0, 0, -30), (0, 50, 0), (0, -30, 0))
]
"""Other ways in, when the square one is blocked: from above, from the sides and from below."""
QUARTER = rotation_from_rpy((0, 0, np.pi / 2))


class Trier:
    def __init__(self, room: Furniture) -> None:
        self._room, self._bench = room, Bench(room)

    def one(self, action: Action, pose: Pose, opening: float, part: int = -1) -> Tries:
        outcome = self._bench.attempt(action, pose, opening, quick=True)
        score = grade(self._room, action, pose, outcome) if part in (-1, outcome.part) else 0.0
        row = ACTIONS.index(action), part, score, opening, pose.position, pose.rotation
        return np.array([row], TRY)

    def survey_pulls(self, spacing: float, around: Array, radius: float) -> Iterator[Tries]:
        """Along what lies within `radius` of a point, of every handle."""
        for index, part in enumerate(self._room.parts):
            if (handle := part.handle) is None:
                continue
            grip, room = part.motion(part.start) @ handle.grip, max(handle.length / 2 - 0.015, 0)
            square = grip.rotation * (1, -1, -1)
            rolls = [square]
            if handle.kind == "knob":
                rolls = _level_rolls(square[:, 2])
            opening = float(np.clip(handle.thickness + 0.038, NARROWEST, WIDEST))
            count = int(room / spacing + 0.5)
            for x in np.arange(-count, count + 1) * room / max(count, 1):
                if np.linalg.norm((middle := grip.apply((x, 0, 0))) - around) < radius:
                    yield self._best("pull", middle, DEPTH, rolls, opening, index)

    def survey_pushes(
        self, points: Array, labels: NDArray[np.int8], count: int, round_behind: bool = False
    ) -> Iterator[Tries]:
        """At `count` well-spread points of each open part.

        With `round_behind`, a point inside a door stands for the outer face over it.
        """
        for index, part in enumerate(self._room.parts):
            own = points[(labels - 1) // 2 == index]
            for point in own[farthest_points(own, count)] if part.start and len(own) else ():
                rolls, depth = _level_rolls(-part.opening_direction(point)), -HAND.tip_depth
                if round_behind and part.joint == "hinge":
                    depth += min(on_panel(part, part.motion(-part.start).apply(point))[0], 0)
                yield self._best("push", point, depth, rolls, 0.0, index)

    def disturbed(self, surveyed: Tries, count: int, rng: Generator) -> Iterator[Tries]:
        for row in rng.choice(surveyed, count) if len(surveyed) else ():
            action, size = ACTIONS[row["action"]], rng.uniform(0.2, 1.8)
            errors = rng.normal(0, size, 6) * (rng.random(6) < 0.65)
            shift = errors[:3] * (
                (0.012, 0.008, 0.008) if action == "pull" else (0.025, 0.025, 0.01)
            )
            turn = errors[3:] * (0.22, 0.22, 0.25 if action == "pull" else 1.0)
            pose = Pose(row["position"].astype(float), row["rotation"].astype(float))
            yield self.one(
                action, pose @ Pose(shift, rotation_from_rotvec(turn)), _gap(action, rng)
            )

    def blind(
        self, action: Action, points: Array, normals: Array, rng: Generator
    ) -> Iterator[Tries]:
        """Into the surface at each point, as a model that knew no better would."""
        for point, normal in zip(points, normals, strict=True):
            way = normal + rng.normal(0, rng.choice([0.05, 0.25, 0.7]), 3)
            rotation = _level_rolls(way / np.linalg.norm(way))[rng.integers(2)]
            roll = rng.normal(0, rng.choice([0.1, 1.0]))
            depth = rng.uniform(0.002, 0.025) if action == "pull" else -HAND.tip_depth
            pose = Pose(point, rotation) @ Pose.from_xyz_rpy((0, 0, depth), (0, 0, roll))
            yield self.one(action, pose, _gap(action, rng))

    def _best(
        self, action: Action, point: Array, depth: float, rolls: list[Array], gap: float, part: int
    ) -> Tries:
        """The first way in that works, or else the least bad."""
        tried, poor = [], BY_THE_EDGE if action == "pull" else 0
        for rotation in (tilt @ roll for tilt in TILTS for roll in rolls):
            tried.append(
                self.one(action, Pose(point + depth * rotation[:, 2], rotation), gap, part)
            )
            if tried[-1]["grade"][0] > poor:
                break
        return max(tried, key=lambda row: float(row["grade"][0]))


def joined(tries: Iterable[Tries]) -> Tries:
    return np.concatenate([np.zeros(0, TRY), *tries])


def _gap(action: Action, rng: Generator) -> float:
    return rng.uniform(NARROWEST, WIDEST) if action == "pull" else 0.0


def _level_rolls(approach: Array) -> list[Array]:
    """The tool along a direction, with its fingers closing level, and then a quarter turn on."""
    y = np.cross(approach, (0, 0, 1) if abs(approach[2]) < 0.99 else (1, 0, 0))
    y /= np.linalg.norm(y)
    level = np.column_stack([np.cross(y, approach), y, approach])
    return [level, level @ QUARTER]
