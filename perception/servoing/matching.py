"""Matches a body's skin with a cloud, and the goal of looking like one.

A match pulls across the surface, and along it only by what exceeds the points' own spacing. So
outlines pull, and the accidents of sampling do not.
"""

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array
from sapwood.perception.cloud import Indices, Mask
from sapwood.perception.servoing.body import Pulls, ShapeGoal, Skin, SoftBody

SPACING = 0.0055
"""Metres between the points that are kept of a cloud."""
MOST_POINTS = 4000
QUERIES = 450
"""Points of each side that look for a partner."""
SLACK = 0.6
"""The share of the spacing within which a gap along the surface is only sampling."""
NORMAL_REACH = 0.008
"""Metres that a unit of difference between normals counts as, in the search for partners."""
FACING = 0.35
"""The cosine from face-on beyond which a camera may see nothing of a surface."""
COVERED = 0.012
"""Metres behind another surface at which a point is hidden."""
OUTLIER = 0.006
"""Metres. Gaps beyond this, and well beyond the usual, count for less."""
LEFT_OUT = 0.006
"""Metres from a cloud that lies on a skin, beyond which a part of the skin is not in the cloud."""


def thinned(points: Array, spacing: float = SPACING) -> Array:
    """The mean of the points in each cube, in an order that spreads any first few evenly."""
    cubes = np.floor((points - points.min(axis=0)) / spacing).astype(np.int64)
    _, cube, counts = np.unique(cubes @ (1 << 40, 1 << 20, 1), False, True, True)
    if len(counts) > MOST_POINTS:
        return thinned(points, 1.2 * spacing)
    means = np.column_stack([np.bincount(cube, axis) for axis in points.T]) / counts[:, None]
    return means[np.argsort(np.arange(len(means)) * 0.6180339887 % 1)]


def neighbours(points: Array, among: Array, count: int = 1) -> tuple[Array, Indices]:
    """For each point, a row of the distances to the nearest of `among`, and one of their rows."""
    gaps, rows = KDTree(among).query(points, list(range(1, max(min(count, len(among)), 1) + 1)))
    return np.asarray(gaps), np.asarray(rows)


def surface_of(points: Array, eyes: Array) -> tuple[Array, Array]:
    """A cloud thinned to what some eye can see of it, and its outward normals.

    A file does not say which camera saw a point, so this finds the eye from which the nearest
    point in the same direction lies closest to the point's own plane.
    """
    points = thinned(points)
    patches = points[neighbours(points, points, 12)[1]]
    patches = patches - patches.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]
    covers, cosines = np.zeros((2, len(eyes), len(points)))
    for number, eye in enumerate(eyes):
        ranges = np.linalg.norm(eye - points, axis=1)
        rays = (eye - points) / ranges[:, None]
        beside = neighbours(rays, rays, 6)[1]
        front = beside[np.arange(len(points)), ranges[beside].argmin(axis=1)]
        covers[number] = np.abs(_dots(points[front] - points, normals))
        cosines[number] = _dots(normals, rays)
    best, rows = (covers - 0.004 * np.abs(cosines)).argmin(axis=0), np.arange(len(points))
    kept = covers[best, rows] < COVERED
    return points[kept], (normals * np.copysign(1, cosines[best, rows])[:, None])[kept]


def facing(skin: Skin, eyes: Array) -> Mask:
    """Which points face at least one eye."""
    rays = eyes[:, None] - skin.points
    cosines = np.einsum("eij,ij->ei", rays, skin.normals)
    return np.asarray(
        (cosines > FACING * np.sqrt(np.einsum("eij,eij->ei", rays, rays))).any(axis=0)
    )


class CloudGoal(ShapeGoal):
    """To look like a cloud that was seen from `eyes`. It may show only a part of the body."""

    trusted = (0.15, 1.2)
    """Long, since the model has met this very cloud before anything is pinched."""

    def __init__(self, points: Array, eyes: Array) -> None:
        self.raw, self.eyes = points, eyes
        self.points, self.normals = surface_of(points, eyes)
        self._keys = np.hstack([self.points, NORMAL_REACH * self.normals])
        self._tree = KDTree(self._keys)
        gaps = neighbours(self.points[:QUERIES], self.points, 4)[0][:, -1]
        self._slack = SLACK * max(SPACING, float(np.median(gaps)))

    def cloud(self, body: SoftBody) -> Array:
        return self.raw

    def pulls(self, skin: Skin, visible: Mask | None = None) -> Pulls:
        """What is known to be `visible` of the skin must have a partner.

        Without that knowledge, what faces an eye should have one, unless it is far further from
        the cloud than the cloud is from the skin. Then the cloud has left it out.
        """
        shown = np.flatnonzero(facing(skin, self.eyes) if visible is None else visible)
        shown = shown[:: len(shown) // QUERIES + 1]
        keys = np.hstack([skin.points, NORMAL_REACH * skin.normals])
        asking = np.arange(min(QUERIES, len(self.points)))
        tree = KDTree(keys, balanced_tree=False, compact_nodes=False)
        rows = np.concatenate([tree.query(self._keys[asking], eps=0.2)[1], shown])
        partners = np.concatenate([asking, self._tree.query(keys[shown], eps=0.2)[1]])
        shares = np.repeat([0.6 / len(asking), 0.4 / max(len(shown), 1)], [len(asking), len(shown)])
        across, along, tangents = self._gaps(skin.points[rows], partners)
        squares = across**2 + along**2
        shares /= 1 + squares / max(OUTLIER**2, 4 * float(np.quantile(squares, 0.8)))
        if visible is None:
            usual = max(LEFT_OUT**2, 9 * float(np.quantile(squares[: len(asking)], 0.9)))
            shares[len(asking) :] /= 1 + np.square(squares[len(asking) :] / usual)
        off = along > 0
        return Pulls.join(
            [
                Pulls(rows, self.normals[partners], across, shares),
                Pulls(rows[off], tangents[off], along[off], shares[off]),
            ]
        )

    def error(self, skin: Skin) -> float:
        """The RMS distance from the goal's points to the skin, less what sampling explains."""
        partners = np.arange(min(2 * QUERIES, len(self.points)))
        rows = KDTree(skin.points, balanced_tree=False).query(self.points[partners])[1]
        across, along, _ = self._gaps(skin.points[rows], partners)
        return float(np.sqrt(np.mean(across**2 + along**2)))

    def cost(self, skin: Skin) -> float:
        """As `error`, but a skin that spreads beyond the goal pays for that too."""
        shown = skin.points[facing(skin, self.eyes)][::4]
        across, along, _ = self._gaps(shown, neighbours(shown, self.points)[1][:, 0])
        error = self.error(skin)
        squares = np.minimum(across**2 + along**2, max(LEFT_OUT, 3 * error) ** 2)
        return float(np.sqrt(0.7 * error**2 + 0.3 * squares.sum() / max(len(shown), 1)))

    def _gaps(self, points: Array, partners: Indices) -> tuple[Array, Array, Array]:
        """From points to their partners: across the surface, along it, and in which direction."""
        gaps, normals = self.points[partners] - points, self.normals[partners]
        across = _dots(gaps, normals)
        sideways = gaps - across[:, None] * normals
        along = np.sqrt(_dots(sideways, sideways)) + 1e-12
        return across, np.maximum(along - self._slack, 0), sideways / along[:, None]


def _dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", a, b))
