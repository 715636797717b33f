"""Makes a user's closed mesh soft: a grid of tetrahedra fills it, and carries its surface."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes.soft import SoftShape, grid, solid

CELLS = 90
"""About how many cells fill the mesh, unless a spacing is given."""
MOST_CELLS = 2000
PROBES = 3
"""Points along each side of a cell, at which it is tested for being inside."""
LEAST_FILLED = 0.25
"""A cell is kept when this share of it is inside."""
MOST_LEAKS = 0.1
"""The share of vertical lines that may enter the mesh and never leave it."""


def soften(mesh: Mesh, spacing: float | None = None) -> SoftShape:
    """The mesh where it is. Raises ValueError with a cause, and a suggestion on a second line."""
    low, sizes = mesh.vertices.min(axis=0), np.ptp(mesh.vertices, axis=0)
    if sizes.min() < 1e-3:
        raise ValueError("the mesh is flat\nA soft object needs a closed mesh with some thickness.")
    if spacing is None:
        volume = _filled(mesh, low, sizes, np.full(3, 5)).mean() * sizes.prod()
        spacing = max(float(volume / CELLS) ** (1 / 3), sizes.max() / 24)
    counts = np.maximum(np.rint(sizes / spacing).astype(int), 1)
    if counts.prod() > 8 * MOST_CELLS:
        raise ValueError(f"a spacing of {spacing:g} m makes too many cells\nMake it larger.")
    filled = _largest_piece(_filled(mesh, low, sizes, counts) >= LEAST_FILLED)
    if filled.sum() > MOST_CELLS:
        raise ValueError(f"a spacing of {spacing:g} m makes too many cells\nMake it larger.")
    steps, tetrahedra = grid(filled)
    cage = solid(low + steps * sizes / counts, tetrahedra)
    mesh = _bendable(mesh, spacing)
    return SoftShape(cage.nodes, cage.tetrahedra, mesh, *_embed(mesh.vertices, cage))


def _bendable(mesh: Mesh, longest: float) -> Mesh:
    """The same surface with its long edges halved, since a triangle stays flat as the cage bends.

    Neighbours cut their common edge at the same places, so no crack opens between them.
    """
    while True:
        corners = mesh.vertices[mesh.faces]
        lengths = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
        if not (cut := lengths.max(axis=1) > longest).any():
            return mesh
        order = (lengths[cut].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(mesh.faces[cut], order, axis=1).T
        middle = len(mesh.vertices) + np.arange(len(a))
        faces = [mesh.faces[~cut], np.column_stack([a, middle, c]), np.column_stack([middle, b, c])]
        grown = {
            name: np.concatenate([old, (old[a] / 2 + old[b] / 2).astype(old.dtype)])
            for name in ("vertices", "colours", "uv")
            if (old := getattr(mesh, name)) is not None
        }
        mesh = replace(mesh, faces=np.concatenate(faces).astype(np.int32), **grown)


def _filled(mesh: Mesh, low: Array, sizes: Array, counts: NDArray[np.int_]) -> Array:
    """The share of each cell that is inside, by counting the faces below each probe."""
    xs, ys, zs = (  # Off centre, so that no probe meets an edge of a regular mesh exactly.
        low[k] + (np.arange(n) + 0.5 + 0.0137 * (k + 1)) * sizes[k] / n
        for k, n in enumerate(counts * PROBES)
    )
    corners = mesh.vertices[mesh.faces]
    least, most = corners.min(axis=1), corners.max(axis=1)
    inside, leaks, lines = np.zeros((len(xs), len(ys), len(zs)), bool), 0, 0
    for i, x in enumerate(xs):
        strip = corners[(least[:, 0] <= x) & (x <= most[:, 0])]
        for j, y in enumerate(ys):
            (ax, bx, cx), (ay, by, cy), heights = (strip - (x, y, 0)).T
            areas = np.array([bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx])
            met = (areas > 0).all(axis=0) | (areas < 0).all(axis=0)
            levels = (areas * heights)[:, met].sum(axis=0) / areas[:, met].sum(axis=0)
            signs = np.sign(areas[0, met])
            inside[i, j] = (signs @ (levels[:, None] < zs) != 0) & (signs.sum() == 0)
            leaks, lines = leaks + bool(signs.sum()), lines + bool(met.any())
    if leaks > MOST_LEAKS * lines or not inside.any():
        raise ValueError("the mesh is not closed\nFill its holes in a mesh editor.")
    split = inside.reshape(counts[0], PROBES, counts[1], PROBES, counts[2], PROBES)
    shares: Array = split.mean(axis=(1, 3, 5))
    return shares


def _largest_piece(filled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    from scipy.ndimage import label

    pieces, count = label(filled)
    if not count:
        raise ValueError("the mesh is too thin for its cells\nGive it a smaller `spacing`.")
    largest: NDArray[np.bool_] = pieces == np.bincount(pieces[filled]).argmax()
    return largest


def _embed(points: Array, cage: SoftShape) -> tuple[NDArray[np.int32], Array]:
    """Barycentric coordinates in the tetrahedron that each point is in, or least outside of."""
    from scipy.spatial import KDTree

    corners = cage.nodes[cage.tetrahedra]
    inverses = np.linalg.inv(np.concatenate([corners, np.ones((len(corners), 4, 1))], axis=2))
    lifted = np.column_stack([points, np.ones(len(points))])
    chosen, weights = np.zeros(len(points), int), np.full((len(points), 4), -np.inf)
    nearby = KDTree(corners.mean(axis=1)).query(points, min(10, len(corners)))[1]
    for near in np.transpose(nearby):
        tried = np.einsum("px,pxc->pc", lifted, inverses[near])
        better = tried.min(axis=1) > weights.min(axis=1)
        chosen[better], weights[better] = near[better], tried[better]
    return cage.tetrahedra[chosen], weights
