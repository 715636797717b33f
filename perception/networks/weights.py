"""A network's weights as plain arrays, for a model file."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from sapwood.perception.storage import Arrays

Network = TypeVar("Network", bound=nn.Module)


def arrays_of(network: nn.Module) -> dict[str, NDArray[np.float16]]:
    """In half precision, which halves the file and changes a prediction by under 0.1 mm."""
    return {name: value.cpu().half().numpy() for name, value in network.state_dict().items()}


def restore(network: Network, arrays: Arrays, file: Path, remedy: str) -> Network:
    """Make a network ready to predict. Raises ValueError if a file's arrays are not its weights."""
    unusable = f"{file.name} cannot be used"
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError(f"{unusable}: some weights are NaN or infinite\n{remedy}")
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise ValueError(f"{unusable}: its weights do not fit its network\n{remedy}") from error
    return network.eval().requires_grad_(False)
