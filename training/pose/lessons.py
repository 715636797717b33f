"""What each network is taught, a batch at a time.

The trunk is not trained, so an image's features are worked out once and used several times. Images
are made in rounds, from the seed and the round's number, which bounds memory and needs no disk.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sapwood.perception.networks.precision import quick_dtype
from sapwood.perception.pose.layers import normalised
from sapwood.perception.pose.networks import BELIEFS, Networks
from sapwood.perception.pose.subject import Subject
from sapwood.runtime.batch import map_unordered
from sapwood.training.loop import quick_precision
from sapwood.training.pose.images import CELLS, Sample, Studio
from sapwood.training.progress import StageProgress

Part = Literal["detector", "reader"]

BATCHES: dict[Part, int] = {"detector": 16, "reader": 24}
SHOWINGS = 5
"""Times that each image is used."""
DROPPED: dict[Part, float] = {"detector": 0.22, "reader": 0.1}
"""The share of the trunk's channels, and again of its values, that each step goes without. With
all of them, a network learns its few thousand images by heart."""
SHARD = 400
"""Images from one studio."""
MOST_SHARDS = 20
"""In a round, whose features then take 1 GB."""
CELLS_TAUGHT = 48
"""Of each crop, in one step."""
CENTRE_WEIGHT = 12.0
"""Of the centre's belief map against a corner's, since detection rests on it."""


@dataclass(frozen=True, slots=True, eq=False)
class Course:
    subject: Subject
    part: Part
    steps: int
    seed: int
    jobs: int | None


class Lesson(nn.Module):
    """Holds the network that is trained, and counts its steps, so that a checkpoint has both."""

    step: Tensor

    def __init__(self, networks: Networks, course: Course, drawn: StageProgress) -> None:
        """`drawn` is told how many of a round's images are ready, and how many it has."""
        super().__init__()
        self.network = getattr(networks, course.part)
        self._device = networks.reader.anchors.device
        self.outline = nn.Parameter(torch.zeros(networks.size.width + 1, device=self._device))
        """Reads the object's mask from the detector's features, which teaches them sooner."""
        self.register_buffer("step", torch.tensor(0))
        self._course, self._drawn = course, drawn
        self._encode = (
            networks.scene_features if course.part == "detector" else networks.trunk.forward
        )
        self._dropped = (
            0 if networks.size.vgg and course.part == "detector" else DROPPED[course.part]
        )
        self._batch = BATCHES[course.part] // (4 if networks.size.vgg else 1)
        images = max(course.steps * self._batch // SHOWINGS, self._batch)
        self._rounds = -(-images // (SHARD * MOST_SHARDS))
        self._images = images // self._rounds
        self._round, self._levels, self._labels = -1, list[Tensor](), list[Tensor]()

    def forward(self, rng: Generator) -> Tensor:
        step, course = int(self.step), self._course
        if (number := step * self._rounds // course.steps) != self._round:
            self._prepare(number)
        self.step += 1
        epoch, place = divmod(step, self._images // self._batch)
        order = np.random.default_rng([course.seed, epoch]).permutation(self._images)
        chosen = torch.tensor(order[place * self._batch : (place + 1) * self._batch])
        levels = [_thinned(rng, level[chosen], self._dropped) for level in self._levels]
        levels = [level.to(self._device).permute(0, 3, 1, 2) for level in levels]
        labels = [label[chosen].to(self._device).float() for label in self._labels]
        with quick_precision(self._device):
            if course.part == "detector":
                return self._detector_loss(levels, *labels)
            return self._reader_loss(rng, levels, *labels)

    @torch.no_grad()
    def _prepare(self, number: int) -> None:
        self._round, self._levels, self._labels = number, [], []
        shards = [(s, min(SHARD, self._images - s)) for s in range(0, self._images, SHARD)]
        made = map_unordered(partial(_shard, self._course, number), shards, self._course.jobs)
        for done, (start, (images, *labels)) in enumerate(made, 1):
            self._keep(self._labels, start, [torch.tensor(label) for label in labels])
            for n, some in enumerate(torch.split(torch.tensor(images), 16)):
                with quick_precision(self._device):
                    inputs = normalised(some.to(self._device), quick_dtype(self._device))
                    levels = [level.permute(0, 2, 3, 1) for level in self._encode(inputs)]
                self._keep(self._levels, start + 16 * n, levels)
            self._drawn(min(done * SHARD, self._images), self._images, "")

    def _keep(self, store: list[Tensor], start: int, parts: list[Tensor]) -> None:
        if not store:
            store += [torch.empty(self._images, *p.shape[1:], dtype=p.dtype) for p in parts]
        for whole, part in zip(store, parts, strict=True):
            whole[start : start + len(part)] = part

    def _detector_loss(
        self, levels: list[Tensor], wanted: Tensor, weights: Tensor, shares: Tensor
    ) -> Tensor:
        features = self.network.features(*levels)
        mask = features.permute(0, 2, 3, 1) @ self.outline[1:] + self.outline[0]
        maps = _map_loss(self.network.staged(features), wanted, weights)
        return maps + 25 * cross_entropy(mask.float(), shares)

    def _reader_loss(
        self, rng: Generator, levels: list[Tensor], shares: Tensor, points: Tensor, upright: Tensor
    ) -> Tensor:
        guess, visible, features = self.network(levels)
        luck = torch.tensor(rng.random(points.shape[:2], np.float32), device=self._device)
        luck, cells = (luck * points[..., 0].isfinite()).topk(CELLS_TAUGHT)
        crop, cells = torch.nonzero(luck)[:, 0], cells[luck > 0]
        logits = self.network.locate(
            features, torch.stack([crop, cells // CELLS, cells % CELLS], 1)
        )
        with torch.autocast(self._device.type, enabled=False):
            anchors = self.network.anchors
            spacing = torch.cdist(anchors, anchors).topk(2, largest=False).values[:, 1].mean()
            closeness = points[crop, cells] @ anchors.T - anchors.square().sum(1) / 2
            wanted = (closeness / (0.6 * spacing) ** 2).clamp(min=-1e4).softmax(1)
            wanted = wanted * (wanted > 1e-4)
            surface: Tensor = -(wanted * logits.float().log_softmax(1)).sum() / max(len(crop), 1)
            told = upright.isfinite().float()
            whole = cross_entropy(guess.float(), upright.nan_to_num(), told)
            return surface + 3 * cross_entropy(visible.float(), shares) + 0.7 * whole


def _thinned(rng: Generator, features: Tensor, share: float) -> Tensor:
    for shape in ((len(features), 1, 1, features.shape[3]), features.shape[1:]):
        kept = (rng.random(shape, np.float32) >= share) / np.float32(1 - share)
        features *= torch.tensor(kept).to(features.dtype)
    return features


def _map_loss(stages: list[Tensor], wanted: Tensor, weights: Tensor) -> Tensor:
    """Every stage is supervised. Cells whose belief is nearly right already count for little."""
    beliefs, fields = wanted[:, :BELIEFS], wanted[:, BELIEFS:]
    kinds = torch.tensor([1.0] * 8 + [CENTRE_WEIGHT], device=wanted.device)[:, None, None]
    total = torch.zeros((), device=wanted.device)
    for maps in stages:
        logits, rest = maps[:, :BELIEFS].float(), maps[:, BELIEFS:].float()
        focus = (logits.sigmoid() - beliefs).abs()
        misses = cross_entropy(logits, beliefs, reduction="none") * focus * kinds
        errors = (rest - fields).abs() * weights
        total = total + misses.sum() + 0.1 * errors[:, :-1].sum() + 8 * errors[:, -1].sum()
    return total / (10 * len(stages) * len(wanted))


def _shard(course: Course, number: int, shard: tuple[int, int]) -> tuple[int, Sample]:
    start, count = shard
    rng = np.random.default_rng([course.seed, course.part == "reader", number, start])
    studio = Studio(course.subject, rng)
    make = studio.scene_sample if course.part == "detector" else studio.crop_sample
    return start, tuple(map(np.stack, zip(*(make() for _ in range(count)), strict=True)))
