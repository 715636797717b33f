"""An arm, as skills see it. Poses, twists and forces are in the world frame."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from sapwood.core.geometry import Array, Pose
from sapwood.core.resources import Resource
from sapwood.core.tasks import require
from sapwood.core.units import Force, Speed, Torque
from sapwood.drivers.devices.targets import (
    Course,
    Ignore,
    Joints,
    Reach,
    Route,
    Target,
    names_in,
    poses_in,
)
from sapwood.drivers.interfaces import ArmState

if TYPE_CHECKING:
    from sapwood.drivers.cell import ArmLimits
    from sapwood.drivers.motion.arm_moves import ArmMoves

__all__ = ["Arm", "ArmView", "Joints", "Reach", "Target"]


class ArmView(Resource):
    """An arm's state as of this tick, and what it could reach. It commands nothing."""

    def __init__(self, moves: ArmMoves) -> None:
        self.name = moves.control.name
        self._moves = moves
        self._control = moves.control

    @property
    def state(self) -> ArmState:
        return self._control.state

    @property
    def limits(self) -> ArmLimits:
        return self._control.limits

    @property
    def length(self) -> float:
        """The metres from its first joint to its last, along its links."""
        return self._control.limb.length

    @property
    def joints(self) -> Array:
        return self._control.state.q.copy()

    @property
    def velocities(self) -> Array:
        return self._control.state.dq.copy()

    @property
    def pose(self) -> Pose:
        """`world_from_tool`."""
        return self._control.tool_pose()

    @property
    def base_pose(self) -> Pose:
        """`world_from_base`."""
        return self._control.base_pose()

    @property
    def wrench(self) -> Array:
        """The force and torque that the surroundings put on the tool, about the tool frame."""
        return self._control.tool_wrench()

    @property
    def force(self) -> Force:
        return math.hypot(*self._control.state.wrench[:3])

    @property
    def torque(self) -> Torque:
        """About the flange, where it is measured and limited."""
        return math.hypot(*self._control.state.wrench[3:])

    @property
    def speed(self) -> Speed:
        """Of the tool, relative to the arm's base."""
        return math.hypot(*(self._control.jacobian()[:3] @ self._control.state.dq))

    @property
    def moving(self) -> bool:
        return not self._control.at_rest

    def impact(self, heading: Array) -> float:
        """The newtons, for each m/s, with which the tool would now strike a rigid thing.

        `heading` is a unit vector. Along an outstretched arm a blow is several times as hard as
        across it, and it is over before a controller can act, so only a low speed softens it.
        """
        return self._control.impact(heading)

    def named_pose(self, name: str) -> Pose:
        """The tool's pose at one of the cell's named poses."""
        return self._moves.pose_of(name)

    def flange_pose_at(self, stamp: float) -> Pose:
        """Where the flange was at a recent stamp."""
        return self._control.site_pose_at(f"{self.name}/flange", stamp)

    async def reachable(
        self,
        routes: Sequence[Route],
        *,
        opening: float | Sequence[float] | None = None,
        ignore: Ignore = (),
        holding: tuple[str, Pose] | None = None,
        without: str | None = None,
        first: int | None = None,
        clearance: float = 0.0,
    ) -> list[Reach]:
        """For each route, find a free posture from which it can be followed, or why there is none.

        To screen grasps, pass `[approach_pose, grasp_pose]` for each. Then `move_to` the chosen
        `Reach.joints` and `move_linear` to the grasp.

        `opening` is the gripper's width, for all routes or for each. `holding` names a shape of
        the world and a `world_from_tool`, to ask as if it had been grasped there. `without` names
        a shape, held or not, to leave out. With `first`, the list ends as soon as that many routes
        can be taken. A route's first posture keeps `clearance` metres from the surroundings.
        """
        candidates = [poses_in(route) for route in routes]
        ignored = names_in(ignore)
        return await self._moves.reachable(
            candidates, opening, ignored, holding, without, first, clearance
        )

    async def line_is_free(self, target: Pose, *, ignore: Ignore = ()) -> bool:
        """Whether the tool could go straight to a pose from the present posture."""
        return await self._moves.line_is_free(target, names_in(ignore))

    async def how_far(
        self,
        courses: Sequence[Course],
        *,
        ignore: Ignore = (),
        moving: str | None = None,
        carried: bool = False,
    ) -> list[Reach]:
        """For each course, find the posture from which the most of its sequels can be followed.

        The list ends at the first course that can be followed whole. `ignore` holds only after a
        route's first pose. `moving` names a shape that is out of the way during the sequels, or,
        if `carried`, goes along with the hand and must not meet the rest of the arm.
        """
        return await self._moves.how_far(courses, names_in(ignore), moving, carried)


class Arm(ArmView):
    """An arm that the skill holds.

    Every move ends with the arm at rest, also when it raises a `Failure`, whose code is one of
    `unreachable`, `no_path`, `collision`, `joint_limit`, `workspace`, `force_limit`, `blocked`
    and `bad_command`. A `speed` is the tool's, in m/s, and never exceeds the cell's limit.
    `ignore` names what the hand, and what it holds, may touch; the rest of the arm never may.
    """

    exclusive = True
    moves = True

    async def move_to(
        self,
        target: Target | Array | Sequence[float],
        *,
        speed: float | None = None,
        ignore: Ignore = (),
        berth: float = 0.0,
    ) -> None:
        """Plan a collision-free path to a named pose, a tool pose or a posture, and follow it.

        Where there is room, it keeps 1 cm from everything, and `berth` metres from what is sensed.
        """
        require(self)
        await self._moves.move_to(self, target, speed, names_in(ignore), berth)

    async def move_linear(
        self,
        target: Target,
        *,
        speed: float | None = None,
        until_force: float | None = None,
        ignore: Ignore = (),
    ) -> bool:
        """Move the tool along a straight line, which is checked whole before the arm starts.

        With `until_force`, move slowly, let the hand touch things, and stop once the force
        against the motion has grown by that many newtons. Returns whether that happened.
        """
        require(self)
        poses = [self._moves.pose_of(target)]
        return await self._moves.follow(self, poses, speed, until_force, names_in(ignore))

    async def follow(
        self,
        poses: Sequence[Pose],
        *,
        speed: float | None = None,
        until_force: float | None = None,
        ignore: Ignore = (),
    ) -> bool:
        """As `move_linear`, through each pose in turn. The arm stops at sharp corners only."""
        require(self)
        return await self._moves.follow(self, list(poses), speed, until_force, names_in(ignore))

    def servo(self, twist: ArrayLike, *, ignore: Ignore = ()) -> None:
        """Move the tool at `[vx, vy, vz, wx, wy, wz]` for this tick, scaled down to the limits.

        Call it on every tick. If the guard refused the last call, this one raises the `Failure`.
        """
        require(self)
        self._moves.servo(twist, names_in(ignore))

    async def comply(
        self,
        target: Pose | Callable[[], Pose],
        *,
        stiffness: tuple[float, float] = (500.0, 20.0),
        speed: float | None = None,
        duration: float | None = None,
        until: Callable[[], bool] | None = None,
        ignore: Ignore = (),
    ) -> None:
        """Pull the tool towards a pose, or a moving one, as a spring in N/m and Nm/rad would.

        Ends after `duration` seconds or once `until()` is true; given neither, once the arm has
        settled. Uses the controller's impedance mode if there is one, and admittance otherwise.
        The pull moves the tool at `speed` at most, by default slowly enough to meet hard things.
        """
        require(self)
        await self._moves.comply(self, target, stiffness, speed, duration, until, names_in(ignore))

    def set_payload(self, mass: float, centre: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        """Declare what the gripper holds, with its centre of mass in the tool frame."""
        require(self)
        self._control.set_payload(mass, centre)

    def freedrive(self, on: bool) -> None:
        """Let a person guide the arm by hand, until the skill ends or the run is held."""
        require(self)
        self._control.set_freedrive(on)

    def halt(self) -> None:
        self._control.halt()

    @property
    def at_rest(self) -> bool:
        return self._control.at_rest
