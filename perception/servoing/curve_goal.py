"""The goal of laying two clamped tubes along one space curve, so that their free ends meet."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, rotation_from_rotvec
from sapwood.perception.cloud import Mask
from sapwood.perception.servoing.body import Grip, SoftBody
from sapwood.perception.servoing.curves import lengths_along, smoothed, split
from sapwood.perception.servoing.placed_goal import PlacedGoal, clamp_of, require_metres, unit

INSET = 0.045
"""Metres from a tube's free end to the pinch, which leaves room for the other hand."""
LEANS = np.radians([25, 35, 15])
"""Away from the free end, for the same reason."""
END_LENGTH, END_WEIGHT = 0.02, 40.0
"""The metres of the free end that count for more than the rest, and by how much."""
LENGTH_RATIOS = (0.85, 1.12)
"""The least and most that a curve's length may be of the tubes'."""
NEAR_CLAMP = 0.05
"""Metres within which a curve must begin and end at the clamps."""


@dataclass(frozen=True, eq=False)
class CurveGoal(PlacedGoal):
    """One tube's part. The tube bends to the curve without twisting."""

    curve: Array
    """Evenly spaced, from the clamp to where the free end is to be."""

    def place(self, rest: Array) -> Array:
        start, tip = backbone(self.body)
        shares = self._shares(rest)
        steps = shares * (len(self.curve) - 1)
        rows = np.rint(steps).astype(int).clip(0, len(self.curve) - 1)
        offsets = rest - start - np.outer(rows / (len(self.curve) - 1), tip - start)
        return np.asarray(self.curve[rows] + (self._turns[rows] @ offsets[:, :, None])[:, :, 0])

    def importance(self, rest: Array) -> Array:
        to_go = (1 - self._shares(rest)).clip(0) * self.body.size[0]
        return np.asarray(1 + END_WEIGHT * np.exp(-to_go / END_LENGTH))

    def pinches(self) -> list[list[Grip]]:
        start, tip = backbone(self.body)
        back = unit(start - tip)
        grips = [self.pinch(tip + INSET * back, back, lean) for lean in LEANS]
        return [[replace(grip, aim=self.motion_at(grip.point) @ grip.start)] for grip in grips]

    def _shares(self, rest: Array) -> Array:
        start, tip = backbone(self.body)
        return np.asarray((rest - start) @ (tip - start) / np.square(tip - start).sum())

    @cached_property
    def _turns(self) -> Array:
        """At each point of the curve, the rotation of the tube's section."""
        start, tip = backbone(self.body)
        last, turns = unit(tip - start), [np.eye(3)]
        tangents = np.gradient(self.curve, axis=0)
        for tangent in tangents / np.linalg.norm(tangents, axis=1, keepdims=True):
            axis = np.cross(last, tangent)
            angle = np.arctan2(np.linalg.norm(axis), last @ tangent)
            turns.append(rotation_from_rotvec(angle * unit(axis)) @ turns[-1])
            last = tangent
        return np.array(turns[1:])


def backbone(tube: SoftBody) -> tuple[Array, Array]:
    """The middles of a tube's clamped end and of its free end, as it was found."""
    held, free = (tube.lattice.nodes[rows].mean(axis=0) for rows in _ends(tube))
    return held, free


def free_end(tube: SoftBody) -> Array:
    """The middle of a tube's free end, as it was last seen."""
    return np.asarray(tube.nodes[_ends(tube)[1]].mean(axis=0))


def curve_goals(first: SoftBody, second: SoftBody, points: Array) -> tuple[CurveGoal, CurveGoal]:
    """Fails with `goal_units`, `not_seen`, `no_clamp`, `goal_far` or `bad_curve`."""
    require_metres(points, first, "the curve")
    if lengths_along(points)[-1] < NEAR_CLAMP:
        raise Failure("the curve has next to no length: it must join two clamps", "bad_curve")
    if np.linalg.norm(first.centre - second.centre) < first.size[1] / 2:
        raise Failure(f"two tubes are needed, but the curve's ends are both by {first}", "not_seen")
    curve, tubes = smoothed(points), (first, second)
    for tube, end in zip(tubes, curve[[0, -1]], strict=True):
        if (gap := float(np.linalg.norm(backbone(tube)[0] - end))) > NEAR_CLAMP:
            reason = f"the curve ends {100 * gap:.0f} cm from the clamp of {tube}"
            raise Failure(f"{reason}. It must be in the cell's world frame", code="goal_far")
    length, both = lengths_along(curve)[-1], first.size[0] + second.size[0]
    if not LENGTH_RATIOS[0] < length / both < LENGTH_RATIOS[1]:
        word = "longer" if length > both else "shorter"
        reason = f"the curve is {word} than the tubes: {100 * length:.0f} cm, not {100 * both:.0f}"
        raise Failure(reason, code="bad_curve")
    if (depth := -float(first.surface.height_of(curve).min())) > first.size[2] / 4:
        raise Failure(f"the curve goes {1000 * depth:.0f} mm under the table", code="bad_curve")
    near, far = split(curve, first.size[0] / both)
    return CurveGoal(first, near), CurveGoal(second, far)


def _ends(tube: SoftBody) -> tuple[Mask, Mask]:
    """Which nodes are on the clamped end, and which on the free one."""
    axis = tube.lattice.world_from_body.rotation[:, 0]
    along = tube.lattice.nodes @ axis
    if clamp_of(tube) @ axis > along.mean():
        along = -along
    return along < along.min() + 0.002, along > along.max() - 0.002
