"""Makes a model from nothing: collects interactions, trains the networks, and scores them.

The coarse network comes first. The three fine ones then get the same far features, the same
interactions and the same number of steps, so that the ablations are fair.
"""

import copy
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from numpy.random import Generator
from torch import Tensor, nn

from sapwood.perception.affordance.encoding import SIZES, TooFewPoints
from sapwood.perception.affordance.files import FORMAT, SUFFIX, Header, SizeName
from sapwood.perception.affordance.maps import CoarseMap
from sapwood.perception.affordance.model import AffordanceModel
from sapwood.perception.affordance.networks import Networks, Variant
from sapwood.perception.networks.weights import arrays_of, write_manifest
from sapwood.training.affordance.dataset import EPISODES, Dataset
from sapwood.training.affordance.episodes import Episode
from sapwood.training.affordance.evaluation import VALIDATION_STREAM, Cell, evaluate
from sapwood.training.affordance.examples import Example, far_example, near_example
from sapwood.training.affordance.lessons import CoarseLesson, FineLesson, mirrored
from sapwood.training.deformer.train import choose_device
from sapwood.training.loop import Schedule, fit

Progress = Callable[[str, int, int, str], None]
"""Is told the stage, how much of it is done, its total, and a note."""
FarMaps = tuple[CoarseMap, CoarseMap]


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults make the shipped model. Each is an option of the command."""

    size: SizeName = "compact"
    episodes: int = 4000
    steps: int = 5000
    seed: int = 0
    trials: int = 50
    """For each action, to score the finished model."""

    @property
    def command(self) -> str:
        changed = [f for f in fields(self) if getattr(self, f.name) != f.default]
        options = [word for f in changed for word in (f"--{f.name}", str(getattr(self, f.name)))]
        return shlex.join(["sapwood", "train", "affordance", *options])


@dataclass(frozen=True, slots=True)
class Trained:
    path: Path
    manifest: Path
    work: Path
    """The data and checkpoints. They are needed only to train again without collecting again."""
    results: list[Cell]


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
    path = out if out.suffix == SUFFIX else out / f"affordance-{settings.size}{SUFFIX}"
    work, processor = path.with_suffix(".work"), choose_device(device)
    work.mkdir(parents=True, exist_ok=True)
    dataset = Dataset(
        work / f"seed{settings.seed}", settings.seed, -(-settings.episodes // EPISODES)
    )
    try:
        with FileLock(work / "lock", timeout=0):
            dataset.generate(jobs, partial(progress, "episodes"))
            networks = _Course(dataset, settings, processor, progress).run()
            FORMAT.write(path, Header(size=settings.size), arrays_of(networks))
    except Timeout as error:
        raise ValueError(f"another run is making {path}\nWait, or use another --out.") from error
    scored = partial(progress, "scores")
    results = evaluate(path, settings.trials, 0, jobs, scored, None, ["seen"], VALIDATION_STREAM)
    manifest = write_manifest(
        path,
        sha256=FORMAT.read(path)[2],
        command=settings.command,
        seed=settings.seed,
        settings=asdict(settings),
        scores=[result.summary() for result in results],
    )
    return Trained(path, manifest, work, results)


class _Course:
    def __init__(
        self, dataset: Dataset, settings: Settings, device: torch.device, progress: Progress
    ) -> None:
        self._dataset, self._settings = dataset, settings
        self._device, self._progress = device, progress
        with torch.random.fork_rng([]):
            torch.manual_seed(settings.seed)
            self._networks = Networks(SIZES[settings.size]).to(device)

    def run(self) -> Networks:
        maps = self._teach_coarse()
        self._teach_fine(maps, ("joined", "separate"))
        self._teach_fine(maps, ("far_only",))
        return self._networks

    def _teach_coarse(self) -> dict[int, FarMaps]:
        """Gives each episode's far maps, by its number."""
        networks, examples = self._networks, dict[int, Example]()
        for number, episode, rng in self._episodes("far clouds"):
            with suppress(TooFewPoints):
                examples[number] = far_example(episode.far, episode.tries, networks.size.far, rng)
        lesson = CoarseLesson(networks.coarse, list(examples.values()), self._device)
        self._fit("coarse", networks.coarse, lesson)
        model = AffordanceModel(copy.deepcopy(networks).cpu())
        return {number: _far_maps(model, example) for number, example in examples.items()}

    def _teach_fine(self, maps: dict[int, FarMaps], variants: tuple[Variant, ...]) -> None:
        examples, branch, zoomed = [], self._networks.size.near, "far_only" not in variants
        for number, episode, rng in self._episodes("near clouds" if zoomed else "far crops"):
            for near, around in zip(episode.nears, episode.arounds, strict=True):
                with suppress(TooFewPoints):
                    view = near if zoomed else episode.far
                    example = near_example(view, around, episode.tries, branch, rng)
                    if number in maps and len(example.tries):
                        examples.append((example, maps[number]))
        for variant in variants:
            network = self._networks.fine[variant]
            self._fit(variant, network, FineLesson(network, variant, examples, self._device))

    def _episodes(self, stage: str) -> Iterator[tuple[int, Episode, Generator]]:
        for shard in range(self._dataset.shards):
            for number, episode in enumerate(self._dataset.load(shard), shard * EPISODES):
                yield number, episode, np.random.default_rng([self._settings.seed, number])
            self._progress(stage, shard + 1, self._dataset.shards, "")

    def _fit(self, name: str, network: nn.Module, lesson: Callable[[Generator], Tensor]) -> None:
        settings = self._settings
        label = f"{name}-{settings.size}-{self._dataset.shards}-{settings.steps}{SUFFIX}"

        def report(done: int, loss: float) -> None:
            self._progress(name, done, settings.steps, f"loss {loss:.3f}")

        schedule = Schedule(settings.steps, settings.seed)
        fit(network, lesson, schedule, self._dataset.folder / label, report)


def _far_maps(model: AffordanceModel, example: Example) -> FarMaps:
    sides = example.sample, mirrored(example.sample)
    maps = [model.score_far(sample, np.zeros(3), "pull") for sample in sides]
    plain, mirror = (replace(far, features=far.features.astype(np.float16)) for far in maps)
    return plain, mirror
