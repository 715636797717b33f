"""Chooses the side from which the tool faces a target, and where the base stands. Off the tick.

A servo only goes downhill, so this is what takes it round a table, and what knows that a target
is out of reach. Costs are in metres of driving.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.motion import ik
from sapwood.drivers.motion.collision import CollisionModel
from sapwood.drivers.motion.kinematics import POSE_TOLERANCE
from sapwood.drivers.motion.pbvs.body import Body, level_pose
from sapwood.drivers.motion.pbvs.floor_map import CLEARANCE, FloorMap
from sapwood.drivers.motion.pbvs.route import Route, offsets
from sapwood.drivers.motion.pbvs.whole_body import JOINT_INSET, LEAST_DEXTERITY
from sapwood.drivers.motion.solids import transform
from sapwood.perception.pose.stances import Side, Stance, stances

FAR, NEARER = 2.2, 1.5
"""Metres. A target beyond the first is too small to show its sides, so the base makes for the
second."""
SUPPORT = 0.2
"""The radius in metres of what a target is taken to stand on, whether or not that is seen."""
FINGERS = 0.03
"""Metres that the tool frame keeps from the target's box."""
RUN_IN = 0.6
"""Metres of straight driving that lead to a berth."""
STRETCH, ASIDE, FROM_ABOVE = 4.0, 1.5, 2.0
"""The cost of a metre off the best distance, of a squared radian between the base's heading and
the tool's, and of facing the top."""
LOYALTY = 0.6
"""What it is worth to keep the last plan's side, and its berth."""
MOST_TRIED = 400
GRASPING, HEADROOM, NO_GRASP = 0.65, 0.1, 10.0
"""To grasp: the best distance in lengths of the arm, the metres above the target that the tool
should reach, and the cost of a berth from which it cannot."""


@dataclass(frozen=True, slots=True, eq=False)
class Wish:
    """What `pbvs_approach` was asked for."""

    standoff: float
    tilt: float
    side: Side | None = None
    to_grasp: bool = False
    park: Pose | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    stance: Stance | None
    """None while the target is far away."""
    route: Route | None
    """None for an arm that stays where it is."""
    pointing: Array
    """The way that the tool is to point, in the world."""
    loyalty: float = LOYALTY
    """What it is worth to the next plan to keep this side."""


class Berthing:
    def __init__(
        self, body: Body, model: CollisionModel, q: Array, wish: Wish, target: Pose, corners: Array
    ) -> None:
        self._body, self._model, self._q, self._wish, self._target = body, model, q, wish, target
        self._centre, self._place = target.apply(corners.mean(axis=0)), q[body.wheels]
        self._top = float(target.apply(corners)[:, 2].max())
        self._floors = model.floors(q, body.stops(model))
        found = stances(target.rotation, corners, wish.standoff, wish.tilt, wish.side)
        self._stances = [stance for stance in found if stance.depth + FINGERS <= wish.standoff]
        if not self._stances:
            least = 100 * (min(stance.depth for stance in found) + FINGERS)
            reason = f"the standoff is from the target's centre, and must be {least:.1f} cm or more"
            raise Failure(reason, code="bad_command")
        self._refusal = ""

    def plan(self, last: Plan | None, far: bool, unseen: Array) -> Plan:
        """`far` says that the camera is a long way off. Raises `Failure`."""
        body = self._body
        if body.base is None:
            x, y, _ = self._centre - body.foot_at(self._q)
            for _, side in sorted(self._sides(math.atan2(y, x), last), key=lambda s: s[0]):
                if self._reaches(side, self._place):
                    return Plan(side, None, self._pointing(side))
            raise self._failure()
        angles = np.linspace(0, math.tau, 32, endpoint=False)
        ring = self._centre[:2] + SUPPORT * np.column_stack([np.cos(angles), np.sin(angles)])
        floor = FloorMap(self._model, body.base, self._place[:2], ring, unseen)
        far = far and math.dist(self._place[:2], self._centre[:2]) > FAR
        options = self._options(floor, last, far and not (last and last.stance))
        tried = 0
        for _, berth, stance in sorted(options, key=lambda option: option[0]):
            if berth is not self._place and not floor.fits(berth, self._clearance(berth, last)):
                continue
            if stance is None or self._reaches(stance, berth):
                pointing = self._pointing(stance) if stance else np.zeros(3)
                return Plan(stance, self._route(floor, berth, last), pointing)
            if (tried := tried + 1) == MOST_TRIED:
                break
        raise self._failure()

    def _options(
        self, floor: FloorMap, last: Plan | None, far: bool
    ) -> Iterator[tuple[float, Array, Stance | None]]:
        body, wish, here = self._body, self._wish, self._place
        if wish.park and not far:
            for cost, stance in self._sides(self._bearing(here), last):
                berth = self._parked(stance, wish.park)
                if math.isfinite(travel := self._travel(floor, berth)):
                    yield cost + travel, berth, stance
            return
        best = 0.7 * body.span + wish.standoff * math.cos(wish.tilt)
        best = GRASPING * body.span if wish.to_grasp else best
        grasping = self._grasping_range() if wish.to_grasp and not far else math.inf
        best = NEARER if far else best + body.foot[0]
        steps = np.array([0.0, 0.3]) if far else np.arange(-0.5, 0.55, 0.05)
        kept = last.route if last and last.stance else None
        headings = [*(self._bearing(here) + np.arange(0, math.tau, math.tau / 24))]
        for heading in headings + ([kept.berth[2]] if kept and not kept.arrived else []):
            direction = np.array([math.cos(heading), math.sin(heading)])
            loyal = kept and abs(math.remainder(heading - kept.berth[2], math.tau)) < 0.02
            sides = [(0.0, None)] if far else self._sides(heading, last)
            for step in steps:
                berth = np.append(self._centre[:2] - (best + step) * direction, heading)
                cost = self._travel(floor, berth) + STRETCH * abs(step) - LOYALTY / 2 * bool(loyal)
                cost += _beyond_grasping(best + step - grasping)
                yield from ((cost + more, berth, s) for more, s in sides if math.isfinite(cost))
        if not far:
            distance = math.dist(here[:2], self._centre[:2])
            cost = STRETCH * abs(distance - best) + _beyond_grasping(distance - grasping - 0.03)
            cost -= 2 * LOYALTY * bool(kept and kept.arrived)
            turn = math.remainder(self._bearing(here) - here[2], math.tau)
            for more, stance in self._sides(self._bearing(here), last):
                yield cost + more + ASIDE * turn**2, here, stance

    def _grasping_range(self) -> float:
        """The farthest from the base's centre that the tool can come down on the target."""
        body, limb = self._body, self._body.limb
        ranges = body.foot[0] + body.span * np.arange(0.2, 1.2, 0.02)
        goals = np.empty((len(ranges), 3, 4))
        goals[:, :, :3] = body.rotation(np.array([0, 0, -1.0]), np.array([1.0, 0, 0]))
        goals[:, 0, 3], goals[:, 1:, 3] = ranges, (0.0, self._top + HEADROOM)
        seeds = np.tile(limb.home, (len(ranges), 1))
        errors = ik.solutions(limb, body.skeleton.home, goals, seeds, JOINT_INSET)[1]
        return float(ranges[errors < POSE_TOLERANCE].max(initial=0.0)) - 0.05

    def _sides(self, heading: float, last: Plan | None) -> list[tuple[float, Stance]]:
        """For each side, its cost and the roll that keeps the hand upright."""
        ahead, sides = np.array([math.cos(heading), math.sin(heading), 1.0]), []
        upwards = ahead @ self._target.rotation
        for first in range(0, len(self._stances), 4):
            stance = max(
                self._stances[first : first + 4],
                key=lambda s: float(upwards @ s.target_from_tool.rotation @ self._body.up),
            )
            x, y, z = pointing = self._pointing(stance)
            turn = math.remainder(math.atan2(y, x) - heading, math.tau)
            cost = FROM_ABOVE if z < -0.94 else ASIDE * turn**2
            kept = last.loyalty if last and last.pointing @ pointing > 0.9 else 0.0
            sides.append((cost - kept, stance))
        return sides

    def _reaches(self, stance: Stance, berth: Array) -> bool:
        """Whether the arm has a good, free posture there, of the kind that it is in now."""
        body, limb, q = self._body, self._body.limb, self._q.copy()
        q[body.wheels] = berth
        goal, seed = self._target @ stance.target_from_tool, q[limb.chain]
        if body.mobile and berth is not self._place:
            seed[0] = limb.home[0]
        solved = ik.solutions(limb, q, transform(goal)[None], seed[None], 2 * JOINT_INSET)
        joints, error, jacobian = (part[0] for part in solved)
        q[limb.chain], spare = joints, 3.0 if body.mobile else 1.2
        if not error < POSE_TOLERANCE:
            refusal = self._refusal or ik.why_no_posture(limb, q, goal)
        elif body.dexterity(jacobian) < spare * LEAST_DEXTERITY:
            refusal = "it is at the edge of the arm's reach, or at a singularity"
        elif (short := self._model.gaps(q, self._floors) < self._floors).any():
            refusal = self._model.explain(int(short.argmax()))[0]
        else:
            return True
        self._refusal = self._refusal or refusal
        return False

    def _parked(self, stance: Stance, park: Pose) -> Array:
        x, y, z = self._pointing(stance)
        heading = math.atan2(y, x) if z > -0.94 else self._target.rpy[2]
        pose = level_pose(np.array([*self._centre[:2], heading])) @ park
        return np.array([pose.x, pose.y, pose.rpy[2]])

    def _travel(self, floor: FloorMap, berth: Array) -> float:
        if self._in_line(berth):
            return math.dist(berth[:2], self._place[:2])
        return float(floor.costs(_entry(berth))) + RUN_IN + 0.3

    def _in_line(self, berth: Array) -> bool:
        along, aside = offsets(self._place, berth)
        return abs(along) < RUN_IN + 0.15 and abs(aside) < 0.04 + 0.2 * abs(along)

    def _clearance(self, berth: Array, last: Plan | None) -> float:
        """Noise must not turn the base away from the berth that it is driving into."""
        kept = last and last.route and math.dist(berth[:2], last.route.berth[:2]) < 0.05
        return CLEARANCE * (0.7 if kept else 1.0)

    def _route(self, floor: FloorMap, berth: Array, last: Plan | None) -> Route:
        here, exact = self._place, self._wish.park is not None
        if berth is here or self._in_line(berth):
            askew = abs(math.remainder(berth[2] - here[2], math.tau))
            stays = bool(last and last.route and last.route.arrived) and askew < 0.03
            stays = berth is here or (stays and math.dist(berth[:2], here[:2]) < 0.045)
            return Route(berth, [], exact=exact, arrived=stays)
        corners = floor.way(_entry(berth))[1:]
        dx, dy = corners[0] - here[:2]
        if abs(math.remainder(math.atan2(dy, dx) - here[2], math.tau)) > 0.3:
            ahead = np.array([math.cos(here[2]), math.sin(here[2])])
            behind = here[:2] - np.outer(np.arange(0, 1.0, 0.05), ahead)
            room = np.minimum(floor.room(behind), floor.turning - CLEARANCE / 4)
            if (most := int(room.argmax())) > 0:
                return Route(berth, [behind[most] - 0.1 * ahead, *corners], True, exact)
        return Route(berth, corners, exact=exact)

    def _bearing(self, place: Array) -> float:
        return math.atan2(self._centre[1] - place[1], self._centre[0] - place[0])

    def _pointing(self, stance: Stance) -> Array:
        return self._target.rotation @ stance.target_from_tool.rotation[:, 2]

    def _failure(self) -> Failure:
        body, (x, y, z) = self._body, self._centre
        where = f"the target at ({x:.2f}, {y:.2f}, {z:.2f})"
        if not self._refusal:
            place = "where it is to park" if self._wish.park else "a place near enough"
            reason = f"{where} is out of reach: {body.base} has no clear way to {place}"
            return Failure(reason, code="unreachable")
        anywhere = f" from any place that {body.base} can get to" if body.base else ""
        reason = f"{body.limb.name} cannot face {where}{anywhere}: {self._refusal}"
        return Failure(reason, code="unreachable")


def _beyond_grasping(excess: float) -> float:
    """The range has some reach to spare, so a berth just beyond it is better than the rest."""
    return NO_GRASP * (1 + 10 * excess) if excess > 0 else 0.0


def _entry(berth: Array) -> Array:
    return np.asarray(berth[:2] - RUN_IN * np.array([math.cos(berth[2]), math.sin(berth[2])]))
