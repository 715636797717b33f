"""Simple parts and a bin. Each stands on z = 0, and draws any size that it is not given."""

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh, join_meshes
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.shapes.surfaces import box_mesh, capsule_mesh, cylinder_mesh, sphere_mesh


def box(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
) -> Shape:
    drawn = rng.uniform((0.03, 0.025, 0.025), (0.09, 0.055, 0.07))
    return _standing(box_mesh((length or drawn[0], width or drawn[1], height or drawn[2])))


def cylinder(rng: Generator, *, radius: float | None = None, height: float | None = None) -> Shape:
    drawn = rng.uniform((0.014, 0.03), (0.03, 0.09))
    return _standing(cylinder_mesh(radius or drawn[0], height or drawn[1]))


def sphere(rng: Generator, *, radius: float | None = None) -> Shape:
    return _standing(sphere_mesh(radius or rng.uniform(0.018, 0.03)))


def capsule(rng: Generator, *, radius: float | None = None, length: float | None = None) -> Shape:
    """Lying along x. `length` includes the round ends."""
    radius = radius or min(rng.uniform(0.012, 0.022), (length or np.inf) / 2)
    length = length or 2 * radius + rng.uniform(0.03, 0.07)
    if length < 2 * radius:
        raise ValueError("a capsule cannot be shorter than it is wide\nMake `length` larger.")
    lying = Pose.from_xyz_rpy(rpy=(0, np.pi / 2, 0))
    return _standing(capsule_mesh(radius, length - 2 * radius).moved(lying))


def random_part(rng: Generator) -> Shape:
    """A box, cylinder, sphere or capsule that fits a parallel gripper."""
    return (box, box, cylinder, cylinder, sphere, capsule)[rng.integers(6)](rng)


def open_bin(
    rng: Generator,
    *,
    length: float = 0.3,
    width: float = 0.22,
    height: float = 0.1,
    wall: float = 0.006,
) -> Shape:
    """A rectangular bin. Sizes are those of its outside."""
    if 2 * wall >= min(length, width, 2 * height):
        raise ValueError("the bin's walls leave no room inside it\nMake `wall` thinner.")
    x, y, z = (length - wall) / 2, (width - wall) / 2, height / 2
    slabs = [box_mesh((length - 2 * wall, width - 2 * wall, wall), (0, 0, wall / 2))]
    slabs += [box_mesh((wall, width, height), (side * x, 0, z)) for side in (-1, 1)]
    slabs += [box_mesh((length - 2 * wall, wall, height), (0, side * y, z)) for side in (-1, 1)]
    return Shape(join_meshes(slabs), tuple(slab.vertices for slab in slabs))


def _standing(convex: Mesh) -> Shape:
    mesh = convex.moved(Pose().shifted((0, 0, -convex.vertices[:, 2].min())))
    return Shape(mesh, (mesh.vertices,))
