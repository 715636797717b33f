"""The flat front of a door, drawer or lid, found in a cloud."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import Mask
from sapwood.perception.solids import thinned

NEIGHBOURHOOD = 0.2
"""Metres round a point within which its face is looked for."""
NEARNESS = 0.06
"""Metres along a plane over which a point's vote for it fades."""
FLATNESS = 0.004
"""Metres from a plane within which a point from a close look lies on it."""
ROUGH_FLATNESS = 0.012
"""The same for a point that may have been seen from afar."""
SPACING = 0.007
"""Metres between the points that vote."""
LEAST_VOTES = 16.0
CELL = 0.0125
"""Metres across the cells in which a face's outline is traced."""
OVERHANG = 0.04
"""Metres outside a face at which a point may still belong to it."""
TRIALS = 160


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    pose: Pose
    """z points out of the face, and the origin is the foot of the point that it was found from."""
    cells: Array
    """For each cell that it covers: x and y in that frame, and the distance to its outline."""

    @property
    def normal(self) -> Array:
        return self.pose.rotation[:, 2]

    @property
    def level(self) -> bool:
        """Whether it faces up, as a lid does."""
        return bool(self.normal[2] > 0.7)

    @property
    def low(self) -> Array:
        return np.asarray(self.cells[:, :2].min(axis=0) - CELL / 2)

    @property
    def high(self) -> Array:
        return np.asarray(self.cells[:, :2].max(axis=0) + CELL / 2)

    def local(self, points: Array) -> Array:
        return self.pose.inverse().apply(points)

    def moved(self, motion: Pose) -> Face:
        return Face(motion @ self.pose, self.cells)

    def centred_on(self, point: Array) -> Face:
        """The same face, with its origin at the foot of another point."""
        shift = self.local(point) * (1, 1, 0)
        return Face(self.pose @ Pose(shift), self.cells - shift)

    def interior(self, inset: float) -> Array:
        """Points on it, in the world, that are at least so far from its outline."""
        return self.pose.apply(self.cells[self.cells[:, 2] >= inset] * (1, 1, 0))

    def outline(self, margin: float) -> Array:
        """Points on the rectangle that lies so far outside it, in the world."""
        (x0, y0), (x1, y1) = self.low - margin, self.high + margin
        corners = np.array([(x0, y0, 0), (x1, y0, 0), (x1, y1, 0), (x0, y1, 0)])
        count = math.ceil(max(x1 - x0, y1 - y0) / CELL)
        return self.pose.apply(np.linspace(corners, np.roll(corners, 1, 0), count).reshape(-1, 3))

    def walls(self, depth: float, thickness: float = 0.0) -> Array:
        """Points on the sides of a box so deep behind it: outside, and `thickness` further in."""
        insets = np.abs(self.cells[:, 2:] - (0, thickness))
        rim = self.pose.apply(self.cells[insets.min(axis=1) < CELL / 2] * (1, 1, 0))
        return np.concatenate(
            [rim - back * self.normal for back in np.arange(0, depth + CELL, CELL)]
        )

    def footprint(self, points: Array, margin: float) -> Mask:
        """Which points lie straight before or behind the rectangle round it."""
        flat = self.local(points)[:, :2]
        return np.asarray(((flat > self.low - margin) & (flat < self.high + margin)).all(axis=1))


def plane_near(
    points: Array,
    point: Array,
    viewpoint: Array,
    standoff: tuple[float, float],
    flatness: float = FLATNESS,
) -> Pose | None:
    """The broad plane that `point` stands off by between so many metres, on the viewer's side.

    It is the z = 0 of the pose, whose x is level. RANSAC has a fixed seed.
    """
    near = thinned(points[np.linalg.norm(points - point, axis=1) < NEIGHBOURHOOD], SPACING) - point
    if len(near) < LEAST_VOTES:
        return None
    squares = np.square(near).sum(axis=1)
    odds = 1 / (squares + NEARNESS**2) ** 2
    a, b, c = near[np.random.default_rng(0).choice(len(near), (3, TRIALS), p=odds / odds.sum())]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= np.where((viewpoint - point - a) * normals @ np.ones(3) < 0, -1, 1)[:, None]
    heights = -(a * normals).sum(axis=1)
    able = (heights > standoff[0]) & (heights < standoff[1]) & normals.any(axis=1)
    normals, heights = normals[able], heights[able]
    misses = np.abs(normals @ near.T + heights[:, None]) / flatness
    fits = np.clip(1 - misses, 0, None) ** 2  # A slanted plane through a door's moulding fits less.
    votes = np.exp(-squares / (2 * NEARNESS**2)) @ fits.T * np.exp(heights**2 / (2 * NEARNESS**2))
    if not len(votes) or votes.max() < LEAST_VOTES:
        return None
    weights = fits[votes.argmax()]
    for _ in range(4):
        middle = np.average(near, axis=0, weights=weights)
        normal = np.linalg.eigh(np.cov(near.T, aweights=weights))[1][:, 0]
        weights = np.clip(1 - np.abs((near - middle) @ normal) / flatness, 0, None) ** 2
    normal = normal if (viewpoint - point - middle) @ normal > 0 else -normal
    across = np.cross(
        (0, 0, 1) if abs(normal[2]) < 0.95 else point - viewpoint + (1e-6, 0, 0), normal
    )
    across /= np.linalg.norm(across)
    rotation = np.column_stack([across, np.cross(normal, across), normal])
    return Pose(point + normal * (middle @ normal), rotation)


def face_in(points: Array, plane: Pose, flatness: float = ROUGH_FLATNESS) -> Face | None:
    """The piece of a plane, at its origin, that a cloud covers without a break.

    Seams and pinholes are bridged, and the thin lines where other surfaces cross it are left out.
    """
    local = plane.inverse().apply(points)
    flat = local[(np.abs(local[:, 2]) < flatness) & (np.abs(local[:, :2]) < 1.2).all(axis=1), :2]
    if not len(flat):
        return None
    corner = flat.min(axis=0) - 3 * CELL
    indices = ((flat - corner) / CELL).astype(int)
    covered, square = np.zeros(indices.max(axis=0) + 4, np.uint8), np.ones((3, 3), np.uint8)
    covered[indices[:, 0], indices[:, 1]] = 1
    bridged = cv2.morphologyEx(covered, cv2.MORPH_CLOSE, square)
    solid = cv2.morphologyEx(bridged, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    if not solid.any():
        return None
    pieces, cells = cv2.connectedComponents(solid)[1], np.argwhere(solid)
    places = corner + (cells + 0.5) * CELL
    labels = pieces[cells[:, 0], cells[:, 1]]
    offsets = np.linalg.norm(places, axis=1)
    if offsets.min() > OVERHANG:
        return None
    own = labels == labels[offsets.argmin()]
    insets = cv2.distanceTransform(solid, cv2.DIST_L2, 3)[cells[:, 0], cells[:, 1]]
    return Face(plane, np.column_stack([places, np.maximum(insets - 1, 0) * CELL])[own])
