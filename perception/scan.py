"""What a camera gives: images with the geometry that places them in the world.

A camera's frame has x to the right of the image, y down and z along the line of sight.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Pose


@dataclass(frozen=True, slots=True)
class Intrinsics:
    """A pinhole camera, in pixels. The centre of the top left pixel is (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, slots=True, eq=False)
class Scan:
    """One RGB-D capture. Depth is along z, in metres, and 0 where there is no reading."""

    colour: NDArray[np.uint8]
    depth: NDArray[np.float32]
    intrinsics: Intrinsics
    world_from_camera: Pose
    stamp: float
