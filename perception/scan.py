"""What a camera gives: images with the geometry that places them in the world.

A camera's frame has x to the right of the image, y down and z along the line of sight.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose


@dataclass(frozen=True, slots=True)
class Intrinsics:
    """A pinhole camera, in pixels. The centre of the top left pixel is (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def range_to_frame(self, radius: float) -> float:
        """Metres from which a disc just fits in the image."""
        return radius * 2 * self.fy / min(self.height, self.width)

    def points(self, u: NDArray[Any], v: NDArray[Any], depth: NDArray[Any]) -> Array:
        """What pixels show, in the camera's frame."""
        x, y = (u - self.cx) / self.fx, (v - self.cy) / self.fy
        return np.column_stack([x * depth, y * depth, depth])


@dataclass(frozen=True, slots=True, eq=False)
class Scan:
    """One RGB-D capture. Depth is along z, in metres, and 0 where there is no reading."""

    colour: NDArray[np.uint8]
    depth: NDArray[np.float32]
    intrinsics: Intrinsics
    world_from_camera: Pose
    stamp: float
