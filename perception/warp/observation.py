"""A camera's cloud made ready for fitting: cleaned, thinned, and with the space it shows empty."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array
from sapwood.perception.graphs import components
from sapwood.perception.sampling import farthest_points

FEWEST_POINTS = 60
KEPT_POINTS = 700
MOST_VIEWS = 8
NEIGHBOURS = 9
RANGE_NOISE = 0.002
"""Metres at 1 m, growing with the square of the range: the least noise that is assumed. A depth
camera's errors are smooth, so the points alone understate them."""
GRID = 96
"""Cells along each side of a view's depth map."""
SKIN = 0.005
"""Metres above a table within which its noisy points lie."""


class Sightlines(NamedTuple):
    """For each camera, a coarse depth map of the object, which is infinite off its outline."""

    eyes: Array
    axes: Array
    """Rows that turn an offset from the eye into depth, and into cells times depth."""
    nearest: NDArray[np.float32]
    """The least depth in each cell."""
    slack: Array
    """Metres: the width of a cell at the object."""


@dataclass(frozen=True, slots=True, eq=False)
class Observation:
    points: Array
    """Relative to `centre`, and ordered so that the first n are well spread for any n."""
    towards: Array
    """Unit vectors to the camera that saw each point, or zeros if that is unknown."""
    sightlines: Sightlines
    centre: Array
    size: float
    """Metres: the root-mean-square radius."""
    noise: float
    """Metres: the scatter of the points about the surface."""

    @property
    def tolerance(self) -> float:
        """Metres from a fitted surface within which a point is explained."""
        return 0.002 + 2 * self.noise


def measured(points: Array, viewpoints: Array | None) -> tuple[Array, Array | None]:
    """The finite points as rows, each of them once, and a viewpoint for each.

    Cameras write every pixel without depth as one and the same point, which would outweigh the
    object. Raises ValueError for arrays of the wrong shape, and Failure if too little is left.
    """
    points = np.asarray(points, float)
    eyes = np.zeros(3) if viewpoints is None else np.asarray(viewpoints, float)
    if points.size and (
        points.shape[-1:] != (3,) or eyes.shape not in ((3,), (1, 3), points.shape)
    ):
        given = f"{points.shape}" + ("" if viewpoints is None else f" and {eyes.shape}")
        raise ValueError(
            f"expected points of shape (n, 3), and one viewpoint or one for each, not {given}"
        )
    points = points.reshape(-1, 3)
    eyes = np.broadcast_to(eyes.reshape(-1, 3), points.shape)
    rows = _first_finite(points.copy(), eyes.copy())  # A read-only array would compile it again.
    _require(len(rows), "distinct finite points")
    return points[rows], None if viewpoints is None else eyes[rows]


def table_under(points: Array, support: float | None) -> tuple[NDArray[np.bool_], float]:
    """Which points are scraps of a level surface round the object's foot, and its z.

    If `support` is unknown, it is the lowest layer that has more than stray points in it. A layer
    that is no fuller than the next one and all below it is only a part of a wall.
    """
    heights = points[:, 2]
    if support is None:
        low = np.sort(heights)
        counts = np.searchsorted(low, low + SKIN) - np.arange(len(low))
        first = int(np.argmax(counts > counts.max() / 3))
        support = float(np.median(low[first : first + 2 * counts[first]]))
    layers = (heights - support) / SKIN
    table, beside = np.sum(np.abs(layers) < 1), np.sum((np.abs(layers) >= 1) & (layers < 3))
    return (layers < 1) & (table > 1.5 * beside), support


def observe(points: Array, viewpoints: Array | None, typical_size: float) -> Observation:
    """For what `measured` gave. Raises Failure if too little is left."""
    _require(len(points), "points above the table")
    eyes = np.zeros_like(points) if viewpoints is None else viewpoints
    middle = np.median(points[:: 1 + len(points) // 2000], axis=0)
    cameras, views = _cameras(np.ascontiguousarray(eyes, float) - middle)
    points = points - middle
    blocks = _merged(points, 0 * views, 0.2 * typical_size)[2]
    company = np.bincount(blocks)[blocks]
    crowded = company > np.median(company) / 25
    points, views, cell = points[crowded], views[crowded], 0.06 * typical_size
    while len((merged := _merged(points, views, cell))[0]) > 3500:
        cell *= max(1.15, np.sqrt(len(merged[0]) / 3200))
    thinned, seen_by, owners = merged
    _require(len(thinned), "distinct points")
    counts = np.bincount(owners)
    kept, noise = _inliers(thinned, counts, typical_size)
    _require(int(kept.sum()), "points that lie together on a surface")
    chosen = np.flatnonzero(kept)[farthest_points(thinned[kept], KEPT_POINTS)]
    centre = thinned[chosen].mean(axis=0)
    spread, inside = thinned[chosen] - centre, kept[owners]
    size = float(np.sqrt(spread.var(axis=0).sum()))
    cameras = cameras - centre
    if viewpoints is None or np.linalg.norm(cameras, axis=1).min() < size:
        cameras, towards = cameras[:0], np.zeros_like(spread)
    else:
        towards = cameras[seen_by[chosen]] - spread
        ranges = np.linalg.norm(towards, axis=1, keepdims=True)
        towards, noise = (
            towards / ranges,
            max(noise, RANGE_NOISE * min(np.median(ranges), 1.5) ** 2),
        )
    sightlines = _sightlines(points[inside] - centre, views[inside], cameras, size)
    return Observation(spread, towards, sightlines, middle + centre, size, noise)


def _require(count: int, what: str) -> None:
    if count < FEWEST_POINTS:
        reason = f"the cloud has {count} {what}, and a fit needs {FEWEST_POINTS}"
        raise Failure(reason, "too_few_points")


@njit(cache=True, nogil=True)
def _first_finite(points: Any, eyes: Any) -> Any:
    """The rows that are finite, and whose point is in no earlier row."""
    met, rows, count = {(np.inf, np.inf, np.inf)}, np.empty(len(points), np.int64), 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if abs(x) + abs(y) + abs(z) < 1e4 and np.isfinite(eyes[i, 0] + eyes[i, 1] + eyes[i, 2]):
            met.add((x, y, z))
            if len(met) > count + 1:
                rows[count], count = i, count + 1
    return rows[:count]


@njit(cache=True, nogil=True)
def _cameras(eyes: Any) -> Any:
    """The distinct viewpoints, to within a millimetre, and the one that each point has."""
    cameras, views, count = np.empty((256, 3)), np.empty(len(eyes), np.int64), 0
    for i in range(len(eyes)):
        best, least = 0, np.inf
        for k in range(count):
            gap = 0.0
            for axis in range(3):
                gap += abs(cameras[k, axis] - eyes[i, axis])
            if gap < least:
                best, least = k, gap
        if least > 0.001 and count < len(cameras):
            cameras[count], best, count = eyes[i], count, count + 1
        views[i] = best
    return cameras[:count], views


@njit(cache=True, nogil=True)
def _merged(points: Any, views: Any, cell: float) -> Any:
    """The mean of each camera's points in each cell, its camera, and where each point went."""
    slots = {(0, 0, 0, -1): 0}
    sums, seen_by = np.zeros((len(points), 4)), np.empty(len(points), np.int64)
    owners = np.empty(len(points), np.int64)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        key = (int(np.floor(x / cell)), int(np.floor(y / cell)), int(np.floor(z / cell)), views[i])
        owners[i] = slot = slots.setdefault(key, len(slots) - 1)
        seen_by[slot] = views[i]
        for axis, value in enumerate((x, y, z, 1.0)):
            sums[slot, axis] += value
    count = len(slots) - 1
    return sums[:count, :3] / sums[:count, 3:], seen_by[:count], owners


def _inliers(
    points: Array, counts: NDArray[np.intp], size: float
) -> tuple[NDArray[np.bool_], float]:
    """The points that are in dense company and near the main body, and their noise."""
    distances, around = map(np.asarray, KDTree(points).query(points, NEIGHBOURS))
    reach, weight = distances[:, -1], counts[around].sum(axis=1)
    density = weight / reach**2
    usual = np.median(np.repeat(density, counts))
    dense = (density > usual / 12) & (reach < 1.7 * np.median(reach[around], axis=1))
    rows = np.repeat(np.arange(len(points)), NEIGHBOURS)
    links = dense[rows] & dense[around.ravel()]
    labels = components((rows[links], around.ravel()[links]), len(points))
    members = np.bincount(labels, dense)
    kept = members[labels] > 0.15 * members.max()
    if (loose := dense & ~kept & (members[labels] >= 5)).any():
        # Cameras often miss where a handle or a peg joins the body.
        near = KDTree(points[kept]).query(points[loose], distance_upper_bound=0.5 * size)[0]
        kept |= np.isin(labels, labels[loose][np.isfinite(near)])
    if not kept.any():
        return kept, 0.0
    patches = points[around[kept][:: 1 + kept.sum() // 200]]
    patches = patches - patches.mean(axis=1, keepdims=True)
    thickness = np.linalg.eigvalsh(patches.mT @ patches)[:, 0].clip(min=0) / (NEIGHBOURS - 3)
    return kept, float(np.sqrt(np.median(thickness)))


def _sightlines(points: Array, views: NDArray[np.int64], cameras: Array, size: float) -> Sightlines:
    counts = np.bincount(views, minlength=len(cameras))[: len(cameras)]
    used = [k for k in np.argsort(-counts)[:MOST_VIEWS] if counts[k] >= FEWEST_POINTS]
    axes, slack = np.empty((len(used), 3, 3)), np.empty(len(used))
    nearest = np.full((len(used), GRID, GRID), np.inf, np.float32)
    for row, k in enumerate(used):
        distance, own = np.linalg.norm(cameras[k]), points[views == k] - cameras[k]
        frame = np.linalg.svd(cameras[k][None])[2]
        frame[0] = -cameras[k] / distance
        slack[row] = 7 * size / GRID
        while True:
            axes[row] = frame * np.array([1, *[distance / slack[row]] * 2])[:, None]
            depth, u, v = axes[row] @ own.T
            cells = (np.array([u, v]) / depth.clip(min=1e-3) + GRID / 2).clip(0, GRID - 1)
            nearest[row] = np.inf
            np.minimum.at(nearest[row], tuple(cells.astype(int)), depth.astype(np.float32))
            # With about one point a cell, an empty cell would say nothing.
            if len(own) >= 2.5 * np.isfinite(nearest[row]).sum() or slack[row] > size:
                break
            slack[row] *= 1.4
    return Sightlines(cameras[used].reshape(-1, 3), axes, nearest, slack)
