"""PointConv (Wu, Qi and Li, 2019), for batches of clouds whose points come from `spread`.

Farthest-point sampling leaves the points evenly dense, so there is no correction for density.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from sapwood.perception.networks.levels import Level


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def gather(values: Tensor, numbers: Tensor) -> Tensor:
    """`values[b, numbers[b, s, k]]`, by the route whose gradient is quickest on a CPU."""
    batch, count, width = values.shape
    flat = numbers + count * torch.arange(batch, device=values.device)[:, None, None]
    return values.reshape(-1, width).index_select(0, flat.reshape(-1)).view(*numbers.shape, width)


class PointConv(nn.Module):
    """out(c) = A · vec(sum over neighbours p of w(p - c) f(p)^T), where w has `kernels` outputs.

    `reach` is about how far the neighbours are.
    """

    def __init__(self, inputs: int, outputs: int, kernels: int, reach: float) -> None:
        super().__init__()
        self.reach = reach
        self.kernel = perceptron(3, kernels, kernels)
        self.mix = nn.Linear(kernels * inputs, outputs)
        self.norm = nn.LayerNorm(outputs)
        self.refine = perceptron(outputs, outputs, outputs)

    def forward(self, offsets: Tensor, features: Tensor) -> Tensor:
        """Both are by cloud, centre and neighbour."""
        weights = self.kernel(offsets / self.reach) / offsets.shape[2]
        mixed = self.norm(self.mix((weights.transpose(2, 3) @ features).flatten(2)))
        result: Tensor = mixed + self.refine(mixed)
        return result


class Encoder(nn.Module):
    """Features at every level, from the points up to one vector for the whole cloud."""

    def __init__(
        self, inputs: int, stem: int, levels: Sequence[Level], summary: int, kernels: int
    ) -> None:
        super().__init__()
        self.widths = [stem, *(level.channels for level in levels), summary]
        reaches = [*(2 / level.centres**0.5 for level in levels), 1.0]
        self.stem = perceptron(inputs, stem, stem)
        self.layers = nn.ModuleList(
            PointConv(*widths, kernels, reach)
            for widths, reach in zip(pairwise(self.widths), reaches, strict=True)
        )

    def forward(self, points: Tensor, features: Tensor, groups: Sequence[Tensor]) -> list[Tensor]:
        """`points` have a radius of about 1. The last level is centred on their origin."""
        found = [self.stem(features)]
        for layer, numbers in zip(self.layers, groups, strict=False):
            centres = points[:, : numbers.shape[1]]
            offsets = gather(points, numbers) - centres[:, :, None]
            found.append(layer(offsets, gather(found[-1], numbers)))
            points = centres
        return [*found, self.layers[-1](points[:, None], found[-1][:, None])]


class Decoder(nn.Module):
    """Carries a summary back down an encoder's levels, to a feature at every point."""

    def __init__(self, widths: Sequence[int], summary: int) -> None:
        """`widths` are the encoder's, without its last."""
        super().__init__()
        steps = list(pairwise([summary, *reversed(widths)]))
        self.narrow = nn.ModuleList(nn.Linear(above, width) for above, width in steps)
        self.blend = nn.ModuleList(perceptron(2 * width + 3, width, width) for _, width in steps)

    def forward(self, points: Tensor, levels: Sequence[Tensor], summary: Tensor) -> Tensor:
        features = summary[:, None]
        for narrow, blend, level in zip(self.narrow, self.blend, reversed(levels), strict=True):
            here, above = points[:, : level.shape[1]], points[:, : features.shape[1]]
            # Weights that fall as a Gaussian of distance, as wide as the points above are apart.
            closeness = 2 * here @ above.transpose(1, 2) - above.square().sum(2)[:, None]
            carried = (closeness * above.shape[1] / 3).softmax(2) @ narrow(features)
            features = carried + blend(torch.cat([carried, level, here.to(level.dtype)], 2))
        return features
