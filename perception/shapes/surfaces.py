"""Meshes of the simple solids, centred on the origin, with their axis along z."""

import numpy as np
from numpy.typing import ArrayLike

from sapwood.perception.mesh import Mesh

SIDES = 32
"""How many flat sides stand for a circle."""

_BOX_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
_BOX_SIDES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]], np.int32
)


def box_mesh(size: ArrayLike, centre: ArrayLike = (0, 0, 0)) -> Mesh:
    faces = _BOX_SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return Mesh(_BOX_CORNERS * np.asarray(size, float) / 2 + np.asarray(centre, float), faces)


def revolved_mesh(profile: ArrayLike, sides: int = SIDES) -> Mesh:
    """Turn a line of (radius, z) points about z. Going up the line, the outside faces outwards."""
    radius, z = np.asarray(profile, float).T
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    x, y = np.outer(radius, np.cos(angles)), np.outer(radius, np.sin(angles))
    vertices = np.stack([x, y, np.broadcast_to(z[:, None], x.shape)], axis=-1).reshape(-1, 3)
    here = np.arange(len(vertices), dtype=np.int32).reshape(-1, sides)
    beside = np.roll(here, -1, axis=1)
    lower = np.stack([here[:-1], beside[:-1], beside[1:]], axis=-1)[radius[:-1] > 0]
    upper = np.stack([here[:-1], beside[1:], here[1:]], axis=-1)[radius[1:] > 0]
    return Mesh(vertices, np.concatenate([lower, upper]).reshape(-1, 3))


def cylinder_mesh(radius: float, height: float) -> Mesh:
    half = height / 2
    return revolved_mesh([(0, -half), (radius, -half), (radius, half), (0, half)])


def capsule_mesh(radius: float, straight: float) -> Mesh:
    """Two half spheres whose centres are `straight` apart."""
    angles = np.linspace(0, np.pi / 2, SIDES // 4 + 1)
    top = np.column_stack([np.sin(angles[::-1]), np.sin(angles)]) * radius + (0, straight / 2)
    bottom = top[::-1] * (1, -1)
    return revolved_mesh(np.concatenate([bottom, top if straight else top[1:]]))


def sphere_mesh(radius: float) -> Mesh:
    return capsule_mesh(radius, 0.0)
