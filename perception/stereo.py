"""Depth as an active stereo camera makes it, from two pictures of a projected pattern of dots.

The left imager is the camera itself. The projector and the right imager lie along its x axis, so a
point at depth z is on the same row for all three, and f s / z columns further left for one that is
s metres to the right. Blocks of pixels are matched. A block covers more of a thing the further off
it is, so thin things swell or vanish with distance, and what only one imager sees has no depth.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.core.geometry import Pose
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics

PROJECTOR = 0.58
"""Its place, as a share of the way from the left imager to the right."""
DOTS = 0.16
"""The share of pixels that have a dot in them."""
DOT_BLUR = 0.65
"""Pixels."""
AMBIENT, GLOW, DARK_NOISE = 20.0, 60.0, 1.2
"""In grey levels: the room's light, a dot's, and the imager's noise."""
HALF_LIGHT = 1.6
"""Metres at which the dots are half as bright. Nearer, the exposure shortens to suit them."""
SPECKLE = 60
"""Pixels. A smaller island of depth is taken for a false match."""
STEP = 0.0001
"""Metres. Readings are multiples of this."""


@dataclass(frozen=True, slots=True)
class Stereo:
    """By default a RealSense D435."""

    baseline: float = 0.05
    min_range: float = 0.17
    max_range: float = 6.0
    focal: float = 420.0
    """Of the imagers, in pixels, unless the picture's is less. Lower is quicker and coarser."""
    block: int = 9
    """Pixels along each side of a matched block: odd, and at least 5."""
    noise: float = 1.0
    """A multiple of the imagers' usual noise."""


def stereo_depth(
    stage: Stage,
    poses: Sequence[Pose | None],
    camera: Intrinsics,
    world_from_camera: Pose,
    rng: np.random.Generator,
    stereo: Stereo = Stereo(),
) -> NDArray[np.float32]:
    """A depth image for `camera`, with 0 where there is no reading."""
    scale = min(stereo.focal / camera.fx, 1.0)
    span = scale * camera.fx * stereo.baseline
    # The imagers see more than the picture does, so its edges have partners to match.
    edge = stereo.block // 2 + 1
    before = math.ceil(span / stereo.min_range) + 16 + edge
    imager = Intrinsics(
        math.ceil(camera.width * scale) + before + edge,
        math.ceil(camera.height * scale) + 2 * edge,
        scale * camera.fx,
        scale * camera.fy,
        scale * camera.cx + before,
        scale * camera.cy + edge,
    )
    places = (0.0, PROJECTOR * stereo.baseline, stereo.baseline)
    left, projector, right = (
        stage.depth(poses, imager, world_from_camera @ Pose().shifted((x, 0, 0))) for x in places
    )
    shown = left[:, before:]
    depths = shown[(shown >= stereo.min_range) & (shown <= stereo.max_range)]
    if not depths.size:
        return np.zeros((camera.height, camera.width), np.float32)
    # Searching only the disparities that the view holds saves most of the time.
    least = max(int(span / depths.max()) - 2, 0)
    count = 16 * math.ceil((span / depths.min() + 2 - least) / 16)
    first = max(before - edge - least - count, 0)
    dots, grain = _patterns(imager.height, imager.width)
    lens = (imager.fx, imager.fy, imager.cx, imager.cy)
    pictures = []
    for depth, x in ((left, 0.0), (right, stereo.baseline)):
        row, column = rng.integers(depth.shape)
        noise = grain[row:, column:], DARK_NOISE * stereo.noise
        shift = imager.fx * (x - places[1])
        pictures.append(_photograph(depth, projector, dots, shift, lens, first, *noise))
    disparity = np.zeros_like(left)
    disparity[:, first:] = _match(pictures, least, count, stereo.block)
    disparity[left < stereo.min_range] = 0
    depth = _aligned(disparity, camera.height, camera.width, scale, (edge, before), span)
    depth[(depth < stereo.min_range) | (depth > stereo.max_range)] = 0
    return np.asarray(depth, np.float32)


def _match(pictures: list[NDArray[np.uint8]], least: int, count: int, block: int) -> Any:
    """Disparities in pixels, to a sixteenth, and 0 where there is no sure match."""
    matcher = cv2.StereoBM.create(count, block)
    matcher.setMinDisparity(least)
    matcher.setPreFilterCap(31)
    matcher.setUniquenessRatio(12)
    matcher.setSpeckleWindowSize(SPECKLE)
    matcher.setSpeckleRange(16)
    sixteenths = matcher.compute(*pictures)
    unbiased = (sixteenths - np.float32(0.5)) / 16  # OpenCV rounds up.
    return np.where(sixteenths >= 16 * least, unbiased, np.float32(0))


@lru_cache(maxsize=8)
def _patterns(height: int, width: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The projector's dots, and a sheet of noise from which each picture takes a window."""
    rng = np.random.default_rng(0)
    sharp = (rng.random((height, width)) < DOTS) * rng.uniform(1, 2.5, (height, width))
    dots = np.asarray(cv2.GaussianBlur(sharp, (0, 0), DOT_BLUR), np.float32)
    return dots, rng.standard_normal((2 * height, 2 * width), np.float32)


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _photograph(
    depth: Any,
    projector: Any,
    dots: Any,
    shift: float,
    lens: Any,
    first: int,
    grain: Any,
    noise: float,
) -> Any:
    """What an imager sees, from column `first`. The projector's column is u + `shift` / z."""
    fx, fy, cx, cy = lens
    height, width = depth.shape
    picture = np.zeros((height, width - first), np.uint8)
    for v in range(height):
        y, next_v = (v - cy) / fy, v + 1 if v + 1 < height else v - 1
        for u in range(first, width):
            z, light = depth[v, u], 0.0
            if z > 0:
                x, next_u = (u - cx) / fx, u + 1 if u + 1 < width else u - 1
                nx = (depth[v, next_u] - z) * fx * (next_u - u)
                ny = (depth[next_v, u] - z) * fy * (next_v - v)
                nz = z + nx * x + ny * y
                facing = z / np.sqrt((nx * nx + ny * ny + nz * nz) * (x * x + y * y + 1))
                light = AMBIENT * (0.7 + 0.3 * facing)
                place = min(max(u + shift / z, 0.0), width - 1.001)
                column = int(place)
                nearest = max(projector[v, column], projector[v, column + 1])
                if nearest == 0 or nearest > 0.99 * z:
                    share = place - column
                    dot = dots[v, column] * (1 - share) + dots[v, column + 1] * share
                    light += GLOW * dot * facing / (1 + (z / HALF_LIGHT) ** 2)
                light += noise * grain[v, u] * np.sqrt(light / AMBIENT)
            picture[v, u - first] = int(min(max(light + 0.5, 0.0), 255.0))
    return picture


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _aligned(
    disparity: Any, height: int, width: int, scale: float, corner: Any, span: float
) -> Any:
    """Depth at each pixel of the picture: blended on a surface, and the nearest at an outline."""
    depth = np.zeros((height, width), np.float32)
    for v in range(height):
        y = corner[0] + scale * v
        row, down = int(y), y - int(y)
        for u in range(width):
            x = corner[1] + scale * u
            column, across = int(x), x - int(x)
            a, b = disparity[row, column], disparity[row, column + 1]
            c, d = disparity[row + 1, column], disparity[row + 1, column + 1]
            if min(a, b, c, d) > 0 and max(a, b, c, d) - min(a, b, c, d) < 1:
                value = (a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down
            else:
                value = disparity[int(y + 0.5), int(x + 0.5)]
            if value > 0:
                depth[v, u] = np.rint(span / value / STEP) * STEP
    return depth
