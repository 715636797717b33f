"""The levels of a point network, and which points each of their centres gathers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.perception.networks.sampling import Points, neighbours


class Level(NamedTuple):
    centres: int
    neighbours: int
    channels: int


def group(points: Points, levels: Sequence[Level]) -> list[NDArray[np.int64]]:
    """At each level, each centre's neighbours in the level below. `points` are from `spread`."""
    groups = []
    for level in levels:
        groups.append(neighbours(points[: level.centres], points, level.neighbours))
        points = points[: level.centres]
    return groups
