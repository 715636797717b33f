"""The goal of having all of a clamped sheet on one side of a plane.

As in the DeformerNet paper, the networks are shown the sheet folded up along the plane. The
elastic model is asked only for what matters: that no point be on the wrong side, and that the
sheet be bent rather than stretched.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.servoing.body import Grip, Pulls, ShapeAction, Skin, SoftBody
from sapwood.perception.servoing.placed_goal import (
    PULLED,
    PlacedGoal,
    clamp_of,
    require_metres,
    unit,
)

CLEAR = 0.012
"""Metres past the plane at which a point has no error."""
AIMED = 0.017
"""Metres past the plane to which points are pulled."""
TETHER = 1.0
"""How much stretching the sheet counts for, beside falling short of the plane."""
FOLD_RADIUS = 0.04
"""Metres."""
INSET = 0.02
"""Metres from the sheet's free edge to the pinch."""
MOST_TURN = math.radians(60)
"""How far the hand is expected to turn with the fold."""
LEANS = np.radians([25, 10, 0])
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class PlaneGoal(PlacedGoal):
    point: Array
    normal: Array
    """Of unit length, towards the side where the sheet is to be."""

    def heights(self, points: Array) -> Array:
        """How far points are past the plane."""
        return np.asarray((points - self.point) @ self.normal)

    def error(self, skin: Skin) -> float:
        """By how much the worst point falls short of being `CLEAR` of the plane."""
        return max(CLEAR - float(self.heights(skin.points).min()), 0.0)

    def pulls(self, skin: Skin) -> Pulls:
        gaps = AIMED - self.heights(skin.points)
        rows = np.argsort(-gaps)[: len(skin) // 4]
        short = gaps[rows] > 0
        directions = np.tile(self.normal, (len(rows), 1))
        past = Pulls(rows, directions, gaps[rows] * short, short / max(short.sum(), 1))
        return Pulls.join([past, *(_tether(skin, corner) for corner in self._corners)])

    def place(self, rest: Array) -> Array:
        """The sheet runs along the table, round a bend, and up beside the plane."""
        outward, angle = self._outward, math.acos(self.normal[2])
        centre = self.body.centre
        crease = (self.heights(centre) - AIMED) / max(math.sin(angle), 1e-6)
        beyond = (rest - centre) @ outward - crease + FOLD_RADIUS * math.tan(min(angle / 2, 1.1))
        beyond, radius = beyond.clip(0), FOLD_RADIUS - (rest[:, 2] - centre[2])
        turn = np.minimum(beyond / FOLD_RADIUS, angle)
        straight = beyond - FOLD_RADIUS * turn
        out = radius * np.sin(turn) + straight * np.cos(turn) - beyond
        up = radius * (1 - np.cos(turn)) + straight * np.sin(turn)
        return np.asarray(rest + np.outer(out, outward) + np.outer(up, UP))

    def pinches(self) -> list[list[Grip]]:
        """At the free edge, towards the corner that has furthest to go."""
        nodes, outward = self.body.lattice.nodes, self._outward
        away = unit((self.body.centre - clamp_of(self.body)) * (1, 1, 0))
        edge = nodes[nodes @ away > (nodes @ away).max() - INSET]
        aside = np.cross(UP, away)
        near = (
            edge.mean(axis=0)
            - INSET * away
            + 0.3 * np.ptp(edge @ aside) * (outward @ aside) * aside
        )
        angle = min(math.acos(self.normal[2]), MOST_TURN)
        turn = rotation_from_rotvec(angle * np.cross(outward, UP))
        grips = [self.pinch(near, outward, lean) for lean in LEANS]
        end = self.place(grips[0].point[None])[0]
        return [[replace(g, aim=Pose(end, turn @ g.start.rotation))] for g in grips]

    @property
    def _outward(self) -> Array:
        return unit(-self.normal * (1, 1, 0))

    @cached_property
    def _corners(self) -> Array:
        """The two ends of the clamp."""
        held = self.body.lattice.nodes[self.body.lattice.pinned]
        along = held @ np.cross(UP, self.body.centre - clamp_of(self.body))
        return held[[along.argmin(), along.argmax()]]


def _tether(skin: Skin, anchor: Array) -> Pulls:
    """Pulls on the points that are further from an anchor than they were at rest."""
    rows = np.arange(0, len(skin), len(skin) // PULLED + 1)
    now, rest = (np.linalg.norm(x[rows] - anchor, axis=1) for x in (skin.points, skin.rest))
    excess = (now - rest).clip(0)
    directions = (anchor - skin.points[rows]) / np.maximum(now, 1e-9)[:, None]
    return Pulls(rows, directions, excess, (excess > 0) * TETHER / len(rows))


def peeling(body: SoftBody, angle: float) -> ShapeAction:
    """The action that swings a sheet's grips up about its clamp. Fails with `no_clamp`."""
    hinge, here = clamp_of(body), body.staying
    turn = rotation_from_rotvec(angle * unit(np.cross(body.centre - hinge, UP)))
    swing = Pose.about(hinge, turn)
    return ShapeAction(here.arms, here.starts, tuple(swing @ pose for pose in here.starts))


def plane_goal(body: SoftBody, point: Array, normal: Array) -> PlaneGoal:
    """Fails with `goal_units`, `no_clamp` or `impassable_plane`."""
    require_metres(point, body, "the plane's point")
    goal = PlaneGoal(body, point, unit(normal))
    held = float(goal.heights(body.lattice.nodes[body.lattice.pinned]).min(initial=np.inf))
    x, y, _ = clamp_of(body)
    if held < CLEAR:
        where = "on the wrong side of it" if held < 0 else f"only {1000 * held:.0f} mm from it"
        reason = f"{body} cannot pass the plane: its clamp at ({x:.2f}, {y:.2f}) is {where}"
        raise Failure(f"{reason}. The normal points to where it is to go", "impassable_plane")
    return goal
