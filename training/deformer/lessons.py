"""What each network is shown, and how it is marked.

The paper pairs each state with its trajectory's last. Here any two states of an episode make a
pair, and nearly half of the pairs are close, where the paper's servo stalls.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from sapwood.core.geometry import Array
from sapwood.perception.deformer.encoding import Action, Encoded, Size, encode
from sapwood.perception.deformer.networks import STILL, Networks, stack
from sapwood.perception.deformer.pinch import DEPTH
from sapwood.perception.networks.sampling import Points
from sapwood.training.deformer.episodes import Episode
from sapwood.training.loop import as_tensor, quick_precision

CLOSE_SHARE = 0.45
"""Of the pairs: those that are neighbours in their episode, or one state seen twice."""
WIDEST_TURN = np.radians(110)
"""Pairs in which a tool turns further are left out."""
TURN_WEIGHT = 0.5
"""A radian's error counts as this share of the cloud's RMS radius."""
LABEL_WIDTH = 0.15
"""How far round the true grasp points are labelled as right, as a share of that radius."""
GOAL_WEIGHT = 0.7
"""Of finding the grasps in the goal, against finding them in the current cloud."""


@dataclass(frozen=True, slots=True)
class Lessons:
    """Each method draws a batch, and returns a network's loss on it."""

    episodes: Sequence[Episode]
    grasps: Sequence[Episode]
    """The episodes that teach where to grasp."""
    networks: Networks
    batch: int
    device: torch.device

    def servo(self, rng: Generator) -> Tensor:
        """Distances, not their squares: a hidden grasp's unknowable error must not swamp the rest.

        The chord between 6D rotations stands in for the angle, whose gradient is unbounded at 0.
        """
        samples, wanted = zip(*(self._move(rng) for _ in range(self.batch)), strict=True)
        targets = as_tensor(wanted, self.device)
        outputs = self._ask(self.networks.servo, samples)
        first = functional.normalize(outputs[:, 3:6])
        second = outputs[:, 6:] - first * (first * outputs[:, 6:]).sum(1, keepdim=True)
        actions = torch.cat([outputs[:, :3], first, functional.normalize(second)], 1)
        lengths = _length(targets - targets.new_tensor(STILL))
        return (_length(actions - targets) / (lengths + 0.15).sqrt()).mean()

    def dense(self, rng: Generator) -> Tensor:
        """Cross-entropy against a patch round each grasp, in the current cloud and in the goal."""
        samples, wanted, pairs = [], [], []
        for _ in range(self.batch):
            current, goal, grasps = self._grasp(rng)
            samples.append(_encode(current, goal, np.zeros((0, 3)), self.networks.size, rng))
            origin, axes, unit = samples[-1].frame
            wanted.append((grasps[:, [0, -1]] - origin) @ axes / unit)
            pairs.append(grasps.shape[1] == 2)
        batch, two = stack(samples, self.device), as_tensor(pairs, self.device) > 0
        with quick_precision(self.device):
            logits = self.networks.dense(batch)
        clouds, targets = batch.features[..., :3].chunk(2), as_tensor(wanted, self.device).unbind(1)
        here, there = (
            _patch_loss(*side, two) for side in zip(logits, clouds, targets, strict=True)
        )
        return here + GOAL_WEIGHT * there

    def classifier(self, rng: Generator) -> Tensor:
        """Half of the candidates are among the points nearest to a grasp, and half are far."""
        samples, labels, columns = [], [], []
        for index in range(self.batch):
            current, goal, grasps = self._grasp(rng)
            order = (
                np.square(current - grasps[0, rng.integers(grasps.shape[1])]).sum(axis=1).argsort()
            )
            rank = rng.integers(30) if index % 2 else rng.integers(60, len(order))
            tool = current[order[rank]] - (0, 0, DEPTH)
            samples.append(_encode(current, goal, tool, self.networks.size, rng))
            labels.append(index % 2)
            columns.append(grasps.shape[1] - 1)
        logits = self._ask(self.networks.classifier, samples)
        chosen = logits[list(range(self.batch)), columns]
        return functional.binary_cross_entropy_with_logits(chosen, as_tensor(labels, self.device))

    def _move(self, rng: Generator) -> tuple[Encoded, Array]:
        episode = self.episodes[int(rng.integers(len(self.episodes)))]
        while True:
            kind, seen, goal_seen, arm, *picks = rng.random(6).tolist()
            start, end = (int(pick * len(episode.tools)) for pick in picks)
            if kind < CLOSE_SHARE:  # An episode is its rest, then runs of three close states.
                start = (
                    min(1 + (end - 1) // 3 * 3 + start % 3, len(episode.tools) - 1) if end else 0
                )
            elif kind > 0.88:
                start = 0
            own = int(arm * episode.arms)
            before, after = episode.tools[start, own], episode.tools[end, own]
            turn = after[:3, :3] @ before[:3, :3].T
            if end and turn.trace() > 1 + 2 * np.cos(WIDEST_TURN):
                break
        current = episode.held if seen < (0.9 if start else 0.6) else episode.clear
        goal = episode.held if goal_seen < 0.5 else episode.clear
        if start == end:
            current, goal = episode.held, episode.clear
        scale = np.float32(rng.uniform(0.85, 1.15))
        tools = episode.tools[start, [own, 1 - own][: episode.arms], :3, 3] * scale
        clouds = _widened(current[start]) * scale, _widened(goal[end]) * scale
        sample = _encode(*clouds, tools, self.networks.size, rng)
        return sample, sample.frame.encode(Action((after - before)[:3, 3] * scale, turn))

    def _grasp(self, rng: Generator) -> tuple[Points, Points, Array]:
        """The object at rest, a goal, and where the grasped points are in each of the two."""
        episode = self.grasps[int(rng.integers(len(self.grasps)))]
        goals = episode.held if rng.random() < 0.25 else episode.clear
        end, scale = int(rng.integers(1, len(goals))), rng.uniform(0.8, 1.2, 3).astype(np.float32)
        tools = episode.tools[[0, end], : episode.arms, :3]
        grasps = np.array((tools[..., 3] - DEPTH * tools[..., 2]) * scale, float)
        return _widened(episode.clear[0]) * scale, _widened(goals[end]) * scale, grasps

    def _ask(self, network: nn.Module, samples: Sequence[Encoded]) -> Tensor:
        with quick_precision(self.device):
            answers: Tensor = network(stack(samples, self.device))
        return answers


def _patch_loss(logits: Tensor, points: Tensor, grasps: Tensor, two: Tensor) -> Tensor:
    """`two` says which samples have two arms. Those are marked whichever way round is better."""
    squared = (points[:, None, : logits.shape[2]] - grasps[:, :, None]).square().sum(3)
    labels = (-squared / (2 * LABEL_WIDTH**2)).softmax(2)
    costs = -logits.log_softmax(2) @ labels.transpose(1, 2)
    paired = torch.minimum(costs[:, 1, 0] + costs[:, 2, 1], costs[:, 1, 1] + costs[:, 2, 0]) / 2
    return torch.where(two, paired, costs[:, 0, 0]).mean()


def _encode(
    current: Points, goal: Points, tools: np.ndarray, size: Size, rng: Generator
) -> Encoded:
    mirrored, yaw = rng.random() < 0.5, rng.normal(0, 0.08)
    return encode(current, goal, tools, size, mirrored=mirrored, yaw=yaw)


def _widened(cloud: np.ndarray) -> Points:
    """From half precision, which torch converts several times faster than numpy does."""
    return torch.from_numpy(cloud).float().numpy()


def _length(actions: Tensor) -> Tensor:
    lengths: Tensor = actions[:, :3].norm(dim=1) + TURN_WEIGHT * actions[:, 3:].norm(dim=1)
    return lengths
