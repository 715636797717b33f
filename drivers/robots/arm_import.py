"""A user's MJCF or URDF arm, made part of the cell's MuJoCo model."""

from pathlib import Path

import mujoco
import numpy as np

from sapwood.core.geometry import Pose, rotation_from_quaternion
from sapwood.core.problems import InvalidInput, Problem
from sapwood.drivers.cell import Cell
from sapwood.drivers.robots.catalogue import ArmFile, ArmModel

OUR_SITES = ("base", "flange", "tool")
OUR_BODIES = ("root", "mount")
SIZES = ("memory", "njmax", "nconmax", "nstack")


def attach_arm_file(
    spec: mujoco.MjSpec, root: mujoco.MjsBody, name: str, cell: Cell, file: ArmFile
) -> tuple[mujoco.MjsBody, Pose]:
    """Add the arm under `root`. Returns the body that holds the flange, and `body_from_flange`."""
    try:
        arm = _load(file.path)
        _strip(arm, cell.arms[name].description, file, refitted=cell.gripper_on(name) is not None)
        model = arm.compile()
    except ValueError as error:
        problem = Problem(
            cell.position("devices", name, "model"),
            f"MuJoCo cannot load {file.path.name}: {' '.join(str(error).split())}",
            "Correct the file. Its meshes must be STL or OBJ files.",
        )
        raise InvalidInput([problem]) from error
    body_from_flange = Pose()
    if file.flange_is_site:
        site = model.site(file.flange)
        body = arm.bodies[int(site.bodyid[0])]
        body_from_flange = Pose(site.pos.copy(), rotation_from_quaternion(site.quat))
    else:
        body = arm.body(file.flange)
    _exclude_neighbours(arm, model)
    for elements, ours in ((arm.sites, OUR_SITES), (arm.bodies, OUR_BODIES)):
        for element in elements:
            if element.name in ours:
                element.name = f"own_{element.name}"
    attach(spec, arm, f"{name}/", root.add_frame())
    return body, body_from_flange


def attach(spec: mujoco.MjSpec, part: mujoco.MjSpec, prefix: str, frame: mujoco.MjsFrame) -> None:
    """The cell's settings hold. MuJoCo would warn of each one in which a user's file differs."""
    for ours, theirs in ((spec.option, part.option), (spec.visual.map, part.visual.map)):
        for setting in (name for name in dir(ours) if not name.startswith("_")):
            setattr(theirs, setting, getattr(ours, setting))
    for size in dir(spec):
        if size in SIZES or size.startswith("nuser"):
            setattr(part, size, getattr(spec, size))
    spec.attach(part, prefix=prefix, frame=frame)


def _load(path: Path) -> mujoco.MjSpec:
    arm = mujoco.MjSpec.from_file(str(path))
    arm.compiler.fusestatic = False
    for mesh in arm.meshes:
        if mesh.file.startswith("package://"):
            mesh.file = str(in_package(path, mesh.file))
    return arm


def in_package(urdf: Path, address: str) -> Path:
    """A ROS package's file, looked for under each folder that holds the URDF."""
    package, _, rest = address.removeprefix("package://").partition("/")
    places = (folder / inside / rest for folder in urdf.parents for inside in (package, "."))
    return next((place for place in places if place.is_file()), Path(address))


def _strip(arm: mujoco.MjSpec, model: ArmModel, file: ArmFile, *, refitted: bool) -> None:
    """Keep the arm alone. Other joints freeze, and a gripper of the cell replaces the file's."""
    kinds = (arm.keys, arm.sensors, arm.actuators, arm.equalities, arm.tendons, arm.lights)
    for element in [element for kind in kinds for element in kind]:
        arm.delete(element)
    arm.nkey = 0
    flange = arm.site(file.flange).parent if file.flange_is_site else arm.body(file.flange)
    for body in list(flange.bodies) if refitted else ():
        arm.delete(body)
    for joint in list(arm.joints):
        if joint.name not in model.joint_names:
            arm.delete(joint)
    for geom in list(arm.worldbody.geoms):
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE:
            arm.delete(geom)
    for index, body in enumerate(arm.bodies):
        body.name = body.name or f"body_{index}"


def _exclude_neighbours(arm: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """MuJoCo lets a link overlap its parent, except where the parent is fixed to the world."""
    welded = model.body_weldid
    first_links = np.flatnonzero((welded != 0) & (welded[model.body_parentid[welded]] == 0))
    listed = {frozenset((pair.bodyname1, pair.bodyname2)) for pair in arm.excludes}
    for fixed in np.flatnonzero(welded == 0)[1:]:
        for link in first_links:
            names = model.body(fixed).name, model.body(link).name
            if frozenset(names) not in listed:
                arm.add_exclude(bodyname1=names[0], bodyname2=names[1])
