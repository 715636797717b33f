"""One trial's simulated cell: a driver for each device, the scene, and the judging of its goal."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import mujoco
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.core.validation import suggest
from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import Driver
from sapwood.drivers.sim.approach_goals import CollisionWatch, FacingWatch, watches
from sapwood.drivers.sim.arm import SimArm
from sapwood.drivers.sim.base import SimBase
from sapwood.drivers.sim.camera import SimCamera
from sapwood.drivers.sim.device import VelocityControlled
from sapwood.drivers.sim.events import Script
from sapwood.drivers.sim.furniture_goals import FurnitureWatch, openings
from sapwood.drivers.sim.goals import Judge, Verdict
from sapwood.drivers.sim.gripper import SimGripper
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.scene import Scene, SceneSpec
from sapwood.drivers.sim.script_specs import OperatorAction
from sapwood.drivers.sim.staging import build_physics, lay_out, make_device
from sapwood.perception.shapes.articulated.furniture import Furniture
from sapwood.perception.shapes.shape import Shape

if TYPE_CHECKING:
    from sapwood.drivers.sim.soft_goals import SoftJudge
    from sapwood.drivers.sim.soft_world import SoftWorld
    from sapwood.drivers.sim.spectator import Spectator

CYCLE = 0.01
"""The most seconds between two cycles of a simulated controller."""
CALM_BEFORE, CALM_AFTER = 0.06, 0.3
"""Seconds for which all must be at rest before a run starts, and before it is judged."""
LONGEST_SETTLING = 5.0
"""Seconds."""


class Simulator:
    """Raises `InvalidInput` if the scene cannot be set up. All chance comes from `seed`."""

    def __init__(self, cell: Cell, scene: Scene | None = None, seed: int = 0) -> None:
        self._cell, self._scene = cell, scene or Scene(SceneSpec())
        self._physics = build_physics(cell, self._scene, seed)
        make = partial(
            make_device, physics=self._physics, cell=cell, scene=self._scene.spec, seed=seed
        )
        self._devices = {name: make(name) for name in cell.devices if name not in cell.cameras}
        self._cycle_steps = max(int(CYCLE / self._physics.timestep + 1e-9), 1)
        self._owed = 0.0
        self._spectator: Spectator | None = None
        self.soft: SoftWorld | None = None
        self._watches: list[FacingWatch | CollisionWatch | FurnitureWatch] = []
        lay_out(self._physics, self._scene, self._devices, seed)
        self._add_soft_objects(seed)
        self._physics.allow_sleep(True)
        self._settle(CALM_BEFORE)
        self._physics.restart_clock()
        self._watches += watches(self._scene.spec.goal, cell, self._physics)
        self._watches.append(FurnitureWatch(self._scene.spec.goal, self._physics))
        self._devices |= {name: make(name) for name in cell.cameras}
        self.drivers: dict[str, Driver] = {name: self._devices[name] for name in cell.devices}
        self._script = Script(self._scene, cell, self._physics, self._devices, seed)
        self._judge = Judge(
            cell,
            self._physics,
            [device for device in self._devices.values() if isinstance(device, SimGripper)],
            self._script.output,
            {name: self._lowest(name) for name in self._physics.items},
        )
        self._soft_judge = self._make_soft_judge(seed)
        shapes = [goal.shaped for goal in self._scene.spec.goal if goal.shaped]
        self._held_shapes = [shaped for shaped in shapes if shaped.held_for]
        self._script.play()

    @property
    def physics(self) -> Physics:
        """For those who draw the run."""
        return self._physics

    @property
    def time(self) -> float:
        return self._physics.time

    def step(self, seconds: float) -> None:
        """Advance by whole steps of the physics; what is left over is carried to the next call.

        Raises `DeviceFault` if the simulation becomes unstable.
        """
        self._owed += seconds / self._physics.timestep
        while (steps := min(int(self._owed + 1e-6), self._cycle_steps)) > 0:
            self._owed -= steps
            self._script.play()
            self._cycle(steps)
            for watch in self._watches:
                watch.watch()
            if self._soft_judge:
                for shaped in self._held_shapes:
                    self._soft_judge.watch(shaped, self.time)
        self._script.play()

    def operator_actions(self) -> list[OperatorAction]:
        """What the scene's operator has done since the last call."""
        actions, self._script.operator_actions = self._script.operator_actions, []
        return actions

    def expects(self, kind: str) -> bool:
        """Whether the scene has an `acknowledge`, `stop`, `answer` or `set_input` still to come."""
        return self._script.expects(kind)

    def brief(self, given: Mapping[str, object], stem: Path) -> dict[str, object]:
        """The mission's parameters that the scene sets, such as a file of the goal's shape.

        `given` are those that it has. Files are named after `stem`. Raises `InvalidInput`.
        """
        params: dict[str, object] = {}
        for watch in self._watches:
            watch.brief(given)
        for index, goal in enumerate(self._scene.spec.goal):
            try:
                if self._soft_judge and goal.soft:
                    params |= self._soft_judge.brief(goal.soft, given, stem)
            except ValueError as error:
                raise InvalidInput([self._scene.problem(("goal", index), error)]) from error
        return params

    def judge(self) -> Verdict | None:
        """Halt the robots, leave the grippers as they are, let all settle, and test the goal."""
        if not self._scene.spec.goal:
            return None
        for device in self._devices.values():
            if isinstance(device, VelocityControlled):
                device.halt()
        self._settle(CALM_AFTER)
        goals, soft = self._scene.spec.goal, self._soft_judge
        with self._physics.awake():
            verdict = self._judge.verdict([g for g in goals if not (g.soft or g.watched)])
        measures = dict(verdict.measures)
        unmet = [reason for watch in self._watches for reason in watch.judge(measures)]
        verdict = Verdict((*verdict.reasons, *unmet), measures)
        if soft is None:
            return verdict
        reasons = [reason for goal in goals if goal.soft for reason in soft.reasons(goal.soft)]
        return Verdict((*verdict.reasons, *reasons), {**measures, **soft.measures})

    def render(self, width: int, height: int) -> NDArray[np.uint8]:
        """An RGB picture of the cell from beside it."""
        from sapwood.drivers.sim.spectator import Spectator

        self._spectator = self._spectator or Spectator(self._physics, bool(self._cell.bases))
        return self._spectator.render(width, height)

    def truth(self, name: str) -> Pose:
        """Where an object, an arm's tool, a camera's lens or a base really is."""
        physics, device = self._physics, self._devices.get(name)
        mujoco.mj_kinematics(physics.model, physics.data)
        if isinstance(device, SimCamera):
            return physics.site_pose(f"{name}/optical") @ device.mounting_error
        if isinstance(device, SimArm | SimBase):
            return physics.site_pose(f"{name}/{'tool' if isinstance(device, SimArm) else 'base'}")
        return physics.pose(self._object(name))

    def shape(self, name: str) -> Shape:
        """An object's true shape, in the frame that `truth` gives."""
        return self._physics.items[self._object(name)].shape

    def openings(self, name: str) -> dict[str, float]:
        """How far each door, drawer or lid of an object is open, as a share of its travel."""
        return openings(self._physics, self._object(name))

    def furniture(self, name: str) -> Furniture | None:
        """The parts and handles of generated furniture, in the frame that `truth` gives."""
        return self._physics.items[self._object(name)].design

    def guide(self, arm: str, world_from_tool: Pose | None) -> None:
        """Play a person who pulls a tool to a pose, or lets go. It yields only in freedrive."""
        device = self._devices[arm]
        if not isinstance(device, SimArm):
            raise KeyError(f"'{arm}' is not an arm. {suggest(arm, self._cell.arms)}")
        device.guide(world_from_tool)

    def _object(self, name: str) -> str:
        if name not in self._physics.items:
            raise KeyError(f"there is no object '{name}'. {suggest(name, self._physics.items)}")
        return name

    def _lowest(self, name: str) -> float:
        return float(self._physics.pose(name).apply(self.shape(name).mesh.vertices)[:, 2].min())

    def _add_soft_objects(self, seed: int) -> None:
        if any(item.soft for item in self._scene.spec.objects.values()):
            from sapwood.drivers.sim.soft_items import draw_soft_items
            from sapwood.drivers.sim.soft_world import SoftWorld

            grippers = [d for d in self._devices.values() if isinstance(d, SimGripper)]
            tools = {g: f"{self._cell.grippers[g.name].on}/tool" for g in grippers}
            self.soft = SoftWorld(draw_soft_items(self._scene, seed), self._physics, tools)

    def _make_soft_judge(self, seed: int) -> SoftJudge | None:
        if self.soft is None:
            return None
        from sapwood.drivers.sim.soft_goals import SoftJudge

        cameras = {name: one for name, one in self._devices.items() if isinstance(one, SimCamera)}
        fixed = [name for name in cameras if self._cell.cameras[name].on is None]
        return SoftJudge(self.soft, cameras, fixed or list(cameras), seed)

    def _cycle(self, steps: int) -> None:
        seconds = steps * self._physics.timestep
        for device in self._devices.values():
            device.control(seconds)
        self._physics.advance(steps)
        if self.soft:
            self.soft.advance(seconds)
        for device in self._devices.values():
            device.sense(seconds)

    def _settle(self, calm_for: float) -> None:
        start = calm_since = self.time
        while self.time - calm_since < calm_for and self.time - start < LONGEST_SETTLING:
            self._cycle(self._cycle_steps)
            if not self._physics.calm() or (self.soft and not self.soft.calm):
                calm_since = self.time
