"""What the pose networks are made of."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

MEAN, SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
"""Of ImageNet's red, green and blue."""
WIDTHS = (64, 128, 256)
"""Of the trunk's features, at a quarter, an eighth and a sixteenth of the image's size."""


class Conv(nn.Module):
    """A convolution whose weights are kept as a matrix, which is what Muon trains."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        fan = kernel * kernel * inputs
        self.weight = nn.Parameter(torch.randn(outputs, fan) * (2 / fan) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(len(self.weight), self.kernel, self.kernel, -1)
        return functional.conv2d(
            x, weight.permute(0, 3, 1, 2), self.bias, self.stride, self.kernel // 2
        )


class Unit(Conv):
    """A convolution, batch normalisation and a rectifier."""

    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride)
        self.weight.data *= 0.5
        self.gain = nn.Parameter(torch.ones(outputs))
        self.register_buffer("mean", torch.zeros(outputs))
        self.register_buffer("variance", torch.ones(outputs))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.view(len(self.weight), self.kernel, self.kernel, -1)
        x = functional.conv2d(x, weight.permute(0, 3, 1, 2), None, self.stride, self.kernel // 2)
        return functional.batch_norm(
            x, self.mean, self.variance, self.gain, self.bias, self.training, momentum=0.05
        ).relu_()


class Residual(Unit):
    def __init__(self, width: int) -> None:
        super().__init__(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Trunk(nn.Module):
    """ResNet-18 as far as its third stage, with its normalisation folded into its weights.

    It keeps what it learned from photographs, and is never trained on synthetic images. Its
    features are square-rooted, so that a few strong ones cannot outvote the rest.
    """

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = Conv(3, WIDTHS[0], 7, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
            for inputs, outputs in zip((WIDTHS[0], *WIDTHS), WIDTHS, strict=False)
        )
        self.requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        x, levels = functional.max_pool2d(self.conv1(images), 3, 2, 1).relu_(), []
        for stage in self.stages:
            levels.append(x := stage(x))
        return [level.sqrt() for level in levels]

    def adopt(self, resnet: Mapping[str, Tensor]) -> None:
        """Take a ResNet-18's weights, named as timm and torchvision name them."""
        for name, conv in self.named_modules():
            if isinstance(conv, Conv):
                if name.startswith("stages."):
                    name = f"layer{int(name[7]) + 1}{name[8:]}".replace("skip", "downsample.0")
                norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
                gain = resnet[f"{norm}.weight"] / (resnet[f"{norm}.running_var"] + 1e-5).sqrt()
                weight = resnet[f"{name}.weight"].permute(0, 2, 3, 1).flatten(1)
                conv.weight.copy_(weight * gain[:, None])
                conv.bias.copy_(resnet[f"{norm}.bias"] - gain * resnet[f"{norm}.running_mean"])


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.conv2 = Conv(inputs, outputs, 3, stride), Conv(outputs, outputs)
        self.skip = Conv(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        summed: Tensor = self.conv2(self.conv1(x).relu_()).add_(self.skip(x))
        return summed.relu_()


def normalised(images: Tensor, dtype: torch.dtype) -> Tensor:
    """A batch of RGB bytes, as the networks take it."""
    mean, spread = (torch.tensor(row, device=images.device) for row in (MEAN, SPREAD))
    return ((images - mean) / spread).to(dtype).permute(0, 3, 1, 2)


def enlarged(coarse: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(coarse, like.shape[2:])
