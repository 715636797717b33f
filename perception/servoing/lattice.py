"""Fills a sensed body with tetrahedra, and ties points of its surface to them.

The lattice is a block of cells bent to the cloud: each cross-section spans what was seen there,
and reaches down to the table unless the outline shows that the body curves in underneath.
"""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import Indices, Mask, Surface
from sapwood.perception.servoing.body import Lattice, Skin
from sapwood.perception.servoing.matching import SPACING, neighbours, surface_of
from sapwood.perception.shapes.soft import PINNED_LENGTH, grid, solid

CELL = 0.03
"""Metres along a cell of the lattice."""
MOST_CELLS = (14, 7, 2)
THINNEST = 0.006
"""Metres. No part of the lattice is thinner or narrower."""
UNSEEN = 0.008
"""Metres from every sensed point at which the lattice's own surface stands in for the body's."""
EDGE_STRIP = 0.015
"""Metres of a side that are compared with a goal, to see whether that side stays put."""
MISSING = 0.012
"""Metres from a goal at which a point has moved or was not seen. Further counts for no more."""
STAYS_WITHIN = 0.0095
"""Metres, RMS, by which a clamped side may differ from the goal. So half of it may be missing."""
POINTED = 0.5
"""The share of the body's width below which a clamp on an end must reach a cell further in."""
SIDES = np.array([(-1.0, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0)])


def build_lattice(points: Array, eyes: Array, surface: Surface) -> Lattice:
    """From views of a body at rest. Nothing is pinned."""
    world_from_body = _frame(points, surface)
    local = world_from_body.inverse().apply(points)
    size = np.array([*np.ptp(local[:, :2], axis=0), np.quantile(local[:, 2], 0.99)])
    fewest = (3, 3 if size[2] > 0.4 * size[1] else 2, 1)
    counts = np.clip(np.rint(size / (CELL, CELL, CELL / 2)).astype(int), fewest, MOST_CELLS)
    steps, cells = grid(np.ones(counts, bool))
    stations = np.linspace(local[:, 0].min(), local[:, 0].max(), counts[0] + 1)
    sections = np.array([_section(local, x, counts[1]) for x in stations])
    i, j, k = steps.astype(int).T
    y, bottom, top = sections[i, :, j].T
    nodes = np.column_stack([stations[i], y, bottom + (top - bottom) * k / counts[2]])
    shape = solid(world_from_body.apply(nodes), cells)
    nodes, tetrahedra = shape.nodes, shape.tetrahedra.astype(np.intp)

    seen, outward = surface_of(points, eyes)
    guessed, normals = _samples(shape.mesh.vertices[shape.mesh.faces])
    unseen = KDTree(seen).query(guessed, distance_upper_bound=UNSEEN)[0] >= UNSEEN
    skin = embed(seen, outward, nodes, tetrahedra, nodes)
    hidden = embed(guessed[unseen], normals[unseen], nodes, tetrahedra, nodes)
    pairs = tetrahedra[:, np.array(np.triu_indices(4, 1)).T].reshape(-1, 2)
    return Lattice(
        nodes,
        tetrahedra,
        np.unique(np.sort(pairs), axis=0),
        skin + replace(hidden, seen=~hidden.seen),
        world_from_body,
        np.zeros(len(nodes), bool),
    )


def embed(points: Array, normals: Array, nodes: Array, tetrahedra: Indices, rest: Array) -> Skin:
    """Tie each point to the tetrahedron that it is in, or least outside, with nodes as given."""
    corners = nodes[tetrahedra]
    frames = np.concatenate([corners, np.ones((len(corners), 4, 1))], axis=2)
    sound = np.flatnonzero(np.abs(np.linalg.det(frames)) > 1e-10)
    inverses = np.linalg.inv(frames[sound])
    near = KDTree(corners[sound].mean(axis=1)).query(points, 5)[1].reshape(-1, 5)
    shares = (np.column_stack([points, np.ones(len(points))])[:, None, None] @ inverses[near])[
        :, :, 0
    ]
    rows, best = np.arange(len(points)), np.abs(shares).sum(axis=2).argmin(axis=1)
    chosen, weights = near[rows, best], shares[rows, best]
    carriers, tilts = tetrahedra[sound[chosen]], (normals[:, None] @ inverses[chosen, :3])[:, 0]
    origins = (weights[:, None] @ rest[carriers])[:, 0]
    return Skin(points, normals, carriers, weights, tilts, np.ones(len(points), bool), origins)


def pinned_at(lattice: Lattice, side: int | None) -> Lattice:
    """The lattice with one of its four `SIDES` clamped, or none."""
    if side is None:
        return replace(lattice, pinned=np.zeros(len(lattice.nodes), bool))
    pinned = _strip(lattice, lattice.nodes, side, PINNED_LENGTH)
    across = lattice.nodes @ (lattice.world_from_body.rotation @ SIDES[(side + 2) % 4])
    if np.ptp(across[pinned]) < POINTED * np.ptp(across):
        pinned = _strip(lattice, lattice.nodes, side, 1.2 * CELL)
    return replace(lattice, pinned=pinned)


def side_nearest(lattice: Lattice, point: Array) -> int:
    """The side whose middle is nearest to a point."""
    middles = [lattice.nodes[pinned_at(lattice, s).pinned].mean(axis=0) for s in range(len(SIDES))]
    return int(np.linalg.norm(np.array(middles) - point, axis=1).argmin())


def sides_that_stay(lattice: Lattice, goal: Array) -> list[int]:
    """The sides that lie where they do in a goal cloud, the likeliest to be clamped first."""
    points = lattice.skin.points[lattice.skin.seen]
    gaps = np.minimum(neighbours(points, goal)[0][:, 0], MISSING)
    misfits = [
        np.sqrt(np.mean(np.square(gaps[_strip(lattice, points, side, EDGE_STRIP)])))
        for side in range(len(SIDES))
    ]
    return [int(side) for side in np.argsort(misfits) if misfits[side] < STAYS_WITHIN]


def _strip(lattice: Lattice, points: Array, side: int, depth: float) -> Mask:
    along = points @ (lattice.world_from_body.rotation @ SIDES[side])
    return np.asarray(along > along.max() - depth)


def _frame(points: Array, surface: Surface) -> Pose:
    """Along the smallest rectangle round the points, or their spread if they are far from one."""
    plan = points[:, :2].astype(np.float32)
    (x, y), (a, b), degrees = cv2.minAreaRect(plan)
    yaw = np.radians(degrees + (90 if b > a else 0))
    if cv2.contourArea(cv2.convexHull(plan)) < 0.88 * a * b:
        long_axis = np.linalg.eigh(np.cov(plan.T))[1][:, 1]
        yaw = np.arctan2(long_axis[1], long_axis[0])
    return Pose.from_xyz_rpy((x, y, surface.under(np.array([x, y, 0.0]))), (0, 0, yaw))


def _section(local: Array, x: float, cells: int) -> Array:
    """Rows of y, bottom and top, across the body at one place along it."""
    offsets = np.abs(local[:, 0] - x)
    _, y, z = local[offsets <= max(0.007, np.sort(offsets)[min(15, len(local) - 1)])].T
    middle, half = (y.min() + y.max()) / 2, max(np.ptp(y), cells * THINNEST) / 2
    across = middle + half * np.linspace(-1, 1, cells + 1)
    gaps = np.abs(y - across[:, None])
    close = gaps <= gaps.min(axis=1, keepdims=True) + 0.005
    top = np.maximum(np.where(close, z, 0).max(axis=1) - 0.001, THINNEST)
    lowest_edge = z[close[0] | close[-1]].min()
    bottom = np.clip(top.max() - top, 0, lowest_edge if lowest_edge > 0.2 * top.max() else 0)
    return np.array([across, np.minimum(bottom, top - THINNEST), top])


def _samples(triangles: Array) -> tuple[Array, Array]:
    """Points spread over triangles, with their normals."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas, rng = np.linalg.norm(normals, axis=1) / 2, np.random.default_rng(0)
    count = min(round(areas.sum() / (1.5 * SPACING) ** 2), 3000)
    faces = np.searchsorted(np.cumsum(areas), (np.arange(count) + 0.5) / count * areas.sum())
    points = (rng.dirichlet(np.ones(3), count)[:, None] @ triangles[faces])[:, 0]
    return points, normals[faces] / (2 * areas[faces, None])
