"""One training mesh, centred, brought to unit size and sampled."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array, rotation_from_rpy
from sapwood.perception.mesh import Mesh
from sapwood.perception.sampling import face_normals, farthest_points, sample_surface

POINTS = 2400
CANDIDATES = 12_000
EDGE_DENSITY = 2.2
"""How much closer together the points lie on rims, handles and pegs than on flat walls."""
JUT_DENSITY = 1.7
"""And closer again on what juts from a turned body, so that a handle leads the warp."""


@dataclass(frozen=True, slots=True, eq=False)
class Specimen:
    name: str
    mesh: Mesh
    size: float
    """Metres: the root-mean-square radius by which the mesh was divided."""
    points: Array
    """Ordered so that the first n are well spread for any n."""
    normals: Array

    @property
    def extents(self) -> Array:
        """The half-widths of the body, leaving out what juts from one side, and the height."""
        low, high = self.mesh.vertices.min(axis=0), self.mesh.vertices.max(axis=0)
        halves = np.maximum(np.minimum(-low, high), (high - low) / 8)
        return np.array([*halves[:2], high[2]]).clip(min=1e-3)


def prepare(name: str, mesh: Mesh) -> Specimen:
    corners = mesh.vertices[mesh.faces] - mesh.vertices.mean(axis=0)
    if np.linalg.det(corners).sum() < 0:
        mesh = Mesh(mesh.vertices, mesh.faces[:, ::-1])
    points, on = sample_surface(mesh, CANDIDATES)
    normals = face_normals(mesh.vertices, mesh.faces)[0][on]
    size = float(np.sqrt(points.var(axis=0).sum()))
    origin = np.array([*upright_axis(points[::4], normals[::4])[0], mesh.vertices[:, 2].min()])
    points = (points - origin) / size
    around = KDTree(points[::3]).query(points, 10)[1]
    flatness = np.square(np.einsum("ij,ikj->ik", normals, normals[::3][around])).mean(axis=1)
    weights = 1 + (EDGE_DENSITY - 1) * np.minimum(3 * (1 - flatness), 1)
    misses = np.abs(np.cross(points, normals)[:, 2])
    jutting = misses[::3][around].mean(axis=1) / (0.3 + 4 * np.quantile(misses, 0.7))
    weights *= 1 + (JUT_DENSITY - 1) * np.minimum(jutting, 1)
    kept = farthest_points(np.hstack([points, 0.03 * normals]), POINTS, weights)
    centred = Mesh((mesh.vertices - origin) / size, mesh.faces)
    return Specimen(name, centred, size, points[kept], normals[kept])


def upright_axis(points: Array, normals: Array) -> tuple[Array, float]:
    """Where the upright line stands that most normals meet, and by how much a typical one misses.

    The miss is a share of the object's size. It is near zero for anything turned on a lathe.
    """
    middle, size = points[:, :2].mean(axis=0), np.sqrt(points.var(axis=0).sum())
    across = normals[:, [1, 0]] * [1, -1]
    moments = (across * (points[:, :2] - middle)).sum(axis=1) / size
    misses, centre = np.ones(len(points)), np.zeros(2)
    for _ in range(12):
        weighted = across.T / np.maximum(misses, 0.03)
        centre = np.linalg.solve(weighted @ across + np.eye(2), weighted @ moments)
        misses = np.abs(across @ centre - moments)
    return middle + size * centre, float(np.quantile(misses, 0.7))


def gaps(points: Array, specimen: Specimen) -> Array:
    """How far each point is from the specimen's surface."""
    distances, nearest = KDTree(specimen.points).query(points)
    height = ((points - specimen.points[nearest]) * specimen.normals[nearest]).sum(axis=1)
    sideways = np.sqrt(np.maximum(distances**2 - height**2, 0))
    apart: Array = np.hypot(height, np.maximum(sideways - 0.07, 0))
    return apart


def turned(points: Array, yaw: float) -> Array:
    return points @ rotation_from_rpy((0, 0, yaw)).T


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12))
