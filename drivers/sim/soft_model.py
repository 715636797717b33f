"""The MuJoCo model of a scene's soft objects, with stand-ins for the rigid things round them.

It is apart from the robots' model, so that it can take longer steps and can sleep.
"""

from collections.abc import Sequence

import mujoco
import numpy as np

from sapwood.drivers.sim.flex import add_flex
from sapwood.drivers.sim.items import Item
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.soft_items import SoftItem

STEP = 0.02
"""Seconds."""
WIDE_SUPPORT = 0.1
"""Metres by which a level box must reach past the soft objects to be treated as a plane, which
is quicker and has no limit on its contacts."""


def build_soft_model(
    soft: Sequence[SoftItem], physics: Physics, hands: int
) -> tuple[mujoco.MjModel, list[Item]]:
    """Bodies 1 to `hands` are the hands. The items that are returned come next, in that order."""
    spec = mujoco.MjSpec()
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.timestep, spec.option.tolerance = STEP, 1e-5
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    for _ in range(hands):
        spec.worldbody.add_body(mocap=True)
    rigid = [
        item for item in physics.items.values() if item.shape.convex_parts and not item.carrier
    ]
    tops = {item.name: _support_height(item, soft, physics) for item in rigid}
    ground = max([float(physics.model.geom("floor").pos[2]), *tops.values()])
    _collide_with_soft(
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, ground)
        )
    )
    rigid = [item for item in rigid if tops[item.name] == -np.inf]
    for item in rigid:
        _add_stand_in(spec, item, physics)
    for body in soft:
        add_flex(spec, body.name, body.shape, body.material, body.pinned.tolist())
    return spec.compile(), rigid


def _support_height(item: Item, soft: Sequence[SoftItem], physics: Physics) -> float:
    """The top of a wide, level box that all the soft objects are over, or else minus infinity."""
    pose, (part, *others) = physics.pose(item.name), item.shape.convex_parts
    if (
        not item.fixed
        or others
        or len(np.unique(part, axis=0)) != 8
        or pose.rotation[2, 2] < 0.9999
    ):
        return -np.inf
    nodes = pose.inverse().apply(np.concatenate([body.shape.nodes for body in soft]))
    low, high = part.min(axis=0) + WIDE_SUPPORT, part.max(axis=0) - WIDE_SUPPORT
    over = ((nodes > low) & (nodes < high))[:, :2].all() and nodes[:, 2].min() > part[:, 2].max()
    return float(pose.z + part[:, 2].max()) if over else -np.inf


def _add_stand_in(spec: mujoco.MjSpec, item: Item, physics: Physics) -> None:
    """A loose object keeps its inertia, so that the forces on it are ones that it can bear."""
    body, real = spec.worldbody.add_body(mocap=item.fixed), physics.model.body(item.body_name)
    if not item.fixed:
        body.add_freejoint()
        body.mass, body.inertia, body.explicitinertial = real.mass[0], real.inertia, True
        body.ipos, body.iquat = real.ipos, real.iquat
    for index, part in enumerate(item.shape.convex_parts):
        name = f"{item.body_name}:{index}"
        spec.add_mesh(name=name, uservert=part.ravel().tolist())
        _collide_with_soft(body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name))


def _collide_with_soft(geom: mujoco.MjsGeom) -> None:
    geom.contype, geom.conaffinity = 0, 1
