"""The MuJoCo model of a trial: the cell's robots, with motors, a floor and the scene's objects."""

import math
from collections.abc import Collection, Sequence

import mujoco
import numpy as np

from sapwood.drivers.cell import Cell
from sapwood.drivers.robots.arm_import import attach
from sapwood.drivers.robots.assembly import build_spec, device_joints, finger_joints
from sapwood.drivers.sim.appearance import FLOOR_COLOUR
from sapwood.drivers.sim.items import Item

LONGEST_STEP = 0.005
"""Seconds. The physics step is the longest that divides the cell's tick."""
FRICTION = 0.6
PAD_FRICTION = (1.0, 0.01, 0.005)
"""Of the rubber on the fingers: sliding, and then twisting and rolling in metres."""
CONTACT = {"solref": (0.001, 1.0), "solimp": (0.5, 0.999, 0.001, 0.5, 2.0)}
"""Soft at first and hard within a millimetre. A pad then lies on several facets of a curved wall
at once. A contact that is hard from the start jumps between them, and the object walks out."""
RIGID = {"solref": (0.005, 1.0), "solimp": (0.999, 0.9999, 0.001, 0.5, 2.0)}
"""For the joints' end stops and the gears between the fingers."""
FINGER_ARMATURE = 1.0
"""Kilograms: the gripper's geared motor, as a finger feels it."""
LIGHTEST = 0.005
"""Kilograms. An object whose mass comes from a density weighs at least this."""
ROLLING_LOSS = 5.0
"""In 1/s: the damping of an object's spin, for each unit of inertia. Without it, nothing would
stop a ball from rolling or a banana from rocking."""
TABLE_HEIGHT = 0.75
"""Metres from a table at z = 0 down to the floor."""


def build_model(cell: Cell, items: Sequence[Item], movable: Collection[str]) -> mujoco.MjModel:
    """`movable` names the fixed objects that events will move."""
    spec = build_spec(cell)
    _set_options(spec.option, 1 / cell.rate)
    _add_motors(spec, cell)
    spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(0, 0, 1),
        pos=(0, 0, _floor_height(cell, items)),
        rgba=(*np.divide(FLOOR_COLOUR, 255), 1),
    )
    for geom in spec.geoms:
        geom.friction[0] = FRICTION
    for name in cell.grippers:
        for side in ("left", "right"):
            pad = spec.geom(f"{name}/{side}_pad")
            pad.friction, pad.condim = PAD_FRICTION, 6
    for item in items:
        _add_item(spec, item, mocap=item.fixed and bool({item.name, item.group} & {*movable}))
    model = spec.compile()
    model.geom_solref[:], model.geom_solimp[:] = CONTACT["solref"], CONTACT["solimp"]
    model.jnt_solref[:], model.jnt_solimp[:] = RIGID["solref"], RIGID["solimp"]
    _adjust_items(model, items)
    return model


def subtree(model: mujoco.MjModel, root: int) -> range:
    """A body and all that it carries, which MuJoCo numbers one after another."""
    end = root + 1
    while end < model.nbody and model.body_parentid[end] >= root:
        end += 1
    return range(root, end)


def geoms_of(model: mujoco.MjModel, bodies: range) -> range:
    first, end = np.searchsorted(model.geom_bodyid, (bodies.start, bodies.stop))
    return range(first, end)


def _set_options(option: mujoco.MjOption, tick: float) -> None:
    option.timestep = tick / math.ceil(tick / LONGEST_STEP - 1e-9)
    option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 100
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET


def _add_motors(spec: mujoco.MjSpec, cell: Cell) -> None:
    """One for each joint, under the joint's name. Its driver sets its gains."""
    for body in spec.bodies[1:]:
        body.gravcomp = 1
    for name in (joint for joints in device_joints(cell).values() for joint in joints):
        joint = spec.joint(name)
        joint.damping, joint.stiffness = 0 * joint.damping, 0 * joint.stiffness
        joint.frictionloss, joint.actfrclimited = 0, mujoco.mjtLimited.mjLIMITED_FALSE
        spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
        )
    for name in cell.grippers:
        left, right = finger_joints(cell, name)
        spec.joint(left).armature = spec.joint(right).armature = FINGER_ARMATURE
        spec.actuator(left).forcerange = spec.actuator(right).forcerange = (-1, 1)
        gears = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=left, name2=right, **RIGID)
        gears.data[:5] = (0, 1, 0, 0, 0)


def _floor_height(cell: Cell, items: Sequence[Item]) -> float:
    """At zero, unless something fixed reaches below it: then zero is the top of a table."""
    bottoms = [
        min(item.place.xyz[2].values)
        if item.place
        else item.start.apply(item.shape.mesh.vertices)[:, 2].min()
        for item in items
        if not item.carrier
    ]
    lowest = float(min(bottoms, default=0.0))
    if lowest > -1e-6:
        return 0.0
    return lowest if cell.bases else min(lowest, -TABLE_HEIGHT)


def _add_item(spec: mujoco.MjSpec, item: Item, *, mocap: bool) -> None:
    parent = spec.body(f"{item.carrier}/mount") if item.carrier else spec.worldbody
    body = parent.add_body(
        name=item.body_name, pos=item.start.position, quat=item.start.quaternion, mocap=mocap
    )
    if item.carrier:
        return
    if not item.fixed:
        body.add_freejoint()
    if item.model:
        model, object_from_file = item.model
        frame = body.add_frame(pos=object_from_file.position, quat=object_from_file.quaternion)
        attach(spec, model, f"{item.body_name}/", frame)
    for index, part in enumerate(item.shape.convex_parts):
        geom = body.add_geom(density=item.density)
        geom.friction[0] = FRICTION
        low, high = part.min(axis=0), part.max(axis=0)
        if (
            len(part) == 8
            and len({*map(tuple, part)}) == 8
            and ((part == low) | (part == high)).all()
        ):
            geom.type = mujoco.mjtGeom.mjGEOM_BOX
            geom.pos, geom.size = (low + high) / 2, (high - low) / 2
        else:
            name = f"{item.body_name}:{index}"
            spec.add_mesh(name=name, uservert=part.ravel().tolist())
            geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, name


def _adjust_items(model: mujoco.MjModel, items: Sequence[Item]) -> None:
    """Give each object its mass, its friction and its rolling loss."""
    changed = False
    for item in items:
        bodies = subtree(model, model.body(item.body_name).id)
        mass = model.body_mass[bodies].sum()
        if not item.fixed and (wanted := item.mass or max(mass, LIGHTEST)) != mass:
            model.body_mass[bodies] *= wanted / mass
            model.body_inertia[bodies] *= wanted / mass
            changed = True
        if not item.fixed:
            spin = model.body_dofadr[bodies.start] + 3
            model.dof_damping[spin : spin + 3] = ROLLING_LOSS * model.body_inertia[bodies].sum() / 3
        if item.friction is not None:
            geoms = list(geoms_of(model, bodies))
            if item.design:  # A handle that has a friction of its own keeps it.
                geoms = [geom for geom in geoms if not model.geom_priority[geom]]
            model.geom_friction[geoms] = np.multiply(PAD_FRICTION, item.friction)
            model.geom_priority[geoms], model.geom_condim[geoms] = 1, 4
    if changed:
        mujoco.mj_setConst(model, mujoco.MjData(model))
