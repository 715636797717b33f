"""Separates the points above a table into things, by gaps and then by colour."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, KDTree

from sapwood.core.geometry import Array
from sapwood.perception.cloud import Cloud, Indices
from sapwood.perception.colours import is_vivid, tints
from sapwood.perception.graphs import components
from sapwood.perception.solids import cell_keys

GAP = 0.009
"""Metres of level gap that part two things."""
HEIGHT_WEIGHT = 0.1
"""What an upright gap counts beside a level one. Walls seen from above leave such gaps."""
FRAGMENT_GAP = 0.02
"""Metres over which a scrap, such as a handle whose root is hidden, joins its object."""
FRAGMENT_SHARE = 0.12
"""The most points that a scrap has, as a share of its object's."""
SAME_TINT = 0.22
"""The distance between tints within which they are one colour."""
PLAIN_SHARE = 0.85
"""The share of a cluster that plain patches must cover for it to be several things."""
PURE_SHARE = 0.96
"""The share of the points within a block's outline that have its colour."""
MIN_WIDTH = 0.018
"""Metres across below which a patch of colour is not a thing of its own."""
SEAM_STEP = 0.004
"""Metres of difference in height that show a seam between two patches."""
SEAM_FILL = 0.9
"""Two patches that fill less than this share of their joint outline show a seam too."""


def outline(points: Array) -> NDArray[np.float32]:
    """The convex outline of points seen from above."""
    return np.asarray(cv2.convexHull(points[:, :2].astype(np.float32)), np.float32)


def _connected(points: Array, spacing: float) -> list[Indices]:
    """The rows of each group that no gap divides, largest first. A lone speck is no group."""
    if not len(points):
        return []
    gap = max(GAP, 2.2 * spacing)
    flattened = points * (1, 1, HEIGHT_WEIGHT)
    _, first, cell = np.unique(cell_keys(flattened, gap / 2.2), True, True)
    pairs = KDTree(flattened[first], balanced_tree=False).query_pairs(gap, output_type="ndarray")
    labels = components(pairs.T, len(first))
    ends = np.cumsum(np.bincount(labels[cell]))
    groups = np.split(np.argsort(labels[cell], kind="stable"), ends[:-1])
    return sorted(itertools.compress(groups, np.bincount(labels) > 1), key=len, reverse=True)


def split_by_gaps(cloud: Cloud, spacing: float) -> list[Cloud]:
    """The things in a cloud whose points are about `spacing` metres apart, largest first.

    A group joins a larger one that surrounds it, as a mug's wall does its floor, or of which
    it is a scrap.
    """
    things: list[Indices] = []
    outlines: list[NDArray[np.float32]] = []
    for rows in _connected(cloud.points, spacing):
        x, y, _ = cloud.points[rows].mean(axis=0)
        inside = [cv2.pointPolygonTest(around, (x, y), True) for around in outlines]
        if inside:
            host = int(np.argmax(inside))
            scrap = len(rows) < FRAGMENT_SHARE * len(things[host])
            if inside[host] > 0 or (scrap and _is_scrap_of(cloud[rows], cloud[things[host]])):
                things[host] = np.concatenate([things[host], rows])
                continue
        things.append(rows)
        outlines.append(outline(cloud.points[rows]))
    return [cloud[rows] for rows in things]


def _is_scrap_of(scrap: Cloud, host: Cloud) -> bool:
    """Whether it is close beside the host, and has one of its colours."""
    gaps = KDTree(scrap.points[:, :2]).query(host.points[:, :2], distance_upper_bound=FRAGMENT_GAP)
    return bool(np.isfinite(gaps[0]).any()) and same_colour(scrap, host)


def same_colour(scrap: Cloud, host: Cloud) -> bool:
    """Whether the scrap has one of the host's colours."""
    differences = np.linalg.norm(tints(host.colours) - np.median(tints(scrap.colours), 0), axis=1)
    return bool(np.sum(differences < SAME_TINT) >= len(scrap) / 2)


@dataclass(frozen=True, slots=True)
class _Patch:
    """Connected points of one colour."""

    rows: Indices
    tint: Array
    outline: NDArray[np.float32]
    top: float
    plan: Array
    """Its points, seen from above."""

    @property
    def area(self) -> float:
        return float(cv2.contourArea(self.outline))


def _patches(cloud: Cloud, spacing: float) -> list[_Patch]:
    """The patches that are wide enough to be things. None if the cloud is all one colour."""
    tint, patches = tints(cloud.colours), []
    left = np.arange(len(cloud))
    fewest = max(12, (MIN_WIDTH / spacing) ** 2 / 2)
    while len(left) >= fewest:
        _, bin_of, counts = np.unique(cell_keys(tint[left], SAME_TINT / 2), False, True, True)
        commonest = tint[left[bin_of == counts.argmax()]].mean(axis=0)
        alike = np.linalg.norm(tint[left] - commonest, axis=1) < SAME_TINT
        rows, left = left[alike], left[~alike]
        if len(rows) < fewest or len(cloud) - len(rows) < fewest:
            break
        for group in _connected(cloud.points[rows], spacing):
            points = cloud.points[rows[group]]
            around = outline(points)
            if len(group) >= fewest and min(cv2.minAreaRect(around)[1]) >= MIN_WIDTH:
                top = float(np.quantile(points[:, 2], 0.9))
                patches.append(_Patch(rows[group], commonest, around, top, points[:, :2]))
    return patches


def _one_thing(a: _Patch, b: _Patch) -> bool:
    """Whether two patches lie one over the other, or look like the trim of a single object."""
    shared = cv2.intersectConvexConvex(a.outline, b.outline)[0]
    if shared > 0.3 * min(a.area, b.area):
        return True
    lower, upper = sorted((a, b), key=lambda patch: patch.top)
    gaps = KDTree(upper.plan).query(lower.plan)[0]
    if np.median(gaps) < MIN_WIDTH / 4:
        return True
    if np.linalg.norm(a.tint - b.tint) < SAME_TINT:
        return bool(np.min(gaps) < MIN_WIDTH)
    if is_vivid(a.tint) and is_vivid(b.tint):
        return False
    joint = cv2.contourArea(cv2.convexHull(np.concatenate([a.outline, b.outline])))
    return abs(a.top - b.top) < SEAM_STEP and a.area + b.area > SEAM_FILL * joint


def _is_block(patch: _Patch, cloud: Cloud, spacing: float) -> bool:
    """Whether a patch fills its outline with its own colour, as the body of a tool does not."""
    size = max(0.004, 1.5 * spacing)
    if len(np.unique(cell_keys(patch.plan, size))) * size**2 < PLAIN_SHARE * patch.area:
        return False
    sides = ConvexHull(patch.outline[:, 0], qhull_options="QJ").equations
    inside = (cloud.points[:, :2] @ sides[:, :2].T + sides[:, 2]).max(axis=1) < -size
    return bool(inside[patch.rows].sum() >= PURE_SHARE * inside.sum())


def split_by_colour(cloud: Cloud, spacing: float) -> list[Cloud]:
    """Part touching things of different plain colours, and leave a printed object whole.

    Patches are separate things when they stand side by side and either have different hues,
    or are compact and meet at a seam.
    """
    patches = _patches(cloud, spacing)
    vivid = all(is_vivid(patch.tint) for patch in patches)
    covered = sum(len(patch.rows) for patch in patches) / len(cloud)
    if covered < PLAIN_SHARE:
        return [cloud]
    if not vivid and not all(_is_block(patch, cloud, spacing) for patch in patches):
        return [cloud]
    thing = np.arange(len(patches))
    for i, j in itertools.combinations(range(len(patches)), 2):
        if thing[i] != thing[j] and _one_thing(patches[i], patches[j]):
            thing[thing == thing[j]] = thing[i]
    labels = np.full(len(cloud), -1)
    for patch, label in zip(patches, thing, strict=True):
        labels[patch.rows] = label
    known = labels >= 0
    nearest = KDTree(cloud.points[known]).query(cloud.points[~known])[1]
    labels[~known] = labels[known][nearest]
    return [cloud[labels == label] for label in np.unique(thing)]
