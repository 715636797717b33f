"""Grasping an object whose mesh and pose are known."""

import numpy as np

from sapwood.perception.cloud import Cloud, SensedObject, Surface
from sapwood.perception.colours import colour_name
from sapwood.perception.pose.target import TargetPose
from sapwood.perception.solids import points_on
from sapwood.skills.api import Failure, Mesh, offload, skill

POSE_ERROR = 0.003
"""Metres by which the surface is taken to be higher, so that the fingertips stay off it."""


@skill
async def object_at(target: TargetPose) -> SensedObject:
    """Give a target's whole mesh, where it was seen, as an object that `pick` can take.

    It is taken to stand on a level surface. Fails with `no_mesh` for a marker: use
    `sense: {near: =target.centre}` for that.

    Args:
        target: From `pbvs_approach` or `estimate_pose`.
    """
    if target.mesh is None:
        raise Failure(f"{target.name} says nothing of the object's shape", code="no_mesh")
    return await offload(_as_sensed, target.mesh, target)


def _as_sensed(mesh: Mesh, target: TargetPose) -> SensedObject:
    points = points_on([mesh.moved(target.pose)])
    axes = np.linalg.eigh(np.cov(points[:, :2].T))[1][:, ::-1]
    local = np.column_stack([points[:, :2] @ axes, points[:, 2]])
    low, high = local.min(axis=0), local.max(axis=0)
    centre = np.append(axes @ (low + high)[:2], low[2] + high[2]) / 2
    paint = next((p for p in (mesh.texture, mesh.colours) if p is not None), np.full(3, 128))
    red, green, blue = paint.reshape(-1, 3).mean(axis=0).astype(int).tolist()
    rgb = red, green, blue
    colours = np.broadcast_to(np.array(rgb, np.uint8), points.shape)
    cloud = Cloud(points, colours, target.stamp, np.broadcast_to(target.viewpoint, points.shape))
    name, yaw = SensedObject.name_for(colour_name(rgb), 1, target.stamp), np.arctan2(*axes[::-1, 0])
    ground = Surface(low[2] + POSE_ERROR)
    return SensedObject(
        name, cloud, centre, high - low, yaw, colour_name(rgb), rgb, target.stamp, ground
    )
