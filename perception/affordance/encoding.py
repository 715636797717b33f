"""From a raw cloud to what a network reads.

A sample's frame has z up, and x level and away from the camera. So the networks do not depend on
where the furniture stands, which way it faces, or how the camera is rolled.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.perception.affordance.relief import PATCHES, RangeImage
from sapwood.perception.networks.files import SizeName
from sapwood.perception.networks.levels import Level, group
from sapwood.perception.networks.sampling import Points
from sapwood.perception.rasteriser import looking_at
from sapwood.perception.sampling import farthest_points

FARTHEST = 2.2
"""Metres from the camera beyond which a handle is lost in the noise."""
NEAR_RADIUS = 0.12
"""Metres round the zoom's point within which the fine stage proposes."""
FEWEST_POINTS = 32
GEOMETRY = 12
"""A point's first features: its place, its plane's normal, its line of sight, and three more."""
FEATURES = GEOMETRY + PATCHES


class Branch(NamedTuple):
    points: int
    stem: int
    levels: tuple[Level, ...]
    summary: int
    attention: int = 0
    """Layers in which the top level's centres attend to each other."""


class Size(NamedTuple):
    far: Branch
    near: Branch
    kernels: int
    head: int


SIZES: dict[SizeName, Size] = {
    "compact": Size(
        Branch(640, 48, (Level(128, 10, 64), Level(48, 8, 96)), 96, attention=2),
        Branch(192, 48, (Level(48, 8, 64), Level(12, 8, 64)), 64),
        kernels=8,
        head=128,
    ),
    "paper": Size(
        Branch(
            10_000,
            128,
            (Level(1024, 32, 64), Level(256, 32, 128), Level(64, 32, 256), Level(16, 32, 512)),
            512,
        ),
        Branch(10_000, 128, (Level(1024, 32, 64), Level(256, 32, 128)), 128),
        kernels=8,
        head=128,
    ),
}


class TooFewPoints(ValueError):
    """The cloud shows too little to score."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    frame: Pose
    """`world_from_sample`."""
    points: Points
    """Those that were chosen, in the world's frame."""
    features: NDArray[np.float32]
    groups: list[NDArray[np.int64]]
    surface: Points
    """The whole cloud at an even spacing, in the world's frame, with a point in each column."""


def encode_far(cloud: Points, camera: Array, branch: Branch) -> Sample:
    """Raises TooFewPoints."""
    rays = cloud - camera.astype(np.float32)
    squared = np.einsum("ij,ij->i", rays, rays)
    rays = rays[(squared > 0) & (squared < FARTHEST**2)]
    _require(len(rays), f"within {FARTHEST} m of the camera")
    few = rays[:: len(rays) // 1000 + 1]
    ranges = np.linalg.norm(few, axis=1, keepdims=True)
    view = looking_at(camera, camera + (few / ranges).mean(axis=0))
    image = RangeImage.of(rays @ view.rotation.astype(np.float32), 0.0065, half_width=1.1)
    _require(len(image.points), "in front of the camera")
    weights = (1 + 3 * image.ridges()) / np.maximum(image.points[:, 2], 0.7)
    weights *= np.interp(_level_shares(image.points @ view.rotation[2]), (0.1, 0.22), (1, 0.5))
    centre = view.apply((0, 0, float(np.median(ranges))))
    return _sample(image, weights, view, centre, 0.6, (0.032, 0.012, 0.09), branch)


def encode_near(cloud: Points, camera: Array, around: Array, branch: Branch) -> Sample:
    """The part of the cloud that is round a point. Raises TooFewPoints."""
    distance = float(np.linalg.norm(around - camera))
    if distance < 0.01:
        raise ValueError("the point to look round is at the camera")
    view = looking_at(camera, around)
    local = (cloud - camera.astype(np.float32)) @ view.rotation.astype(np.float32)
    image = RangeImage.of(local, max(0.004 / distance, 0.006), NEAR_RADIUS / distance)
    inside = np.linalg.norm(image.points - (0, 0, distance), axis=1) < NEAR_RADIUS
    _require(int(inside.sum()), f"within {NEAR_RADIUS} m of the point")
    weights = inside * (1 + 2 * image.ridges())
    return _sample(image, weights, view, around, NEAR_RADIUS, (0.02, 0.008, 0.04), branch)


def _sample(
    image: RangeImage,
    weights: NDArray[Any],
    view: Pose,
    centre: Array,
    radius: float,
    spacings: tuple[float, float, float],
    branch: Branch,
) -> Sample:
    # A draw in proportion to the density wanted comes first, since spreading is the slow part.
    chances = np.square(weights, dtype=float)
    draws = np.arange(len(chances)) * 0.6180339887498949 % 1
    pool = np.flatnonzero(draws * chances.sum() < chances * 5 * branch.points)
    spread = farthest_points(image.points[pool].astype(float), branch.points, weights[pool])
    chosen = np.resize(pool[spread], branch.points)
    patches, normals = image.patches(chosen, spacings)
    right = view.rotation[:, 0]
    frame = Pose(centre, np.column_stack([(-right[1], right[0], 0), -right, (0, 0, 1)]))
    seen, turn = image.points[chosen], view.rotation.T @ frame.rotation
    ranges = np.linalg.norm(seen, axis=1, keepdims=True)
    places = (frame.inverse() @ view).apply(seen) / radius
    facing = (normals * seen).sum(axis=1, keepdims=True) / ranges
    geometry = [places, normals @ turn, seen @ turn / ranges, ranges, facing, weights[chosen] / 2]
    features = np.concatenate([np.column_stack(geometry), patches], axis=1, dtype=np.float32)
    surface = view.rotation.astype(np.float32) @ image.points.T
    surface += view.position.astype(np.float32)[:, None]
    groups = group(np.ascontiguousarray(features[:, :3]), branch.levels)
    return Sample(frame, np.ascontiguousarray(surface.T[chosen]), features, groups, surface)


def _level_shares(heights: Array) -> Array:
    """The share of the cloud that is level with each point, which is large on floors and tables."""
    centimetres = (100 * (heights - heights.min())).astype(int) + 1
    counts = np.bincount(centimetres, minlength=3)
    shares: Array = np.convolve(counts, np.ones(3) / len(heights), "same")[centimetres]
    return shares


def _require(count: int, where: str) -> None:
    if count < FEWEST_POINTS:
        raise TooFewPoints(f"the cloud has {count} points {where}, and needs {FEWEST_POINTS}")
