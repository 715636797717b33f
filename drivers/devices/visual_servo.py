"""An arm, and perhaps its base, servoing to a target as one body. Import it inside a skill."""

import math
from dataclasses import replace

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.core.tasks import offload, require, stamp
from sapwood.drivers.devices.arm import Arm
from sapwood.drivers.devices.base import Base
from sapwood.drivers.devices.camera import Camera
from sapwood.drivers.motion.pbvs.berthing import Berthing, Plan, Wish
from sapwood.drivers.motion.pbvs.body import Body
from sapwood.drivers.motion.pbvs.controller import Controller
from sapwood.drivers.motion.pbvs.guidance import Aim
from sapwood.drivers.motion.pbvs.whole_body import View
from sapwood.perception.pose.following import TargetFilter

__all__ = ["VisualServo", "Wish"]

CLEAR_SIGHT = 1.5
"""Metres from a camera within which a target's orientation is good enough to plan on."""
PLANNING_LATENCY = 0.05
"""Simulated seconds."""
CAUGHT_UP, LEFT_BEHIND = 0.01, 0.15
"""The tool keeps up with its goal from when it is within the first of these metres, at a berth,
until it is beyond the second. Meanwhile the base moves gently, and the side stays the same."""
STAUNCH = 5.0
"""The metres of driving that keeping that side is worth."""


class VisualServo:
    """Made inside a skill, from devices that it holds. A `camera` on them keeps the target in view.

    `replan` now and then, and `step` in every tick.
    """

    def __init__(self, arm: Arm, base: Base | None, camera: Camera | None, wish: Wish) -> None:
        self._arm, self._base, self._wish = arm, base, wish
        control = arm._control
        self._posture, self._moves = control.posture, arm._moves
        body = self._body = Body(control.posture.skeleton, arm.name, base.name if base else None)
        if base and body.limb.joints[body.limb.chain[0]]["parent"] != body.wheels[-1] + 1:
            raise Failure(f"{arm.name} is not on {base.name}", code="bad_command")
        aboard = camera and camera.mounted_on in {arm.name, base.name if base else arm.name}
        view = View.of(body, camera.name, camera.intrinsics) if camera and aboard else None
        self._controller = Controller(body, control, base._control if base else None, view)
        self._model = self._moves.known_model()
        self._plan: Plan | None = None
        self._keeping_up = False
        self.goal: Pose | None = None
        """Where the tool should be in this tick, once that has been chosen."""
        self.error = (math.inf, math.inf)
        """How far the tool is from that, and by what angle."""

    @property
    def berthed(self) -> bool:
        """Whether the base, if there is one, is where it is to be."""
        plan = self._plan
        return bool(plan and plan.stance and (plan.route is None or plan.route.arrived))

    @property
    def way_left(self) -> float:
        """The metres that the base has still to drive."""
        route = self._plan.route if self._plan else None
        return route.length(self._posture.q[self._body.wheels]) if route else 0.0

    def hindrance(self) -> tuple[str, str] | None:
        """What holds the body back, and a failure's code for it."""
        return self._controller.whole_body.hindrance()

    async def replan(self, target: TargetFilter, unseen: Array) -> None:
        """Choose a side and a berth, keeping the base off the x and y of `unseen` as well.

        After a `Failure` the body stands until the next plan.
        """
        last, seen, q = self._plan, target.latest, self._posture.q.copy()
        last = replace(last, loyalty=STAUNCH) if last and self._keeping_up else last
        items, pose = self._moves.world.items, target.at(stamp())
        far = math.dist(seen.centre, seen.viewpoint) > CLEAR_SIGHT

        def plan() -> Plan:
            model = self._moves.scenery.model(items)
            berthing = Berthing(self._body, model, q, self._wish, pose, seen.corners)
            return berthing.plan(last, far, unseen)

        try:
            self._plan = await offload(plan, latency=PLANNING_LATENCY)
        except Failure:
            self._plan = None
            raise

    def step(self, target: TargetFilter) -> None:
        """Command this tick's motion. If the guard refused the last, this raises the `Failure`."""
        for device in filter(None, (self._arm, self._base)):
            require(device)
        plan, self.goal, self.error = self._plan, None, (math.inf, math.inf)
        self._model = self._moves.known_model() or self._model
        if plan is None or self._model is None:
            return
        pose, tool = target.at(stamp()), self._arm.pose
        if plan.stance:
            self.goal = pose @ plan.stance.target_from_tool
            self.error = tool.distance_to(self.goal)
        aim = Aim(pose.apply(target.middle), target.velocity, target.spin, self.goal)
        bound = LEFT_BEHIND if self._keeping_up else CAUGHT_UP * self.berthed
        self._keeping_up = self.error[0] < bound
        self._controller.step(self._model, plan, aim, tool, self._keeping_up)


def warm_up() -> None:
    """Call each compiled entry point on an arm of three joints."""
    from sapwood.drivers.motion import distance, kinematics, sweep
    from sapwood.drivers.motion.pbvs import programme

    joints, chain, q = np.zeros(3, kinematics.JOINT), np.arange(3), np.zeros(3)
    frames, rows, floors = np.zeros((4, 3, 4)), np.zeros((6, 6)), np.zeros(6)
    mechanism, pose, none = (joints, chain, 0), np.eye(3, 4), np.zeros(0, np.int64)
    programme.tool_task(*mechanism, pose, q, floors, floors, frames, rows, np.zeros(6), np.zeros(6))
    programme.manipulability(rows, 0, np.zeros((6, 6)))
    programme.view_rows(*mechanism, q, frames, 0, pose, np.eye(3), q, q, 1.0, rows, floors)
    programme.joint_bounds(joints, chain, q, q, 0.0, 1.0, floors, floors)
    empty = np.zeros(0, distance.SOLID), np.zeros((1, 5), np.float32), np.zeros(0, sweep.PAIR)
    programme.obstacle_rows(joints, *empty, rows, none, q, chain, 0, q, 1.0, rows, floors)
