"""The losses. Nothing is balanced, so that a score stays an expected grade."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sapwood.core.geometry import Pose
from sapwood.perception.affordance.encoding import FEATURES, GEOMETRY, Sample
from sapwood.perception.affordance.gripper_view import CELLS, GRID, Grips, occupancy
from sapwood.perception.affordance.maps import CoarseMap
from sapwood.perception.affordance.networks import (
    OFFSET,
    Coarse,
    Fine,
    Variant,
    describe,
    propagate,
    stack,
)
from sapwood.perception.affordance.relief import SIDE
from sapwood.perception.networks.sampling import neighbours
from sapwood.training.affordance.examples import Example
from sapwood.training.loop import as_tensor, quick_precision

FAR_BATCH, NEAR_BATCH = 10, 16
JUDGED, PROPOSED = 40, 16
"""Tries for the critic and points for the actor, from each near view of a batch."""
SHAKE = 0.0015
"""Metres by which a try is misplaced, as an arm would misplace it."""
DROPOUT = 0.15
"""Of the far features, which would otherwise tell the rooms apart well enough to learn by rote."""

_MIRRORED = np.arange(FEATURES)
_MIRRORED[GEOMETRY:] = _MIRRORED[GEOMETRY:].reshape(-1, SIDE)[:, ::-1].ravel()


def mirrored(sample: Sample) -> Sample:
    """Left for right. Its frame becomes a reflection, which mirrors all that is put into it."""
    features = sample.features.take(_MIRRORED, axis=1)
    features[:, 1:9:3] *= -1
    frame = Pose(sample.frame.position, sample.frame.rotation * (1, -1, 1))
    return replace(sample, frame=frame, features=features)


@dataclass(frozen=True, slots=True, eq=False)
class CoarseLesson:
    network: Coarse
    examples: Sequence[Example]
    device: torch.device

    def __call__(self, rng: Generator) -> Tensor:
        drawn = [self.examples[i] for i in rng.integers(len(self.examples), size=FAR_BATCH)]
        samples = [mirrored(e.sample) if rng.random() < 0.5 else e.sample for e in drawn]
        with quick_precision(self.device):
            logits, closing, features, _ = self.network(stack(samples, self.device))
            guesses = self.network.kinds(features).float().flatten(0, 1)
        grades = as_tensor([example.grades.T for example in drawn], self.device)
        ways = [
            e.best.rotations[..., 2] @ s.frame.rotation for e, s in zip(drawn, samples, strict=True)
        ]
        errors = (closing[:, :, None] - as_tensor(ways, self.device).transpose(1, 2)).norm(dim=3)
        kinds = as_tensor([example.kinds for example in drawn], self.device).long().flatten()
        # Only the best point is used, so each cloud's ranking counts, however small its part.
        ranking = -(logits.log_softmax(1) + 2 * (grades + 0.01).log()).logsumexp(1)
        loss: Tensor = (
            6 * cross_entropy(logits, grades)
            + 0.1 * (ranking * (grades.amax(1) > 0.3)).mean()
            + 0.7 * torch.nn.functional.nll_loss(guesses.log_softmax(1), kinds)
            + 0.7 * (errors * grades).sum() / (grades.sum() + 1)
        )
        return loss


@dataclass(frozen=True, slots=True, eq=False)
class FineLesson:
    network: Fine
    variant: Variant
    examples: Sequence[tuple[Example, tuple[CoarseMap, CoarseMap]]]
    """Each with its room's far map, as it is and mirrored."""
    device: torch.device

    def __call__(self, rng: Generator) -> Tensor:
        drawn, told = [], []
        for index in rng.integers(len(self.examples), size=NEAR_BATCH):
            (example, maps), side = self.examples[index], int(rng.integers(2))
            drawn.append(replace(example, sample=mirrored(example.sample)) if side else example)
            far = propagate(maps[side], drawn[-1].sample, self.variant)
            told.append(far * (rng.random(far.shape[1]) > DROPOUT) / (1 - DROPOUT))
        with quick_precision(self.device):
            batch = stack([example.sample for example in drawn], self.device)
            features = self.network(batch, as_tensor(told, self.device))
            logits = self.network.scorer(features).float()
            points = features.flatten(0, 1)
            critic, actor = self._critic(points, drawn, rng), self._actor(points, drawn, rng)
        grades = as_tensor([example.grades.T for example in drawn], self.device)
        return 2 * cross_entropy(logits, grades) + 3 * critic + actor

    def _critic(self, features: Tensor, drawn: list[Example], rng: Generator) -> Tensor:
        parts = []
        for number, example in enumerate(drawn):
            near, tries = example.sample, rng.choice(example.tries, JUDGED)
            shaken = tries["position"] + rng.normal(0, SHAKE, (len(tries), 3)).astype(np.float32)
            grips = Grips(shaken, tries["rotation"], tries["opening"])
            rows = neighbours(shaken, near.points, 4)[:, rng.integers(4)]
            # The hand is the same seen in a mirror, along either axis.
            across, along = 2 * rng.integers(2, size=2) - 1
            cells = occupancy(near.surface, grips).reshape(-1, *GRID)[:, ::across, ::along]
            seen = describe(grips, near.points[rows], near), cells.reshape(-1, CELLS)
            parts.append((rows + number * len(near.points), *seen, tries["action"], tries["grade"]))
        points, described, filled, actions, grades = (
            as_tensor(np.concatenate(column), self.device) for column in zip(*parts, strict=True)
        )
        logits = self.network.judge(features[points.long()], described, filled, actions.long())
        return cross_entropy(logits, grades)

    def _actor(self, features: Tensor, drawn: list[Example], rng: Generator) -> Tensor:
        """Only the hypothesis that is nearest to the surveyed grip learns much from it.

        So where several grips would do, the hypotheses part ways instead of meeting in the middle.
        """
        parts = []
        for number, example in enumerate(drawn):
            near, chances = example.sample, example.grades.ravel().astype(float) ** 2 + 1e-9
            picks = rng.choice(len(chances), PROPOSED, p=chances / chances.sum())
            actions, rows = np.divmod(picks, len(near.points))
            best, turn = example.best.at((actions, rows)), near.frame.rotation
            wanted = (best.positions - near.points[rows]) @ turn, turn.T @ best.rotations
            worth = example.grades[actions, rows] > 0.2
            parts.append((rows + number * len(near.points), actions, *wanted, best.openings, worth))
        points, kinds, steps, rotations, gaps, counted = (
            as_tensor(np.concatenate(column), self.device) for column in zip(*parts, strict=True)
        )
        step, rotation, gap = self.network.propose(features[points.long()], kinds.long())
        with torch.autocast(self.device.type, enabled=False):
            y, z, rolled = rotation[..., 1], rotation[..., 2], rotations[:, None, :, 1]
            errors = (
                0.6 * (step - steps[:, None]).norm(dim=2) / OFFSET
                + 1.5 * (z - rotations[:, None, :, 2]).norm(dim=2)
                + torch.minimum((y - rolled).norm(dim=2), (y + rolled).norm(dim=2))
                * (1 - 0.7 * kinds[:, None])
                + 0.1 * (gap - gaps[:, None]).abs() / OFFSET
            )
        losses: Tensor = errors.min(dim=1).values + 0.1 * errors.mean(dim=1)
        return (losses * counted).sum() / (counted.sum() + 1)
