"""Rough poses from a gallery of the object's views, for when the network's own are wrong.

Each view, whole and with a side cut off as if hidden, is sampled on rings about its centroid and
scaled by its spread. So is the region that the network marks. A turn in the image is then a shift
along the rings, and all the views at all the turns are compared in one product of matrices.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.pose.crops import FILL, SIDE, Crop, facing
from sapwood.perception.pose.lighting import VEIL
from sapwood.perception.pose.sources import Image
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics

if TYPE_CHECKING:
    from sapwood.perception.pose.model import Look

VIEWS = 260
CUTS = 6
CUT_SHARE = 0.2
"""Of a view's area."""
PIXELS = SIDE // 2
RINGS, SPOKES = np.linspace(0.15, 1.9, 9), 36
"""The rings' radii are in spreads."""
STAND_OFF = 8.0
"""Radii of the object from which it is viewed."""
HUE, TONE = 3.0, 0.8
"""The weights of chromaticity and of the logarithm of brightness, where the outline has 1."""
UNSURE = 0.3
"""The network's belief in a pixel below which it is left out."""
SHORTLIST = 1500
"""Pairs of a view and a turn from which the distinct ones are taken."""
DISTINCT = 0.4
"""Radians. Two poses that differ by less are one."""

_ANGLES = np.arange(SPOKES) * 2 * np.pi / SPOKES
_POLAR = (RINGS[:, None, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])).astype("f4")
_ROLLS = (np.arange(SPOKES) + np.arange(SPOKES)[:, None]) % SPOKES
_SPINS = np.array([rotation_from_rotvec((0, 0, angle)) for angle in _ANGLES])
_CAST = np.array([0, 0.7, 0.7, 1], np.float32)
"""The share of each channel's mean that is taken off, as the light's and not the object's."""
_MIDDLE = (PIXELS - 1) / 2


@dataclass(frozen=True, slots=True, eq=False)
class _Figure:
    rings: Any
    centroid: Array
    """In pixels from the image's middle."""
    spread: float


class Gallery:
    def __init__(self, stage: Stage, centre: Array, radius: float) -> None:
        self._centre, self._distance = centre, STAND_OFF * radius
        self._focal = FILL / 2 * PIXELS * STAND_OFF
        lens = Intrinsics(PIXELS, PIXELS, self._focal, self._focal, _MIDDLE, _MIDDLE)
        self._figures, rotations = [], []
        for view in range(VIEWS):
            height, turn = 1 - (2 * view + 1) / VIEWS, view * np.pi * (3 - np.sqrt(5))
            across = np.sqrt(1 - height**2)
            rotation = facing(np.array([across * np.cos(turn), across * np.sin(turn), height])).T
            pose = Pose((0, 0, self._distance) - rotation @ centre, rotation)
            image = stage.render([pose], lens, Pose(), lit=False)
            colours = _colours(image.colour)
            for mask in _cuts(image.depth > 0):
                if figure := _figure(colours, mask.astype(np.float32), 1.0):
                    self._figures.append(figure)
                    rotations.append(rotation)
        self._rotations = np.array(rotations)
        self._rings = np.array([figure.rings.ravel() for figure in self._figures])
        self._squares = np.square(self._rings).sum(axis=1)

    def suggest(
        self, colour: Image, lens: Intrinsics, crop: Crop, look: "Look", count: int
    ) -> list[Pose]:
        """The distinct poses that look most like what the network marks in a crop, best first."""
        small = cv2.resize(crop.cut(colour, lens), (PIXELS, PIXELS), interpolation=cv2.INTER_AREA)
        doubled = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
        warp = look.mask_from_image @ crop.image_from_crop(lens) @ doubled
        way = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        mask = cv2.warpPerspective(look.mask, warp, (PIXELS, PIXELS), flags=way)
        sharp = np.clip((mask - UNSURE) / (1 - 2 * UNSURE), 0, 1)
        seen = _figure(_colours(small), sharp, 0.7)
        if seen is None:
            return []
        turned = seen.rings[:, _ROLLS].swapaxes(0, 1).reshape(SPOKES, -1)
        misfits = self._squares[:, None] - 2 * self._rings @ turned.T
        order = np.argpartition(misfits.ravel(), SHORTLIST)[:SHORTLIST]
        index, roll = np.divmod(order[np.argsort(misfits.ravel()[order])], SPOKES)
        rotations, fresh = _SPINS[roll] @ self._rotations[index], np.ones(SHORTLIST, bool)
        poses: list[Pose] = []
        while fresh.any() and len(poses) < count:
            best = fresh.argmax()
            fresh &= np.einsum("nij,ij->n", rotations, rotations[best]) < 1 + 2 * np.cos(DISTINCT)
            figure = self._figures[index[best]]
            zoom = seen.spread / figure.spread
            middle = seen.centroid - zoom * _SPINS[roll[best], :2, :2] @ figure.centroid
            centre = np.array([*middle, crop.focal / 2]) * self._distance / (zoom * self._focal)
            pose = Pose(centre - rotations[best] @ self._centre, rotations[best])
            poses.append(Pose(rotation=crop.camera_from_crop) @ pose)
        return poses


def _cuts(mask: Any) -> list[Any]:
    rows, columns = np.indices(mask.shape)
    masks = [mask]
    for angle in np.arange(CUTS) * 2 * np.pi / CUTS if mask.any() else ():
        along = columns * np.cos(angle) + rows * np.sin(angle)
        masks.append(mask & (along >= np.sort(along[mask])[int(CUT_SHARE * mask.sum())]))
    return masks


def _colours(image: Any) -> Any:
    """One, two chromaticities and the logarithm of brightness, at each pixel."""
    r, g, b = np.moveaxis(image + np.float32(VEIL), 2, 0)
    total = r + g + b
    return np.dstack(
        [total / total, HUE * (r - g) / total, HUE * (g - b) / total, TONE * np.log(total)]
    )


def _figure(colours: Any, mask: Any, blur: float) -> _Figure | None:
    moments = cv2.moments(mask)
    if (area := moments["m00"]) < 4:
        return None
    centroid = np.array([moments["m10"], moments["m01"]]) / area
    spread = float(np.sqrt((moments["mu20"] + moments["mu02"]) / area))
    masked = colours * mask[..., None]
    means = np.array(cv2.sumElems(masked), np.float32) / area * _CAST
    smooth = cv2.GaussianBlur(masked - mask[..., None] * means, (5, 5), blur)
    rings = cv2.remap(smooth, centroid.astype("f4") + spread * _POLAR, None, cv2.INTER_LINEAR)
    return _Figure(rings * np.sqrt(RINGS, dtype="f4")[:, None, None], centroid - _MIDDLE, spread)
