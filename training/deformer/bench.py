"""A soft object on a table, pinned at its -x end and moved by grippers that have no arms."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

import sapwood.drivers.sim.physics  # noqa: F401  It keeps MuJoCo from writing a log file.
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.flex import MOST_INVERTED, RADIUS, Flex, Material, add_flex
from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes.soft import SoftShape

STEP = 0.04
"""Seconds. Resting shapes are within about a millimetre of those that 10 ms gives."""
STRIDE = (0.015, 0.2)
"""Metres and radians that a gripper moves in one step."""
AT_REST = 0.02
"""In m/s, for the fastest node."""
SETTLING_STEPS = 12
GRIPPERS = 2


class Bench:
    def __init__(self, shape: SoftShape, material: Material) -> None:
        self.shape, self.material = shape.moved(Pose.from_xyz_rpy((0, 0, RADIUS))), material
        spec = mujoco.MjSpec()
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
        spec.option.timestep, spec.option.tolerance = STEP, 1e-5
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        for _ in range(GRIPPERS):
            spec.worldbody.add_body(mocap=True)
        add_flex(spec, "object", self.shape, material, self.shape.end().tolist())
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self.flex = Flex(self._model, self._data, "object", self.shape)
        self.tools: list[Pose] = []
        """`world_from_tool` for each gripper that is holding."""
        self._settle()
        self._rest = self._data.qpos.copy()

    @property
    def nodes(self) -> Array:
        return self.flex.nodes

    @property
    def surface(self) -> Mesh:
        return self.shape.surface(self.nodes)

    def reset(self) -> None:
        """Let go, and put the object back as it lay at first."""
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:], self.tools = self._rest, []

    def grasp(self, tools: Sequence[Pose]) -> bool:
        """Close a gripper at each pose, and say whether all of them hold something."""
        self._place(tools)
        mujoco.mj_kinematics(self._model, self._data)
        return all(len(self.flex.grip(1 + i, tool.position)) for i, tool in enumerate(tools))

    def move(self, tools: Sequence[Pose]) -> bool:
        """Move the grippers and let the object settle. A move that wrecks it is undone: False."""
        starts, before = self.tools, self._data.qpos.copy()
        pairs = list(zip(starts, tools, strict=True))
        steps = math.ceil(np.divide([a.distance_to(b) for a, b in pairs], STRIDE).max()) or 1
        try:
            for step in range(1, steps + 1):
                self._place([a.part_way_to(b, step / steps) for a, b in pairs])
                mujoco.mj_step(self._model, self._data)
            self._settle()
            if self.flex.fault() is None and self.flex.inverted <= MOST_INVERTED:
                return True
        except mujoco.FatalError:
            pass
        self._data.qpos[:], self._data.qvel[:], self._data.qacc_warmstart[:] = before, 0, 0
        self._place(starts)
        return False

    def _place(self, tools: Sequence[Pose]) -> None:
        self.tools = list(tools)
        for i, tool in enumerate(tools):
            self._data.mocap_pos[i], self._data.mocap_quat[i] = tool.position, tool.quaternion

    def _settle(self) -> None:
        for _ in range(SETTLING_STEPS):
            mujoco.mj_step(self._model, self._data)
            if self.flex.speed < AT_REST:
                break
