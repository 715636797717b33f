"""Meshes and clouds as trees of bounding spheres, which need be neither convex nor closed."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.drivers.motion.kinematics import long_kernel
from sapwood.perception.mesh import Mesh

Nodes = NDArray[np.float32]
"""Rows of x, y, z, radius and first child. The second child follows it; a leaf has child 0."""

SPACING = 0.0025
"""Between the samples of a mesh's surface, in metres."""
GRAIN = 0.001
"""The radius in metres at which a sphere is not divided further."""
MAX_SAMPLES = 500_000
"""A mesh that would need more (about 3 square metres) is sampled more coarsely, and padded."""
MAX_RANGE = 1e4
"""Points further than this many metres from the origin are dropped, which bounds the depth."""
STACK = 512
"""Rows enough for any walk through one tree or two."""


@dataclass(frozen=True, slots=True, eq=False)
class SphereTree:
    nodes: Nodes
    """Relative to `centre`, with the root first."""
    centre: Array
    padding: float
    """What must be added to each radius to cover the gaps of a coarse sampling."""


def sphere_tree(shape: Mesh | Array) -> SphereTree | None:
    """None if the shape is empty."""
    points, spacing = _surface(shape) if isinstance(shape, Mesh) else (shape, SPACING)
    if len(points) and np.abs(points).max() > MAX_RANGE:
        points = points[np.abs(points).max(axis=1) <= MAX_RANGE]
    if not len(points):
        return None
    nodes = np.empty((2 * len(points), 5), np.float32)
    count = _divide(np.array(points, float, order="C"), nodes, np.empty((STACK, 3), np.int64))
    nodes, centre = nodes[:count].copy(), nodes[0, :3].copy()
    nodes[:, :3] -= centre
    return SphereTree(nodes, centre.astype(float), (spacing - SPACING) * 0.75)


def _surface(mesh: Mesh) -> tuple[Array, float]:
    """Points that cover each triangle, in rows along its longest edge; and their spacing."""
    corners = mesh.vertices[mesh.faces]
    edges = np.roll(corners, -1, axis=1) - corners
    lengths = np.sqrt(np.einsum("fek,fek->fe", edges, edges))
    base = lengths.max(axis=1, initial=0.0)
    small = corners[base <= SPACING].mean(axis=1)
    large = np.flatnonzero(base > SPACING)
    first, base = lengths[large].argmax(axis=1), base[large]
    a, b, apex = (corners[large, (first + k) % 3] for k in range(3))
    areas = np.linalg.norm(np.cross(b - a, apex - a), axis=1) / 2
    spacing = max(SPACING, math.sqrt(areas.sum() / MAX_SAMPLES), base.sum() / (4 * MAX_SAMPLES))
    face, up = _spread(2 * areas / base / spacing)
    left, right = (end[face] + up * (apex - end)[face] for end in (a, b))
    row, along = _spread(base[face] * (1 - up[:, 0]) / spacing)
    return np.concatenate([small, left[row] + along * (right - left)[row]]), spacing


def _spread(steps: Array) -> tuple[NDArray[np.int64], Array]:
    """For spans of so many steps: each sample's span, and its place in it from 0 to 1."""
    counts = np.ceil(steps).astype(np.int64) + 1
    span = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    return span, (place / np.maximum(counts - 1, 1)[span])[:, None]


@long_kernel
def _divide(points: Array, nodes: Nodes, stack: NDArray[np.int64]) -> int:
    """Halve the points across their widest axis, again and again. Returns the count of nodes."""
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, len(points)
    depth, count = 1, 1
    while depth:
        depth -= 1
        node, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        axis, widest, middle = 0, -1.0, 0.0
        for k in range(3):
            low, high = math.inf, -math.inf
            for i in range(first, last):
                low, high = min(low, points[i, k]), max(high, points[i, k])
            nodes[node, k] = (low + high) / 2
            if high - low > widest:
                axis, widest, middle = k, high - low, (low + high) / 2
        square, split = 0.0, first
        for i in range(first, last):
            x, y = points[i, 0] - nodes[node, 0], points[i, 1] - nodes[node, 1]
            z = points[i, 2] - nodes[node, 2]
            square = max(square, x * x + y * y + z * z)
            if points[i, axis] < middle:
                for k in range(3):
                    points[i, k], points[split, k] = points[split, k], points[i, k]
                split += 1
        nodes[node, 3], nodes[node, 4] = math.sqrt(square), 0
        if square > GRAIN * GRAIN and first < split < last:
            nodes[node, 4] = count
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = count, first, split
            stack[depth + 1, 0], stack[depth + 1, 1], stack[depth + 1, 2] = count + 1, split, last
            depth, count = depth + 2, count + 2
    return count
