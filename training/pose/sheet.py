"""Tries a finished model on fresh synthetic images, and draws what it found."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Picture

from sapwood.core.geometry import Array, Pose
from sapwood.perception.pose.crops import projected
from sapwood.perception.pose.estimate import EDGES
from sapwood.perception.pose.model import PoseModel
from sapwood.perception.pose.sources import Image
from sapwood.perception.pose.subject import Subject
from sapwood.perception.scan import Intrinsics
from sapwood.training.pose.images import Studio

CAMERA = Intrinsics(320, 320, 400.0, 400.0, 159.5, 159.5)
TRIALS = 60
ROWS, COLUMNS = 3, 4
CLOSE = 0.25
"""Of the diameter. A pose that is nearer than this to the truth is worth refining."""
TRUE, FOUND = (255, 255, 255), (0, 255, 60)


@dataclass(frozen=True, slots=True)
class Check:
    """Of the networks alone: the poses are not yet refined against the mesh."""

    trials: int
    close: int
    median_mm: float | None
    """None if the object was mostly not found."""

    def __str__(self) -> str:
        median = "" if self.median_mm is None else f"; the median error is {self.median_mm} mm"
        advice = " Train it with more --steps." if self.close < self.trials / 2 else ""
        return (
            f"Before refinement, {self.close} of {self.trials} synthetic images gave a pose within "
            f"a quarter of the object's size{median}.{advice}"
        )


def draw_sheet(model: PoseModel, path: Path, seed: int, trials: int = TRIALS) -> Check:
    """The sheet has the first images, not the best: the true cuboid white, the one found green."""
    subject, errors = model.subject, []
    studio = Studio(subject, np.random.default_rng([seed, 2]))
    tiles = np.zeros((ROWS * COLUMNS, CAMERA.height, CAMERA.width, 3), np.uint8)
    for trial in range(trials):
        image, truth = studio.portrait(CAMERA)
        looks = [model.look(image, CAMERA, found.box) for found in model.detect(image, CAMERA)[:2]]
        hypotheses = [hypothesis for look in looks for hypothesis in look.hypotheses]
        pose = max(hypotheses, key=lambda h: h.score).pose if hypotheses else None
        errors.append(subject.distance(pose, truth) if pose else np.inf)
        if trial < len(tiles):
            tiles[trial] = _tile(image, subject, truth, pose, errors[-1])
    Picture.fromarray(np.vstack([np.hstack(list(row)) for row in np.split(tiles, ROWS)])).save(path)
    median = float(np.median(errors))
    close = int(np.less(errors, CLOSE * subject.diameter).sum())
    return Check(trials, close, round(1000 * median, 1) if np.isfinite(median) else None)


def _tile(image: Image, subject: Subject, truth: Pose, pose: Pose | None, error: float) -> Image:
    _outline(image, truth.apply(subject.corners), TRUE)
    if pose:
        _outline(image, subject.nearest_twin(pose, truth).apply(subject.corners), FOUND)
    image[:22, :96] = image[-2:] = image[:, -2:] = 0
    cv2.putText(image, f"{1000 * error:.0f} mm" if pose else "not found", (4, 16), 0, 0.5, TRUE)
    return image


def _outline(image: Image, corners: Array, colour: tuple[int, int, int]) -> None:
    pixels = np.clip(projected(CAMERA.matrix, corners), -9999, 9999).round().astype(np.int32)
    cv2.polylines(image, list(pixels[np.array(EDGES)]), False, colour, 1, cv2.LINE_AA)
