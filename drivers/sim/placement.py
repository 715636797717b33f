"""Putting objects into the cell, clear of each other and resting on what is below."""

import itertools
import math

import mujoco
import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.building import geoms_of
from sapwood.drivers.sim.furniture import floor_behind, outline
from sapwood.drivers.sim.items import Item
from sapwood.drivers.sim.object_specs import PoseChance
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.sources import footprint_centre

DRAWS = 200
"""Random poses that are tried for a clear one."""
CROWDED_DRAWS = 20
"""Poses that are then tried for the one that lies lowest."""
GAP = 0.01
"""Metres that a clear pose leaves to each side."""
STRIDE = 0.002
"""Metres by which an object is raised or lowered in the search for where it rests."""
PRECISION = 2e-5
"""Metres."""
SLIGHT_LIFT = 0.02
"""Metres. An object raised by no more lies on the bottom of a tray, and not on its rim."""
STORE = 150.0
"""Metres along x and y to where hidden objects wait, out of every camera's range."""


class Placer:
    """Use it while the physics is `awake`."""

    def __init__(self, physics: Physics) -> None:
        self._physics, self._model, self._data = physics, physics.model, physics.data

    def hide(self, item: Item) -> None:
        physics = self._physics
        physics.hidden |= {*physics.bodies[item.name]}
        along = 25.0 * list(physics.items).index(item.name)
        height = self._model.geom("floor").pos[2] - item.shape.mesh.vertices[:, 2].min()
        self._put(item, Pose.from_xyz_rpy((STORE + along, STORE, height)))

    def place(self, item: Item, where: PoseChance, rng: np.random.Generator) -> None:
        """Raises `ValueError("cause\\nsuggestion")` if there is no room for it."""
        self.hide(item)
        mujoco.mj_kinematics(self._model, self._data)
        boxes, poses = self._boxes(), []
        container = item.container if where is item.place else None
        frame = self._floor_of(*container) if container else Pose()
        for _ in range(DRAWS if where.varies else 1):
            pose, low, high = _standing(
                item, frame @ where.draw(rng) if container else where.draw(rng)
            )
            margin = np.array([GAP, GAP, -STRIDE])
            apart = (boxes[0] > high + margin) | (boxes[1] < low - margin)
            if apart.any(axis=1).all():
                poses = [pose]
                break
            poses.append(pose)
        if not item.fixed:
            pose = self._lowered(item, self._least_raised(item, poses[:CROWDED_DRAWS]))
            if container and pose.z > max(drawn.z for drawn in poses) + SLIGHT_LIFT:
                raise ValueError(
                    f"'{item.name}' does not fit inside {container[0]} there\n"
                    "Give it another pose, or make more room."
                )
        elif len(poses) > 1:
            pose = self._least_overlapping(item, poses[:CROWDED_DRAWS])
        self._put(item, pose)
        if any(body in self._physics.robot_bodies for body in self._overlaps(item, pose)):
            raise _in_the_robot(item)
        self._physics.hidden -= {*self._physics.bodies[item.name]}

    def _floor_of(self, name: str, part: str | None) -> Pose:
        """Other than in generated furniture, the middle of the object's footprint."""
        item, pose = self._physics.items[name], self._physics.pose(name)
        return pose @ floor_behind(item.design, item.movers, part) if item.design else pose

    def _put(self, item: Item, pose: Pose) -> None:
        model, data, body = self._model, self._data, self._physics.bodies[item.name].start
        if not item.fixed:
            joint = model.body_jntadr[body]
            data.qpos[model.jnt_qposadr[joint] :][:7] = (*pose.position, *pose.quaternion)
            data.qvel[model.jnt_dofadr[joint] :][:6] = 0
        elif (mocap := model.body_mocapid[body]) >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = pose.position, pose.quaternion
        else:
            model.body_pos[body], model.body_quat[body] = pose.position, pose.quaternion

    def _boxes(self) -> tuple[Array, Array]:
        """The corners of a box round each object and each of the robots' bodies."""
        model, data = self._model, self._data
        turns = data.geom_xmat.reshape(-1, 3, 3)
        centres = data.geom_xpos + np.einsum("gij,gj->gi", turns, model.geom_aabb[:, :3])
        halves = np.einsum("gij,gj->gi", np.abs(turns), model.geom_aabb[:, 3:])
        _, firsts = np.unique(model.geom_bodyid, return_index=True)
        lows = np.minimum.reduceat(centres - halves, firsts)
        return lows[1:], np.maximum.reduceat(centres + halves, firsts)[1:]  # Without the floor.

    def _overlaps(self, item: Item, pose: Pose) -> list[int]:
        """The bodies that the object would reach into."""
        self._put(item, pose)
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        own, contacts = self._physics.bodies[item.name], self._data.contact
        pairs = self._model.geom_bodyid[contacts.geom[contacts.dist < -PRECISION]].tolist()
        return [b if a in own else a for a, b in pairs if (a in own) != (b in own)]

    def _least_raised(self, item: Item, poses: list[Pose]) -> Pose:
        """Raise each until it is free. An object that would then stand on a robot is no use."""
        best: tuple[float, Pose] | None = None
        for pose in poses:
            lift, stride = 0.0, STRIDE
            while hits := self._overlaps(item, pose.shifted((0, 0, lift))):
                if any(b in self._physics.robot_bodies for b in hits) or (best and lift > best[0]):
                    break
                lift, stride = lift + stride, min(stride * 1.2, 5 * STRIDE)
            if not hits and (best is None or lift < best[0]):
                best = lift, pose.shifted((0, 0, lift))
                if lift <= SLIGHT_LIFT:
                    break
        if best is None:
            raise _in_the_robot(item)
        return best[1]

    def _lowered(self, item: Item, pose: Pose) -> Pose:
        free, stride = 0.0, 4 * PRECISION
        while not self._overlaps(item, pose.shifted((0, 0, -free - stride))):
            free, stride = free + stride, min(4 * stride, STRIDE)
            if pose.z - free < self._model.geom("floor").pos[2] - 10:
                break
        while stride > PRECISION:
            stride /= 2
            free += 0 if self._overlaps(item, pose.shifted((0, 0, -free - stride))) else stride
        return pose.shifted((0, 0, -free))

    def _least_overlapping(self, item: Item, poses: list[Pose]) -> Pose:
        """MuJoCo does not collide two fixed bodies, so this measures them geom by geom."""
        model, data, physics = self._model, self._data, self._physics
        own = geoms_of(model, physics.bodies[item.name])
        shown = [g for g in range(model.ngeom) if model.geom_bodyid[g] not in physics.hidden]

        def depth(pose: Pose) -> float:
            self._put(item, pose)
            mujoco.mj_kinematics(model, data)
            pairs = itertools.product(own, shown)
            gaps = (mujoco.mj_geomDistance(model, data, a, b, 0.0, None) for a, b in pairs)
            return math.floor(-min(gaps, default=0.0) / STRIDE)

        return min(poses, key=depth)


def _standing(item: Item, wanted: Pose) -> tuple[Pose, Array, Array]:
    """The pose that has the object's footprint at `wanted`, and the box round it there."""
    yaw = Pose.from_xyz_rpy(wanted.position, (0, 0, wanted.rpy[2]))
    tilt = Pose(rotation=yaw.rotation.T @ wanted.rotation)
    points = np.concatenate(item.shape.convex_parts or [item.shape.mesh.vertices])
    base = points
    if item.design:
        base, points = item.design.corners, outline(item.design, item.movers)
    pose = yaw @ tilt.shifted(-footprint_centre(tilt.apply(base)))
    points = pose.apply(points)
    return pose, points.min(axis=0), points.max(axis=0)


def _in_the_robot(item: Item) -> ValueError:
    return ValueError(f"'{item.name}' would be inside a robot\nGive it a pose that is clear of it.")
