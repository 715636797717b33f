"""An arm and the base under it, as one mechanism: what never changes while it servos."""

import math

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.motion.collision import CollisionModel
from sapwood.drivers.motion.distance import ROOM
from sapwood.drivers.motion.kinematics import Indices
from sapwood.drivers.motion.pbvs.programme import manipulability
from sapwood.drivers.motion.skeleton import Skeleton

OWN_STOP, ARM_STOP, BASE_STOP = 0.008, 0.015, 0.05
"""The metres at which the dampers stop a part from the robot itself, and from anything else."""


class Body:
    def __init__(self, skeleton: Skeleton, arm: str, base: str | None) -> None:
        self.skeleton, self.base = skeleton, base
        limb = self.limb = skeleton.limbs[arm]
        self.wheels: Indices = skeleton.joints_of[base] if base else np.zeros(0, np.int64)
        self.chain = np.concatenate([self.wheels, limb.chain])
        self.mobile = int(base is not None)
        self.span = limb.length
        self.foot = skeleton.site_pose(f"{arm}/base", skeleton.home).position
        """The arm's base, when a mobile base is at the origin."""
        self.dexterous = 0.1 * self.span**3
        """The manipulability of an arm of this size in a good posture."""
        home = limb.pose_at(skeleton.home)
        x, y, _ = home.position - self.foot
        axes = np.array([(1.0, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
        upwards = (x, y, math.hypot(x, y))
        self.up: Array = axes[(axes @ home.rotation.T @ upwards).argmax()]
        """The tool's axis that points up when it is raised from home to look ahead."""

    def foot_at(self, q: Array) -> Array:
        return self.skeleton.site_pose(f"{self.limb.name}/base", q).position

    def rotation(self, pointing: Array, up: Array) -> Array:
        """The tool's, from two unit vectors at right angles."""
        (a, b, _), left = self.up.tolist(), cross(pointing, up)
        return np.array([a * up - b * left, b * up + a * left, pointing]).T

    def dexterity(self, jacobian: Array) -> float:
        """About 1 in a good posture, and 0 at a singularity."""
        return float(manipulability(jacobian, 0, np.empty((6, 6)))) / self.dexterous

    def stops(self, model: CollisionModel) -> Array:
        """How near each pair may come. It is -inf for those that this body does not move."""
        own = np.array([part.frame > 0 or part.form.kind == ROOM for part in model.parts])
        wheeled = np.array([part.owner == self.base for part in model.parts])
        a, b = model.pairs["a"], model.pairs["b"]
        stops = np.where(wheeled[a] | wheeled[b], BASE_STOP, ARM_STOP)
        stops[own[a] & own[b]] = OWN_STOP
        stops[~model.levers[self.chain].any(axis=0)] = -np.inf
        return stops


def cross(first: Array, second: Array) -> Array:
    """Many times as quick as numpy's, for one pair."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])


def level_pose(place: Array) -> Pose:
    """From a base's x, y and yaw."""
    return Pose.from_xyz_rpy((place[0], place[1], 0.0), (0.0, 0.0, place[2]))
