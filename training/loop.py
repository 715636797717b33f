"""Trains one network, and carries on from where it was after an interruption.

Step n draws from its own generator, so a resumed run ends with the weights of an unbroken one.
Matrices are trained by Muon, which gets further than Adam in the few steps that a CPU affords.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save
from torch import Tensor, nn

from sapwood.core.files import replace_file
from sapwood.perception.networks.precision import quick_dtype
from sapwood.training.progress import StageProgress

VERSION = 1
SAVE_EVERY = 20.0
"""Seconds: the most work that a killed run loses."""
RISE = 40
"""Steps over which the learning rate rises."""
FALL = 0.5
"""The share of the steps over which it falls."""
NARROWEST = 16
"""A matrix with a shorter side than this, such as an output layer, is left to Adam."""


@dataclass(frozen=True, slots=True)
class Schedule:
    steps: int
    seed: int = 0
    rate: float = 3e-3
    decay: float = 0.05
    """The weight decay of matrices."""

    def rate_at(self, step: int) -> float:
        """A short rise, then a level stretch, then a straight fall to nothing."""
        return self.rate * min((step + 1) / RISE, 1, (1 - step / self.steps) / FALL)


def choose_device(name: str | None) -> torch.device:
    """The named device, or else the GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:100]
        raise ValueError(f"torch cannot use '{name}' ({cause})\nUse --device cpu.") from error
    return device


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """A network that is made inside this context gets the same first weights each time."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        yield


def as_tensor(values: object, device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32)).to(device)


def quick_precision(device: torch.device) -> torch.autocast:
    """bfloat16 inside this context, on hardware that multiplies it faster than float32."""
    return torch.autocast(device.type, torch.bfloat16, quick_dtype(device) == torch.bfloat16)


def fit(
    network: nn.Module,
    loss_of: Callable[[Generator], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    progress: StageProgress,
) -> None:
    """`loss_of` draws a batch and returns its loss.

    Raises FloatingPointError if the loss stops being finite. The last good checkpoint remains.
    """
    matrices = [p for p in network.parameters() if p.ndim == 2 and min(p.shape) >= NARROWEST]
    others = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(others, betas=(0.9, 0.99))]
    if matrices:
        optimisers.append(
            torch.optim.Muon(
                matrices, weight_decay=schedule.decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            )
        )
    start = _resume(checkpoint, network, optimisers) if checkpoint.exists() else 0
    saved, smoothed = time.monotonic(), None
    for step in range(start, schedule.steps):
        loss = loss_of(np.random.default_rng([schedule.seed, step]))
        if not np.isfinite(value := loss.item()):
            raise FloatingPointError(f"the loss became {value} at step {step}")
        network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
            optimiser.step()
        if step + 1 == schedule.steps or time.monotonic() - saved > SAVE_EVERY:
            _save(checkpoint, network, optimisers, step + 1)
            saved = time.monotonic()
        smoothed = value if smoothed is None else 0.98 * smoothed + 0.02 * value
        progress(step + 1, schedule.steps, f"loss {smoothed:.3f}")


def _save(
    path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer], step: int
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    replace_file(path, save(tensors | {"step": torch.tensor(step)}, {"version": str(VERSION)}))


def _resume(path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer]) -> int:
    tensors = load_file(path)
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    for number, optimiser in enumerate(optimisers):
        whole = optimiser.state_dict()
        for key, value in tensors.items():
            if key.startswith(f"{number}/"):
                _, index, name = key.split("/")
                whole["state"].setdefault(int(index), {})[name] = value
        optimiser.load_state_dict(whole)
    return int(tensors["step"])
