"""What a record needs to draw a run: a mesh for each body, and where the bodies are."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import ArmState, BaseState, GripperState
from sapwood.drivers.robots.assembly import build_spec, device_joints
from sapwood.drivers.sim.appearance import body_meshes
from sapwood.drivers.sim.items import obstacle_mesh
from sapwood.perception.mesh import Mesh
from sapwood.runtime.messages import BodyPoses, Message, bodies_message

if TYPE_CHECKING:
    from sapwood.drivers.sim.simulator import Simulator


class Scenery:
    """The bodies of a MuJoCo model. Each mesh is in its body's frame."""

    PERIOD = 0.05
    """Seconds between the recorded poses, and the devices' states."""
    DEPTH_STEP = 1
    """Depth images are kept at this many pixels apart."""
    REUSES_STATES = True
    """Whether a driver may fill in the same state again, so that it must be encoded at once."""
    has_soft = False

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, drawn: Iterable[tuple[int, Mesh]]
    ) -> None:
        self.meshes: dict[str, Mesh] = {}
        self._bodies: dict[str, int] = {}
        for body, mesh in drawn:
            name = model.body(body).name.removeprefix("scene:") or f"body {body}"
            while name in self.meshes:
                name += "/marker"
            self.meshes[name], self._bodies[name] = mesh, body
        self.message = bodies_message(self.meshes)
        """The meshes, encoded now so that a robot's first tick does not wait for that."""
        self._positions, self._quaternions = data.xpos, data.xquat
        self._show(frozenset())

    def poses(self, states: Mapping[str, object], time: float) -> Message:
        """Where those bodies are that are in sight."""
        return self._shown.message(self._positions, self._quaternions, time)

    def soft(self) -> dict[str, Mesh]:
        """The surfaces, in the world, of the soft objects that have moved since the last call."""
        return {}

    def _show(self, hidden: frozenset[int]) -> None:
        shown = {name: body for name, body in self._bodies.items() if body not in hidden}
        self._hidden, self._shown = hidden, BodyPoses(shown, len(self._positions))


class SimulatedScenery(Scenery):
    """The robots, obstacles and objects, where they truly are."""

    PERIOD, DEPTH_STEP = 0.1, 3
    """The seed gives the rest again, and keeping it would slow the run by several percent."""
    REUSES_STATES = False
    STILL = 0.0005
    """Metres that a soft object's node must move for it to be drawn again."""

    def __init__(self, simulator: Simulator) -> None:
        self._physics, self._world = simulator.physics, simulator.soft
        self.has_soft = self._world is not None
        self._nodes: dict[str, Array] = {}
        drawn = [(body, mesh) for body, mesh in self._physics.appearance.drawn if body]
        super().__init__(self._physics.model, self._physics.data, drawn)

    def poses(self, states: Mapping[str, object], time: float) -> Message:
        if self._physics.hidden != self._hidden:
            self._show(self._physics.hidden)
        return super().poses(states, time)

    def soft(self) -> dict[str, Mesh]:
        moved = {}
        for name, flex in self._world.flexes.items() if self._world else ():
            if np.abs(flex.nodes - self._nodes.get(name, np.inf)).max() > self.STILL:
                self._nodes[name] = flex.nodes.copy()
                moved[name] = flex.shape.surface(flex.nodes)
        return moved


class RealScenery(Scenery):
    """The obstacles, and the robots where their joints say that they are."""

    def __init__(self, cell: Cell) -> None:
        spec = build_spec(cell)
        for name, obstacle in cell.obstacles.items():
            pose = obstacle.pose
            spec.worldbody.add_body(name=f"scene:{name}", pos=pose.position, quat=pose.quaternion)
        self._model = model = spec.compile()
        self._data = mujoco.MjData(model)
        joints = device_joints(cell)
        self._places = {n: [model.joint(j).qposadr[0] for j in js] for n, js in joints.items()}
        drawn = body_meshes(model, range(1, model.nbody))
        drawn |= {model.body(f"scene:{n}").id: obstacle_mesh(o) for n, o in cell.obstacles.items()}
        super().__init__(model, self._data, drawn.items())

    def poses(self, states: Mapping[str, object], time: float) -> Message:
        qpos = self._data.qpos
        for name, state in states.items():
            if isinstance(state, ArmState):
                qpos[self._places[name]] = state.q
            elif isinstance(state, BaseState):
                qpos[self._places[name]] = state.x, state.y, state.yaw
            elif isinstance(state, GripperState):
                qpos[self._places[name]] = state.width / 2
        mujoco.mj_kinematics(self._model, self._data)
        return super().poses(states, time)
