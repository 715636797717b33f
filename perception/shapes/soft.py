"""Soft objects as tetrahedra. Each lies on z = 0, centred, with its length along x.

A generator draws any size that it is not given. `spacing` is the length of a cell of the mesh.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.perception.mesh import Mesh

SPACING = 0.035
"""Metres. A finer mesh bends more truly, and costs more."""
PINNED_LENGTH = 0.02
"""Metres of an object's end that a clamp holds."""

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_FIVE = np.array([[0, 3, 5, 6], [1, 0, 3, 5], [2, 0, 3, 6], [4, 0, 5, 6], [7, 3, 5, 6]])
_SIDES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])


@dataclass(frozen=True, slots=True, eq=False)
class SoftShape:
    """The tetrahedra that deform, and the surface that they carry for cameras to see."""

    nodes: Array
    tetrahedra: NDArray[np.int32]
    """Four nodes each, in the order that gives a positive volume."""
    mesh: Mesh
    """The surface at rest."""
    carriers: NDArray[np.int32]
    """Each vertex of `mesh` is the sum of these nodes times `weights`."""
    weights: Array

    def moved(self, pose: Pose) -> "SoftShape":
        return replace(self, nodes=pose.apply(self.nodes), mesh=self.mesh.moved(pose))

    def surface(self, nodes: Array) -> Mesh:
        """The surface when the nodes are at these places."""
        vertices = np.einsum("vc,vcx->vx", self.weights, nodes[self.carriers])
        return replace(self.mesh, vertices=vertices)

    def volumes(self, nodes: Array) -> Array:
        """Each tetrahedron's volume, which is negative if it is inside out."""
        return _volumes(nodes, self.tetrahedra)

    def end(self, outwards: tuple[float, float, float] = (-1, 0, 0)) -> NDArray[np.intp]:
        """The nodes that a clamp on one end holds: enough of them to stop it from turning."""
        along = self.nodes @ np.array(outwards, float)
        return np.flatnonzero(along >= min(along.max() - PINNED_LENGTH, np.sort(along)[-6]) - 1e-9)


def box(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    spacing: float | None = None,
) -> SoftShape:
    drawn = rng.uniform((0.1, 1, 0.04), (0.2, 3.5, 0.06))
    width = width or drawn[0]
    sizes = np.array([length or min(width * drawn[1], 0.4), width, height or drawn[2]])
    points, cells = _unit_grid(sizes, spacing, (2, 2, 2))
    return _lying(points * sizes / 2, cells)


def tissue(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    spacing: float | None = None,
) -> SoftShape:
    """A thin sheet."""
    drawn = rng.uniform((0.15, 0.1, 0.008), (0.3, 0.2, 0.016))
    sizes = np.array([length or drawn[0], width or drawn[1], height or drawn[2]])
    points, cells = _unit_grid(sizes, spacing or 0.7 * SPACING, (2, 2, 1))
    return _lying(points * sizes / 2, cells)


def cylinder(
    rng: Generator,
    *,
    radius: float | None = None,
    length: float | None = None,
    spacing: float | None = None,
) -> SoftShape:
    drawn = rng.uniform((0.03, 0.23), (0.06, 0.4))
    sizes = np.array([length or drawn[1], *[2 * (radius or drawn[0])] * 2])
    points, cells = _unit_grid(sizes, spacing, (2, 3, 3))
    points[:, 1:] = _rounded(points[:, 1:])
    return _lying(points * sizes / 2, cells)


def hemi_ellipsoid(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    spacing: float | None = None,
) -> SoftShape:
    """A dome on its flat side."""
    drawn = rng.uniform((0.22, 1.5, 0.045), (0.36, 4, 0.075))
    length = length or drawn[0]
    sizes = np.array([length, width or length / drawn[1], height or drawn[2]])
    points, cells = _unit_grid(sizes, spacing, (4, 4, 2))
    points[:, 2] = (points[:, 2] + 1) / 2
    return _lying(_rounded(points) * sizes * (0.5, 0.5, 1), cells)


def tube(
    rng: Generator,
    *,
    radius: float | None = None,
    length: float | None = None,
    wall: float | None = None,
    spacing: float | None = None,
) -> SoftShape:
    """Hollow. `radius` is the outer one."""
    drawn = rng.uniform((0.015, 0.18), (0.03, 0.3))
    radius, length, sides = radius or drawn[0], length or drawn[1], 8
    wall = wall or 0.45 * radius
    if wall >= radius:
        raise ValueError("a tube's wall must be thinner than its radius\nMake `wall` smaller.")
    rings = max(round(length / (spacing or 0.7 * SPACING)), 2)
    steps, cells = grid(np.ones((rings, sides, 1), bool), around=True)
    angles, radii = (steps[:, 1] + 0.5) * 2 * np.pi / sides, radius - wall * steps[:, 2]
    along = (steps[:, 0] / rings - 0.5) * length
    return _lying(np.column_stack([along, radii * np.cos(angles), radii * np.sin(angles)]), cells)


SOFT_SHAPES: dict[str, Callable[..., SoftShape]] = {
    "box": box,
    "cylinder": cylinder,
    "hemi_ellipsoid": hemi_ellipsoid,
    "tissue": tissue,
    "tube": tube,
}


def grid(filled: NDArray[np.bool_], *, around: bool = False) -> tuple[Array, NDArray[np.int32]]:
    """The corners of the filled cells, counted in cells, and five tetrahedra in each cell.

    Neighbours are mirror images, so that their faces match. `around` closes y into a ring.
    """
    cells = np.argwhere(filled)[:, None]
    corners = cells + (_CORNERS ^ cells % 2)
    if around:
        corners[..., 1] %= filled.shape[1]
    steps, numbers = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    return steps.astype(float), numbers.reshape(-1, 8)[:, _FIVE].reshape(-1, 4).astype(np.int32)


def solid(nodes: Array, tetrahedra: NDArray[np.int32]) -> SoftShape:
    """The shape whose surface is the outside of its own tetrahedra."""
    flipped = _volumes(nodes, tetrahedra) < 0
    tetrahedra = np.where(flipped[:, None], tetrahedra[:, [1, 0, 2, 3]], tetrahedra)
    sides = tetrahedra[:, _SIDES].reshape(-1, 3)
    _, first, uses = np.unique(np.sort(sides), axis=0, return_index=True, return_counts=True)
    outer, faces = np.unique(sides[first[uses == 1]], return_inverse=True)
    mesh = Mesh(nodes[outer], faces.reshape(-1, 3).astype(np.int32))
    return SoftShape(nodes, tetrahedra, mesh, outer[:, None], np.ones((len(outer), 1)))


def _volumes(nodes: Array, tetrahedra: NDArray[np.int32]) -> Array:
    a, b, c, d = nodes[tetrahedra.T]
    volumes: Array = np.einsum("tx,tx->t", np.cross(b - a, c - a), d - a) / 6
    return volumes


def _unit_grid(
    sizes: Array, spacing: float | None, fewest: tuple[int, int, int]
) -> tuple[Array, NDArray[np.int32]]:
    counts = np.maximum(np.rint(sizes / (spacing or SPACING)).astype(int), fewest)
    steps, cells = grid(np.ones(counts, bool))
    return 2 * steps / counts - 1, cells


def _rounded(points: Array) -> Array:
    """A square as a disc, or a cube as a ball."""
    reach = np.abs(points).max(axis=1) / np.maximum(np.linalg.norm(points, axis=1), 1e-12)
    rounded: Array = points * reach[:, None]
    return rounded


def _lying(nodes: Array, tetrahedra: NDArray[np.int32]) -> SoftShape:
    return solid(nodes - (0, 0, nodes[:, 2].min()), tetrahedra)
