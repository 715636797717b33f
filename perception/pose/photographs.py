"""A pose source on a photograph of one's own: reading it, and drawing what was found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.crops import projected
from sapwood.perception.pose.estimate import EDGES, PoseEstimate
from sapwood.perception.pose.marker_specs import Marker
from sapwood.perception.pose.sources import Image, open_source
from sapwood.perception.rasteriser import NEAR, Stage
from sapwood.perception.scan import Intrinsics

MOST_PIXELS = 64_000_000
FIELDS_OF_VIEW = (math.radians(2), math.radians(140))
"""The narrowest and the widest that a photograph's longer side may span."""
OUTLINE, BOX = (0, 255, 120), (255, 255, 255)
AXES = ((255, 60, 60), (60, 220, 60), (70, 130, 255))


@dataclass(frozen=True, slots=True, eq=False)
class Located:
    estimates: list[PoseEstimate]
    """Best first, in the camera's frame."""
    picture: Image
    """The photograph, free of distortion, with the estimates drawn on it."""


def locate(
    sought: Marker | str | Path,
    photograph: Path | str,
    intrinsics: Sequence[float],
    distortion: Sequence[float] = (),
) -> Located:
    """`intrinsics` are fx, fy, cx and cy in pixels, and `distortion` is as OpenCV gives it.

    Raises `ValueError("cause\\nsuggestion")`.
    """
    colour = read_photograph(Path(photograph))
    lens = _lens(colour, intrinsics)
    if len(distortion) not in (0, 4, 5, 8) or not np.isfinite(distortion).all():
        raise ValueError("the distortion is not 4, 5 or 8 numbers\nGive k1, k2, p1, p2 and k3.")
    if len(distortion):
        colour = np.asarray(cv2.undistort(colour, lens.matrix, np.array(distortion, float)))
    source = open_source(sought)
    estimates = source.detect(colour, lens)
    return Located(estimates, draw_estimates(colour, lens, estimates, source.mesh))


def read_photograph(path: Path) -> Image:
    """As RGB, the way up that a viewer shows it."""
    try:
        with Pillow.open(path) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise Pillow.DecompressionBombError(f"over {MOST_PIXELS // 10**6} megapixels")
            upright = ImageOps.exif_transpose(opened)
            if upright.mode.startswith("I"):  # Pillow would clip sixteen bits of grey.
                upright = Pillow.fromarray((np.array(upright) >> 8).astype(np.uint8))
            return np.array(upright.convert("RGB"))
    except (OSError, SyntaxError, Pillow.DecompressionBombError) as error:
        raise ValueError(
            f"{path.name} cannot be read as a photograph ({error})\nGive a JPEG or PNG file."
        ) from error


def draw_estimates(
    colour: Image, lens: Intrinsics, estimates: Sequence[PoseEstimate], mesh: Mesh | None = None
) -> Image:
    """A copy with each estimate's box, axes and score, and the outline of the mesh."""
    picture, pen = colour.copy(), max(round(max(lens.width, lens.height) / 800), 1)
    for estimate in estimates:
        if mesh:
            depth = Stage([mesh]).depth([estimate.pose], lens, Pose())
            rims = cv2.findContours(
                np.sign(depth).astype("u1"), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
            )
            cv2.drawContours(picture, rims[0], -1, OUTLINE, pen)
        tips = estimate.centre + 0.6 * estimate.radius * estimate.pose.rotation.T
        points = np.vstack([estimate.pose.apply(estimate.corners), tips, estimate.centre])
        pixels = np.clip(projected(lens.matrix, points), -1e5, 1e5).round().astype(int).tolist()
        strokes = [(a, b, BOX) for a, b in EDGES] + [(11, 8 + k, AXES[k]) for k in range(3)]
        for a, b, ink in strokes:
            if points[[a, b], 2].min() > NEAR:
                cv2.line(picture, pixels[a], pixels[b], ink, pen, cv2.LINE_AA)
        left, top = np.maximum(np.min(pixels, axis=0) - (0, 4 * pen), (0, 16 * pen)).tolist()
        label = f"{estimate.score:.2f}, {np.linalg.norm(estimate.centre):.3f} m"
        cv2.rectangle(picture, (left, top - 14 * pen), (left + 104 * pen, top + 3 * pen), 0, -1)
        cv2.putText(picture, label, (left + 2 * pen, top), 0, 0.45 * pen, BOX, pen, cv2.LINE_AA)
    return picture


def _lens(colour: Image, intrinsics: Sequence[float]) -> Intrinsics:
    height, width = colour.shape[:2]
    advice = f"Give fx, fy, cx and cy in the pixels of this {width} x {height} photograph."
    if len(intrinsics) != 4 or not all(0 < value < math.inf for value in intrinsics):
        raise ValueError(f"the intrinsics are not four positive numbers\n{advice}")
    fx, fy, cx, cy = map(float, intrinsics)
    views = [2 * math.atan(max(width, height) / 2 / focal) for focal in (fx, fy)]
    if not all(FIELDS_OF_VIEW[0] < view < FIELDS_OF_VIEW[1] for view in views):
        raise ValueError(f"a focal length of {fx:g} by {fy:g} pixels is implausible\n{advice}")
    if not (cx < width and cy < height):
        raise ValueError(f"the centre ({cx:g}, {cy:g}) is outside the photograph\n{advice}")
    return Intrinsics(width, height, fx, fy, cx, cy)
