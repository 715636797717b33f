"""An arm's moves: planned off the tick from a snapshot, then followed on it."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.core.resources import Resource
from sapwood.core.tasks import offload, rng
from sapwood.core.validation import suggest
from sapwood.drivers.cell import NamedPose
from sapwood.drivers.devices.targets import Course, Joints, Reach, Target
from sapwood.drivers.devices.world import World
from sapwood.drivers.motion.arm_control import ArmControl
from sapwood.drivers.motion.collision import EVERYTHING, CollisionModel, Scenery
from sapwood.drivers.motion.compliance import CONTACT_SPEED, comply, relieve
from sapwood.drivers.motion.control import Command, check_speed, come_to_rest, ending_at_rest
from sapwood.drivers.motion.follower import Follower
from sapwood.drivers.motion.ik import check_pose
from sapwood.drivers.motion.lines import Waypoints, checked_lines, follow_lines
from sapwood.drivers.motion.planner import Planner
from sapwood.drivers.motion.servo import as_twist, rates_for, servo_together
from sapwood.drivers.motion.trajectory import Leg, legs_of

LATENCY = 0.02
"""The simulated seconds that planning takes."""


class ArmMoves:
    def __init__(
        self, control: ArmControl, poses: Mapping[str, NamedPose], scenery: Scenery, world: World
    ) -> None:
        self.control, self._poses = control, poses
        self.scenery, self.world = scenery, world

    def known_model(self) -> CollisionModel | None:
        """The world's collision model, unless a new shape has yet to be taken in."""
        items = self.world.items
        return self.scenery.model(items) if self.scenery.knows(items) else None

    def pose_of(self, target: Target) -> Pose:
        goal, limb = self._goal(target), self.control.limb
        if isinstance(goal, Pose):
            return goal
        return limb.pose_at(limb.with_joints(self.control.posture.q, goal))

    async def move_to(
        self,
        device: Resource,
        target: Target | Array | Sequence[float],
        speed: float | None,
        ignore: frozenset[str],
        berth: float,
    ) -> None:
        check_speed(speed)
        goal, control = self._goal(target), self.control
        await self._prepare([control])
        await relieve(device, control, ignore)
        items, q = self.world.items, control.posture.q.copy()

        def plan() -> list[Leg]:
            planner = Planner(self.scenery.model(items), control.limb, q, ignore, berth=berth)
            if isinstance(goal, Pose):
                corners = planner.to_pose(goal, rng())
            else:
                corners = planner.to_joints(goal, rng())
            edges = (np.array(corners[k : k + 2]) for k in range(len(corners) - 1))
            return [leg for edge in edges for leg in legs_of([control.limb], edge, speed)]

        await Follower([device], [control], ignore).follow(await offload(plan, latency=LATENCY))

    async def follow(
        self,
        device: Resource,
        poses: Sequence[Pose],
        speed: float | None,
        until_force: float | None,
        ignore: frozenset[str],
    ) -> bool:
        waypoints = [[pose] for pose in poses]
        return await self.lines([device], [self.control], waypoints, speed, until_force, ignore)

    async def lines(
        self,
        devices: Sequence[Resource],
        controls: Sequence[ArmControl],
        waypoints: Waypoints,
        speed: float | None,
        until_force: float | None,
        ignore: frozenset[str],
    ) -> bool:
        """Take the tools of several arms of this cell through their poses, in step."""
        check_speed(speed)
        guarded = until_force is not None
        if until_force is not None and not until_force > 0:
            raise Failure(f"until_force must be above zero, not {until_force}", "bad_command")
        await self._prepare(controls)
        items, q = self.world.items, self.control.posture.q.copy()
        limbs, ignored = [c.limb for c in controls], {c.name: ignore for c in controls}

        def plan() -> tuple[list[Leg], Failure | None]:
            model = self.scenery.model(items)
            path, failure = checked_lines(model, limbs, q, waypoints, ignored, guarded)
            return legs_of(limbs, path, speed or (CONTACT_SPEED if guarded else None)), failure

        legs, failure = await offload(plan, latency=LATENCY)
        if until_force is None:
            return await Follower(devices, controls, ignore).follow(legs)
        feeler = _feeler(self.control, until_force)
        touched = await Follower(devices, controls, ignore | {EVERYTHING}, feeler).follow(legs)
        if failure is not None and not touched:
            raise failure
        return touched

    def servo(self, twist: ArrayLike, ignore: frozenset[str]) -> None:
        control = self.control
        control.pending = None
        control.request(Command(rates_for(control, as_twist(twist, control.name)), ignore))

    servo_together = staticmethod(servo_together)

    async def comply(
        self,
        device: Resource,
        target: Pose | Callable[[], Pose],
        stiffness: tuple[float, float],
        speed: float | None,
        duration: float | None,
        until: Callable[[], bool] | None,
        ignore: frozenset[str],
    ) -> None:
        def finished(seconds: float) -> bool:
            return (duration is not None and not seconds < duration) or bool(until and until())

        check_speed(speed)
        speed = speed or CONTACT_SPEED
        ending = None if duration is None and until is None else finished
        goal = target if callable(target) else lambda: target
        await self._prepare([self.control])
        pulling = comply(device, self.control, goal, stiffness, speed, ending, ignore)
        await ending_at_rest([self.control], pulling)

    async def reachable(
        self,
        routes: Sequence[Sequence[Pose]],
        opening: float | Sequence[float] | None,
        ignore: frozenset[str],
        holding: tuple[str, Pose] | None,
        without: str | None,
        first: int | None,
        clearance: float,
    ) -> list[Reach]:
        limb, items, q = self.control.limb, self.world.items, self.control.posture.q.copy()
        if holding is not None and holding[0] not in items:
            raise Failure(f"The world has no shape called '{holding[0]}'", code="unknown_shape")
        widths = [None] * len(routes) if opening is None else np.broadcast_to(opening, len(routes))
        if opening is not None and not np.isfinite(opening).all():
            raise Failure(f"An opening must be finite, not {opening}", code="bad_command")

        def screen() -> list[Reach]:
            if without is not None:
                model = self.scenery.without(items, without)
            elif holding is None:
                model = self.scenery.model(items)
            else:
                model = self.scenery.supposing(items, holding[0], limb.name, holding[1])
            planner = Planner(model, limb, q, ignore, clearance)
            reaches: list[Reach] = []
            for route, width in zip(routes, widths, strict=True):
                if first is not None and sum(map(bool, reaches)) >= first:
                    break
                if width is not None and len(limb.fingers):
                    q[limb.fingers] = np.clip(width / 2, 0, limb.joints["upper"][limb.fingers])
                reaches.append(planner.reach(route))
            return reaches

        return await offload(screen, latency=LATENCY)

    async def line_is_free(self, target: Pose, ignore: frozenset[str]) -> bool:
        limb, items, q = self.control.limb, self.world.items, self.control.posture.q.copy()
        check_pose(limb, q, target)

        def free() -> bool:
            model = self.scenery.model(items)
            return follow_lines(model, [limb], q, [[target]], {limb.name: ignore}).stop is None

        return await offload(free, latency=LATENCY)

    async def how_far(
        self, courses: Sequence[Course], ignore: frozenset[str], moving: str | None, carried: bool
    ) -> list[Reach]:
        limb, items, q = self.control.limb, self.world.items, self.control.posture.q.copy()

        def screen() -> list[Reach]:
            planner = Planner(self.scenery.model(items), limb, q, frozenset())
            later = planner.model if moving is None else self.scenery.without(items, moving)
            reaches: list[Reach] = []
            for course in courses:
                if carried and moving is not None:
                    later = self.scenery.supposing(items, moving, limb.name, course.route[-1])
                reaches.append(planner.furthest(course, later, ignore))
                if reaches[-1] and reaches[-1].progress == 1:
                    break
            return reaches

        return await offload(screen, latency=LATENCY)

    async def _prepare(self, controls: Sequence[ArmControl]) -> None:
        for control in controls:
            control.set_freedrive(False)
        await come_to_rest(controls)

    def _goal(self, target: Target | Array | Sequence[float]) -> Pose | Array:
        name = self.control.name
        if isinstance(target, str):
            if target not in self._poses:
                hint = suggest(target, list(self._poses))
                raise Failure(f"{name} has no pose called '{target}'. {hint}", code="bad_command")
            return self._poses[target].pose or np.array(self._poses[target].joints, float)
        if isinstance(target, Pose):
            return target
        joints = np.array(target.joints if isinstance(target, Joints) else target, float)
        if joints.shape != self.control.chain.shape or not np.isfinite(joints).all():
            count = len(self.control.chain)
            reason = f"{name} needs {count} finite joint angles, not {joints.tolist()}"
            raise Failure(reason, code="bad_command")
        return joints


def _feeler(control: ArmControl, until_force: float) -> Callable[[Array], bool]:
    """Tells when the force against the tool's motion has grown by so much since the start."""
    resting, heading, dof = control.tool_wrench()[:3], np.zeros(3), len(control.chain)

    def touched(step: Array) -> bool:
        motion = control.jacobian()[:3] @ step[:dof]
        if (length := math.hypot(*motion)) > 1e-9:
            heading[:] = motion / length
        force = control.tool_wrench()[:3]
        growth = float((resting - force) @ heading)
        # A push from the side counts too, but the easing of a load that it began with does not.
        return max(growth, math.hypot(*force) - math.hypot(*resting)) >= until_force

    return touched
