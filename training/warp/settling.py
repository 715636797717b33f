"""Letting go of a child beside a fixed parent in MuJoCo, and seeing where it ends up."""

from dataclasses import dataclass

import mujoco
import numpy as np

from sapwood.core.geometry import Pose, rotation_from_quaternion
from sapwood.perception.shapes.shape import Shape

SETTLE = 2.0
"""Seconds."""
STEP = 0.002
FRICTION = 0.3
"""Glazed ware on varnished wood. Above 0.36, no mug would slide off a 20 degree peg."""


@dataclass(frozen=True, slots=True, eq=False)
class Rest:
    parent_from_child: Pose
    touching: bool
    """Whether the child touched the parent during the last tenth of a second."""
    overlap: float
    """Metres by which the two were inside one another when the child was let go."""


class Pair:
    """A child and a parent in empty space, in the parent's frame."""

    def __init__(self, child: Shape, parent: Shape) -> None:
        spec = mujoco.MjSpec()
        spec.option.timestep = STEP
        spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        free = spec.worldbody.add_body()
        free.add_freejoint()
        for name, body, shape in (("child", free, child), ("parent", spec.worldbody, parent)):
            for index, part in enumerate(shape.convex_parts):
                spec.add_mesh(name=f"{name}{index}", uservert=part.ravel())
                body.add_geom(
                    type=mujoco.mjtGeom.mjGEOM_MESH,
                    meshname=f"{name}{index}",
                    friction=(FRICTION, 0.005, 0.0001),
                    solref=(0.005, 1),
                )
        self._model = spec.compile()

    def settle(self, parent_from_child: Pose, *, turned_over: bool = False) -> Rest:
        self._model.opt.gravity[2] = 9.81 if turned_over else -9.81
        data = mujoco.MjData(self._model)
        data.qpos[:] = np.r_[parent_from_child.position, parent_from_child.quaternion]
        mujoco.mj_forward(self._model, data)
        overlap = -float(np.min(data.contact.dist, initial=0.0))
        mujoco.mj_step(self._model, data, round((SETTLE - 0.1) / STEP))
        touching = False
        for _ in range(round(0.1 / STEP)):
            mujoco.mj_step(self._model, data)
            touching |= data.ncon > 0
        pose = Pose(data.qpos[:3].copy(), rotation_from_quaternion(data.qpos[3:]))
        return Rest(pose, touching, overlap)
