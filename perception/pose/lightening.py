"""Makes a dense scan light enough to draw quickly, and keeps its texture.

Vertices that are joined inside one cell of a grid merge, so the two sides of a thin wall stay
apart. They share their place on the texture too, unless a seam runs between them.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.graphs import components
from sapwood.perception.mesh import Mesh
from sapwood.perception.sampling import face_normals

MOST_FACES = 30_000
MOST_TEXELS = 1024 * 1024


def lighten(mesh: Mesh, most_faces: int = MOST_FACES) -> Mesh:
    """A mesh that is light already comes back as it is."""
    if mesh.texture is not None and (share := MOST_TEXELS / mesh.texture[..., 0].size) < 1:
        size = [max(int(side * share**0.5), 1) for side in mesh.texture.shape[1::-1]]
        mesh = replace(mesh, texture=cv2.resize(mesh.texture, size, interpolation=cv2.INTER_AREA))
    if len(mesh.faces) <= most_faces:
        return mesh
    side = 0.5 * np.sqrt(face_normals(mesh.vertices, mesh.faces)[1].sum() / most_faces) + 1e-6
    links = _links(mesh, mesh.vertices)
    while True:
        steps = ((mesh.vertices - mesh.vertices.min(axis=0)) / side).astype(np.int64)
        cells = _joined(steps @ (1 << 42, 1 << 21, 1), links)
        a, b, c = cells[mesh.faces.T]
        kept = (a != b) & (b != c) & (c != a)
        if kept.sum() <= most_faces:
            return _merged(mesh, cells, kept)
        side *= 1.2


def _merged(mesh: Mesh, cells: NDArray[np.intp], kept: NDArray[np.bool_]) -> Mesh:
    places = mesh.vertices if mesh.uv is None else np.hstack([mesh.vertices, mesh.uv])
    groups = _joined(cells, _links(mesh, places))
    used, faces = np.unique(groups[mesh.faces[kept]], return_inverse=True)
    return Mesh(
        _means(_means(mesh.vertices, cells)[cells], groups)[used].astype(np.float32).astype(float),
        faces.reshape(-1, 3).astype(np.int32),
        None if mesh.colours is None else _means(mesh.colours, groups)[used].astype(np.uint8),
        None if mesh.uv is None else _means(mesh.uv, groups)[used],
        mesh.texture,
    )


def _links(mesh: Mesh, places: Array) -> NDArray[np.intp]:
    """Two rows of vertices: the ends of each edge, and the copies that are at one place."""
    _, firsts, copies = np.unique(places.round(6) + 0, True, True, axis=0)
    starts = np.append(mesh.faces.ravel(), np.arange(len(places)))
    return np.array([starts, np.append(np.roll(mesh.faces, 1, axis=1).ravel(), firsts[copies])])


def _joined(cells: NDArray[np.intp], links: NDArray[np.intp]) -> NDArray[np.intp]:
    """A number for each vertex, the same for those that are linked inside their cell."""
    return components(links[:, cells[links[0]] == cells[links[1]]], len(cells))


def _means(rows: NDArray[Any], groups: NDArray[Any]) -> Array:
    sums = np.column_stack([np.bincount(groups, column) for column in rows.T])
    return np.asarray(sums / np.bincount(groups)[:, None], float)
