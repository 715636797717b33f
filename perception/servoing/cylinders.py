"""A rigid cylinder: finding one in a cloud, and how much of it a surface covers."""

from dataclasses import dataclass

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array
from sapwood.core.units import Direction, Length, Point

RAYS = (20, 120)
"""How many rays leave a cylinder, along it and round it."""
ROUND_WITHIN = 0.12
"""The share of its radius within which half of a cylinder's points must lie of its side."""
FEWEST_POINTS = 60


@dataclass(frozen=True, slots=True, eq=False)
class Cylinder:
    centre: Point
    axis: Direction
    radius: Length
    length: Length

    def __str__(self) -> str:
        x, y, z = self.centre
        return f"the {200 * self.radius:.0f} cm thick cylinder at ({x:.2f}, {y:.2f}, {z:.2f})"


def thing_at(points: Array, row: int, gap: float) -> Array:
    """The points that are joined to one of them by steps of no more than `gap`."""
    from scipy.spatial import KDTree

    from sapwood.perception.graphs import components

    labels = components(KDTree(points).query_pairs(gap, output_type="ndarray").T, len(points))
    return np.asarray(points[labels == labels[row]])


def fit_cylinder(points: Array) -> Cylinder:
    """To the points of one thing that is longer than it is thick. Fails with `not_seen`."""
    from scipy.optimize import least_squares

    if len(points) < FEWEST_POINTS:
        raise Failure("no cylinder can be seen", code="not_seen")
    middle = points.mean(axis=0)
    axes = np.linalg.eigh(np.cov(points.T))[1]
    local = ((points - middle) @ axes)[:: len(points) // 600 + 1]

    def misfits(x: Array) -> Array:
        axis = np.append(x[2:4], 1) / np.hypot(np.hypot(*x[2:4]), 1)
        return np.asarray(np.linalg.norm(np.cross(local - (*x[:2], 0), axis), axis=1) - x[4])

    guess = (0, 0, 0, 0, np.hypot(*local[:, :2].T).mean())
    x = least_squares(misfits, guess, loss="cauchy", f_scale=0.001, x_scale="jac").x
    axis, centre = axes @ np.append(x[2:4], 1), middle + axes[:, :2] @ x[:2]
    axis /= np.linalg.norm(axis)
    low, high = np.quantile((points - centre) @ axis, (0.02, 0.98))
    if np.median(np.abs(misfits(x))) > ROUND_WITHIN * x[4] or x[4] > high - low:
        where = ", ".join(f"{value:.2f}" for value in middle)
        raise Failure(f"the thing at ({where}) is not a cylinder", code="not_seen")
    return Cylinder(centre + (low + high) / 2 * axis, axis, float(x[4]), float(high - low))


def coverage(cylinder: Cylinder, triangles: Array) -> float:
    """The share of the rays that leave a cylinder's side, along its normals, and hit a triangle.

    The rays of one ring lie in a plane, which cuts each triangle in a segment.
    """
    frame = np.linalg.svd(cylinder.axis[None])[2]
    corners, (rings, count) = (triangles - cylinder.centre) @ frame.T, RAYS
    angles = (np.arange(count) + 0.5) * 2 * np.pi / count
    rays, hits = np.exp(1j * angles), 0
    for along in ((np.arange(rings) + 0.5) / rings - 0.5) * cylinder.length:
        heights, places = corners[..., 0] - along, corners[..., 1] + 1j * corners[..., 2]
        next_heights, next_places = np.roll(heights, 1, axis=1), np.roll(places, 1, axis=1)
        cut = (heights > 0) != (next_heights > 0)
        shares = heights[cut] / (heights - next_heights)[cut]
        ends = places[cut] + shares * (next_places - places)[cut]
        a, b = ends.reshape(-1, 2).T[:, :, None] / rays
        crossing = (a.imag > 0) != (b.imag > 0)
        ranges = (a.conj() * b).imag / np.where(crossing, (b - a).imag, 1)
        hits += int((crossing & (ranges >= cylinder.radius)).any(axis=0).sum())
    return hits / (rings * count)
