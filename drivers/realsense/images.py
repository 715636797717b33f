"""From librealsense's two images to one pinhole view: undistorted colour, and depth in metres."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.drivers.realsense.library import rs

GRID = 8
"""Pixels between the points at which the lens model is evaluated."""


class Rectifier:
    def __init__(self, lens: Any, depth_scale: float) -> None:
        self._align = rs.align(rs.stream.color)
        self._scale = np.float32(depth_scale)
        self._source = _source_pixels(lens) if any(lens.coeffs) else None

    def write(self, frames: Any, colour: NDArray[np.uint8], depth: NDArray[np.float32]) -> None:
        """Copy out, since the stream stalls if its own buffers are held."""
        frames = self._align.process(frames)
        raw_colour = np.asarray(frames.get_color_frame().get_data())
        raw_depth = np.asarray(frames.get_depth_frame().get_data())
        if self._source is not None:
            import cv2

            raw_colour = cv2.remap(raw_colour, self._source, None, cv2.INTER_LINEAR)
            # The nearest reading, since a blend across an edge is a surface that is not there.
            raw_depth = cv2.remap(raw_depth, self._source, None, cv2.INTER_NEAREST)
        if frames.get_color_frame().profile.format() == rs.format.bgr8:
            raw_colour = raw_colour[..., ::-1]
        colour[:] = raw_colour
        np.multiply(raw_depth, self._scale, out=depth)


def _source_pixels(lens: Any) -> NDArray[np.float32]:
    """For each pixel of the pinhole view, where the lens puts it, by librealsense's own model."""
    import cv2

    def shift(u: int, v: int) -> tuple[float, float]:
        ray = [(u - lens.ppx) / lens.fx, (v - lens.ppy) / lens.fy, 1.0]
        x, y = rs.rs2_project_point_to_pixel(lens, ray)
        return x - u, y - v

    columns, rows = (range(0, size + GRID, GRID) for size in (lens.width, lens.height))
    shifts = np.array([[shift(u, v) for u in columns] for v in rows], np.float32)
    pixels = np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height))).astype(
        np.float32
    )
    source: NDArray[np.float32] = pixels + cv2.remap(shifts, pixels / GRID, None, cv2.INTER_LINEAR)
    return source
