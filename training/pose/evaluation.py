"""`sapwood eval pose`: a model's accuracy on images from a renderer that it was not trained on."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.mesh_files import read_mesh
from sapwood.perception.pose.files import POSE_MODELS, read_model
from sapwood.perception.pose.learned import LearnedSource, load_source
from sapwood.training.pose.evaluation_images import Shots
from sapwood.training.pose.evaluation_scenes import LENS
from sapwood.training.progress import StageProgress, map_in_order, silent

WITHIN = 0.015
"""Metres of mean vertex distance within which a pose is right."""
SAME_MESH = 0.02
"""The share of its diameter by which a mesh's box may differ from that of a model's own."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One image. Errors are mean vertex distances in metres, and None where nothing was found."""

    number: int
    present: bool
    hidden: float
    detections: int
    score: float | None
    error: float | None
    """Of the best estimate, under the kindest symmetry of the object's shape."""
    strict_error: float | None
    """The same, forgiving only what no camera could tell."""
    belief_error: float | None
    """Of the pose from the belief maps alone."""
    seconds: float


@dataclass(frozen=True, slots=True)
class Accuracy:
    right: int
    median: float
    """Metres. A miss counts as infinitely far."""

    @classmethod
    def of(cls, errors: Sequence[float | None]) -> "Accuracy":
        metres = np.array([np.inf if error is None else error for error in errors])
        return cls(int((metres <= WITHIN).sum()), float(np.median(metres)))


@dataclass(frozen=True, slots=True)
class Evaluation:
    model: str
    present: list[Trial]
    absent: list[Trial]

    @property
    def refined(self) -> Accuracy:
        return Accuracy.of([trial.error for trial in self.present])

    @property
    def strict(self) -> Accuracy:
        return Accuracy.of([trial.strict_error for trial in self.present])

    @property
    def beliefs(self) -> Accuracy:
        return Accuracy.of([trial.belief_error for trial in self.present])

    @property
    def missed(self) -> int:
        return sum(not trial.detections for trial in self.present)

    @property
    def false_detections(self) -> int:
        """Images without the object in which it was found."""
        return sum(trial.detections > 0 for trial in self.absent)

    def to_json(self) -> dict[str, object]:
        summary: dict[str, object] = {"images": len(self.present), "missed": self.missed}
        for name in ("refined", "strict", "beliefs"):
            found = getattr(self, name)
            median = found.median if np.isfinite(found.median) else None
            summary[name] = {"right": found.right, "median": median}
        summary["false_detections"] = self.false_detections
        trials = [asdict(trial) for trial in (*self.present, *self.absent)]
        return {"model": self.model, "trials": trials, "summary": summary}


def evaluate(
    model: str | Path = "carton",
    *,
    mesh: Path | None = None,
    clutter: Sequence[Path] = (),
    scale: float = 1.0,
    images: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    progress: StageProgress = silent,
) -> Evaluation:
    """So many images with the object, and as many without it.

    They show `mesh`, or else the model's own copy of it. Raises `ValueError("cause\\nsuggestion")`.
    """
    path = POSE_MODELS.find(model).resolve()
    subject = read_model(path).subject
    shown = read_mesh(mesh, scale) if mesh else subject.mesh
    if mesh and np.abs(_box(shown) - _box(subject.mesh)).max() > SAME_MESH * subject.diameter:
        raise ValueError(
            f"{mesh.name} is not the mesh that {path.name} was trained on\n"
            "Give the same file and scale as for training, or leave the mesh out."
        )
    others = [read_mesh(other, scale) for other in clutter]
    others = [other for other in others if not np.allclose(_box(other), _box(shown), atol=1e-4)]
    cases = [(number, present) for number in range(images) for present in (True, False)]
    trials = map_in_order(_Examiner(path, Shots(shown, others, seed)), cases, jobs, progress)
    return Evaluation(str(model), trials[::2], trials[1::2])


def _box(mesh: Mesh) -> np.ndarray:
    return np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])


@dataclass
class _Examiner:
    path: Path
    shots: Shots

    @cached_property
    def _source(self) -> LearnedSource:
        return load_source(self.path)

    def __call__(self, case: tuple[int, bool]) -> Trial:
        shot, source = self.shots.shot(*case), self._source
        subject, truth = source.model.subject, shot.camera_from_object
        start = time.process_time()
        candidates = source.model.detect(shot.colour, LENS)
        found = source.confirm(shot.colour, LENS, candidates)
        seconds = time.process_time() - start
        best = found[0].pose if found else None
        rough = source.model.belief_pose(candidates[0], LENS) if candidates else None

        def error(pose: Pose | None, symmetries: np.ndarray | None = None) -> float | None:
            return subject.distance(pose, truth, symmetries) if pose and truth else None

        errors = error(best), error(best, subject.look_symmetries), error(rough)
        score = found[0].score if found else None
        return Trial(*case, shot.hidden, len(found), score, *errors, seconds)
