"""Makes the canonical mesh light enough to store, and fine enough to bend."""

import numpy as np

from sapwood.perception.mesh import Mesh
from sapwood.perception.sampling import face_normals
from sapwood.training.warp.specimen import unit


def simplified(mesh: Mesh, limit: int = 4000) -> Mesh:
    """Merge the vertices that share a cell and face the same way, until few faces are left."""
    normals, areas = face_normals(mesh.vertices, mesh.faces)
    sums = np.zeros_like(mesh.vertices)
    np.add.at(sums, mesh.faces, (normals * areas[:, None])[:, None])
    vertices, inverse = np.unique(mesh.vertices.round(6), axis=0, return_inverse=True)
    facing = np.zeros_like(vertices)
    np.add.at(facing, inverse, sums)
    sides = np.sign(unit(facing) + np.array([0.3, 0.2, 0.1]))
    simple, cell = Mesh(vertices, inverse[mesh.faces].astype(np.int32)), 0.03
    corners = simple.faces
    while len(simple.faces) > limit:
        keys = np.hstack([vertices // cell, sides]).astype(np.int64)
        keys = np.ravel_multi_index((keys - keys.min(axis=0)).T, np.ptp(keys, axis=0) + 1)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        faces = group[corners]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        simple, cell = Mesh(vertices[first], faces.astype(np.int32)), cell * 1.2
    return simple


def divided(mesh: Mesh, longest: float) -> Mesh:
    """Halve each triangle across its longest edge until all are short. Neighbours agree."""
    triangles, finished = mesh.vertices[mesh.faces], []
    while len(triangles):
        lengths = np.linalg.norm(triangles - np.roll(triangles, -1, axis=1), axis=2)
        long = lengths.max(axis=1) > longest
        finished.append(triangles[~long])
        order = (lengths[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[long], order[..., None], 1).swapaxes(0, 1)
        middle = (a + b) / 2
        triangles = np.vstack([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    vertices, faces = np.unique(np.vstack(finished).reshape(-1, 3), axis=0, return_inverse=True)
    return Mesh(vertices, faces.reshape(-1, 3).astype(np.int32))
