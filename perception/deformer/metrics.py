"""How far a shape is from its goal, in metres."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.perception.networks.sampling import nearest, spread

POINTS = 1024
"""Of each cloud, as in the paper. Their spacing sets a floor of two or three millimetres."""


def goal_rms(goal: NDArray[Any], current: NDArray[Any]) -> float:
    """The RMS distance from each of the goal's points to the nearest of the current cloud's."""
    goal, current = spread(goal, POINTS), spread(current, POINTS)
    return node_rms(goal, current[nearest(goal, current)])


def node_rms(goal: NDArray[Any], current: NDArray[Any]) -> float:
    """The RMS distance between points that correspond."""
    return float(np.sqrt(np.square(goal - current).sum(axis=1).mean()))
