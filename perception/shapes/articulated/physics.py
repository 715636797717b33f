"""Furniture as a MuJoCo model."""

from collections.abc import Sequence
from itertools import combinations

import mujoco
import numpy as np

from sapwood.perception.shapes.articulated.furniture import Furniture, Part, Solid

BODY = "body"
"""The name of the body that does not move."""
FRICTION = 0.6
DENSITY = 500.0
"""Of the body, in kg/m^3."""
PLAY = 0.001
"""Metres by which a locked part rattles."""
DRAG = 6.0
"""Newtons for each m/s of a part's free edge."""
STICKING = {"solref_friction": (0.005, 1.0), "solimp_friction": (0.999, 0.9999, 0.001, 0.5, 2.0)}
"""With MuJoCo's own values, a joint creeps under a force that its friction should hold."""
SHAPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "ellipsoid": mujoco.mjtGeom.mjGEOM_ELLIPSOID,
}


def furniture_spec(furniture: Furniture) -> mujoco.MjSpec:
    """Fixed to the world and shut: set `qpos` to `furniture.start`. `to_xml()` gives its MJCF.

    Each part is a body and a joint of the part's name, and its handle's geoms are called
    `NAME/handle_0` and so on. Flaps and lids are counterbalanced, so they stay where they are left.
    """
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    root = spec.worldbody.add_body(name=BODY)
    _add_solids(root, furniture.solids)
    for part in furniture.parts:
        _add_part(root, part)
        if part.locked:
            lock(spec, part.name, part.start, part.lever)
    for first, second in combinations([BODY, *(part.name for part in furniture.parts)], 2):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    return spec


def set_resistance(joint: mujoco.MjsJoint, newtons: float, lever: float) -> None:
    """`lever` is how far the part's free edge moves for each unit of the joint."""
    joint.frictionloss = newtons * lever
    joint.damping[0] = DRAG * lever**2
    for name, value in STICKING.items():
        setattr(joint, name, value)


def set_limits(spec: mujoco.MjSpec, name: str, one: float, other: float) -> None:
    """In radians or metres, though a user's file may have its angles in degrees."""
    joint, limits = spec.joint(name), np.sort([one, other])
    in_degrees = spec.compiler.degree and joint.type == mujoco.mjtJoint.mjJNT_HINGE
    joint.range = np.degrees(limits) if in_degrees else limits
    joint.limited = mujoco.mjtLimited.mjLIMITED_TRUE


def lock(spec: mujoco.MjSpec, name: str, position: float, lever: float) -> None:
    set_limits(spec, name, position - 0.5 * PLAY / lever, position + 0.5 * PLAY / lever)


def _add_part(root: mujoco.MjsBody, part: Part) -> None:
    body = root.add_body(name=part.name, gravcomp=1)
    kinds = mujoco.mjtJoint
    joint = body.add_joint(
        name=part.name,
        type=kinds.mjJNT_HINGE if part.joint == "hinge" else kinds.mjJNT_SLIDE,
        pos=part.anchor,
        axis=part.axis,
        range=(0, part.travel),
    )
    set_resistance(joint, part.resistance, part.lever)
    volumes = np.array([solid.half.prod() for solid in part.solids])
    for geom, share in zip(_add_solids(body, part.solids), volumes / volumes.sum(), strict=True):
        geom.mass = part.mass * share
    if handle := part.handle:
        for index, geom in enumerate(_add_solids(body, handle.solids)):
            geom.name = f"{part.name}/handle_{index}"
            if handle.friction is not None:
                geom.friction[0], geom.priority = handle.friction, 2


def _add_solids(body: mujoco.MjsBody, solids: Sequence[Solid]) -> list[mujoco.MjsGeom]:
    return [
        body.add_geom(
            type=SHAPES[solid.kind],
            size=solid.half if solid.kind in ("box", "ellipsoid") else (*solid.half[1:], 0),
            pos=solid.pose.position,
            quat=solid.pose.quaternion,
            rgba=(*np.divide(solid.colour, 255), 1),
            friction=(FRICTION, 0.005, 0.0001),
            density=DENSITY,
        )
        for solid in solids
    ]
