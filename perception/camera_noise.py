"""What an active stereo camera, such as a RealSense, does to true depth.

It measures the disparity f b / z to a fraction of a pixel, so its error in depth is
`subpixel` z^2 / (f b). It matches patches, so neighbouring pixels err together, and it finds no
match on surfaces that it sees edge-on or along some of an outline.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.perception.scan import Intrinsics


@dataclass(frozen=True, slots=True)
class DepthNoise:
    baseline: float = 0.05
    """Metres between the two imagers."""
    min_range: float = 0.17
    """Metres. There is no reading nearer than this."""
    max_range: float = 6.0
    subpixel: float = 0.08
    """The standard deviation of disparity, in pixels."""
    patch: int = 4
    """Pixels over which errors are alike."""
    grazing: float = 1.43
    """Radians from face-on at which half of the readings are lost."""
    step: float = 0.0001
    """Metres. Readings are multiples of this."""


def noisy_depth(
    depth: NDArray[np.float32], camera: Intrinsics, rng: np.random.Generator, noise: DepthNoise
) -> NDArray[np.float32]:
    """A new image, with 0 where the camera has no reading."""
    knots = (2, depth.shape[0] // noise.patch + 2, depth.shape[1] // noise.patch + 2)
    noisy: NDArray[np.float32] = _disturb(
        np.ascontiguousarray(depth, np.float32),
        rng.standard_normal(knots, np.float32),
        noise.patch,
        (float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)),
        noise.subpixel / (camera.fx * noise.baseline),
        (float(noise.min_range), float(noise.max_range)),
        np.cos(noise.grazing),
        noise.step,
    )
    return noisy


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _disturb(
    depth: Any,
    knots: Any,
    patch: int,
    lens: Any,
    spread: float,
    reach: Any,
    grazing: float,
    step: float,
) -> Any:
    fx, fy, cx, cy = lens
    height, width = depth.shape
    noisy = np.zeros_like(depth)
    # Blending between knots shrinks the variance, which these weights make up for.
    shares = np.arange(patch) / patch
    lengths = np.sqrt(shares**2 + (1 - shares) ** 2)
    before, after = (1 - shares) / lengths, shares / lengths
    rows = np.empty((2, knots.shape[1], width), np.float32)
    for u in range(width):
        knot, offset = u // patch, u % patch
        for field in range(2):
            for row in range(knots.shape[1]):
                rows[field, row, u] = (
                    before[offset] * knots[field, row, knot]
                    + after[offset] * knots[field, row, knot + 1]
                )
    for v in range(height):
        knot, above, below = v // patch, before[v % patch], after[v % patch]
        y, next_v = (v - cy) / fy, v + 1 if v + 1 < height else v - 1
        for u in range(width):
            z = depth[v, u]
            error = above * rows[0, knot, u] + below * rows[0, knot + 1, u]
            luck = above * rows[1, knot, u] + below * rows[1, knot + 1, u]
            # The slope gives the normal. An outline is a very steep slope.
            x, next_u = (u - cx) / fx, u + 1 if u + 1 < width else u - 1
            nx = (depth[v, next_u] - z) * fx * (next_u - u)
            ny = (depth[next_v, u] - z) * fy * (next_v - v)
            nz = z + nx * x + ny * y
            least = max(grazing * (1 + 0.5 * luck), 0.0)
            seen = z * z >= least**2 * (nx * nx + ny * ny + nz * nz) * (x * x + y * y + 1)
            if seen and reach[0] <= z <= reach[1]:
                noisy[v, u] = max(np.rint((z + spread * z * z * error) / step) * step, 0.0)
    return noisy
