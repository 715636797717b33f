"""A cell's robots as one MuJoCo model, for the simulator, the planner and the self-filter.

It has no obstacles, options or actuators. Each body, joint and site is called "{device}/{part}".
An arm has the sites "base", "flange" and "tool", and a camera has "optical". An arm's body
"mount" lies at its flange and carries all that is bolted there. A gripper has the bodies "palm",
"left_finger" and "right_finger", and the geoms "left_pad" and "right_pad". A base has "chassis".
"""

from itertools import combinations, pairwise
from typing import Any

import mujoco
import numpy as np

from sapwood.core.geometry import Pose
from sapwood.drivers.cell import ArmSpec, BaseSpec, CameraSpec, Cell, GripperSpec
from sapwood.drivers.robots.arm_import import attach_arm_file
from sapwood.drivers.robots.catalogue import ArmModel
from sapwood.drivers.robots.links import Block, Chain, Solid

JOINT_ARMATURE = 0.1
"""The inertia of a geared motor as its joint feels it, in kg m^2."""
FINGER_MASS = 0.04
"""Kilograms."""


def build_spec(cell: Cell) -> mujoco.MjSpec:
    """Raises `InvalidInput` if MuJoCo cannot load a user's model file."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    carriers = {None: spec.worldbody} | dict.fromkeys(cell.devices)
    for name, device in cell.devices.items():
        parent = carriers[device.on]
        if isinstance(device, BaseSpec):
            carriers[name] = _add_base(parent, name, device)
        elif isinstance(device, ArmSpec):
            carriers[name] = _add_arm(spec, parent, name, cell)
        elif isinstance(device, GripperSpec):
            _add_gripper(spec, parent, name, device)
        elif isinstance(device, CameraSpec):
            _add_camera(parent, name, device)
    return spec


def arm_joints(cell: Cell, name: str) -> list[str]:
    return [f"{name}/{joint}" for joint in cell.arms[name].description.joint_names]


def finger_joints(cell: Cell, name: str) -> list[str]:
    """Two slides. Each one's position is half the width, so zero is closed."""
    return [f"{name}/left_finger", f"{name}/right_finger"]


def base_joints(cell: Cell, name: str) -> list[str]:
    """Its position and heading in the world."""
    return [f"{name}/x", f"{name}/y", f"{name}/yaw"]


def device_joints(cell: Cell) -> dict[str, list[str]]:
    """Those of each arm, base and gripper."""
    kinds = (cell.arms, arm_joints), (cell.bases, base_joints), (cell.grippers, finger_joints)
    return {name: joints(cell, name) for names, joints in kinds for name in names}


def _place(pose: Pose) -> dict[str, Any]:
    return {"pos": pose.position, "quat": pose.quaternion}


def _volume(solid: Solid) -> float:
    if isinstance(solid, Block):
        return float(np.prod(solid.size))
    return float(np.pi * solid.radius**2 * np.linalg.norm(np.subtract(solid.end, solid.start)))


def _add_solids(body: mujoco.MjsBody, solids: tuple[Solid, ...], mass: float) -> list[Any]:
    """Add geoms of one density, which together have the given mass."""
    density = mass / sum(map(_volume, solids))
    geoms = []
    for solid in solids:
        geom = body.add_geom(rgba=(*solid.colour, 1), mass=density * _volume(solid))
        if isinstance(solid, Block):
            turn = Pose.from_xyz_rpy(rpy=(0, 0, solid.yaw))
            geom.type, geom.size = mujoco.mjtGeom.mjGEOM_BOX, np.divide(solid.size, 2)
            geom.pos, geom.quat = turn.apply(solid.centre), turn.quaternion
        else:
            geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{solid.kind.upper()}")
            geom.size, geom.fromto = (solid.radius, 0, 0), (*solid.start, *solid.end)
        geoms.append(geom)
    return geoms


def _add_base(world: mujoco.MjsBody, name: str, base: BaseSpec) -> mujoco.MjsBody:
    body = world.add_body(name=f"{name}/chassis")
    body.add_joint(name=f"{name}/x", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(1, 0, 0))
    body.add_joint(name=f"{name}/y", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 1, 0))
    body.add_joint(name=f"{name}/yaw", axis=(0, 0, 1))
    body.add_site(name=f"{name}/base")
    _add_solids(body, base.description.solids, base.description.mass)
    return body


def _add_arm(spec: mujoco.MjSpec, parent: mujoco.MjsBody, name: str, cell: Cell) -> mujoco.MjsBody:
    arm = cell.arms[name]
    root = parent.add_body(name=f"{name}/root", **_place(arm.pose))
    if isinstance(chain := arm.description.geometry, Chain):
        last = _add_chain(spec, root, name, arm.description, chain)
        last_from_flange = Pose.from_xyz_rpy(chain.flange_xyz, chain.flange_rpy)
    else:
        last, last_from_flange = attach_arm_file(spec, root, name, cell, chain)
    root.add_site(name=f"{name}/base")
    mount = last.add_body(name=f"{name}/mount", **_place(last_from_flange))
    mount.add_site(name=f"{name}/flange")
    mount.add_site(name=f"{name}/tool", **_place(cell.flange_from_tool(name)))
    if arm.payload:
        mount.explicitinertial = True
        mount.mass, mount.ipos = arm.payload.mass, arm.payload.centre
        mount.inertia = np.full(3, 1e-3 * arm.payload.mass)
    return mount


def _add_chain(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, name: str, model: ArmModel, chain: Chain
) -> mujoco.MjsBody:
    names = [f"{name}/{link.name}" for link in chain.links]
    for index, link in enumerate(chain.links):
        body = body.add_body(name=names[index], **_place(Pose.from_xyz_rpy(link.xyz, link.rpy)))
        _add_solids(body, link.solids, link.mass)
        if index:
            body.add_joint(
                name=f"{name}/{model.joint_names[index - 1]}",
                axis=link.axis,
                range=(model.lower[index - 1], model.upper[index - 1]),
                armature=JOINT_ARMATURE,
            )
    for first, second in (*pairwise(names), *((names[a], names[b]) for a, b in chain.nested)):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    return body


def _add_gripper(
    spec: mujoco.MjSpec, mount: mujoco.MjsBody, name: str, gripper: GripperSpec
) -> None:
    model = gripper.description
    palm = mount.add_body(name=f"{name}/palm", **_place(gripper.pose @ model.flange_from_tool))
    _add_solids(palm, model.body, model.mass)
    # With the fingers' share taken off, the whole has the maker's mass and centre of mass.
    centre = model.flange_from_tool.inverse().apply(model.centre_of_mass)
    palm.explicitinertial = True
    palm.mass = model.mass - 2 * FINGER_MASS
    palm.ipos = (model.mass * centre - (0, 0, 2 * FINGER_MASS * model.finger.centre[2])) / palm.mass
    squares = np.square(model.palm_size)
    palm.inertia = palm.mass * (squares.sum() - squares) / 12
    bodies = [palm]
    for side, yaw in (("left", 0.0), ("right", np.pi)):
        label = f"{name}/{side}_finger"
        finger = palm.add_body(name=label, **_place(Pose.from_xyz_rpy(rpy=(0, 0, yaw))))
        finger.add_joint(
            name=label,
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=(0, 1, 0),
            range=(0, model.stroke / 2),
        )
        (pad,) = _add_solids(finger, (model.finger,), FINGER_MASS)
        pad.name = f"{name}/{side}_pad"
        _add_solids(finger, (model.knuckle,), 0.0)
        bodies.append(finger)
    for first, second in combinations(bodies, 2):
        spec.add_exclude(bodyname1=first.name, bodyname2=second.name)


def _add_camera(parent: mujoco.MjsBody, name: str, camera: CameraSpec) -> None:
    body = parent.add_body(name=f"{name}/housing", **_place(camera.pose))
    _add_solids(body, (camera.description.housing,), camera.description.mass)
    body.add_site(name=f"{name}/optical")
