"""A trial's model and state, and the questions that drivers, events and goals ask of them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from sapwood.core.errors import DeviceFault
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.appearance import Appearance, SoftState
from sapwood.drivers.sim.building import subtree
from sapwood.drivers.sim.items import Item
from sapwood.drivers.sim.object_specs import StuckMarker
from sapwood.perception.pose.marker_specs import MountedMarker

FASTEST = (30.0, 3000.0)
"""In m/s and rad/s. Nothing in a cell moves faster unless the solver has thrown it."""
CALM = (0.003, 0.05)
"""In m/s and rad/s. An object that is slower is at rest."""

# Left to itself, MuJoCo prints its warnings and writes a log file into the user's folder.
mujoco.set_mju_user_warning(logging.getLogger(__name__).info)


@dataclass(frozen=True, slots=True, eq=False)
class Touch:
    """A contact, as one object feels it."""

    other: int
    """The body that touches it."""
    other_geom: int
    point: Array
    force: Array


class Physics:
    def __init__(
        self, model: mujoco.MjModel, items: Sequence[Item], markers: Mapping[str, MountedMarker]
    ) -> None:
        """`markers` are those on the robots, by the name of the body that carries each."""
        self._markers = {**markers, **dict(_stuck(model, i, i.marker) for i in items if i.marker)}
        self.model, self.data = model, mujoco.MjData(model)
        self.items = {item.name: item for item in items}
        self.bodies = {item.name: subtree(model, model.body(item.body_name).id) for item in items}
        loose = [self.bodies[item.name].start for item in items if not item.carrier]
        self.robot_bodies = range(1, min(loose, default=model.nbody))
        for item in items:
            for mover in item.movers:
                self.data.joint(item.joint_name(mover)).qpos = mover.start
        self.hidden: frozenset[int] = frozenset()
        self.soft: SoftState = ()
        self.timestep = float(model.opt.timestep)
        self.time = 0.0
        self.control_rates = np.zeros(model.nu)
        """How fast each motor's set point moves between two cycles of its controller."""
        self._steps = 0
        self._controls, self._velocities = self.data.ctrl, self.data.qvel
        self._warnings = self.data.warning.number
        joints = model.dof_jntid
        kinds, places = model.jnt_type[joints], np.arange(model.nv) - model.jnt_dofadr[joints]
        slides = (kinds == mujoco.mjtJoint.mjJNT_SLIDE) | (
            (kinds == mujoco.mjtJoint.mjJNT_FREE) & (places < 3)
        )
        self._per_fastest, self._calm = 1 / np.where(slides, *FASTEST), np.where(slides, *CALM)

    def advance(self, steps: int) -> None:
        """Raises `DeviceFault` if the result cannot be believed."""
        change = self.control_rates * self.timestep
        try:
            for _ in range(steps):
                self._controls += change
                mujoco.mj_step(self.model, self.data)
        except mujoco.FatalError as error:
            raise self._unstable(str(error)) from error
        self._steps += steps
        self.time = round(self._steps * self.timestep, 9)
        shares = self._velocities * self._per_fastest
        if not shares @ shares < 1:
            body = self.model.dof_bodyid[np.nan_to_num(np.abs(shares), nan=np.inf).argmax()]
            raise self._unstable(f"{self.describe(body)} moved impossibly fast")
        if any(self._warnings.tolist()):
            raise self._unstable(mujoco.mjtWarning(int(self._warnings.argmax())).name)
        mujoco.mj_rnePostConstraint(self.model, self.data)

    def restart_clock(self) -> None:
        self._steps, self.time = 0, 0.0

    def allow_sleep(self, allowed: bool) -> None:
        """An object that lies still costs nothing while it sleeps, but has no contacts."""
        bit = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        self.model.opt.enableflags = self.model.opt.enableflags & ~bit | (bit if allowed else 0)

    @contextmanager
    def awake(self) -> Iterator[None]:
        before = bool(self.model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_SLEEP))
        self.allow_sleep(False)
        try:
            mujoco.mj_forward(self.model, self.data)
            yield
        finally:
            self.allow_sleep(before)

    def calm(self, name: str | None = None, leeway: float = 1.0) -> bool:
        """Whether an object, or else everything, is slower than `leeway` times `CALM`."""
        moving = self.model.dof_bodyid[np.abs(self._velocities) > leeway * self._calm]
        return not any(name is None or body in self.bodies[name] for body in moving.tolist())

    def named(self, name: str) -> list[Item]:
        """The object of that name, or all of its copies."""
        return [item for item in self.items.values() if name in (item.name, item.group)]

    def pose(self, name: str) -> Pose:
        body = self.bodies[name].start
        return Pose(self.data.xpos[body].copy(), self.data.xmat[body].reshape(3, 3).copy())

    def site_pose(self, name: str, data: mujoco.MjData | None = None) -> Pose:
        site = (data or self.data).site(name)
        return Pose(site.xpos.copy(), site.xmat.reshape(3, 3).copy())

    def touches(self, bodies: range) -> list[Touch]:
        """The contacts that press on some bodies from outside."""
        found, force, contacts = [], np.zeros(6), self.data.contact
        for index, pair in enumerate(self.model.geom_bodyid[contacts.geom].tolist()):
            if (pair[0] in bodies) != (second := pair[1] in bodies):
                mujoco.mj_contactForce(self.model, self.data, index, force)
                push = force[:3] @ contacts.frame[index].reshape(3, 3) * (1 if second else -1)
                other = int(not second)
                if force[0] > 0:
                    geom = int(contacts.geom[index, other])
                    found.append(Touch(pair[other], geom, contacts.pos[index].copy(), push))
        return found

    def describe(self, body: int) -> str:
        """The object or device that a body is part of."""
        name = next((name for name, bodies in self.bodies.items() if body in bodies), None)
        return name or (self.model.body(body).name.partition("/")[0] if body else "the floor")

    @cached_property
    def appearance(self) -> Appearance:
        rigid = [item for item in self.items.values() if item.model is None]
        surfaces = {self.bodies[i.name].start: i.shape.mesh for i in rigid}
        stickers = []
        for body, marker in self._markers.items():
            from sapwood.perception.pose.markers import marker_mesh  # OpenCV is slow to import.

            stickers.append((self.model.body(body).id, marker_mesh(marker)))
        return Appearance(self.model, surfaces, stickers)

    @cached_property
    def scratch(self) -> mujoco.MjData:
        """A second state, for postures other than the present one."""
        return mujoco.MjData(self.model)

    def _unstable(self, sign: str) -> DeviceFault:
        return DeviceFault(
            "simulator",
            f"the simulation became unstable at {self.time:.2f} s ({sign})",
            "Look for objects that overlap, or that are crushed, very light or very thin.",
        )


def _stuck(model: mujoco.MjModel, item: Item, marker: StuckMarker) -> tuple[str, MountedMarker]:
    """The name of the body that carries an object's marker, and the marker in that body's frame."""
    mover = next((mover for mover in item.movers if mover.name == marker.part), None)
    if mover is None:
        return item.body_name, marker
    shut = mujoco.MjData(model)
    shut.joint(item.joint_name(mover)).qpos = mover.shut
    mujoco.mj_kinematics(model, shut)
    carrier = shut.body(model.joint(item.joint_name(mover)).bodyid[0])
    part, whole = (Pose(b.xpos, b.xmat.reshape(3, 3)) for b in (carrier, shut.body(item.body_name)))
    return carrier.name, marker.model_copy(update={"pose": part.inverse() @ whole @ marker.pose})
