"""Makes a model from nothing: collects interactions, trains the networks, and scores them.

The coarse network comes first, on rooms of its own, so that the fine ones learn from far features
that are no better than they will be in use. The three fine ones get the same far features, the same
interactions and the same number of steps, so that the ablations are fair.
"""

import copy
import math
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
from sapwood.perception.affordance.maps import CoarseMap
from sapwood.perception.affordance.model import AffordanceModel
from sapwood.perception.affordance.networks import Networks
from sapwood.perception.networks.files import AFFORDANCE_MODELS, Header, SizeName
from sapwood.perception.networks.weights import arrays_of
from sapwood.perception.storage import SUFFIX
from sapwood.training.affordance import dataset
from sapwood.training.affordance.episodes import Episode
from sapwood.training.affordance.evaluation import VALIDATION_STREAM, Cell, evaluate
from sapwood.training.affordance.examples import Example, far_example, near_example
from sapwood.training.affordance.lessons import CoarseLesson, FineLesson, mirrored
from sapwood.training.affordance.views import View
from sapwood.training.loop import Schedule, choose_device, fit, seeded
from sapwood.training.making import Trained, command_for, making, model_path, write_manifest
from sapwood.training.progress import Progress, silent
from sapwood.training.shards import Shards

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


def train(
    out: Path,
    settings: Settings,
    device: str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Trained[Cell]:
    """`out` is a .safetensors file, or a folder for one. Run it again to resume.

    Raises ValueError with a cause and a suggestion, or InvalidInput if `out` is no place for it.
    """
    path, processor = model_path(out, f"affordance-{settings.size}"), choose_device(device)
    with making(path) as work:
        course = _Course(work / f"seed{settings.seed}", settings, processor, progress)
        course.far.generate(jobs, partial(progress, "far episodes"))
        course.near.generate(jobs, partial(progress, "near episodes"))
        course.teach_coarse()
        course.teach_fine()
        AFFORDANCE_MODELS.format.write(path, Header(size=settings.size), arrays_of(course.networks))
    scored = partial(progress, "scores")
    results = evaluate(path, settings.trials, 0, jobs, scored, None, ["seen"], VALIDATION_STREAM)
    manifest = write_manifest(
        path,
        AFFORDANCE_MODELS.format,
        settings.command,
        seed=settings.seed,
        settings=asdict(settings),
        scores=[result.summary() for result in results],
    )
    return Trained(path, manifest, results)


class _Course:
    def __init__(
        self, folder: Path, settings: Settings, device: torch.device, progress: Progress
    ) -> None:
        count = math.ceil(settings.episodes / dataset.EPISODES)
        self.near = dataset.shards(folder, settings.seed, count, "near")
        self.far = dataset.shards(folder, settings.seed, FAR_SHARE * count, "far")
        self._settings, self._device, self._progress = settings, device, progress
        with seeded(settings.seed):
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

    def _episodes(self, data: Shards, stage: str) -> Iterator[tuple[Episode, Generator]]:
        for shard in range(data.count):
            rng = np.random.default_rng([self._settings.seed, shard])
            yield from ((episode, rng) for episode in dataset.load(data, shard))
            self._progress(stage, shard + 1, data.count, "")

    def _fit(
        self, name: str, network: nn.Module, lesson: Callable[[Generator], Tensor], steps: int
    ) -> None:
        label = f"{name}-{self._settings.size}-{self.near.count}-{steps}{SUFFIX}"
        schedule, progress = Schedule(steps, self._settings.seed), partial(self._progress, name)
        fit(network, lesson, schedule, self.near.folder / label, progress)


def _far_maps(model: AffordanceModel, view: View) -> tuple[CoarseMap, CoarseMap]:
    """As it is, and mirrored."""
    camera = view.camera.position
    sample = encode_far(view.cloud, camera, model.networks.size.far)
    return model.score_far(sample, camera, "pull"), model.score_far(
        mirrored(sample), camera, "pull"
    )
