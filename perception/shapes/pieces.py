"""Convex pieces of a furniture mesh, in which a handle is small beside the door that has it."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from sapwood.core.geometry import Array
from sapwood.perception.graphs import components
from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes.decomposition import THINNEST, convex_parts, thickened

if TYPE_CHECKING:
    import trimesh

PROUD = 0.004
"""Metres by which a face must stand out from the panels to be a fitting."""
PANEL = 0.01
"""The least square metres of a panel."""
SLENDER = 0.15
"""Metres. A solid that is no wider is sliced, which is quick and also works on an open surface."""
CUTS = 4
"""How many times in a row it may be sliced."""


def convex_pieces(mesh: Mesh) -> list[Array]:
    """Each loose solid, and each fitting that stands out from one, is cut up by itself."""
    pieces: list[Array] = []
    for solid in _loose_solids(mesh):
        proud = _proud_faces(solid)
        groups = [Mesh(solid.vertices, solid.faces[mask]) for mask in (proud, ~proud) if mask.any()]
        whole = _is_convex(solid) or len(groups) == 1
        for part in [solid] if whole else [p for group in groups for p in _loose_solids(group)]:
            if _is_convex(part):
                pieces.append(thickened(part.vertices))
            elif np.median(np.ptp(part.vertices, axis=0)) < SLENDER:
                pieces += _sliced(part, CUTS)
            else:
                pieces += convex_parts(part)
    return pieces


def is_flat(points: Array) -> bool:
    return bool(np.ptp(points @ np.linalg.eigh(np.cov(points.T))[1][:, 0]) < THINNEST / 2)


def _loose_solids(mesh: Mesh) -> list[Mesh]:
    vertices, merged = np.unique(mesh.vertices.round(6), axis=0, return_inverse=True)
    faces = merged.ravel()[mesh.faces]
    edges = (faces[:, :2].ravel(), faces[:, 1:].ravel())
    labels = components(edges, len(vertices))[faces[:, 0]]
    solids = []
    for label in np.unique(labels):
        used, own = np.unique(faces[labels == label], return_inverse=True)
        if len(used) >= 3:
            solids.append(Mesh(vertices[used], own.reshape(-1, 3).astype(np.int32)))
    return solids


def _is_convex(mesh: Mesh) -> bool:
    """Whether it lies on its hull and covers most of it. A panel may have holes for a handle."""
    if is_flat(mesh.vertices) or np.ptp(mesh.vertices, axis=0).max() < 0.01:
        return True
    covered = _surface(mesh).area / ConvexHull(mesh.vertices).area
    return bool(_depth(mesh) < PROUD / 2 and covered > 0.9)


def _depth(mesh: Mesh) -> float:
    """How far its surface sinks into its hull."""
    planes = ConvexHull(thickened(mesh.vertices), qhull_options="QJ").equations
    centres = mesh.vertices[mesh.faces[:: 1 + len(mesh.faces) // 500]].mean(axis=1)
    return float(-(centres @ planes[:, :3].T + planes[:, 3]).max(axis=1).min())


def _sliced(mesh: Mesh, cuts: int) -> list[Array]:
    """Each cut is the one that leaves the least volume in the hulls of what it divides."""
    if not cuts or _depth(mesh) < PROUD / 4:
        return [thickened(mesh.vertices)]
    choices = []
    for axis in np.eye(3):
        heights = mesh.vertices @ axis
        for level in np.linspace(heights.min(), heights.max(), 10)[1:-1]:
            # A step in the surface is the best place, so move to the nearest vertex.
            snapped = heights[np.abs(heights - level).argmin()]
            point = axis * (snapped if abs(snapped - level) < np.ptp(heights) / 18 else level)
            halves = [_beyond(mesh, side * axis, point) for side in (-1, 1)]
            choices.append([solid for half in halves for solid in _loose_solids(half)])
    best = min(choices, key=lambda solids: sum(_volume(solid.vertices) for solid in solids))
    return [points for solid in best for points in _sliced(solid, cuts - 1)]


def _beyond(mesh: Mesh, normal: Array, point: Array) -> Mesh:
    from trimesh.intersections import slice_faces_plane

    vertices, faces, _ = slice_faces_plane(mesh.vertices, mesh.faces, normal, point)
    return Mesh(vertices, faces)


def _volume(points: Array) -> float:
    return float(ConvexHull(thickened(points), qhull_options="QJ").volume)


def _proud_faces(mesh: Mesh) -> NDArray[np.bool_]:
    """Those that stand out in front of the outermost panel in some direction."""
    surface = _surface(mesh)
    normals, areas = surface.face_normals, surface.area_faces
    levels = np.einsum("fi,fi->f", normals, surface.triangles_center)
    planes, owners = np.unique(
        np.column_stack([normals.round(2), levels.round(3)]) + 0.0, axis=0, return_inverse=True
    )
    large = np.flatnonzero(np.bincount(owners.ravel(), areas, len(planes)) > PANEL)
    panels = np.isin(owners.ravel(), large)
    proud = np.zeros(len(areas), bool)
    for plane in large:
        heights = (mesh.vertices @ normals[np.argmax(owners.ravel() == plane)])[mesh.faces]
        proud |= heights.max(axis=1) > heights[panels].max() + PROUD
    return proud


def _surface(mesh: Mesh) -> "trimesh.Trimesh":
    import trimesh

    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
