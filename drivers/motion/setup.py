"""Puts a cell's motion together: its world, its arms and bases, and the guard over them."""

import math
from collections.abc import Mapping

import numpy as np

from sapwood.core.clock import Clock
from sapwood.core.geometry import Pose
from sapwood.drivers.cell import Cell
from sapwood.drivers.devices.arm import Arm
from sapwood.drivers.devices.base import Base
from sapwood.drivers.devices.world import Mask, World
from sapwood.drivers.interfaces import ArmDriver, BaseDriver, Driver
from sapwood.drivers.motion.arm_control import ArmControl
from sapwood.drivers.motion.arm_moves import ArmMoves
from sapwood.drivers.motion.base_control import BaseControl
from sapwood.drivers.motion.collision import Scenery
from sapwood.drivers.motion.control import Control
from sapwood.drivers.motion.guard import Guard
from sapwood.drivers.motion.keeping_up import ModelBuilder
from sapwood.drivers.motion.posture import Posture
from sapwood.drivers.motion.skeleton import Skeleton
from sapwood.drivers.motion.warming import warm_up

__all__ = ["Motion", "warm_up"]


class Motion:
    """In each tick: `read`, then the tree, then `send`. Building it calls no driver."""

    def __init__(
        self, cell: Cell, drivers: Mapping[str, Driver], clock: Clock, *, real_time: bool = False
    ) -> None:
        self._clock, self._skeleton = clock, Skeleton(cell)
        self._posture = Posture(self._skeleton, clock.period)
        self._scenery = Scenery(cell, self._skeleton)
        self.world = World(cell, self)
        self.devices: dict[str, Arm | Base] = {}
        self._controls: list[Control] = []
        self._holders: dict[str | None, ArmControl] = {}
        for name, base in cell.bases.items():
            driver = drivers[name]
            if not isinstance(driver, BaseDriver):
                raise TypeError(f"The driver of {name} is not a BaseDriver")
            steering = BaseControl(name, base, driver, self._posture, clock)
            self._controls.append(steering)
            carried = {f"{key}/flange": a.marker for key, a in cell.arms.items() if a.on == name}
            markers = {f"{name}/base": base.marker, **carried}
            self.devices[name] = Base(steering, {site: m for site, m in markers.items() if m})
        for name, arm in cell.arms.items():
            driver = drivers[name]
            if not isinstance(driver, ArmDriver):
                raise TypeError(f"The driver of {name} is not an ArmDriver")
            control = ArmControl(name, cell, driver, self._posture, clock)
            self._controls.append(control)
            self._holders[cell.gripper_on(name)] = control
            self.devices[name] = Arm(ArmMoves(control, arm.poses, self._scenery, self.world))
        models = ModelBuilder(self._scenery) if real_time else self._scenery
        self._guard = Guard(self._controls, self._posture, models.model, self.world)

    def read(self, name: str | None = None) -> None:
        """Read one arm or base, or all."""
        for control in self._controls:
            if name in (None, control.name):
                control.read()

    def send(self) -> None:
        """Guard this tick's commands and send them. A device that has none brakes."""
        self._guard.send()

    def set_opening(self, gripper_name: str, width: float) -> None:
        if math.isfinite(width):
            self._posture.update(gripper_name, self._clock.stamp, np.array([width / 2, width / 2]))
            self._guard.note_opening(gripper_name, width)

    def camera_pose_at(self, camera_name: str, stamp: float) -> Pose:
        """`world_from_camera` at a stamp in the last ten seconds."""
        return self._skeleton.site_pose(f"{camera_name}/optical", self._posture.at(stamp))

    def let_go(self, gripper_name: str) -> None:
        if control := self._holders.get(gripper_name):
            control.set_payload(0.0, (0.0, 0.0, 0.0))

    def robot_mask(self, stamp: float, padding: float, load: bool) -> Mask:
        items = self.world.items if load else {}
        return self._scenery.robot_mask(items, self._posture.at(stamp), padding)

    def obstacle_mask(self, padding: float) -> Mask:
        return self._scenery.obstacle_mask(padding)
