"""From librealsense's two images to one pinhole view: undistorted colour, and depth in metres.

librealsense's own `align` is not used. On x86 it leaves out the distortion that these cameras
report, so that depth and colour part by centimetres towards the corners of a distorted lens.
"""

from __future__ import annotations

import math
from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from sapwood.drivers.realsense.library import rs

GRID = 8
"""Pixels between the points at which the lens model is evaluated."""

Image = NDArray[Any]


class Rectifier:
    """For a pair of stream profiles. Depth has no distortion in the D400 series."""

    def __init__(self, colour: Any, depth: Any, depth_scale: float) -> None:
        lens, extrinsics = colour.get_intrinsics(), depth.get_extrinsics_to(colour)
        self._scale = depth_scale
        self._source = _source_pixels(lens) if any(lens.coeffs) else None
        self._channels = slice(None, None, -1 if colour.format() == rs.format.bgr8 else 1)
        rotation = np.reshape(extrinsics.rotation, (3, 3), order="F")
        turn = _matrix(lens) @ rotation @ np.linalg.inv(_matrix(depth.get_intrinsics()))
        self._projection = np.column_stack([turn, _matrix(lens) @ extrinsics.translation])

    def write(self, raw_colour: Image, raw_depth: Image, colour: Image, depth: Image) -> None:
        if self._source is not None:
            raw_colour = cv2.remap(raw_colour, self._source, None, cv2.INTER_LINEAR)
        colour[:] = raw_colour[..., self._channels]
        _align(raw_depth, self._scale, self._projection, depth)


@numba.njit("void(uint16[:, :], float64, float64[:, :], float32[:, :])", cache=True)
def _align(raw: Image, scale: float, p: Image, depth: Image) -> None:
    """Draw each reading as the square that its pixel covers, the nearest in front.

    `p` takes (u z, v z, z, 1) in the depth image to (u z, v z, z) in the colour image.
    """
    depth[:] = 0
    height, width = depth.shape
    # A little over half a pixel, so that noise opens no cracks between neighbours.
    half_u, half_v = 0.55 * abs(p[0, 0]), 0.55 * abs(p[1, 1])
    for v in range(raw.shape[0]):
        for u in range(raw.shape[1]):
            reading = raw[v, u] * scale
            z = (p[2, 0] * u + p[2, 1] * v + p[2, 2]) * reading + p[2, 3]
            if reading == 0 or z <= 0:
                continue
            x = ((p[0, 0] * u + p[0, 1] * v + p[0, 2]) * reading + p[0, 3]) / z
            y = ((p[1, 0] * u + p[1, 1] * v + p[1, 2]) * reading + p[1, 3]) / z
            left, right = max(0, math.ceil(x - half_u)), min(width, math.floor(x + half_u) + 1)
            top, bottom = max(0, math.ceil(y - half_v)), min(height, math.floor(y + half_v) + 1)
            for row in range(top, bottom):
                for column in range(left, right):
                    if depth[row, column] == 0 or z < depth[row, column]:
                        depth[row, column] = z


def _matrix(lens: Any) -> NDArray[np.float64]:
    return np.array([[lens.fx, 0, lens.ppx], [0, lens.fy, lens.ppy], [0, 0, 1]])


def _source_pixels(lens: Any) -> NDArray[np.float32]:
    """For each pixel of the pinhole view, where the lens puts it, by librealsense's own model."""

    def shift(u: int, v: int) -> tuple[float, float]:
        ray = [(u - lens.ppx) / lens.fx, (v - lens.ppy) / lens.fy, 1.0]
        x, y = rs.rs2_project_point_to_pixel(lens, ray)
        return x - u, y - v

    columns, rows = (range(0, size + GRID, GRID) for size in (lens.width, lens.height))
    shifts = np.array([[shift(u, v) for u in columns] for v in rows], np.float32)
    pixels = np.dstack(np.meshgrid(range(lens.width), range(lens.height))).astype(np.float32)
    source: NDArray[np.float32] = pixels + cv2.remap(shifts, pixels / GRID, None, cv2.INTER_LINEAR)
    return source
