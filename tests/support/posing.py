"""Images of objects in known poses, and poses that are a little off."""

import numpy as np

from sapwood.core.geometry import Pose, rotation_from_rotvec, rotation_from_rpy
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.surfaces import box_mesh

LENS = Intrinsics(640, 480, 615.0, 615.0, 319.5, 239.5)
WALL = box_mesh((9, 9, 0.1), (0, 0, 3)).painted((120, 135, 150))


def placed(centre, xyz, rpy=(2.0, 0.5, 0.3)):
    """The pose that puts an object's centre at a point of the camera's frame."""
    rotation = rotation_from_rpy(rpy)
    return Pose(np.array(xyz) - rotation @ centre, rotation)


def nudged(pose, centre, degrees, shift):
    turn, middle = rotation_from_rotvec(np.radians(degrees)), pose.apply(centre)
    return Pose(middle - turn @ middle + shift, turn) @ pose


def photograph(*things, lens=LENS):
    """Of (mesh, pose) pairs before a wall. It is drawn large and shrunk, to smooth its edges."""
    large = Intrinsics(
        2 * lens.width,
        2 * lens.height,
        2 * lens.fx,
        2 * lens.fy,
        2 * lens.cx + 0.5,
        2 * lens.cy + 0.5,
    )
    meshes, poses = zip((WALL, Pose()), *things, strict=True)
    colour = Stage(meshes).render(poses, large, Pose()).colour.astype(np.uint16)
    return (sum(colour[v::2, u::2] for v in (0, 1) for u in (0, 1)) // 4).astype(np.uint8)
