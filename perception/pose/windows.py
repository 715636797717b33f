"""The part of an image in which an object is fitted, at the scales of a coarse-to-fine search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.pose.sources import Image
from sapwood.perception.scan import Intrinsics

if TYPE_CHECKING:
    from sapwood.perception.pose.model import Look

SOFTEN = np.array([0.15, 0.7, 0.15], np.float32)
"""The blur that both the image and the drawn object get, along each axis."""
MOST_ZOOM = 1.5
"""How much a small object is enlarged."""
MARGIN = 1.6
"""The window's half side, in radii of the object."""


@dataclass(frozen=True, slots=True, eq=False)
class Level:
    colour: NDArray[np.float32]
    visible: NDArray[np.float32]
    """The network's belief that each pixel shows the object. Empty if it was not asked."""
    lens: Intrinsics
    density: float
    """Pixels to a metre, at the object."""


class Window:
    """About a ball that is given in the camera's frame."""

    def __init__(
        self,
        colour: Image,
        lens: Intrinsics,
        centre: Array,
        radius: float,
        look: "Look | None" = None,
    ) -> None:
        focal, depth = np.array([lens.fx, lens.fy]), max(float(centre[2]), radius)
        middle = focal * centre[:2] / depth + (lens.cx, lens.cy)
        reach = MARGIN * radius * focal * np.hypot(depth, centre[:2]) / depth**2 + 4
        self._low, (right, bottom) = np.clip(
            [middle - reach, middle + reach], 0, (lens.width, lens.height)
        ).astype(int)
        self._colour = colour[self._low[1] : bottom, self._low[0] : right]
        self.lens, self.look, self._density = lens, look, focal / depth
        self._levels: dict[float, Level] = {}

    @property
    def empty(self) -> bool:
        return bool(min(self._colour.shape[:2]) < 8)

    def cut(self) -> tuple[Image, Intrinsics]:
        """Its pixels as they are, and the lens that would see only those."""
        lens, (left, top), (height, width, _) = self.lens, self._low.tolist(), self._colour.shape
        shifted = Intrinsics(width, height, lens.fx, lens.fy, lens.cx - left, lens.cy - top)
        return self._colour, shifted

    def level(self, density: float) -> Level:
        """With so many pixels to a metre, or as many as the image is good for."""
        density = min(density, MOST_ZOOM * float(self._density.min()))
        if density not in self._levels:
            self._levels[density] = self._resized(density)
        return self._levels[density]

    def _resized(self, density: float) -> Level:
        whole = np.array(self._colour.shape[1::-1])
        width, height = (
            np.maximum(np.round(whole * density / self._density), 4).astype(int).tolist()
        )
        zoom = np.array([width, height]) / whole
        way = cv2.INTER_AREA if zoom[0] < 1 else cv2.INTER_CUBIC
        small = cv2.resize(self._colour, (width, height), interpolation=way)
        colour = np.asarray(cv2.sepFilter2D(small, cv2.CV_32F, SOFTEN, SOFTEN), np.float32)
        lens, (x, y) = self.lens, self._low - 0.5 + 0.5 / zoom
        fx, fy, cx, cy = np.array([lens.fx, lens.fy, lens.cx - x, lens.cy - y]) * np.tile(zoom, 2)
        visible = np.zeros((0, 0), np.float32)
        if self.look:
            image_from_level = np.array([[1 / zoom[0], 0, x], [0, 1 / zoom[1], y], [0, 0, 1]])
            warp = self.look.mask_from_image @ image_from_level
            way = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            visible = np.asarray(
                cv2.warpPerspective(self.look.mask, warp, (width, height), flags=way), np.float32
            )
        return Level(colour, visible, Intrinsics(width, height, fx, fy, cx, cy), density)
