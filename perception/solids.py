"""What a sensed thing is taken to fill: all that was seen of it, and the unseen space below."""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import Container, Mask, SensedObject
from sapwood.perception.mesh import Mesh

SPACING = 0.006
"""Metres between the points of a solid."""


def cell_keys(points: Array, size: float) -> NDArray[np.int64]:
    """One integer for each point, equal for the points in one cell of a grid."""
    cells = np.floor(points / size).astype(np.int64)
    keys: NDArray[np.int64] = cells @ (1 << 20) ** np.arange(points.shape[1])
    return keys


def thinned(points: Array, spacing: float) -> Array:
    """The first point in each cube of a grid."""
    return points[np.unique(cell_keys(points, spacing), return_index=True)[1]]


def highest(points: Array, size: float) -> Array:
    """The highest point in each column of a grid."""
    ranked = points[np.argsort(-points[:, 2])]
    return ranked[np.unique(cell_keys(ranked[:, :2], size), return_index=True)[1]]


def _hung_from(tops: Array, bottoms: Array) -> Array:
    """Points on the upright line from each top down to its bottom, both included."""
    counts = np.ceil((tops[:, 2] - bottoms).clip(0) / SPACING).astype(int) + 1
    column = np.repeat(np.arange(len(tops)), counts)
    steps = np.arange(len(column)) - np.repeat(np.cumsum(counts) - counts, counts)
    points = tops[column]
    points[:, 2] = np.maximum(points[:, 2] - SPACING * steps, bottoms[column])
    return points


def solid_of(thing: SensedObject) -> Array:
    """Points on the top and all the sides of a thing, down to the surface that it stands on."""
    if isinstance(thing, Container):
        return _walls_of(thing)
    tops = highest(thing.cloud.points, SPACING)
    ground = thing.surface.under(tops)
    cells = np.floor(tops[:, :2] / SPACING).astype(int)
    i, j = (cells - cells.min(axis=0) + 1).T
    heights = np.full((i.max() + 2, j.max() + 2), -np.inf)
    heights[i, j] = tops[:, 2]
    beside = np.min([heights[i - 1, j], heights[i + 1, j], heights[i, j - 1], heights[i, j + 1]], 0)
    return _hung_from(tops, np.minimum(tops[:, 2], np.maximum(beside, ground)))


def _walls_of(container: Container) -> Array:
    """Upright walls under the rim, and whatever was seen of walls that slope inwards."""
    rim = along(outline_of(container, container.wall / 2), SPACING)
    tops = np.column_stack([rim, np.full(len(rim), container.centre[2] + container.height / 2)])
    seen = container.cloud.points
    seen = seen[container.surface.height_of(seen) > container.floor + 2 * SPACING]
    slopes = highest(seen[inset_in(container, seen) > container.wall + 2 * SPACING], SPACING)
    return np.concatenate([_hung_from(tops, container.surface.under(tops)), slopes])


def rectangle(pose: Pose, half_size: Array) -> Array:
    """The x and y of its corners, anticlockwise."""
    corners = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]) * (*half_size, 0)
    return pose.apply(corners)[:, :2]


def shrunk(outline: Array, distance: float) -> Array:
    """A roundish outline, with each corner moved so far towards the middle."""
    spokes = outline - (outline.min(axis=0) + outline.max(axis=0)) / 2
    lengths = np.linalg.norm(spokes, axis=1, keepdims=True).clip(min=1e-9)
    return np.asarray(outline - distance * spokes / lengths)


def outline_of(thing: SensedObject, less: float = 0.0) -> Array:
    """A thing's footprint as a convex polygon, or one that is `less` metres inside it."""
    if isinstance(thing, Container) and thing.rim is not None:
        return shrunk(thing.rim, less)
    return rectangle(thing.pose, np.maximum(thing.size[:2] / 2 - less, 1e-4))


def along(outline: Array, spacing: float) -> Array:
    """Points round a polygon, at most `spacing` apart."""
    closed = np.concatenate([outline, outline[:1]])
    return np.concatenate(
        [
            np.linspace(start, end, int(math.dist(start, end) / spacing) + 1, endpoint=False)
            for start, end in itertools.pairwise(closed)
        ]
    )


def inset(outline: Array, points: Array) -> Array:
    """How far inside a convex, anticlockwise polygon each point is, seen from above."""
    sides = np.roll(outline, -1, axis=0) - outline
    inwards = sides[:, ::-1] * (-1, 1) / np.linalg.norm(sides, axis=1, keepdims=True)
    depths = inwards @ points[:, :2].T - (inwards * outline).sum(axis=1, keepdims=True)
    return np.asarray(depths.min(axis=0))


def inset_in(thing: SensedObject, points: Array) -> Array:
    """How far inside a thing's footprint each point is."""
    return inset(outline_of(thing), points)


def centre_of_mass(thing: SensedObject) -> Array:
    """The centre of the volume under what was seen."""
    tops = highest(thing.cloud.points, SPACING)
    heights = thing.surface.height_of(tops).clip(1e-4)
    centre: Array = np.average(tops - np.outer(heights / 2, (0, 0, 1)), axis=0, weights=heights)
    return centre


def points_on(shapes: Iterable[Mesh | Array]) -> Array:
    """The points of some clouds, and points all over some meshes."""
    clouds = [_scattered_on(shape) if isinstance(shape, Mesh) else shape for shape in shapes]
    return np.concatenate([np.zeros((0, 3)), *clouds])


def _scattered_on(mesh: Mesh) -> Array:
    rng, corners = np.random.default_rng(0), mesh.vertices[mesh.faces]
    edges = corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2
    faces = np.repeat(np.arange(len(areas)), rng.poisson(3 * areas / SPACING**2))
    shares = rng.dirichlet(np.ones(3), len(faces))
    points: Array = np.einsum("ij,ijk->ik", shares, corners[faces])
    return points


def within(points: Array, thing: SensedObject, margin: float) -> Mask:
    """Which points are in, or within about `margin` of, the space under what was seen."""
    near = np.abs(thing.pose.inverse().apply(points)) < thing.size / 2 + margin
    found = np.asarray(near.all(axis=1))
    if found.any():
        steps = margin * (np.indices((3, 3)).reshape(2, -1).T - 1)
        plan = highest(thing.cloud.points, margin / 2)[:, None, :2] + steps
        taken = cell_keys(plan.reshape(-1, 2), margin)
        found[found] = np.isin(cell_keys(points[found, :2], margin), taken)
    return found
