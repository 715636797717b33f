"""Crops as seen by a camera that is turned towards the object and zoomed until it fills the view.

The object then looks the same wherever it is in the image, and through any lens. The camera also
rolls until the object's long axis points up, so that the network need learn only that attitude.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.pose.sources import Image
from sapwood.perception.pose.subject import Subject
from sapwood.perception.scan import Intrinsics

SIDE = 96
"""Pixels along each side of a crop."""
FILL = 0.94
"""The share of that which the object's bounding sphere spans."""
STRIDE = 4
"""Pixels along each side of a cell, for which the network gives one answer."""

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


@dataclass(frozen=True, slots=True, eq=False)
class Crop:
    camera_from_crop: Array
    """A rotation."""
    focal: float
    """In the crop's pixels."""

    @classmethod
    def of_box(cls, box: Box, camera: Intrinsics) -> "Crop":
        """`box` is a square about the object's bounding sphere."""
        left, top, right, bottom = box
        ray: Array = np.linalg.inv(camera.matrix) @ ((left + right) / 2, (top + bottom) / 2, 1)
        spread = max((right - left) / camera.fx, (bottom - top) / camera.fy, 1e-6)
        return cls(facing(ray), FILL * SIDE * float(np.linalg.norm(ray)) / spread)

    @classmethod
    def of_pose(cls, pose: Pose, subject: Subject) -> "Crop":
        centre = pose.apply(subject.centre)
        turned = cls(facing(centre), FILL * SIDE * np.linalg.norm(centre) / (2 * subject.radius))
        x, y, _ = subject.labelled(pose).rotation @ subject.long_axis @ turned.camera_from_crop
        return turned.rolled(np.arctan2(x, -y))

    @property
    def matrix(self) -> Array:
        middle = (SIDE - 1) / 2
        return np.array([[self.focal, 0, middle], [0, self.focal, middle], [0, 0, 1]])

    def rolled(self, angle: float) -> "Crop":
        return Crop(self.camera_from_crop @ rotation_from_rotvec((0, 0, angle)), self.focal)

    def image_from_crop(self, camera: Intrinsics) -> Array:
        """The homography between their pixels."""
        return np.asarray(camera.matrix @ self.camera_from_crop @ np.linalg.inv(self.matrix))

    def cut(self, rgb: Image, camera: Intrinsics) -> Image:
        """It is cut out large and then shrunk, so that fine print does not alias."""
        times = int(np.clip(np.ceil(camera.fx / self.focal - 0.2), 1, 4))
        offset = (1 / times - 1) / 2
        small_from_large = np.array([[1 / times, 0, offset], [0, 1 / times, offset], [0, 0, 1]])
        large = cv2.warpPerspective(
            rgb,
            self.image_from_crop(camera) @ small_from_large,
            (SIDE * times, SIDE * times),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        return np.asarray(cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def facing(ray: Array) -> Array:
    """The least rotation that turns the z axis along a ray."""
    axis = np.array([-ray[1], ray[0], 0.0])
    sine = float(np.linalg.norm(axis))
    return rotation_from_rotvec(axis * np.arctan2(sine, ray[2]) / max(sine, 1e-12))


def projected(matrix: Array, points: NDArray[Any]) -> Array:
    """The pixels of points in a camera's frame, or, given a homography, of other pixels."""
    if points.shape[-1] == 2:
        points = np.concatenate([points, np.ones((*points.shape[:-1], 1))], axis=-1)
    rays = points @ matrix.T
    return np.asarray(rays[..., :2] / rays[..., 2:], float)
