"""A trained pose model: finds its object in a colour image, then takes a closer look.

Images are RGB bytes, free of lens distortion. Poses are camera-from-object.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.perception.networks.precision import quick_dtype
from sapwood.perception.networks.weights import restore
from sapwood.perception.pose import beliefs
from sapwood.perception.pose.beliefs import Instance
from sapwood.perception.pose.correspondences import Hypothesis, consensus, pose_from_points
from sapwood.perception.pose.crops import STRIDE, Box, Crop, projected
from sapwood.perception.pose.files import POSE_MODELS, read_model
from sapwood.perception.pose.layers import normalised
from sapwood.perception.pose.networks import SIZES, Networks
from sapwood.perception.pose.sources import Image
from sapwood.perception.pose.subject import Subject
from sapwood.perception.scan import Intrinsics

FAINTEST = 0.08
"""The least belief in a centre that makes a candidate."""
MOST_CANDIDATES = 12
SMALLEST = 30
"""Pixels. An object that spans fewer in a shrunken image is left to the next larger one."""
WORKING_AREA = 576 * 432
"""Pixels in the largest image that the detector is shown."""
ZOOMS = (1.0, 0.5, 0.25, 0.125)
"""The widths of the images that it is shown, as shares of that one's."""
ABSENT = 0.02
"""The belief that a crop holds the object upright, below which it gives no pose."""
NEARBY = 0.22
"""Of the object's radius: anchors this near to the likeliest are averaged with it."""


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    hypotheses: list[Hypothesis]
    """Best first. There may be none."""
    presence: float
    """From 0 to 1: the network's belief that the crop holds the object."""
    pixels: Array
    """The middles, in the image, of the crop's cells that show the object."""
    coordinates: Array
    """The point of the object that each of them shows."""
    mask: NDArray[np.float32]
    """For each of the crop's cells, the probability that it shows the object."""
    mask_from_image: Array
    """The homography from the image's pixels to the mask's."""

    def visible(self, pixels: Array) -> Array:
        """The probability that each of these pixels of the image shows the object."""
        from scipy.ndimage import map_coordinates

        cells = projected(self.mask_from_image, pixels)
        return np.asarray(map_coordinates(self.mask, cells.T[::-1], order=1), float)


class PoseModel:
    def __init__(self, subject: Subject, networks: Networks) -> None:
        self.subject = subject
        self._anchors = networks.reader.anchors.double().numpy() * subject.radius + subject.centre
        gaps = np.linalg.norm(self._anchors[:, None] - self._anchors, axis=2)
        self._nearby = np.exp(-((gaps / (NEARBY * subject.radius)) ** 4))
        self._dtype = quick_dtype(torch.device("cpu"))
        self.networks = networks.to(self._dtype)

    @torch.inference_mode()
    def detect(self, rgb: Image, intrinsics: Intrinsics, far: bool = True) -> list[Instance]:
        """Where the object may be, best first. Some are false: `look` tells.

        It finds an object that spans a thirtieth of a 4:3 image's width or more. Without `far`,
        which takes a quarter as long, a fifteenth.
        """
        _check(rgb, intrinsics)
        whole, image, found = np.array(rgb.shape[1::-1]), rgb, []
        zooms = ZOOMS if far else ZOOMS[1:]
        for zoom in zooms:
            cells = np.round(whole * zoom * np.sqrt(WORKING_AREA / whole.prod()) / 16)
            size = np.maximum(cells, 2).astype(int) * 16
            way = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
            image = cv2.resize(image, size.tolist(), interpolation=way)
            maps = self.networks(normalised(torch.tensor(image)[None], self._dtype))[0]
            back = whole / size
            found += [
                Instance((seen.keypoints + 0.5) * back - 0.5, seen.span * back.mean(), seen.score)
                for seen in beliefs.decode(maps.float().numpy(), FAINTEST, MOST_CANDIDATES)
                if seen.span > SMALLEST or zoom == zooms[0]
            ]
        return _distinct(found)

    def belief_pose(self, candidate: Instance, intrinsics: Intrinsics) -> Pose | None:
        """From the belief maps alone, if they found four of the nine keypoints. It is rough."""
        return pose_from_points(self.subject.keypoints, candidate.keypoints, intrinsics.matrix)

    def look(self, rgb: Image, intrinsics: Intrinsics, where: Box | Pose) -> Look:
        """Read a crop about a rough pose, or about a candidate's box.

        A box is read at four rolls, and may give a hypothesis for each of the two most upright.
        """
        _check(rgb, intrinsics)
        if isinstance(where, Pose):
            return self._read(rgb, intrinsics, [Crop.of_pose(where, self.subject)])[0]
        crop = Crop.of_box(where, intrinsics)
        looks = self._read(rgb, intrinsics, [crop.rolled(n * np.pi / 2) for n in range(4)])
        looks.sort(key=lambda look: -max((h.score for h in look.hypotheses), default=0))
        return replace(looks[0], hypotheses=[h for look in looks for h in look.hypotheses])

    @torch.inference_mode()
    def _read(self, rgb: Image, camera: Intrinsics, crops: list[Crop]) -> list[Look]:
        images = torch.tensor(np.array([crop.cut(rgb, camera) for crop in crops]))
        levels = self.networks.trunk(normalised(images, self._dtype))
        upright, visible, features = self.networks.reader(levels)
        presence, masks = upright.float().sigmoid().numpy(), visible.float().sigmoid().numpy()
        looks = []
        for n in np.argsort(-presence)[:2]:
            crop, cells = crops[n], np.argwhere(masks[n] > 0.5)
            index = torch.tensor(np.column_stack([np.full(len(cells), n), cells]))
            chances = self.networks.reader.locate(features, index).float().softmax(1).numpy()
            shares = chances * self._nearby[(chances @ self._nearby).argmax(axis=1)]
            points = shares @ self._anchors / shares.sum(axis=1, keepdims=True)
            pixels = (cells[:, ::-1] + 0.5) * STRIDE - 0.5
            hypotheses = []
            if presence[n] > ABSENT and (found := consensus(points, pixels, crop.matrix)):
                pose = Pose(rotation=crop.camera_from_crop) @ found[0]
                hypotheses.append(Hypothesis(pose, found[1] * float(presence[n])))
            homography = crop.image_from_crop(camera)
            crop_from_mask = np.array([[STRIDE, 0, 1.5], [0, STRIDE, 1.5], [0, 0, 1]])
            inverse = np.linalg.inv(homography @ crop_from_mask)
            seen = projected(homography, pixels)
            looks.append(Look(hypotheses, float(presence[n]), seen, points, masks[n], inverse))
        return looks


def load_model(name: str | Path = "carton") -> PoseModel:
    """A shipped model's name, or a path. Raises ValueError with a cause and a suggestion."""
    return POSE_MODELS.load(name, _read)


def _read(path: Path) -> PoseModel:
    stored, remedy = read_model(path), POSE_MODELS.format.remedy
    networks = restore(Networks(SIZES[stored.size]), stored.weights, path, remedy)
    return PoseModel(stored.subject, networks)


def _distinct(candidates: list[Instance]) -> list[Instance]:
    """The best few, best first, without those that are a better one seen again at another size."""
    kept: list[Instance] = []
    for one in sorted(candidates, key=lambda candidate: -candidate.score):
        if not any(map(one.repeats, kept)):
            kept.append(one)
    return kept[:MOST_CANDIDATES]


def _check(rgb: Image, camera: Intrinsics) -> None:
    if rgb.dtype != np.uint8 or rgb.shape != (camera.height, camera.width, 3):
        raise ValueError(
            f"the image is {rgb.dtype} of shape {rgb.shape}, and its intrinsics call for "
            f"uint8 of shape {(camera.height, camera.width, 3)}"
        )
