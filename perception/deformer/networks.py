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
        """The summaries of the current clouds and of the goals, and the current clouds' levels."""
        *levels, summaries = self(batch.features[..., :3], batch.features, batch.groups)
        current, goal = summaries[:, 0].chunk(2)
        return current, goal, [level[: len(current)] for level in levels]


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
    Here the goal enters through its summary, and through each point's step to it.
    """

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.encoder = ShapeEncoder(size)
        self.join = perceptron(2 * size.summary + CONTEXT, size.summary, size.summary)
        self.decoder = Decoder(self.encoder.widths[:-1], size.summary)
        self.head = perceptron(size.stem, size.stem, 3)

    def forward(self, batch: Batch) -> Tensor:
        current, goal, levels = self.encoder.read(batch)
        summary = self.join(torch.cat([current, goal, batch.context], 1))
        features = self.decoder(batch.features[: len(current), :, :3], levels, summary)
        logits: Tensor = self.head(features).transpose(1, 2).float()
        return logits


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
