"""Closed meshes made by sweeping a section along a path."""

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.mesh import Mesh


def circle(sides: int) -> Array:
    """Points on the unit circle, anticlockwise from +x."""
    angle = np.arange(sides) * 2 * np.pi / sides
    return np.column_stack([np.cos(angle), np.sin(angle)])


def loft(rings: Array) -> Mesh:
    """The skin over rings of shape (count, sides, 3), with a flat cap at each end.

    The vertices are those of the rings, in order, and then the centres of the two caps.
    """
    count, sides, _ = rings.shape
    vertices = np.vstack([rings.reshape(-1, 3), rings[0].mean(0), rings[-1].mean(0)])
    here = np.arange(count * sides).reshape(count, sides)
    beside, centre = np.roll(here, -1, axis=1), np.full(sides, count * sides)
    triangles = (
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
        (centre, beside[0], here[0]),
        (centre + 1, here[-1], beside[-1]),
    )
    faces = np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in triangles])
    inside_out = np.linalg.det(vertices[faces]).sum() < 0
    return Mesh(vertices, (faces[:, ::-1] if inside_out else faces).astype(np.int32))


def lathe(profile: Array, sides: int) -> Mesh:
    """A profile of (radius, z) turned about the z axis."""
    xy = profile[:, :1, None] * circle(sides)
    return loft(np.dstack([xy, np.repeat(profile[:, 1:], sides, axis=1)]))


def rod(start: Array, end: Array, radius: float, sides: int) -> Mesh:
    """A cylinder between two points."""
    ring = radius * circle(sides) @ np.linalg.svd((end - start)[None])[2][1:]
    return loft(np.stack([start + ring, end + ring]))
