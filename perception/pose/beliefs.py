"""Belief maps and affinity fields: drawn for the trainer, and read back into instances."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sapwood.core.geometry import Array
from sapwood.perception.pose.crops import Box

STRIDE = 8
"""Pixels along each side of a map's cell."""
USUAL_SPAN = 40.0
BLUR = 3.0, 0.075, 11.0
"""The standard deviation of a belief's peak: pixels, plus a share of the span, and the most."""
FAINTEST_CORNER = 0.03
WORST_AIM = 0.45
"""How far from a centre the affinity of one of its corners may point, as a share of the span."""

Maps = NDArray[np.float32]
_AROUND = np.indices((5, 5)).reshape(2, -1).T - 2


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    keypoints: Array
    """The pixels of the eight corners and the centre. A corner that was not found is NaN."""
    span: float
    """Pixels across the bounding sphere."""
    score: float = 1.0
    """The belief in its centre, from 0 to 1."""

    @property
    def box(self) -> Box:
        """A square about the bounding sphere."""
        (x, y), half = self.keypoints[8].tolist(), self.span / 2
        return x - half, y - half, x + half, y + half

    def repeats(self, other: "Instance") -> bool:
        apart = np.linalg.norm(self.keypoints[8] - other.keypoints[8])
        return bool(apart < 0.25 * other.span and 0.6 < self.span / other.span < 1 / 0.6)


def encode(instances: list[Instance], side: int) -> tuple[Maps, Maps]:
    """The 26 maps of a square image, and how much each cell of the last 17 matters.

    An affinity leads from its corner to the centre, in units of half the span.
    """
    cells = side // STRIDE
    grid = (np.indices((cells, cells))[::-1] + 0.5) * STRIDE - 0.5
    beliefs, fields = np.zeros((9, cells, cells)), np.zeros((17, cells, cells))
    owner = np.append(np.repeat(np.arange(8), 2), 8)
    for instance in instances:
        away = np.square(grid - instance.keypoints[:, :, None, None]).sum(axis=1)
        peaks = np.exp(-away / (2 * min(BLUR[0] + BLUR[1] * instance.span, BLUR[2]) ** 2))
        inwards = (instance.keypoints[8] - instance.keypoints[:8]) / (instance.span / 2)
        values = np.append(inwards, np.log(instance.span / USUAL_SPAN))
        fields = np.where((peaks > beliefs)[owner], values[:, None, None], fields)
        beliefs = np.maximum(beliefs, peaks)
    return np.vstack([beliefs, fields]).astype(np.float32), beliefs[owner].astype(np.float32)


def decode(maps: Maps, threshold: float, most: int) -> list[Instance]:
    """The instances in the detector's maps, best first. A corner joins the centre it aims at."""
    beliefs = expit(maps[:9])
    centres, cells, scores = _peaks(beliefs[8], threshold, most)
    if not len(centres):
        return []
    spans = USUAL_SPAN * np.exp(np.clip(maps[25][tuple(cells.T)], -1.5, 2.2))
    keypoints = np.full((len(centres), 9, 2), np.nan)
    keypoints[:, 8] = centres
    for corner in range(8):
        places, cells, _ = _peaks(beliefs[corner], FAINTEST_CORNER, 4 * most)
        ways = maps[9 + 2 * corner : 11 + 2 * corner, *cells.T].T
        aims = places[:, None] + ways[:, None] * spans[:, None] / 2
        misses = np.linalg.norm(aims - centres, axis=2) / spans
        joining = np.flatnonzero(misses.min(axis=1) < WORST_AIM)
        owners, strongest = np.unique(misses[joining].argmin(axis=1), return_index=True)
        keypoints[owners, corner] = places[joining[strongest]]
    return [
        Instance(k, float(s), float(b)) for k, s, b in zip(keypoints, spans, scores, strict=True)
    ]


def _peaks(belief: Maps, threshold: float, most: int) -> tuple[Array, NDArray[Any], Maps]:
    """Their pixels, cells and heights, highest first. A pixel is a weighted centroid."""
    highest = cv2.dilate(belief, np.ones((3, 3), np.uint8))
    cells = np.argwhere((belief >= highest) & (belief > threshold))
    cells = cells[np.argsort(-belief[tuple(cells.T)], kind="stable")[:most]]
    padded = cv2.copyMakeBorder(belief, 2, 2, 2, 2, cv2.BORDER_CONSTANT)
    around = padded[tuple((cells[:, None] + _AROUND + 2).transpose(2, 0, 1))] ** 2
    middles = cells + around @ _AROUND / around.sum(axis=1, keepdims=True)
    return (middles[:, ::-1] + 0.5) * STRIDE - 0.5, cells, belief[tuple(cells.T)]
