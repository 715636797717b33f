"""The two networks of a pose model.

The detector is that of the paper: each stage sees the image's features and the stage before it, and
gives nine belief maps and eight affinity fields at an eighth of the image's size. One map is added,
for the object's size. The second network reads a crop, and tells which part of the object's surface
each cell shows, as a probability for each of many anchors, so that it can hedge between likenesses.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sapwood.perception.networks.files import SizeName
from sapwood.perception.pose.crops import SIDE
from sapwood.perception.pose.layers import WIDTHS, Conv, Residual, Trunk, Unit, enlarged

BELIEFS, AFFINITIES = 9, 16
MAPS = BELIEFS + AFFINITIES + 1
ANCHORS = 256
UNLIKELY = -4.0
"""The logit of every belief, before training."""


@dataclass(frozen=True, slots=True)
class Size:
    stages: int
    width: int
    layers: int
    """In each stage after the first."""
    kernel: int
    vgg: bool
    """Whether the detector has VGG-19 for its features, and a branch for each kind of map."""


SIZES: dict[SizeName, Size] = {
    "compact": Size(stages=2, width=64, layers=1, kernel=3, vgg=False),
    "paper": Size(stages=6, width=128, layers=5, kernel=7, vgg=True),
}


class Networks(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size
        self.trunk, self.detector, self.reader = Trunk(), Detector(size), Reader()

    def scene_features(self, images: Tensor) -> list[Tensor]:
        """What the detector takes. Training does not change it."""
        return [images] if self.size.vgg else self.trunk(images)[1:]

    def forward(self, images: Tensor) -> Tensor:
        """The detector's last maps, for normalised images."""
        maps: Tensor = self.detector(self.scene_features(images))[-1]
        return maps


class Detector(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.features = _Vgg(size.width) if size.vgg else _Neck(size.width)
        self.stages = nn.ModuleList(_Stage(size, first=not n) for n in range(size.stages))

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        """Each stage's maps: the beliefs' logits, the affinities, and the logarithm of the size."""
        return self.staged(self.features(*levels))

    def staged(self, features: Tensor) -> list[Tensor]:
        maps = [self.stages[0](features)]
        for stage in self.stages[1:]:
            beliefs, rest = maps[-1][:, :BELIEFS].sigmoid(), maps[-1][:, BELIEFS:]
            joined = torch.cat([features, beliefs, rest], 1)
            maps.append(stage(joined.contiguous(memory_format=torch.channels_last)))
        return maps


class Reader(nn.Module):
    anchors: Tensor
    """Points spread over the surface, from the object's centre, in units of its radius."""

    def __init__(self) -> None:
        super().__init__()
        self.coarse_in = Unit(WIDTHS[2], 128, 1)
        self.places = nn.Parameter(torch.zeros(1, SIDE // 16, SIDE // 16, 128))
        self.coarse = nn.Sequential(Residual(128), Residual(128))
        self.whole = nn.Sequential(Unit(128, 96, 3, 2), nn.Flatten(), nn.Linear(96 * 9, 128))
        self.upright = nn.Linear(128, 1)
        self.to_middle, self.middle_in = Unit(128, 80), Unit(WIDTHS[1], 80, 1)
        self.middle = Residual(80)
        self.to_fine, self.fine_in = Unit(80, 48), Unit(WIDTHS[0], 48, 1)
        self.fine = Residual(48)
        self.visible = nn.Linear(48, 1)
        self.surface = nn.Sequential(nn.Linear(48 + 80, 128), nn.ReLU(), nn.Linear(128, ANCHORS))
        self.register_buffer("anchors", torch.zeros(ANCHORS, 3))

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
        """Logits that each crop holds the object upright, and that each cell shows it.

        Then the features that `locate` takes.
        """
        x = self.coarse_in(levels[2])
        x = self.coarse(x + self.places.permute(0, 3, 1, 2).to(x.dtype))
        whole = self.whole(x)
        x = self.to_middle(x + whole[:, :, None, None])
        middle = self.middle(self.middle_in(levels[1]) + enlarged(x, levels[1]))
        fine = self.fine(self.fine_in(levels[0]) + enlarged(self.to_fine(middle), levels[0]))
        fine, middle = fine.permute(0, 2, 3, 1), middle.permute(0, 2, 3, 1)
        return self.upright(whole.relu())[:, 0], self.visible(fine)[..., 0], (fine, middle)

    def locate(self, features: tuple[Tensor, Tensor], cells: Tensor) -> Tensor:
        """Each anchor's logit, for cells that are given as rows of crop, row and column."""
        (fine, middle), (crop, row, column) = features, cells.T
        side = fine.shape[1]
        near = fine.flatten(0, 2).index_select(0, (crop * side + row) * side + column)
        wide = (crop * (side // 2) + row // 2) * (side // 2) + column // 2
        logits: Tensor = self.surface(
            torch.cat([near, middle.flatten(0, 2).index_select(0, wide)], 1)
        )
        return logits


class _Neck(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.coarse = nn.Sequential(Unit(WIDTHS[2], 96, 1), Residual(96), Residual(96))
        self.to_fine, self.fine_in = Unit(96, width, 1), Unit(WIDTHS[1], width, 1)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        joined: Tensor = self.fine_in(fine) + enlarged(self.to_fine(self.coarse(coarse)), fine)
        return joined


class _Vgg(nn.Sequential):
    """The first ten layers of VGG-19, and two that narrow them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inputs = 3
        for outputs in (64, 64, 0, 128, 128, 0, 256, 256, 256, 256, 0, 512, 512, 256, width):
            self.append(Unit(inputs, outputs) if outputs else nn.MaxPool2d(2))
            inputs = outputs or inputs


class _Stage(nn.Module):
    def __init__(self, size: Size, first: bool) -> None:
        super().__init__()
        width, self.branches = size.width, nn.ModuleList()
        layers, kernel = (min(size.layers, 3), 3) if first else (size.layers, size.kernel)
        for outputs in (BELIEFS, MAPS - BELIEFS) if size.vgg else (MAPS,):
            hidden = 4 * width if first and size.vgg else width
            last = Conv(hidden, outputs, 1)
            last.weight.data *= 0.05
            if not self.branches:
                last.bias.data[:BELIEFS] = UNLIKELY
            inputs = [width if first else width + MAPS] + [width] * (layers - 1)
            units = [Unit(count, width, kernel) for count in inputs]
            self.branches.append(nn.Sequential(*units, Unit(width, hidden, 1), last))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self.branches], 1)
