"""The three networks of Thach et al. (2023), each in any of the `SIZES`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sapwood.perception.deformer.encoding import CONTEXT, FEATURES, Encoded, Size
from sapwood.perception.networks.layers import Decoder, Encoder, perceptron

STILL = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
"""The action that does nothing."""
GRASPS = 3
"""That the dense predictor looks for: one arm's, then two arms'."""


class Batch(NamedTuple):
    """All the current clouds, then all the goals."""

    features: Tensor
    groups: list[Tensor]
    context: Tensor


def stack(samples: Sequence[Encoded], device: torch.device | str = "cpu") -> Batch:
    def joined(arrays: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(arrays, axis=1)).flatten(0, 1).to(device)

    return Batch(
        joined([sample.features for sample in samples]),
        [joined(level) for level in zip(*(sample.groups for sample in samples), strict=True)],
        torch.from_numpy(np.array([sample.context for sample in samples])).to(device),
    )


class ShapeEncoder(Encoder):
    """One encoder reads both clouds: two separate ones learn far more slowly."""

    def __init__(self, size: Size) -> None:
        super().__init__(FEATURES, size.stem, size.levels, size.summary, size.kernels)

    def read(self, batch: Batch) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The summaries of the current clouds and of the goals, and the levels of them all."""
        *levels, summaries = self(batch.features[..., :3], batch.features, batch.groups)
        current, goal = summaries[:, 0].chunk(2)
        return current, goal, levels


class DeformerNet(nn.Module):
    """One tool's translation and 6D rotation. Two arms take a pass each, with the same weights.

    The head is h(current, goal) - h(goal, current), so equal clouds give exactly no motion.
    """

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.encoder = ShapeEncoder(size)
        self.head = perceptron(2 * size.summary + CONTEXT, 256, 256, len(STILL))

    def forward(self, batch: Batch) -> Tensor:
        current, goal, _ = self.encoder.read(batch)
        orders = [
            torch.cat([*pair, batch.context], 1) for pair in ((current, goal), (goal, current))
        ]
        there, back = self.head(torch.cat(orders)).chunk(2)
        actions: Tensor = (there - back).float() + torch.tensor(STILL, device=there.device)
        return actions


class DensePredictor(nn.Module):
    """Logits at each current point: of being the one arm's grasp, and each of two arms' grasps.

    The paper joins the two clouds' features point by point, though the points do not correspond.
    Here the grasps are first looked for in the goal, where they leave a kink, and what is found
    there joins the summary. The second result is those logits, at the goal's first centres.
    """

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.encoder = ShapeEncoder(size)
        widths, both = self.encoder.widths[:-1], 2 * size.summary + CONTEXT
        self.goal_decoder = Decoder(widths[1:], both)
        self.goal_head = nn.Linear(widths[1], GRASPS)
        self.join = perceptron(both + GRASPS * (widths[1] + 3), size.summary, size.summary)
        self.decoder = Decoder(widths, size.summary)
        self.head = nn.Linear(size.stem, GRASPS)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        current, goal, levels = self.encoder.read(batch)
        points, goal_points = batch.features[..., :3].chunk(2)
        own_levels, goal_levels = zip(*(level.chunk(2) for level in levels), strict=True)
        both = torch.cat([current, goal, batch.context], 1)
        places = self.goal_decoder(goal_points, goal_levels[1:], both)
        in_goal = self.goal_head(places).transpose(1, 2).float()
        found = in_goal.softmax(2) @ torch.cat([places, goal_points[:, : places.shape[1]]], 2)
        features = self.decoder(
            points, own_levels, self.join(torch.cat([both, found.flatten(1)], 1))
        )
        return self.head(features).transpose(1, 2).float(), in_goal


class Classifier(nn.Module):
    """Logits that one candidate is a right grasp, for one arm and for two. It takes a pass each."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.encoder = ShapeEncoder(size)
        self.head = perceptron(2 * size.summary + CONTEXT, size.summary, 2)

    def forward(self, batch: Batch) -> Tensor:
        current, goal, _ = self.encoder.read(batch)
        logits: Tensor = self.head(torch.cat([current, goal, batch.context], 1)).float()
        return logits


class Networks(nn.Module):
    """What a model file holds."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size
        self.servo = DeformerNet(size)
        self.dense = DensePredictor(size)
        self.classifier = Classifier(size)
