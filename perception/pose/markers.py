"""ArUco and AprilTag markers as a pose source.

OpenCV reads the code. Its corners can be a pixel off, so the whole pattern is then aligned with
the image. A flat square fits two poses, mirrored about the line of sight: the one that fits better
is taken when the image can tell them apart, and otherwise the one nearer to the last pose.
"""

import math
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.estimate import PoseEstimate
from sapwood.perception.pose.marker_specs import FAMILIES, Marker, MountedMarker
from sapwood.perception.pose.sources import Image
from sapwood.perception.pose.windows import Window
from sapwood.perception.scan import Intrinsics

CORNER_NOISE = 0.1
"""Pixels. The least error that an aligned corner is believed to have."""
WORST_FIT = 0.03
"""The largest misfit of the corners to a square, as a share of its side."""
DECISIVE = 0.99
"""The chance at which the better of the two poses is taken whatever the last pose was."""
DISTINCT = math.radians(3)
"""Two poses that differ by less are one."""
CELL_PIXELS = (3, 10)
"""The coarsest and the finest sampling of one cell of the pattern, when it is aligned."""
SOFTNESS = 0.75
"""Pixels of blur that a lens, a sensor and interpolation add between them."""
PAPER = 0.0001
"""Metres by which a drawn marker stands off what it is stuck on."""

_SQUARE = np.array([(-0.5, 0.5, 0), (0.5, 0.5, 0), (0.5, -0.5, 0), (-0.5, -0.5, 0)])


class MarkerSource:
    mesh = None

    def __init__(self, marker: Marker) -> None:
        self._marker, self._cells = marker, pattern(marker)
        self._box = np.array([*product((-0.5, 0.5), (-0.5, 0.5), (0, 0))]) * marker.size

    def detect(self, colour: Image, lens: Intrinsics, far: bool = True) -> list[PoseEstimate]:
        return sorted(self._find(colour, lens, None), key=lambda found: -found.score)

    def track(self, colour: Image, lens: Intrinsics, guess: Pose) -> PoseEstimate | None:
        """It looks about the guess first, so that its time does not grow with the image."""
        found = []
        if np.isfinite(guess.position).all():
            window = Window(colour, lens, guess.position, self._marker.size)
            found = [] if window.empty else self._find(*window.cut(), guess)
        found = found or self._find(colour, lens, guess)
        return min(found, key=lambda one: one.pose.distance_to(guess)[0], default=None)

    def _find(self, colour: Image, lens: Intrinsics, guess: Pose | None) -> list[PoseEstimate]:
        grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        settings = cv2.aruco.DetectorParameters()
        settings.perspectiveRemoveIgnoredMarginPerCell = 0.25
        settings.perspectiveRemovePixelPerCell = 8
        settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
        detector = cv2.aruco.ArucoDetector(_dictionary(self._marker), settings)
        outlines, ids, _ = detector.detectMarkers(grey)
        numbers = [] if ids is None else ids.ravel()
        wanted = [o for o, n in zip(outlines, numbers, strict=True) if n == self._marker.id]
        aligned = [_aligned(grey, outline.reshape(4, 2), self._cells) for outline in wanted]
        found = [self._solve(corners, lens, guess) for corners in aligned if corners is not None]
        return [estimate for estimate in found if estimate]

    def _solve(self, pixels: Array, lens: Intrinsics, guess: Pose | None) -> PoseEstimate | None:
        fits = _both_poses(_SQUARE * self._marker.size, pixels, lens)
        (misfit, best), (other_misfit, other) = fits
        side = np.linalg.norm(pixels - np.roll(pixels, 1, axis=0), axis=1).mean()
        if not math.sqrt(misfit / 4) < WORST_FIT * side:
            return None
        variance = max(CORNER_NOISE**2, misfit / 2)
        chance = 1 / (1 + math.exp(-(other_misfit - misfit) / (2 * variance)))
        if best.distance_to(other)[1] < DISTINCT or chance > DECISIVE:
            return PoseEstimate(best, 1.0, self._box)
        if guess and other.distance_to(guess)[1] < best.distance_to(guess)[1]:
            best, other, chance = other, best, 0.5
        return PoseEstimate(best, chance, self._box, alternative=other)


def pattern(marker: Marker) -> NDArray[np.uint8]:
    """In grey, a pixel to a cell, with a white margin of one cell."""
    dictionary = _dictionary(marker)
    cells = dictionary.generateImageMarker(marker.id, dictionary.markerSize + 2)
    return np.pad(np.asarray(cells, np.uint8), 1, constant_values=255)


def marker_mesh(marker: MountedMarker) -> Mesh:
    """The print, with its margin and a plain back, in the frame of what it is stuck on."""
    cells = pattern(marker)
    sheet = _SQUARE * marker.size * len(cells) / (len(cells) - 2)
    vertices = np.concatenate([sheet + np.array([0, 0, PAPER]), sheet])
    uv = np.concatenate([_SQUARE[:, :2] + 0.5, np.full((4, 2), 0.5 / len(cells))])
    faces = np.array([(0, 2, 1), (0, 3, 2), (4, 5, 6), (4, 6, 7)], np.int32)
    ink = np.kron(np.where(cells, 245, 20), np.ones((48, 48))).astype(np.uint8)
    return Mesh(vertices, faces, uv=uv, texture=np.dstack([ink] * 3)).moved(marker.pose)


def _dictionary(marker: Marker) -> Any:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, FAMILIES[marker.family][0]))


def _aligned(grey: Any, corners: Any, cells: NDArray[np.uint8]) -> Array | None:
    """The corners at which the whole pattern fits best, or None if it does not fit."""
    seen = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).max() / (len(cells) - 2)
    scale = int(np.clip(round(seen), *CELL_PIXELS))
    trim = (scale + 1) // 2  # Beyond the margin's middle, the background would bleed in.
    blur = 0.8 * max(1, seen / scale)
    template = np.kron(cells, np.ones((scale, scale), np.float32))
    template = cv2.GaussianBlur(template, (0, 0), math.hypot(blur, SOFTNESS) * scale / seen)
    template = template[trim:-trim, trim:-trim]
    side = (len(cells) - 2) * scale
    outline = (_SQUARE[:, :2] * (side, -side) + (len(template) - 1) / 2).astype(np.float32)
    low = np.maximum(corners.min(axis=0) - 2 * seen, 0).astype(int)
    high = (corners.max(axis=0) + 2 * seen).astype(int) + 1
    crop = grey[low[1] : high[1], low[0] : high[0]].astype(np.float32)
    crop = cv2.GaussianBlur(crop, (0, 0), blur)
    warp: Any = cv2.getPerspectiveTransform(outline, (corners - low).astype(np.float32))
    until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 20, 1e-6)
    whole = np.ones(crop.shape, np.uint8)
    try:
        _, warp = cv2.findTransformECC(
            template, crop, warp.astype(np.float32), cv2.MOTION_HOMOGRAPHY, until, whole, 1
        )
    except cv2.error:  # It raises when the two are unlike.
        return None
    return np.asarray(cv2.perspectiveTransform(outline[None], warp)[0] + low, float)


def _both_poses(points: Array, pixels: Array, lens: Intrinsics) -> list[tuple[float, Pose]]:
    """The two local fits, each after its summed squared misfit in pixels. The better is first."""
    matrix = lens.matrix
    # With z away from the camera, a marker that is seen face-on is at no singularity of the solver.
    flip = Pose(rotation=np.diag([1.0, -1, -1]))
    points = flip.apply(points)
    _, turns, shifts, _ = cv2.solvePnPGeneric(points, pixels, matrix, None, flags=cv2.SOLVEPNP_IPPE)
    fits = []
    for turn, shift in zip(turns, shifts, strict=True):
        turn, shift = cv2.solvePnPRefineLM(points, pixels, matrix, None, turn, shift)
        drawn = cv2.projectPoints(points, turn, shift, matrix, None)[0].reshape(-1, 2)
        pose = Pose(shift.ravel(), rotation_from_rotvec(turn.ravel())) @ flip
        fits.append((float(np.nan_to_num(((drawn - pixels) ** 2).sum(), nan=np.inf)), pose))
    return sorted(fits, key=lambda fit: fit[0])
