"""Makes a model from nothing: simulates the data, trains the three networks, and scores them."""

import hashlib
import math
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from sapwood.core.geometry import Pose
from sapwood.perception.deformer.encoding import SIZES
from sapwood.perception.deformer.networks import Networks
from sapwood.perception.mesh_files import read_mesh
from sapwood.perception.networks.files import DEFORMER_MODELS, Header, SizeName
from sapwood.perception.networks.weights import arrays_of
from sapwood.perception.shapes.soft import SoftShape
from sapwood.perception.shapes.soft_mesh import soften
from sapwood.perception.storage import SUFFIX
from sapwood.training.deformer import dataset
from sapwood.training.deformer.evaluation import Result, validate
from sapwood.training.deformer.lessons import Lessons
from sapwood.training.loop import Schedule, choose_device, fit, seeded
from sapwood.training.making import Trained, command_for, making, model_path, write_manifest
from sapwood.training.progress import Progress, silent
from sapwood.training.shards import Shards

LONGEST_OBJECT = 0.8
"""Metres. The simulated cameras and grippers suit nothing larger."""
SHORTEST_OBJECT = 0.06
LESSONS = {"dense": (0.6, 64), "servo": (1.0, 96), "classifier": (0.15, 64)}
"""Each network's steps as a share of `Settings.steps`, and the size of its batches."""


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults make the shipped model. Each is an option of the command."""

    size: SizeName = "compact"
    episodes: int = 2500
    steps: int = 6000
    seed: int = 0
    mesh: Path | None = None
    """The one object to train on. Its -x end is the pinned one."""
    scale: float = 1.0
    trials: int = 30
    """For each number of arms, to score the finished model."""

    @property
    def command(self) -> str:
        return command_for("deformer", self)


def train(
    out: Path,
    settings: Settings,
    device: str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Trained[Result]:
    """`out` is a .safetensors file, or a folder for one. Run it again to resume.

    Raises ValueError with a cause and a suggestion, or InvalidInput if `out` is no place for it.
    """
    shape = own_shape(settings.mesh, settings.scale) if settings.mesh else None
    path = model_path(out, settings.mesh.stem if settings.mesh else settings.size)
    processor, count = choose_device(device), math.ceil(settings.episodes / dataset.EPISODES)
    which = hashlib.sha256(shape.mesh.vertices.tobytes()).hexdigest()[:12] if shape else "generated"
    with making(path) as work:
        folder = work / f"{which}-seed{settings.seed}"
        full, brief = (
            dataset.shards(folder, settings.seed, count, shape, b) for b in (False, True)
        )
        full.generate(jobs, partial(progress, "episodes"))
        brief.generate(jobs, partial(progress, "brief episodes"))
        networks = _fit_all(full, brief, settings, processor, progress)
        DEFORMER_MODELS.format.write(path, Header(size=settings.size), arrays_of(networks))
    results = validate(path, settings.trials, shape, jobs, partial(progress, "scores"))
    manifest = write_manifest(
        path,
        DEFORMER_MODELS.format,
        settings.command,
        seed=settings.seed,
        settings=asdict(settings) | {"mesh": settings.mesh and settings.mesh.name},
        scores=[result.summary() for result in results],
    )
    return Trained(path, manifest, results)


def own_shape(mesh: Path, scale: float) -> SoftShape:
    """A user's mesh, made soft and put on the middle of the table. It keeps its axes."""
    shape = soften(read_mesh(mesh, scale, largest=LONGEST_OBJECT))
    low, high = shape.nodes.min(axis=0), shape.nodes.max(axis=0)
    if high[0] - low[0] < SHORTEST_OBJECT:
        raise ValueError(
            f"{mesh.name} is {high[0] - low[0]:.3g} m along x, too short to clamp and grasp\n"
            f"Its length must lie along x and be {SHORTEST_OBJECT} m or more. Check --scale."
        )
    return shape.moved(Pose(-np.append((low + high)[:2] / 2, low[2])))


def _fit_all(
    full: Shards, brief: Shards, settings: Settings, device: torch.device, progress: Progress
) -> Networks:
    episodes = dataset.load(full)
    if not episodes:
        raise ValueError(
            "the object could not be grasped, moved and seen in any episode\n"
            "Check --scale, and that the mesh has z up and its length along x."
        )
    grasps = episodes + dataset.load(brief)
    with seeded(settings.seed):
        networks = Networks(SIZES[settings.size]).to(device)
    for name, (share, batch) in LESSONS.items():
        schedule = Schedule(max(round(share * settings.steps), 1), settings.seed)
        checkpoint = full.folder / f"{name}-{settings.size}-{full.count}-{schedule.steps}{SUFFIX}"
        lesson = getattr(Lessons(episodes, grasps, networks, batch, device), name)
        fit(getattr(networks, name), lesson, schedule, checkpoint, partial(progress, name))
    return networks
