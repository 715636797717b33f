"""A cell's robots as frames and solids, read once from their MuJoCo description."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.cell import Cell
from sapwood.drivers.motion.distance import BOX, CYLINDER
from sapwood.drivers.motion.kinematics import JOINT, Indices, Records, forward, tool_poses
from sapwood.drivers.motion.solids import Form, Solid, pose_from, transform
from sapwood.drivers.motion.sphere_tree import sphere_tree
from sapwood.drivers.robots.assembly import build_spec, device_joints
from sapwood.perception.mesh import Mesh


@dataclass(frozen=True, slots=True, eq=False)
class Limb:
    """One arm's part of the skeleton, and its limits."""

    name: str
    joints: Records
    """All of the cell's."""
    chain: Indices
    fingers: Indices
    joint_names: tuple[str, ...]
    tool: Array
    tool_from_flange: Pose
    lower: Array
    upper: Array
    home: Array
    max_speeds: Array
    max_acceleration: float
    tool_speed: float
    tool_turn_rate: float

    @property
    def frame(self) -> int:
        """The frame that carries the tool."""
        return int(self.chain[-1]) + 1

    @property
    def length(self) -> float:
        """From its first joint to its last, along its links."""
        links = self.joints["parent_from_joint"][self.chain[1:], :, 3]
        return float(np.linalg.norm(links, axis=1).sum())

    def along(self, path: Array) -> tuple[Array, Array]:
        """The tool's transform and Jacobian at each of the cell's postures."""
        poses, jacobians = np.empty((len(path), 3, 4)), np.empty((len(path), 6, len(self.chain)))
        tool_poses(self.joints, self.chain, self.tool, path, poses, jacobians)
        return poses, jacobians

    def pose_at(self, q: Array) -> Pose:
        return pose_from(self.along(q[None])[0][0])

    def with_joints(self, q: Array, values: Array) -> Array:
        """The cell's posture, or one for each row of `values`, with this arm's joints replaced."""
        whole = np.empty((*values.shape[:-1], len(q)))
        whole[...] = q
        whole[..., self.chain] = values
        return whole


class Skeleton:
    """Joints that no device drives, as a model file may have, stay as the file has them."""

    def __init__(self, cell: Cell) -> None:
        model = build_spec(cell).compile()
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        names = device_joints(cell)
        ids = sorted(model.joint(joint).id for joints in names.values() for joint in joints)
        self.joints_of: dict[str, Indices] = {
            name: np.array([ids.index(model.joint(joint).id) for joint in joints], np.int64)
            for name, joints in names.items()
        }
        self.joints = np.zeros(len(ids), JOINT)
        rest, carriers = self._read_joints(model, data, ids)

        def located(body: int, position: Array, rotation: Array) -> tuple[int, Pose]:
            pose = Pose(position.copy(), rotation.reshape(3, 3).copy())
            return carriers[body], rest[carriers[body]].inverse() @ pose

        self.sites = {
            model.site(s).name: located(model.site_bodyid[s], data.site_xpos[s], data.site_xmat[s])
            for s in range(model.nsite)
        }
        self.limbs = {name: self._limb(cell, name) for name in cell.arms}
        hands = {int(self.joints_of[name][-1]) + 1: name for name in cell.bases}
        for name, limb in self.limbs.items():
            hands |= dict.fromkeys([limb.frame, *(limb.fingers + 1).tolist()], name)

        self.solids: list[Solid] = []
        self.bodies: list[int] = []
        for g, body in enumerate(model.geom_bodyid.tolist()):
            collides = model.geom_contype[g] or model.geom_conaffinity[g]
            if collides and (form := _form(model, g)):
                frame, pose = located(body, data.geom_xpos[g], data.geom_xmat[g])
                owner, part = _owner(model, body)
                hand = hands.get(frame, "")
                if owner in cell.arms and frame in hands and hand != owner:
                    hand = ""  # An arm's foot, on the deck of a base.
                label = owner if owner in cell.cameras else f"{owner}'s {part.replace('_', ' ')}"
                self.solids.append(Solid(form, frame, pose, owner, label, hand))
                self.bodies.append(body)
        self.excluded = {(code >> 16, code & 0xFFFF) for code in model.exclude_signature.tolist()}
        self.home = np.zeros(len(ids))
        for name, spec in cell.grippers.items():
            self.home[self.joints_of[name]] = spec.description.stroke / 2
        for limb in self.limbs.values():
            self.home[limb.chain] = limb.home

    def site_pose(self, name: str, q: Array) -> Pose:
        frames = np.empty((len(q) + 1, 3, 4))
        forward(self.joints, q, frames)
        frame, pose = self.sites[name]
        return pose_from(frames[frame]) @ pose

    def levers(self, solid: Solid) -> Array:
        """For each joint, a bound on how far any point of a solid moves for one unit of it."""
        levers, frame = np.zeros(len(self.joints)), solid.frame
        if frame:
            offset, beyond = solid.centred.position, solid.form.bound + 1e-6
        while frame:
            joint = self.joints[frame - 1]
            levers[frame - 1] = 1.0 if joint["slides"] else np.hypot(*offset[:2]) + beyond
            beyond += float(np.linalg.norm(offset))
            if joint["slides"] and np.isfinite(joint["upper"]):
                beyond += max(abs(joint["lower"]), abs(joint["upper"]))
            offset, frame = joint["parent_from_joint"][:, 3], int(joint["parent"])
        return levers

    def _read_joints(self, model: Any, data: Any, ids: list[int]) -> tuple[list[Pose], list[int]]:
        """Each frame's pose in the model's rest posture, and the frame that carries each body."""
        rest, carriers = [Pose()], [0] * model.nbody
        for body in range(1, model.nbody):
            carriers[body] = carriers[model.body_parentid[body]]
            for j in (j for j in ids if model.jnt_bodyid[j] == body):
                axis = data.xaxis[j]
                side = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
                side /= np.linalg.norm(side)
                pose = Pose(data.xanchor[j].copy(), np.stack([side, np.cross(axis, side), axis], 1))
                slides = model.jnt_type[j] == int(mujoco.mjtJoint.mjJNT_SLIDE)
                back = -model.qpos0[model.jnt_qposadr[j]]
                at_zero = Pose.from_xyz_rpy((0, 0, back * slides), (0, 0, back * (not slides)))
                limits = model.jnt_range[j] if model.jnt_limited[j] else (-np.inf, np.inf)
                offset = transform(rest[carriers[body]].inverse() @ pose @ at_zero)
                self.joints[len(rest) - 1] = (carriers[body], slides, *limits, offset)
                carriers[body] = len(rest)
                rest.append(pose)
        return rest, carriers

    def _limb(self, cell: Cell, name: str) -> Limb:
        spec, chain, gripper = cell.arms[name], self.joints_of[name], cell.gripper_on(name)
        model, limits = spec.description, spec.limits
        self.joints["lower"][chain], self.joints["upper"][chain] = model.lower, model.upper
        return Limb(
            name=name,
            joints=self.joints,
            chain=chain,
            fingers=self.joints_of[gripper] if gripper else np.zeros(0, np.int64),
            joint_names=model.joint_names,
            tool=transform(self.sites[f"{name}/tool"][1]),
            tool_from_flange=cell.flange_from_tool(name).inverse(),
            lower=np.array(model.lower, float),
            upper=np.array(model.upper, float),
            home=np.array(spec.home_joints, float),
            max_speeds=np.minimum(model.max_speeds, limits.joint_speed),
            max_acceleration=min(model.max_acceleration, limits.joint_acceleration),
            tool_speed=min(model.max_tool_speed, limits.tool_speed),
            tool_turn_rate=limits.tool_turn_rate,
        )


def _owner(model: Any, body: int) -> tuple[str, str]:
    """The device and the part that a body belongs to. A nameless one is part of its parent."""
    while body and not model.body(body).name.partition("/")[2]:
        body = model.body_parentid[body]
    device, _, part = model.body(body).name.partition("/")
    return device, part


def _form(model: Any, geom: int) -> Form | None:
    x, y, z = model.geom_size[geom].tolist()
    match mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_"):
        case "SPHERE":
            return Form(BOX, padding=x)
        case "CAPSULE":
            return Form(BOX, (0.0, 0.0, y), padding=x)
        case "CYLINDER":
            return Form(CYLINDER, (x, x, y))
        case "BOX" | "ELLIPSOID":
            return Form(BOX, (x, y, z))
        case "MESH":
            mesh = model.mesh(model.geom_dataid[geom])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
            tree = sphere_tree(
                Mesh(vertices, model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]])
            )
            return Form.of_tree(tree) if tree else None
    return None
