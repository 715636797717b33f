"""Finds the doors, drawers and lids of a model file, and makes them fit to be pulled."""

from collections.abc import Mapping
from itertools import combinations

import mujoco
import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.appearance import HIDDEN_GROUP, geom_mesh
from sapwood.drivers.sim.furniture import Mover
from sapwood.perception.shapes.articulated.physics import set_resistance
from sapwood.perception.shapes.decomposition import THINNEST
from sapwood.perception.shapes.pieces import convex_pieces, is_flat

SMALLEST_PART = 0.07
"""Metres. Anything smaller is a button or a dial."""
SHORTEST_SWEEP = 0.03
"""Metres that a part's edge must be able to move."""
RESISTANCE = 2.0
"""Newtons, for a part to which the file gives neither friction, damping nor a spring."""
RUBBING = 0.002
"""Metres. Two parts that are closer when shut pass through each other."""
HINGE, SLIDE = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE


def split_meshes(spec: mujoco.MjSpec) -> None:
    """MuJoCo collides with a mesh's hull, which would fill a cupboard and bury a handle.

    A model without joints keeps its hulls.
    """
    geoms = [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH]
    masks, inertias = [(g.contype, g.conaffinity) for g in geoms], [m.inertia for m in spec.meshes]
    # A flat mesh has no hull and no volume, so it compiles only as a shell that touches nothing.
    for geom in geoms:
        geom.contype = geom.conaffinity = 0
    for mesh in spec.meshes:
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    model = spec.compile()
    surfaces = [geom_mesh(model, geom.id) for geom in geoms]
    flat = {g.meshname for g, mesh in zip(geoms, surfaces, strict=True) if is_flat(mesh.vertices)}
    for mesh, inertia in zip(spec.meshes, inertias, strict=True):
        if mesh.name not in flat:
            mesh.inertia = inertia
    for index, (geom, surface, mask) in enumerate(zip(geoms, surfaces, masks, strict=True)):
        if geom.meshname in flat:
            geom.density *= THINNEST  # A shell's density is for each square metre.
        elif not spec.joints:
            geom.contype, geom.conaffinity = mask
            continue
        for number, points in enumerate(convex_pieces(surface) if any(mask) else ()):
            name = f"piece:{index}:{number}"
            spec.add_mesh(name=name, uservert=points.ravel().tolist())
            piece = geom.parent.add_geom(type=geom.type, meshname=name, group=HIDDEN_GROUP, mass=0)
            piece.contype, piece.conaffinity = mask
            piece.friction, piece.condim, piece.rgba = geom.friction, geom.condim, geom.rgba
            piece.pos, piece.quat = (0, 0, 0), (1, 0, 0, 0)


def shut_state(model: mujoco.MjModel) -> mujoco.MjData:
    """A joint is shut at zero, or at the limit that is nearest to zero."""
    data = mujoco.MjData(model)
    for joint in _limited(model):
        data.qpos[model.jnt_qposadr[joint]] = np.clip(0, *model.jnt_range[joint])
    mujoco.mj_kinematics(model, data)
    return data


def solid_points(model: mujoco.MjModel, data: mujoco.MjData) -> dict[int, Array]:
    """Points on what collides, for each group of bodies that move as one. Group 0 is still."""
    groups: dict[int, list[Array]] = {}
    for geom in np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist():
        body = model.geom_bodyid[geom]
        pose = Pose(data.xpos[body], data.xmat[body].reshape(3, 3))
        points = pose.apply(geom_mesh(model, geom).vertices)
        groups.setdefault(int(model.body_weldid[body]), []).append(points)
    return {group: np.concatenate(points) for group, points in groups.items()}


def find_movers(
    model: mujoco.MjModel, data: mujoco.MjData, solids: Mapping[int, Array]
) -> tuple[Mover, ...]:
    """A latch or a tray that rides on another part does not count."""
    movers = []
    for joint in _limited(model):
        body, address = model.jnt_bodyid[joint], model.jnt_qposadr[joint]
        if model.body_weldid[model.body_parentid[body]] or body not in solids:
            continue
        shut, limits = float(data.qpos[address]), model.jnt_range[joint]
        travel = float(max(limits - shut, key=abs))
        arms = np.cross(data.xaxis[joint], solids[body] - data.xanchor[joint])
        lever = float(np.linalg.norm(arms, axis=1).max()) if model.jnt_type[joint] == HINGE else 1.0
        size = np.ptp(solids[body], axis=0).max()
        if size >= SMALLEST_PART and abs(travel) * lever >= SHORTEST_SWEEP:
            start = float(np.clip(model.qpos0[address], *limits))
            movers.append(Mover(model.joint(joint).name, shut, travel, lever, start))
    return tuple(movers)


def free_movers(spec: mujoco.MjSpec, model: mujoco.MjModel, movers: tuple[Mover, ...]) -> None:
    """Keep the parts from jamming on their frame and on each other, and from swinging for ever."""
    for mover in movers:
        joint = spec.joint(mover.name)
        if not (joint.frictionloss or joint.damping.any() or joint.stiffness.any()):
            set_resistance(joint, RESISTANCE, mover.lever)
    for geom in spec.geoms:
        geom.margin = geom.gap = 0
    welds, data = model.body_weldid, shut_state(model)
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    geoms = {int(b): solid[model.geom_bodyid[solid] == b] for b in model.geom_bodyid[solid]}
    limited = {model.jnt_bodyid[joint] for joint in _limited(model)} | {0}
    listed = {frozenset((pair.bodyname1, pair.bodyname2)) for pair in spec.excludes}
    for a, b in combinations(geoms, 2):
        names = model.body(a).name, model.body(b).name
        if welds[a] == welds[b] or {welds[a], welds[b]} - limited or frozenset(names) in listed:
            continue
        pairs = ((g, h) for g in geoms[a] for h in geoms[b])
        gaps = (mujoco.mj_geomDistance(model, data, g, h, 2 * RUBBING, None) for g, h in pairs)
        if not (welds[a] and welds[b]) or any(gap < RUBBING for gap in gaps):
            spec.add_exclude(bodyname1=names[0], bodyname2=names[1])


def _limited(model: mujoco.MjModel) -> list[int]:
    kinds = (int(HINGE), int(SLIDE))
    return [j for j in range(model.njnt) if model.jnt_limited[j] and model.jnt_type[j] in kinds]
