"""The goal of wrapping a loose sheet over and round a cylinder, with a hand at each end.

The DeformerNet paper's goal is a ring as long as the sheet. Hands as large as ours cannot meet
under a ring, so this one is a loop whose two ends hang side by side. Between its middle (u = 0)
and a pinch (u = 1), the sheet has turned down by

    curl * (pi/2 * u + bulge * sin(pi * u)),

where `bulge` is that which closes the loop when `curl` is 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.perception.servoing.body import Grip, Pulls, Skin, SoftBody
from sapwood.perception.servoing.cylinders import Cylinder, coverage
from sapwood.perception.servoing.placed_goal import PlacedGoal, unit
from sapwood.perception.shapes.soft import solid

INSET = 0.018
"""Metres from each end of the sheet to its pinch."""
SEAM = 0.007
"""Metres between the two ends of a closed loop, which keeps the two hands' fingertips apart."""
NEAR_ENOUGH = 0.004
"""Metres of error below which no move is worth making with the hands so close."""
SLACK = 0.005
"""Metres between the top of the cylinder and the sheet."""
END_WEIGHT = 8.0
"""How much more the ends count than the middle, which rests on the cylinder as it will."""
FURTHEST = 0.5
"""Metres between the middles of a sheet and its cylinder."""
STEEPEST = math.radians(20)
"""Of the cylinder's axis."""
UNDER = 0.12
"""Metres that the hands need under the sheet's ends."""
HEADROOM = 0.075
"""Metres above the cylinder at which the sheet's ends are carried. Its middle sags."""
TAUT = 0.04
"""The share by which it is stretched meanwhile."""
CROWN = 0.008
"""Metres to each side of the sheet's middle that lie on top of the cylinder."""
BEARING, FRICTION = 0.1, 0.0005
"""The stiffnesses with which the cylinder holds a point up, and keeps it from sliding along, as
shares of the table's."""
STATIONS = np.linspace(0, 1.5, 91)


@dataclass(frozen=True, eq=False)
class CylinderGoal(PlacedGoal):
    cylinder: Cylinder
    curl: float = 1.0
    """From 0, flat over the cylinder, to 1, closed under it."""

    def place(self, rest: Array) -> Array:
        along, wide, high = self._local(rest).T
        out, down, angle = (np.interp(abs(along) / self._half, STATIONS, x) for x in self._profile)
        across = np.sign(along) * (out + high * np.sin(angle))
        up = self.cylinder.radius + SLACK + self.body.size[2] / 2 - down + high * np.cos(angle)
        return np.asarray(self.cylinder.centre + np.column_stack([across, wide, up]) @ self._axes)

    def importance(self, rest: Array) -> Array:
        return np.asarray(1 + END_WEIGHT * (self._local(rest)[:, 0] / self._half).clip(-1, 1) ** 6)

    def cost(self, skin: Skin) -> float:
        return max(self.error(skin), NEAR_ENOUGH)

    def pinches(self) -> list[list[Grip]]:
        frame = self.body.lattice.world_from_body
        bearings = np.outer((1, -1), frame.rotation[:, 0])
        return [[self.pinch(frame.position + self._half * way, way, 0.0) for way in bearings]]

    def way_over(self, grips: Sequence[Grip]) -> list[list[Pose]]:
        """The tools' poses that lift the sheet taut, carry it over the cylinder and lay it down."""
        flat = replace(self, curl=0.0)
        over = [flat.motion_at(grip.point) @ grip.start for grip in grips]
        middle = np.mean([pose.position for pose in over], axis=0)
        over = [p.shifted(TAUT * (p.position - middle) + np.array([0, 0, HEADROOM])) for p in over]
        back = (self.body.centre - middle) * (1, 1, 0)
        ends = [self.motion_at(grip.point) @ grip.start for grip in grips]
        return [[pose.shifted(back) for pose in over], over, ends]

    def pushes(self, nodes: Array) -> tuple[Skin, Pulls]:
        """How the cylinder bears on the sheet. Its top holds up the middle however far that has
        sunk, so that no step of a solver can pass through."""
        skin = self._underside.at(nodes)
        offsets = (skin.points - self.cylinder.centre) @ self._axes.T * (1, 0, 1)
        ways = offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
        local = self._local(skin.rest)
        crown = np.flatnonzero(abs(local[:, 0]) < CROWN)
        ways[crown] = 0, 0, 1
        gaps = self.cylinder.radius - (offsets * ways).sum(axis=1)
        rows = np.flatnonzero(gaps > 0)
        bearing = Pulls(rows, ways[rows] @ self._axes, gaps[rows], np.full(len(rows), BEARING))
        slips = local[crown, 1] - (skin.points[crown] - self.cylinder.centre) @ self._axes[1]
        along = np.tile(self._axes[1], (len(crown), 1))
        friction = Pulls(crown, along, slips, np.full(len(crown), FRICTION))
        return skin, Pulls.join([bearing, friction])

    @cached_property
    def _underside(self) -> Skin:
        skin = self.body.lattice.skin
        return skin[skin.normals[:, 2] < -0.5]

    @cached_property
    def _half(self) -> float:
        """From the sheet's middle to a pinch."""
        return float(self.body.size[0] / 2 - INSET)

    @cached_property
    def _axes(self) -> Array:
        """Across the cylinder, along it and up, turned as little as can be from the sheet's own."""
        axis = self.cylinder.axis
        axis = axis * np.copysign(1, axis @ self.body.lattice.world_from_body.rotation[:, 1])
        across = unit(np.cross(axis, (0, 0, 1)))
        return np.array([across, axis, np.cross(across, axis)])

    @cached_property
    def _profile(self) -> tuple[Array, Array, Array]:
        """At each station: how far out the sheet is, how far down, and its angle."""
        u, step = STATIONS.clip(0, 1), STATIONS[1] * self._half
        bulges = np.linspace(1.5, 0, 31)
        loops = np.pi / 2 * u + np.outer(bulges, np.sin(np.pi * u))
        ends = step * np.trapezoid(np.cos(loops))
        bulge = np.interp((SEAM + self.body.size[2]) / 2, ends, bulges)
        angles = self.curl * (np.pi / 2 * u + bulge * np.sin(np.pi * u))
        way = np.append(0, step * np.exp(0.5j * (angles[1:] + angles[:-1])).cumsum())
        return way.real, way.imag, angles

    def _local(self, rest: Array) -> Array:
        local = self.body.lattice.world_from_body.inverse().apply(rest)
        return np.asarray(local - (0, 0, self.body.size[2] / 2))


def cylinder_goal(body: SoftBody, cylinder: Cylinder, curl: float = 1.0) -> CylinderGoal:
    """Fails with `goal_far` or `bad_cylinder`."""
    if (gap := float(np.linalg.norm(cylinder.centre - body.centre))) > FURTHEST:
        raise Failure(f"{cylinder} is far from {body}: {100 * gap:.0f} cm away", code="goal_far")
    if abs(cylinder.axis[2]) > math.sin(STEEPEST):
        reason = f"{cylinder} slopes by more than {math.degrees(STEEPEST):.0f} degrees"
        raise Failure(reason, code="bad_cylinder")
    closed = CylinderGoal(body, cylinder)
    if closed._profile[0].max() - body.size[2] / 2 < 0.8 * cylinder.radius:
        raise Failure(f"{body} is too short to go round {cylinder}", code="bad_cylinder")
    if body.surface.height_of(closed.place(body.lattice.nodes)).min() < UNDER:
        raise Failure(f"{cylinder} is too low for hands to meet under it", code="bad_cylinder")
    return CylinderGoal(body, cylinder, curl)


def laid_over(body: SoftBody, goal: CylinderGoal, way: Sequence[Sequence[Pose]]) -> SoftBody:
    """What the model expects of a sheet that has gone that way, and now rests on the cylinder."""
    from sapwood.perception.servoing.planning import Planner

    for number, poses in enumerate(way, 1):
        if number == len(way):
            body = replace(body, lattice=replace(body.lattice, support=goal.pushes))
        now = Planner(body).imagine(poses)
        body = replace(body, grips=now.grips, balanced=now.balanced, nodes=now.nodes, skin=now.skin)
    return replace(body, way=(*body.way, *map(tuple, way)))


def seen_coverage(body: SoftBody, cylinder: Cylinder) -> float:
    """How much of a cylinder a body covers, as it was last seen."""
    shape = solid(body.lattice.nodes, body.lattice.tetrahedra.astype(np.int32))
    surface = shape.surface(body.nodes)
    return coverage(cylinder, surface.vertices[surface.faces])
