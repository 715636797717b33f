"""Makes a model from nothing: simulates the data, trains the three networks, and scores them."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from sapwood.core.geometry import Pose
from sapwood.perception.deformer.encoding import SIZES
from sapwood.perception.deformer.files import FORMAT, SUFFIX, Header, SizeName
from sapwood.perception.deformer.networks import Networks
from sapwood.perception.mesh_files import read_mesh
from sapwood.perception.networks.weights import arrays_of, write_manifest
from sapwood.perception.shapes.soft import SoftShape
from sapwood.perception.shapes.soft_mesh import soften
from sapwood.training.deformer.dataset import EPISODES, Dataset
from sapwood.training.deformer.evaluation import Result, validate
from sapwood.training.deformer.lessons import Lessons
from sapwood.training.loop import Schedule, fit
from sapwood.training.making import Progress, choose_device, command_for, making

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


@dataclass(frozen=True, slots=True)
class Trained:
    path: Path
    manifest: Path
    work: Path
    """The data and checkpoints. They are needed only to train again without simulating again."""
    results: list[Result]


def train(
    out: Path,
    settings: Settings,
    device: str | None = None,
    jobs: int | None = None,
    progress: Progress = lambda *_: None,
) -> Trained:
    """`out` is a .safetensors file, or a folder for one. Run it again to resume.

    Raises ValueError with a cause and a suggestion, or OSError if `out` cannot be written.
    """
    shape = own_shape(settings.mesh, settings.scale) if settings.mesh else None
    name = settings.mesh.stem if settings.mesh else settings.size
    path = out if out.suffix == SUFFIX else out / f"{name}{SUFFIX}"
    work, processor = path.with_suffix(".work"), choose_device(device)
    which = hashlib.sha256(shape.mesh.vertices.tobytes()).hexdigest()[:12] if shape else "generated"
    shards = -(-settings.episodes // EPISODES)
    dataset = Dataset(work / f"{which}-seed{settings.seed}", settings.seed, shards, shape)
    with making(path, work):
        dataset.generate(jobs, partial(progress, "episodes"))
        replace(dataset, brief=True).generate(jobs, partial(progress, "brief episodes"))
        networks = _fit_all(dataset, settings, processor, progress)
        FORMAT.write(path, Header(size=settings.size), arrays_of(networks))
    results = validate(path, settings.trials, shape, jobs, partial(progress, "scores"))
    manifest = write_manifest(
        path,
        sha256=FORMAT.read(path)[2],
        command=settings.command,
        seed=settings.seed,
        settings=asdict(settings) | {"mesh": settings.mesh and settings.mesh.name},
        scores=[result.summary() for result in results],
    )
    return Trained(path, manifest, work, results)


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
    dataset: Dataset, settings: Settings, device: torch.device, progress: Progress
) -> Networks:
    episodes = dataset.load()
    if not episodes:
        raise ValueError(
            "the object could not be grasped, moved and seen in any episode\n"
            "Check --scale, and that the mesh has z up and its length along x."
        )
    grasps = episodes + replace(dataset, brief=True).load()
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        networks = Networks(SIZES[settings.size]).to(device)
    for name, (share, batch) in LESSONS.items():
        schedule = Schedule(max(round(share * settings.steps), 1), settings.seed)
        label = f"{name}-{settings.size}-{dataset.shards}-{schedule.steps}"

        def report(done: int, loss: float, name: str = name, total: int = schedule.steps) -> None:
            progress(name, done, total, f"loss {loss:.3f}")

        lesson = getattr(Lessons(episodes, grasps, networks, batch, device), name)
        fit(getattr(networks, name), lesson, schedule, dataset.folder / f"{label}{SUFFIX}", report)
    return networks
