"""Making a category model from a user's meshes, and remaking the shipped ones."""

import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.perception.shapes import household
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.storage import SUFFIX
from sapwood.perception.warp.category import CATEGORY_MODELS, ROUND, CategoryModel
from sapwood.training.making import model_path, write_manifest
from sapwood.training.progress import Progress, silent
from sapwood.training.warp.meshes import read_specimens
from sapwood.training.warp.shape_space import Scores, Settings, build_model
from sapwood.training.warp.specimen import Specimen, prepare

GENERATORS: dict[str, Callable[[np.random.Generator], Shape]] = {
    "mug": household.mug,
    "rack": household.rack,
    "bowl": household.bowl,
    "bottle": household.bottle,
    "box": household.open_box,
}
SHIPPED_SHAPES = 80
SHIPPED_SEED = 20231104
"""Shape i is drawn from `default_rng([SHIPPED_SEED, i])`, a stream that no scene or trial uses."""


@dataclass(frozen=True, slots=True)
class Trained:
    model: CategoryModel
    path: Path
    manifest: Path
    scores: Scores

    def __str__(self) -> str:
        turns, errors = self.model.traits.turns, self.scores.reconstructed
        symmetry = {ROUND: "round", 1: "with a front"}.get(turns, f"alike {turns} ways round")
        worst = max(errors, key=errors.__getitem__)
        return (
            f"{self.path}: {self.model.name}, {symmetry}, from {len(errors)} meshes. "
            f"It matches them within {1000 * np.mean(list(errors.values())):.1f} mm on average; "
            f"the worst is {worst}, at {1000 * errors[worst]:.1f} mm."
        )


def train(
    folder: Path, out: Path, progress: Progress = silent, *, replace: bool = False
) -> Trained:
    """Make a model from a folder of meshes. Raises InvalidInput, naming each unfit mesh.

    `out` is a .safetensors file, or a folder to hold one that is named after `folder`.
    """
    path = model_path(out, folder.resolve().name)
    if path.exists() and not replace:
        advice = "Choose another --out, or pass --replace and record its demonstrations again."
        raise InvalidInput([Problem(Position(str(path)), "there is already such a file", advice)])
    specimens = read_specimens(folder, progress)
    try:
        return _train(
            specimens, path, f"sapwood train warp {shlex.quote(str(folder))}", None, progress
        )
    except OSError as error:
        cause = f"the model cannot be written ({error.strerror})"
        raise InvalidInput(
            [Problem(Position(str(path)), cause, "Choose another place.")]
        ) from error


def train_shipped(name: str, out: Path, progress: Progress = silent) -> Trained:
    """Remake one of the shipped models, from generated shapes, in the folder `out`."""
    specimens = [
        prepare(f"{name} {i}", GENERATORS[name](np.random.default_rng([SHIPPED_SEED, i])).mesh)
        for i in range(SHIPPED_SHAPES)
    ]
    command = f"python -m sapwood.training.warp.train {name}"
    return _train(specimens, out / f"{name}{SUFFIX}", command, SHIPPED_SEED, progress)


def _train(
    specimens: Sequence[Specimen], path: Path, command: str, seed: int | None, progress: Progress
) -> Trained:
    settings = Settings()
    model, scores = build_model(path.stem, specimens, settings, progress)
    model = model.save(path)
    summary = {
        "meshes": len(specimens),
        "canonical": scores.canonical,
        "warped_rms_mm": _summary(scores.warped),
        "reconstructed_rms_mm": _summary(scores.reconstructed),
    }
    made = {"seed": seed, "traits": model.traits.model_dump(), "settings": asdict(settings)}
    manifest = write_manifest(path, CATEGORY_MODELS.format, command, **made, scores=summary)
    return Trained(model, path, manifest, scores)


def _summary(errors: dict[str, float]) -> dict[str, float]:
    millimetres = 1000 * np.array(list(errors.values()))
    return {"mean": round(millimetres.mean(), 2), "worst": round(millimetres.max(), 2)}


if __name__ == "__main__":
    for category in sys.argv[1:] or GENERATORS:
        print(train_shipped(category, CATEGORY_MODELS.folder))
