"""Carrying a demonstrated grasp to a new object, with its neighbours and symmetric twins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import HALF_TURN, Array, Pose, rotation_from_rotvec
from sapwood.perception.sampling import face_normals, sample_surface
from sapwood.perception.warp.anchors import Anchors, align, reflection_of, require_match, turns_of
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.shape_fit import ShapeFit

CONTACTS = 24
CLEARANCE = 0.003
"""Metres between the object and the palm or an open finger."""
ROOM = 0.015
"""Metres that each finger stands off before it closes, where there is space."""
WORST_SLANT = np.radians(35)
"""The angle between a pad and the surface under it beyond which a grasp would slip."""
AROUND = np.radians([40, -40, 80, -80, 120, -120])
LOOSE = 0.02
"""Metres by which a transferred grasp may be shifted to centre it between the fingers."""


@dataclass(frozen=True, slots=True)
class Jaws:
    """A parallel gripper, in metres in the tool's frame: z approaches, and y closes."""

    stroke: float = 0.085
    finger_width: float = 0.022
    finger_thickness: float = 0.012
    tip: float = 0.019
    """How far the fingers reach beyond the tool's origin."""
    palm: float = -0.048
    """The z at which the palm begins."""
    palm_size: tuple[float, float] = (0.086, 0.15)


@dataclass(frozen=True, slots=True, eq=False)
class TransferredGrasp:
    pose: Pose
    """`world_from_tool`."""
    child_from_tool: Pose
    width: float
    """Metres of the object between the pads."""
    opening: float
    """Metres to open the gripper to on the way in, which keeps a finger clear of a far wall."""
    cost: float
    """How far it departs from the demonstration: about 1 for 1 cm, or for a poor seat."""

    @property
    def world_from_tool(self) -> Pose:
        return self.pose


def transfer_grasp(
    demonstration: Demonstration, child: ShapeFit, jaws: Jaws | None = None
) -> list[TransferredGrasp]:
    """Grasps that fit the gripper, best first. Raises Failure if there is none."""
    require_match(demonstration, "child", child)
    jaws, shown = jaws or Jaws(), demonstration.child.fit
    if not child.yaw_known and shown.yaw_known:
        raise Failure(f"it is not known which way the {child.model.name} faces", "unknown_yaw")
    mesh = child.local_mesh
    points, on = sample_surface(mesh, 8000)
    normals = face_normals(mesh.vertices, mesh.faces)[0][on]
    grasps = []
    for twin, departure in _twins(demonstration, child):
        near = np.linalg.norm(points - twin.position, axis=1) < 0.13
        skin = points[near], normals[near]
        for nudge, cost in _neighbours():
            tool = _squared(twin @ nudge, *skin, jaws, demonstration.width)
            grasp = _seated(child, tool, *skin, jaws, departure + cost)
            if grasp is not None:
                turned = grasp.pose @ HALF_TURN, grasp.child_from_tool @ HALF_TURN
                grasps += [grasp, TransferredGrasp(*turned, grasp.width, grasp.opening, grasp.cost)]
    if not grasps:
        raise Failure(
            f"the demonstrated grasp does not fit this {child.model.name}: near it, the gripper "
            f"would hit the object, slip, or need to open beyond {100 * jaws.stroke:g} cm",
            "no_grasp",
        )
    # Among equals, prefer the hand to be turned in the world as the demonstrator's was.
    return sorted(grasps, key=lambda g: g.cost + 0.2 * g.pose.distance_to(demonstration.grasp)[1])


def contacts(demonstration: Demonstration) -> Array:
    """The surface points nearest to the two pads, in the child's frame."""
    fit = demonstration.child.fit
    local = (demonstration.grasp.inverse() @ fit.pose).apply(fit.points)
    pads = ([0, side * demonstration.width / 2, 0] for side in (-1, 1))
    rows = [np.linalg.norm(local - pad, axis=1).argsort()[: CONTACTS // 2] for pad in pads]
    return np.take(fit.points, np.concatenate(rows), axis=0)


def _twins(demonstration: Demonstration, child: ShapeFit) -> Iterator[tuple[Pose, float]]:
    """`child_from_tool` for the grasp, its turns and reflections, and what each costs.

    On an object with a front, such as a mug, the same grasp may also fit further round the body.
    """
    shown = demonstration.child.fit
    before, after = shown.points, child.points
    original, touched = shown.pose.inverse() @ demonstration.grasp, contacts(demonstration)
    versions = [(original, touched)]
    if (mirror := reflection_of(shown.model.traits)) is not None:
        mirrored = Pose(mirror @ original.position, mirror @ original.rotation * [-1, 1, 1])
        versions.append((mirrored, touched @ mirror))
    for k, (tool, places) in enumerate(versions):
        warped = Anchors.tie(places, before, 3).on(after)
        moved = align(places, warped, np.eye(3), stiffness=0.02) @ tool
        yield from ((turn @ moved, 0.0) for turn in turns_of(shown.model.traits))
        for angle in AROUND if shown.model.traits.turns == 1 and k == 0 else ():
            yield Pose.from_xyz_rpy(rpy=(0, 0, angle)) @ moved, 1.5 * abs(angle)


def _neighbours() -> Iterator[tuple[Pose, float]]:
    """Small changes in the tool's frame, and what each costs."""
    yield Pose(), 0.0
    for sign in (-1, 1):
        yield Pose.from_xyz_rpy((0, 0, sign * 0.008)), 0.8
        yield Pose.from_xyz_rpy((sign * 0.012, 0, 0)), 1.2
        yield Pose.from_xyz_rpy(rpy=(0, sign * 0.3, 0)), 1.0
    yield Pose.from_xyz_rpy((0, 0, -0.018)), 1.8


def _squared(tool: Pose, points: Array, normals: Array, jaws: Jaws, width: float) -> Pose:
    """The tool turned so that its pads lie flat on the surface. Else the object would turn."""
    x, y, z = tool.rotation.T @ (points - tool.position).T
    under = (np.abs(x) < jaws.finger_width / 2) & (np.abs(z) < max(jaws.tip, 0.015))
    facing = normals[under & (z < jaws.tip) & (np.abs(y) < width / 2 + LOOSE)] @ tool.rotation
    facing = facing[np.abs(facing[:, 1]) > np.cos(WORST_SLANT + 0.2)]
    if len(facing) < 6:
        return tool
    across = np.sign(facing[:, 1]) @ facing
    return tool @ Pose(rotation=rotation_from_rotvec(np.cross((0, 1, 0), across) / across[1]))


def _seated(
    child: ShapeFit, tool: Pose, points: Array, normals: Array, jaws: Jaws, cost: float
) -> TransferredGrasp | None:
    """The grasp centred on what lies between the fingers, or None if it cannot work."""
    x, y, z = tool.rotation.T @ (points - tool.position).T
    swept = np.flatnonzero((np.abs(x) < jaws.finger_width / 2) & (z < jaws.tip) & (z > jaws.palm))
    if len(swept) < 6:
        return None
    swept = swept[y[swept].argsort()]
    across, facing = y[swept], normals[swept] @ tool.rotation[:, 1]
    # A gap is open air if it begins at a surface that faces into it, and wide if a finger fits.
    wide = np.diff(across) > jaws.finger_thickness + 2 * CLEARANCE
    breaks = np.flatnonzero(wide & (facing[:-1] > 0))
    starts, ends = np.r_[0, breaks + 1], np.r_[breaks, len(swept) - 1]
    k = int(np.abs(across[starts] + across[ends]).argmin())
    low, high = across[starts[k]], across[ends[k]]
    middle, width = (low + high) / 2, high - low
    if abs(middle) > LOOSE or width > jaws.stroke - 2 * CLEARANCE:
        return None
    beside = np.abs(x) < jaws.palm_size[0] / 2, np.abs(y - middle) < jaws.palm_size[1] / 2
    if (beside[0] & beside[1] & (z < jaws.palm + CLEARANCE)).any():
        return None
    pads = (np.abs(across - edge) < min(0.003, width / 2) + 1e-6 for edge in (low, high))
    seats = [np.quantile(sign * facing[pad], 0.7) for sign, pad in zip((-1, 1), pads, strict=True)]
    slant = float(np.arccos(np.clip(min(seats), -1, 1)))
    if slant > WORST_SLANT:
        return None
    others = np.abs(across[(across < low) | (across > high)] - middle)
    free = others.min(initial=np.inf) - jaws.finger_thickness - CLEARANCE
    opening = min(2 * free, width + 2 * ROOM, jaws.stroke)
    tool = tool @ Pose(np.array([0, middle, 0]))
    cost += 2 * (slant / WORST_SLANT) ** 2 + width / jaws.stroke
    return TransferredGrasp(child.pose @ tool, tool, float(width), float(opening), float(cost))
