"""The coarse network, and the fine one with its actor and critic. Each serves both actions."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import normalize

from sapwood.core.geometry import Array
from sapwood.perception.affordance.encoding import FEATURES, GEOMETRY, Branch, Sample, Size
from sapwood.perception.affordance.gripper_view import CELLS, NARROWEST, WIDEST, Grips
from sapwood.perception.affordance.maps import ACTIONS, CoarseMap
from sapwood.perception.networks.layers import Decoder, Encoder, perceptron
from sapwood.perception.networks.sampling import Points, neighbours

Variant = Literal["joined", "separate", "far_only"]
"""The fine network in use, and two for ablations: given only a summary of the far cloud, and
given the far cloud in place of the near one."""
VARIANTS: tuple[Variant, ...] = ("joined", "separate", "far_only")
HYPOTHESES = 4
"""Grips that the actor proposes at a point."""
OFFSET = 0.02
"""Metres in one unit of the step from a point to the tool."""
KINDS = ("still", "shut part", "its handle", "open part", "its handle")
"""What the coarse network also learns to tell apart, since that teaches it more quickly."""
GRIP = 13
"""Numbers that describe a grip to the critic."""


class Batch(NamedTuple):
    features: Tensor
    groups: list[Tensor]


def stack(samples: Sequence[Sample], device: torch.device | None = None) -> Batch:
    def joined(arrays: Sequence[NDArray[np.generic]]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(device)

    levels = zip(*(sample.groups for sample in samples), strict=True)
    features = joined([sample.features for sample in samples]).float()
    return Batch(features, [joined(level).long() for level in levels])


class Attention(nn.Module):
    """Each patch of surface looks at the others, by how they lie to it.

    A door is open when it is askew to its case, or stands off from it, however far apart they are.
    """

    HEADS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.split = nn.Linear(width, 3 * width)
        self.relation = perceptron(6, 12, 12)
        self.merge = nn.Linear(width + 8 * self.HEADS, width)
        self.refine = perceptron(width, 2 * width, width)

    def forward(self, features: Tensor, geometry: Tensor) -> Tensor:
        """`geometry` is each patch's place and normal."""
        places, normals = geometry[..., :3], geometry[..., 3:]
        steps, own, other = (
            places[:, None] - places[:, :, None],
            normals[:, :, None],
            normals[:, None],
        )
        lies = [4 * (steps * own).sum(3), 4 * (steps * other).sum(3), 2 * (own * other).sum(3)]
        lies += [2 * steps.norm(dim=3), 2 * steps[..., 2], 2 * other[..., 2].expand_as(lies[0])]
        biases, told = self.relation(torch.stack(lies, 3)).split([self.HEADS, 8], 3)
        parts = self.split(self.norms[0](features)).unflatten(2, (3, self.HEADS, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        logits = query @ key.transpose(2, 3) / query.shape[3] ** 0.5 + biases.permute(0, 3, 1, 2)
        shares = logits.softmax(3)
        heard = [(shares @ value).transpose(1, 2), shares.transpose(1, 2) @ told]
        features = features + self.merge(torch.cat(heard, 3).flatten(2))
        result: Tensor = features + self.refine(self.norms[1](features))
        return result


class PointFeatures(nn.Module):
    """An encoder and a decoder, as in PointNet++'s segmentation network."""

    def __init__(self, inputs: int, branch: Branch, kernels: int) -> None:
        super().__init__()
        self.encoder = Encoder(inputs, branch.stem, branch.levels, branch.summary, kernels)
        self.decoder = Decoder(self.encoder.widths[:-1], branch.summary)
        self.attention = nn.ModuleList(
            Attention(branch.levels[-1].channels) for _ in range(branch.attention)
        )

    def forward(self, features: Tensor, groups: list[Tensor]) -> tuple[Tensor, Tensor]:
        points = features[..., :3].contiguous()
        *levels, summary = self.encoder(points, features, groups)
        for layer in self.attention:
            levels[-1] = layer(levels[-1], features[:, : levels[-1].shape[1], :6])
        return self.decoder(points, levels, summary[:, 0]), summary[:, 0]


class Coarse(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.body = PointFeatures(FEATURES, size.far, size.kernels)
        self.norm = nn.LayerNorm(size.far.stem)
        self.head = perceptron(size.far.stem + GEOMETRY, size.far.stem, len(ACTIONS) + 3)
        self.kinds = nn.Linear(size.far.stem, len(KINDS))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """By point: each action's logit, the way that closes the part, features; and a summary."""
        features, summary = self.body(*batch)
        features = self.norm(features)
        out = self.head(torch.cat([features, batch.features[..., :GEOMETRY]], 2)).float()
        closing = normalize(out[..., len(ACTIONS) :] + batch.features[..., 3:6] / 2, dim=2)
        return out[..., : len(ACTIONS)], closing, features, summary


class Fine(nn.Module):
    def __init__(self, size: Size, variant: Variant) -> None:
        super().__init__()
        told = size.far.summary if variant == "separate" else size.far.stem + 3
        self.context = nn.Sequential(nn.Linear(told, 32), nn.ReLU())
        self.body = PointFeatures(FEATURES + 32, size.near, size.kernels)
        width = size.near.stem + GEOMETRY
        self.norm = nn.LayerNorm(size.near.stem)
        self.scorer = perceptron(width, size.near.stem, len(ACTIONS))
        self.actor = perceptron(width, size.head, size.head, len(ACTIONS) * HYPOTHESES * 10)
        self.critic = perceptron(width + GRIP + CELLS, size.head, size.head, 64, len(ACTIONS))

    def forward(self, batch: Batch, far: Tensor) -> Tensor:
        """Each point's features. `far` is from `propagate`."""
        features = self.body(torch.cat([batch.features, self.context(far)], 2), batch.groups)[0]
        return torch.cat([self.norm(features), batch.features[..., :GEOMETRY]], 2)

    def propose(self, features: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """By point and hypothesis: the step to the tool, its rotation, and the fingers' gap."""
        out = self.actor(features).float().view(len(features), len(ACTIONS), HYPOTHESES, 10)
        out = out[torch.arange(len(features)), actions]
        normals = features[:, None, 3 - GEOMETRY : 6 - GEOMETRY].float()
        z = normalize(out[..., 3:6] + normals / 2, dim=2)
        y = normalize(out[..., 6:9] - z * (z * out[..., 6:9]).sum(2, keepdim=True), dim=2)
        rotations = torch.stack([torch.linalg.cross(y, z), y, z], 3)
        gaps = (NARROWEST + (WIDEST - NARROWEST) * out[..., 9].sigmoid()) * (actions == 0)[:, None]
        return OFFSET * out[..., :3], rotations, gaps

    def judge(self, features: Tensor, grips: Tensor, cells: Tensor, actions: Tensor) -> Tensor:
        """The logit of each grip's grade. `grips` are from `describe`."""
        logits: Tensor = self.critic(torch.cat([features, grips, cells], 1)).float()
        return logits[torch.arange(len(logits)), actions]


class Networks(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size
        self.coarse = Coarse(size)
        self.fine = {variant: Fine(size, variant) for variant in VARIANTS}
        for variant, network in self.fine.items():
            self.add_module(variant, network)


def propagate(far: CoarseMap, near: Sample, variant: Variant) -> Points:
    """For each near point, the far features and direction, blended from the three nearest."""
    if variant == "separate":
        return np.tile(far.summary, (len(near.points), 1))
    among = far.points.astype(np.float32)
    nearest = neighbours(near.points, among, 3)
    shares = 1 / (np.square(among[nearest] - near.points[:, None]).sum(axis=2) + 1e-4)
    shares /= shares.sum(axis=1, keepdims=True)
    told = np.concatenate([far.features, far.approaches @ near.frame.rotation], 1, dtype=np.float32)
    blended: Points = (shares[:, None] @ told[nearest])[:, 0]
    return blended


def describe(grips: Grips, points: Array | Points, near: Sample) -> Points:
    """Each grip from its point, in the sample's frame, and the same for half a turn about z."""
    turn = near.frame.rotation
    y, z = grips.rotations[:, :, 1] @ turn, grips.rotations[:, :, 2] @ turn
    steps = (grips.positions - points) @ turn / OFFSET
    parts = [steps, z, y * y, y * np.roll(y, 1, axis=1), grips.openings / OFFSET - 3]
    return np.column_stack(parts).astype(np.float32)
