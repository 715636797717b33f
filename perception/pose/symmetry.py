"""Finds the turns that leave a mesh's shape, and its colours, as they are.

Every such turn keeps the centroid of the surface, and the commonest are about its principal axes or
those of its cuboid. Those are tried, and then their products.
"""

from dataclasses import dataclass

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sapwood.core.geometry import Array
from sapwood.perception.mesh import Mesh
from sapwood.perception.rasteriser import PLAIN
from sapwood.perception.sampling import face_normals, farthest_points, sample_surface

USUAL_GAP = 0.01
"""Of the diameter. A symmetry brings 95% of the surface this near to the surface."""
WIDEST_GAP = 0.03
"""And all of it this near."""
COLOUR_GAP = 30
"""Of 255. A symmetry of the look changes the colour of 98% of the surface by less."""
STEPS = 180
"""In a whole turn about an axis of revolution."""
MOST_FOLDS = 12
SAMPLES = 40_000
PROBES = 600
THINNEST = 1e-4
"""Metres. The cuboid of a flat mesh is given this thickness."""


def tightest_cuboid(vertices: Array) -> tuple[Array, Array]:
    """Its centre, and a row from there to the middle of each face, longest first."""
    outline = vertices[farthest_points(vertices, 500)]
    with np.errstate(invalid="ignore"):  # A flat mesh has no volume.
        axes = trimesh.bounds.oriented_bounds(outline)[0][:3, :3]
    low, high = (vertices @ axes.T).min(axis=0), (vertices @ axes.T).max(axis=0)
    half_sides = np.maximum(high - low, THINNEST)[:, None] / 2 * axes
    return (low + high) / 2 @ axes, half_sides[np.argsort(low - high)]


def find_symmetries(mesh: Mesh, half_sides: Array, diameter: float) -> tuple[Array, Array]:
    """The 4 x 4 transforms that keep the shape, and those of them that keep the colours."""
    points, on = sample_surface(mesh, SAMPLES)
    centroid, normals = points.mean(axis=0), face_normals(mesh.vertices, mesh.faces)[0][on]
    colours = _colours(mesh, points, on)
    probes = np.random.default_rng(0).choice(SAMPLES, PROBES, replace=False)
    surface = _Surface(KDTree(points - centroid), normals, colours, probes, diameter)
    sides = half_sides / np.linalg.norm(half_sides, axis=1, keepdims=True)
    turns = _turns(surface, np.vstack([np.linalg.eigh(np.cov(points.T))[1].T, sides]))
    transforms = np.tile(np.eye(4), (len(turns), 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = turns, centroid - turns @ centroid
    alike = np.array([surface.keeps_colours(turn) for turn in turns])
    if len(turns) >= STEPS and not alike[:STEPS].all():
        # A turn of a few degrees changes little, and yet is no symmetry of the print.
        alike[:STEPS] &= np.arange(STEPS) % (STEPS // _folds(alike[:STEPS])) == 0
    return transforms, transforms[alike]


@dataclass(frozen=True, slots=True)
class _Surface:
    tree: KDTree
    normals: Array
    colours: Array
    probes: NDArray[np.intp]
    diameter: float

    def misfit(self, turn: Array, probes: int = PROBES) -> float:
        """Below 1 if the turn keeps the shape."""
        moved = self.tree.data[self.probes[:probes]] @ turn.T
        gaps, nearest = self.tree.query(moved, distance_upper_bound=WIDEST_GAP * self.diameter)
        if not np.isfinite(gaps).all():
            return np.inf
        across = np.abs(((moved - self.tree.data[nearest]) * self.normals[nearest]).sum(axis=1))
        return float(np.quantile(np.maximum(across, gaps / 2), 0.95)) / (USUAL_GAP * self.diameter)

    def keeps_shape(self, turn: Array) -> bool:
        return self.misfit(turn, PROBES // 10) < 2 and self.misfit(turn) < 1

    def keeps_colours(self, turn: Array) -> bool:
        near = self.tree.query(self.tree.data[self.probes] @ turn.T, 4)[1]
        changes = np.abs(self.colours[near] - self.colours[self.probes, None]).max(axis=2)
        return bool(np.quantile(changes.min(axis=1), 0.98) < COLOUR_GAP)


def _turns(surface: _Surface, axes: Array) -> Array:
    round_axes = [a for a in axes if all(map(surface.keeps_shape, _about(a, [0.7, 1.6, 2.3, 3])))]
    if round_axes:
        axis = min(round_axes, key=lambda axis: surface.misfit(_about(axis, [2.3])[0]))
        spins = _about(axis, np.arange(STEPS) * 2 * np.pi / STEPS)
        if any(abs(axis @ other) < 0.9 for other in round_axes):  # A ball.
            return np.vstack([spins, Rotation.random(1000, 0).as_matrix()])
        flip = _about(_across(axis), [np.pi])[0]
        return np.vstack([spins, spins @ flip]) if surface.keeps_shape(flip) else spins
    found = []
    for axis in axes:
        shares = _about(axis, 2 * np.pi / np.arange(MOST_FOLDS, 1, -1))
        for folds, turn in zip(range(MOST_FOLDS, 1, -1), shares, strict=True):
            if all(surface.keeps_shape(np.linalg.matrix_power(turn, k)) for k in range(1, folds)):
                found.append(turn)
                break
    found.sort(key=surface.misfit)
    group = [np.eye(3)]
    for member in group:  # It grows as it is read.
        for product in (member @ turn for turn in found):
            known = np.einsum("nij,ij->n", group, product).max() > 1 + 2 * np.cos(0.25)
            if not known and surface.keeps_shape(product):
                group.append(product)
    return np.array(group)


def _folds(alike: Array) -> int:
    """The most equal parts of a turn, each of which is marked as alike."""
    return max(n for n in range(1, MOST_FOLDS + 1) if not STEPS % n and alike[:: STEPS // n].all())


def _about(axis: Array, angles: Array | list[float]) -> Array:
    return Rotation.from_rotvec(np.outer(angles, axis)).as_matrix()


def _across(axis: Array) -> Array:
    across: Array = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    return across / float(np.linalg.norm(across))


def _colours(mesh: Mesh, points: Array, on: NDArray[np.intp]) -> Array:
    """The colour at each point, which lies on the face of that index."""
    shares = trimesh.triangles.points_to_barycentric(mesh.vertices[mesh.faces[on]], points, "cross")
    if mesh.texture is None or mesh.uv is None:
        paint = np.tile(PLAIN, (len(mesh.vertices), 1)) if mesh.colours is None else mesh.colours
        return np.asarray(np.einsum("nk,nkc->nc", shares, paint[mesh.faces[on]]), np.float64)
    u, v = np.einsum("nk,nkc->cn", shares, mesh.uv[mesh.faces[on]])
    height, width = mesh.texture.shape[:2]
    rows, columns = np.floor([(1 - v) * height, u * width]).astype(int)
    return np.asarray(mesh.texture[rows % height, columns % width], np.float64)
