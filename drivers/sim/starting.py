"""Where a simulated base starts, and where its odometry has it."""

import math

import mujoco
import numpy as np

from sapwood.core.geometry import Pose
from sapwood.drivers.sim.base import SimBase
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.scene import BaseFlaws

DRAWS = 200


def start_base(base: SimBase, flaws: BaseFlaws, physics: Physics, rng: np.random.Generator) -> None:
    """Call once the objects are in place. Raises `ValueError("cause\\nsuggestion")`."""
    error = flaws.start_error.draw(rng) if flaws.start_error else Pose()
    robot = np.isin(physics.model.geom_bodyid, physics.robot_bodies)
    mujoco.mj_kinematics(physics.model, physics.data)
    for _ in range(DRAWS):
        place = Pose()
        if start := flaws.start:
            distance, bearing = start.distance.draw(rng), start.bearing.draw(rng)
            x, y, _ = physics.pose(start.around).position
            position = x + distance * math.cos(bearing), y + distance * math.sin(bearing), 0
            place = Pose.from_xyz_rpy(position, (0, 0, start.heading.draw(rng)))
        believed = place @ error
        base.put((place.x, place.y, place.rpy[2]), (believed.x, believed.y, believed.rpy[2]))
        mujoco.mj_kinematics(physics.model, physics.data)
        mujoco.mj_collision(physics.model, physics.data)
        if not (start and (robot[physics.data.contact.geom].sum(axis=1) == 1).any()):
            return
    raise ValueError(f"{base.name} would start inside something\nGive it a greater `distance`.")
