"""A scene's soft objects, stepped beside the rigid physics and joined to it.

Poses go one way, from the tools and the rigid objects, and forces come back. Fingers sink into a
soft object freely. When they close with some of it between them, they hold it until they open.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import mujoco
import numpy as np

from sapwood.core.errors import DeviceFault
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.flex import Flex
from sapwood.drivers.sim.gripper import SimGripper
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.soft_items import SoftItem
from sapwood.drivers.sim.soft_model import STEP, build_soft_model

GATHERED, PINCHED = 0.02, 0.012
"""Metres between the pads at which they take hold of soft material, and at which it stops them."""
PADS = np.array(
    [(0, y, z) for y in (-0.01, 0, 0.01) for z in (-0.015, -0.005, 0.005, 0.012, 0.018)]
)
"""Points between the pads, in the tool frame."""
CALM = 0.004
"""In m/s, for the fastest node."""
CALM_STEPS = 3
LONGEST_SETTLING = 150
"""Steps."""
STIRRED = 2e-5
"""Metres, or parts of a quaternion, by which something must move to wake the soft objects."""
NEARBY = 0.03
"""Metres from a soft object within which a rigid one may touch it."""
FAR_OFF = 0.4
"""Metres from every node beyond which a tool is in no cell of a mesh, however coarse."""
SPARE_HANDS = 2
"""For actions that no robot makes."""


class SoftWorld:
    """`tools` names the site of each gripper's tool frame."""

    def __init__(
        self, items: Sequence[SoftItem], physics: Physics, tools: Mapping[SimGripper, str]
    ) -> None:
        self.items = {item.name: item for item in items}
        self._physics, self._tools = physics, dict(tools)
        self._hands = len(tools) + SPARE_HANDS
        self._model, self._rigid = build_soft_model(items, physics, self._hands)
        self._data = mujoco.MjData(self._model)
        self.flexes = {i.name: Flex(self._model, self._data, i.name, i.shape) for i in items}
        self._held: dict[SimGripper, Flex] = {}
        self._owed, self._calm_steps = 0.0, 0
        self._stepped_at = self._rigid_at = np.zeros(0)
        self._bodies = [physics.bodies[item.name].start for item in self._rigid]
        self._lift_rigid_objects()
        self._follow()
        self.settle()
        self._show()

    @property
    def calm(self) -> bool:
        return self._calm_steps >= CALM_STEPS

    def holder_of(self, name: str) -> list[str]:
        """The grippers that hold an object."""
        return [gripper.name for gripper, flex in self._held.items() if flex.name == name]

    def rigid(self, name: str) -> tuple[Pose, Array]:
        """A rigid object's pose, and its vertices in its own frame."""
        return self._physics.pose(name), self._physics.items[name].shape.mesh.vertices

    def advance(self, seconds: float) -> None:
        """Raises `DeviceFault` if the result cannot be believed."""
        for hand, gripper in enumerate(self._tools, 1):
            self._work_fingers(hand, gripper)
        self._owed += seconds
        if self._owed < STEP - 1e-9:
            return
        self._owed -= STEP
        real, before = self._physics.data, self._rigid_at
        self._rigid_at = np.hstack([real.xpos[self._bodies], real.xquat[self._bodies]])
        if self.calm and not self._held and np.array_equal(before, self._rigid_at):
            return
        places = self._follow()
        if (
            places.shape != self._stepped_at.shape
            or (abs(places - self._stepped_at) > STIRRED).any()
        ):
            self._calm_steps = 0
        if not self.calm:
            self._stepped_at = places
            self._step()
            self._push_back()
            self._show()

    def settle(self) -> None:
        """Step, with all else standing still, until the soft objects are at rest."""
        self._calm_steps = 0
        loose = 7 * sum(not item.fixed for item in self._rigid)
        places = self._data.qpos[:loose].copy()
        for _ in range(LONGEST_SETTLING):
            self._data.qpos[:loose], self._data.qvel[: loose // 7 * 6] = places, 0
            self._step()
            if self.calm:
                break

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Whatever is done to the soft objects in here is undone afterwards."""
        before = mujoco.MjData(self._model)
        mujoco.mj_copyData(before, self._model, self._data)
        try:
            yield
        finally:
            mujoco.mj_copyData(self._data, self._model, before)

    def pull(self, name: str, route: Sequence[Sequence[Pose]]) -> bool:
        """Grip with spare hands at the first poses, take a step to each of the others, and let
        all settle. Returns whether every hand held something. Use it in a `rehearsal`."""
        for number, poses in enumerate(route):
            for hand, pose in enumerate(poses, len(self._tools) + 1):
                self._put_hand(hand, pose)
                if number == 0 and not self._grip(self.flexes[name], hand, pose):
                    return False
            self._step()
        self.settle()
        return True

    def _step(self) -> None:
        try:
            mujoco.mj_step(self._model, self._data)
        except mujoco.FatalError as error:
            raise self._unstable(str(error)) from error
        for flex in self.flexes.values():
            if fault := flex.fault():
                raise self._unstable(fault)
        still = all(flex.speed < CALM for flex in self.flexes.values())
        self._calm_steps = self._calm_steps + 1 if still else 0

    def _work_fingers(self, hand: int, gripper: SimGripper) -> None:
        if gripper in self._held:
            if gripper.slippery or (not gripper.squeezing and gripper.width > GATHERED):
                self._held.pop(gripper).release(hand)
                self._physics.data.xfrc_applied[gripper.fingers[0].start] = 0
                self._physics.data.xfrc_applied[gripper.fingers[1].start] = 0
                gripper.stall_at(None)
                gripper.soft_load, self._calm_steps = None, 0
        elif gripper.squeezing and not gripper.slippery and PINCHED < gripper.width < GATHERED:
            tool = self._physics.site_pose(self._tools[gripper])
            self._put_hand(hand, tool)
            for flex in self.flexes.values():
                if self._grip(flex, hand, tool):
                    self._held[gripper], gripper.soft_load = flex, flex.name
                    break
        if gripper in self._held:
            gripper.stall_at(PINCHED)

    def _grip(self, flex: Flex, hand: int, tool: Pose) -> bool:
        if np.linalg.norm(flex.nodes - tool.position, axis=1).min() > FAR_OFF:
            return False
        corners = flex.nodes[flex.shape.tetrahedra]
        frames = np.concatenate([corners, np.ones((len(corners), 4, 1))], axis=2)
        pads = np.column_stack([tool.apply(PADS), np.ones(len(PADS))])
        if not (pads @ np.linalg.inv(frames) >= 0).all(axis=2).any():
            return False
        mujoco.mj_kinematics(self._model, self._data)
        return len(flex.grip(hand, tool.position)) > 0

    def _put_hand(self, hand: int, pose: Pose) -> None:
        self._data.mocap_pos[hand - 1], self._data.mocap_quat[hand - 1] = (
            pose.position,
            pose.quaternion,
        )

    def _follow(self) -> Array:
        """Put the hands and stand-ins where the real ones are. Returns the places that matter."""
        physics, model, data, places = self._physics, self._model, self._data, [np.zeros(0)]
        for hand, (gripper, site) in enumerate(self._tools.items(), 1):
            if gripper in self._held:
                self._put_hand(hand, physics.site_pose(site))
                places += [data.mocap_pos[hand - 1], data.mocap_quat[hand - 1]]
        for body, item in enumerate(self._rigid, self._hands + 1):
            real = physics.bodies[item.name].start
            place = np.concatenate([physics.data.xpos[real], physics.data.xquat[real]])
            if item.fixed:
                mocap = model.body_mocapid[body]
                data.mocap_pos[mocap], data.mocap_quat[mocap] = place[:3], place[3:]
            else:
                data.qpos[model.jnt_qposadr[model.body_jntadr[body]] :][:7] = place
                speeds = physics.data.qvel[physics.model.body_dofadr[real] :][:6]
                data.qvel[model.body_dofadr[body] :][:6] = speeds
            places += [place] if self._top_under(item.name, NEARBY) is not None else []
        return np.concatenate(places)

    def _top_under(self, name: str, margin: float) -> float | None:
        """The highest node over or under a rigid object, if one is within a margin of its box."""
        parts = self._physics.items[name].shape.convex_parts
        points = self._physics.pose(name).apply(np.concatenate(parts))
        nodes = np.concatenate([flex.nodes for flex in self.flexes.values()])
        inside = (nodes > points.min(axis=0) - margin) & (nodes < points.max(axis=0) + margin)
        return (
            float(nodes[inside[:, :2].all(axis=1), 2].max()) if inside.all(axis=1).any() else None
        )

    def _lift_rigid_objects(self) -> None:
        """A loose object that was laid where a soft one is goes on top of it."""
        model, data = self._physics.model, self._physics.data
        for item in self._rigid:
            if not item.fixed and (top := self._top_under(item.name, 0.01)) is not None:
                bottom = self._physics.pose(item.name).apply(item.shape.mesh.vertices)[:, 2].min()
                joint = model.body_jntadr[self._physics.bodies[item.name].start]
                data.qpos[model.jnt_qposadr[joint] + 2] += top + 0.002 - bottom
        mujoco.mj_kinematics(model, data)

    def _push_back(self) -> None:
        """Put the soft objects' forces on the fingers that hold them and on the loose objects."""
        model, data, real = self._model, self._data, self._physics.data
        for hand, gripper in enumerate(self._tools, 1):
            if flex := self._held.get(gripper):
                nodes = flex.held_by(hand)
                forces = -data.qfrc_constraint[
                    model.body_dofadr[flex.bodies[nodes], None] + range(3)
                ]
                for finger in (bodies.start for bodies in gripper.fingers):
                    torque = np.cross(flex.nodes[nodes] - real.xipos[finger], forces).sum(axis=0)
                    real.xfrc_applied[finger] = np.append(forces.sum(axis=0), torque) / 2
        for body, item in enumerate(self._rigid, self._hands + 1):
            if not item.fixed:
                force, torque = data.qfrc_constraint[model.body_dofadr[body] :][:6].reshape(2, 3)
                turn = data.xmat[body].reshape(3, 3)
                torque = turn @ torque - np.cross(turn @ model.body_ipos[body], force)
                real.xfrc_applied[self._physics.bodies[item.name].start] = np.append(force, torque)

    def _show(self) -> None:
        self._physics.soft = tuple((flex.shape, flex.nodes) for flex in self.flexes.values())

    def _unstable(self, sign: str) -> DeviceFault:
        return DeviceFault(
            "simulator",
            f"the simulation became unstable at {self._physics.time:.2f} s ({sign})",
            "Look for a soft object that is crushed, or that starts inside something.",
        )
