"""Makes a model from nothing: collects interactions, trains the networks, and scores them.

The coarse network comes first, on rooms of its own, so that the fine ones learn from far features
that are no better than they will be in use. The three fine ones get the same far features, the same
interactions and the same number of steps, so that the ablations are fair.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from sapwood.perception.affordance.encoding import SIZES, TooFewPoints, encode_far
from sapwood.perception.affordance.files import FORMAT, SUFFIX, Header, SizeName
from sapwood.perception.affordance.maps import CoarseMap
from sapwood.perception.affordance.model import AffordanceModel
from sapwood.perception.affordance.networks import Networks
from sapwood.perception.networks.weights import arrays_of, write_manifest
from sapwood.training.affordance.dataset import EPISODES, Dataset
from sapwood.training.affordance.episodes import Episode
from sapwood.training.affordance.evaluation import VALIDATION_STREAM, Cell, evaluate
from sapwood.training.affordance.examples import Example, far_example, near_example
from sapwood.training.affordance.lessons import CoarseLesson, FineLesson, mirrored
from sapwood.training.affordance.views import View
from sapwood.training.loop import Schedule, fit
from sapwood.training.making import Progress, choose_device, command_for, making

FAR_SHARE = 3
"""Times as many episodes and steps for the coarse network: a whole scene is harder to read."""


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults make the shipped model. Each is an option of the command."""

    size: SizeName = "compact"
    episodes: int = 1800
    steps: int = 1200
    seed: int = 0
    trials: int = 50
    """For each action, to score the finished model."""

    @property
    def command(self) -> str:
        return command_for("affordance", self)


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
    course = _Course(work / f"seed{settings.seed}", settings, processor, progress)
    with making(path, work):
        for dataset in (course.far, course.near):
            dataset.generate(jobs, partial(progress, f"{dataset.kind} episodes"))
        course.teach_coarse()
        course.teach_fine()
        FORMAT.write(path, Header(size=settings.size), arrays_of(course.networks))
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
        self, folder: Path, settings: Settings, device: torch.device, progress: Progress
    ) -> None:
        shards = -(-settings.episodes // EPISODES)
        self.near = Dataset(folder, settings.seed, shards, "near")
        self.far = Dataset(folder, settings.seed, FAR_SHARE * shards, "far")
        self._settings, self._device, self._progress = settings, device, progress
        with torch.random.fork_rng([]):
            torch.manual_seed(settings.seed)
            self.networks = Networks(SIZES[settings.size]).to(device)

    def teach_coarse(self) -> None:
        network, examples = self.networks.coarse, []
        for episode, rng in self._episodes(self.far, "far clouds"):
            with suppress(TooFewPoints):
                examples.append(
                    far_example(episode.far, episode.tries, self.networks.size.far, rng)
                )
        lesson = CoarseLesson(network, examples, self._device)
        self._fit("coarse", network, lesson, FAR_SHARE * self._settings.steps)

    def teach_fine(self) -> None:
        model, size = AffordanceModel(copy.deepcopy(self.networks).cpu()), self.networks.size
        zoomed: list[tuple[Example, tuple[CoarseMap, CoarseMap]]] = []
        cropped = zoomed.copy()
        for episode, rng in self._episodes(self.near, "near clouds"):
            maps = _far_maps(model, episode.far)
            for near, around in zip(episode.nears, episode.arounds, strict=True):
                for view, examples in ((near, zoomed), (episode.far, cropped)):
                    with suppress(TooFewPoints):
                        example = near_example(view, around, episode.tries, size.near, rng)
                        examples += [(example, maps)] if len(example.tries) else []
        for variant, network in self.networks.fine.items():
            examples = cropped if variant == "far_only" else zoomed
            lesson = FineLesson(network, variant, examples, self._device)
            self._fit(variant, network, lesson, self._settings.steps)

    def _episodes(self, dataset: Dataset, stage: str) -> Iterator[tuple[Episode, Generator]]:
        for shard in range(dataset.shards):
            rng = np.random.default_rng([self._settings.seed, shard])
            yield from ((episode, rng) for episode in dataset.load(shard))
            self._progress(stage, shard + 1, dataset.shards, "")

    def _fit(
        self, name: str, network: nn.Module, lesson: Callable[[Generator], Tensor], steps: int
    ) -> None:
        def report(done: int, loss: float) -> None:
            self._progress(name, done, steps, f"loss {loss:.3f}")

        label = f"{name}-{self._settings.size}-{self.near.shards}-{steps}{SUFFIX}"
        fit(network, lesson, Schedule(steps, self._settings.seed), self.near.folder / label, report)


def _far_maps(model: AffordanceModel, view: View) -> tuple[CoarseMap, CoarseMap]:
    """As it is, and mirrored."""
    camera = view.camera.position
    sample = encode_far(view.cloud, camera, model.networks.size.far)
    return model.score_far(sample, camera, "pull"), model.score_far(
        mirrored(sample), camera, "pull"
    )
