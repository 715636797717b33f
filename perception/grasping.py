"""Chooses antipodal grasps for a parallel gripper from a partial cloud."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rpy
from sapwood.perception import grasp_search as search
from sapwood.perception.cloud import Mask, SensedObject
from sapwood.perception.depth import hidden
from sapwood.perception.hand import FINGER, PALM, Hand
from sapwood.perception.solids import centre_of_mass, solid_of

FROM_ABOVE = (0.0,)
FROM_THE_SIDE = (math.radians(40), math.radians(80))
"""Angles between the approach and straight down."""
YAW_STEP = math.radians(15)
TABLE_CLEARANCE = 0.003
"""Metres that the hand stays above the surface."""
MAX_SKEW = 0.5
"""The friction that a grasp may rely on: the tangent of the angle between a side and its pad."""

UNSEEN_BULGE = 0.003
"""Metres by which a rounded side reaches past what a camera sees of it, edge-on."""
MAX_COST = 4.5
"""Beyond this a grasp, such as one on the tip of a corner, is not worth a try."""

# Each of these adds 1 to a grasp's cost.
COSTLY_SKEW = 0.6
COSTLY_ROUNDNESS = 0.007
"""Metres of mean gap between the pads and the sides, as at a corner."""
COSTLY_TWIST = 0.025
"""Metres from the centre of mass across the pads, where only their friction resists the weight."""
COSTLY_LEAN = 0.12
"""Metres from the centre of mass along the closing direction."""
FULL_CONTACT, FULL_DEPTH = 0.025, 0.04
"""Metres of pad against the sides, and of finger past the top, beyond which more is no better."""


@dataclass(frozen=True, slots=True, eq=False)
class Grasp:
    world_from_tool: Pose
    width: float
    """Of the object between the pads."""
    opening: float
    """Of the fingers on the way in."""
    depth: float
    """How far the fingertips reach past the object's near end."""
    cost: float

    def twins(self, nearest_to: Pose) -> list["Grasp"]:
        """This grasp and the one with the fingers swapped. The smaller turn comes first."""
        pose = self.world_from_tool
        flipped = replace(self, world_from_tool=Pose(pose.position, pose.rotation * (-1, -1, 1)))
        aligned = np.sum(pose.rotation[:, :2] * nearest_to.rotation[:, :2]) >= 0
        return [self, flipped] if aligned else [flipped, self]

    def route(self, clearance: float, lift: float) -> list[Pose]:
        """The start of the approach, the grasp, and the end of the lift."""
        pose = self.world_from_tool
        return [self.backed_off(clearance), pose, pose.shifted((0, 0, lift))]

    def backed_off(self, clearance: float) -> Pose:
        """Where the approach begins: the fingertips are `clearance` short of the object."""
        return self.world_from_tool.backed_off(self.depth + clearance)


def find_grasps(
    thing: SensedObject,
    neighbours: Array,
    hand: Hand,
    tilts: tuple[float, ...] = FROM_ABOVE,
    count: int = 12,
) -> list[Grasp]:
    """Up to `count` different grasps that clear the table and the `neighbours`, best first."""
    centre = centre_of_mass(thing)
    target = thing.cloud.points - centre
    if any(tilts):
        target = np.concatenate([target, solid_of(thing) - centre])
    reach = np.linalg.norm(target, axis=1).max() + 2 * hand.boxes[PALM, 1, 1]
    others = neighbours[np.linalg.norm(neighbours - centre, axis=1) < reach] - centre

    candidates = []
    for tilt in tilts:
        for yaw in thing.yaw + np.arange(0, math.tau if tilt else math.pi, YAW_STEP):
            axes = rotation_from_rpy((math.pi, tilt, yaw))
            floor = _floor(thing, centre, axes, hand)
            rows = search.pinches(target @ axes, others @ axes, hand.boxes, hand.stroke, floor)
            rows = rows[_sound(rows, tilt)]
            local = rows[:, :3] * (1, 1, -1) - (0, 0, hand.tip_depth)
            positions = local @ axes.T
            costs = _costs(rows, positions @ axes[:, 0] * axes[2, 2], hand) + tilt
            for index in np.argsort(costs)[: min(2 * count, np.sum(costs < MAX_COST))]:
                width, margin, depth = rows[index, [search.WIDTH, search.MARGIN, search.DEPTH]]
                pose = Pose(centre + positions[index], axes)
                candidates.append(Grasp(pose, width, width + 2 * margin, depth, costs[index]))
    return _varied(_wary_of_the_unseen(candidates, thing, hand), count)


def _floor(thing: SensedObject, centre: Array, axes: Array, hand: Hand) -> Array:
    """The plane, in the search's terms, of the lowest fingertips that keep the hand clear."""
    up = np.array([*np.negative(thing.surface.slope), 1.0]) @ axes
    corners = (hand.boxes - (0, 0, hand.tip_depth)) * up * (1, 0, 1)
    sag = corners.min(axis=1).sum(axis=1).min()
    spare = thing.surface.height_of(centre) + sag - TABLE_CLEARANCE
    floor: Array = np.array([up[0], up[1], spare]) / up[2]
    return floor


def _sound(rows: Array, tilt: float) -> Mask:
    """Which pinches face their pads, are deep enough, and allow for a bulge that was not seen."""
    square = rows[:, search.CONTACT] > rows[:, search.DEPTH] - UNSEEN_BULGE
    return (
        (rows[:, search.SKEW] <= MAX_SKEW)
        & (rows[:, search.DEPTH] >= (search.MIN_DEPTH if tilt else 0.0))
        & (square | (rows[:, search.MARGIN] >= UNSEEN_BULGE))
    )


def _costs(rows: Array, twist: Array, hand: Hand) -> Array:
    costs: Array = (
        rows[:, search.SKEW] / COSTLY_SKEW
        + rows[:, search.ROUNDNESS] / COSTLY_ROUNDNESS
        + np.abs(twist) / COSTLY_TWIST
        + np.abs(rows[:, search.Y]) / COSTLY_LEAN
        + (1 - rows[:, search.CONTACT] / FULL_CONTACT).clip(0)
        + (1 - rows[:, search.DEPTH] / FULL_DEPTH).clip(0)
        + 2 * (1 - rows[:, search.MARGIN] / search.MARGINS[0]) ** 3
        + 0.4 * rows[:, search.WIDTH] / hand.stroke
    )
    return costs


def _wary_of_the_unseen(grasps: list[Grasp], thing: SensedObject, hand: Hand) -> list[Grasp]:
    """Add to each cost the share of the fingertips that would be where no camera saw."""
    if not grasps or not thing.scans:
        return grasps
    positions = np.array([grasp.world_from_tool.position for grasp in grasps])
    axes = np.array([grasp.world_from_tool.rotation for grasp in grasps])
    out = np.array([grasp.opening + hand.boxes[FINGER, 1, 1] for grasp in grasps])[:, None] / 2
    tips = [
        positions + side * out * axes[:, :, 1] + depth * axes[:, :, 2]
        for side in (-1, 1)
        for depth in (hand.tip_depth - 0.005, hand.tip_depth - 0.02)
    ]
    unseen = hidden(np.concatenate(tips), thing.scans, slack=0.005).reshape(len(tips), -1)
    return [
        replace(grasp, cost=grasp.cost + share)
        for grasp, share in zip(grasps, unseen.mean(axis=0), strict=True)
    ]


def _varied(grasps: list[Grasp], count: int) -> list[Grasp]:
    """The best grasps, leaving out those that are within a centimetre of a better one."""
    chosen: list[Grasp] = []
    for grasp in sorted(grasps, key=lambda grasp: grasp.cost):
        pose = grasp.world_from_tool
        if all(
            np.abs(pose.position - other.world_from_tool.position).max() > 0.01
            or np.abs(pose.rotation - other.world_from_tool.rotation).max() > 1.2 * YAW_STEP
            for other in chosen
        ):
            chosen.append(grasp)
            if len(chosen) == count:
                break
    return chosen


def warm_up() -> None:
    """Compile the search."""
    boxes = np.tile([[0.0, 0.0, 0.0], [0.01, 0.01, 0.01]], (3, 1, 1))
    search.pinches(np.zeros((1, 3)), np.zeros((0, 3)), boxes, 0.08, np.zeros(3))
