"""Interaction points: places tied to an object's surface points, so that they warp with it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, nearest_rotation, rotation_from_rpy
from sapwood.perception.warp.category import ROUND, Traits
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.shape_fit import ShapeFit

ROUND_TWINS = 12
"""How many turns of a round object are offered."""


@dataclass(frozen=True, slots=True, eq=False)
class Anchors:
    neighbours: NDArray[np.intp]
    offsets: Array
    """From the mean of each place's neighbours, in the object's frame."""

    @classmethod
    def tie(cls, places: Array, surface: Array, count: int) -> "Anchors":
        neighbours = np.reshape(KDTree(surface).query(places, count)[1], (len(places), count))
        return cls(neighbours, places - surface[neighbours].mean(axis=1))

    def on(self, surface: Array) -> Array:
        """The same places on another object of the category."""
        places: Array = surface[self.neighbours].mean(axis=1) + self.offsets
        return places


def align(source: Array, target: Array, expected: Array, stiffness: float) -> Pose:
    """The rigid motion, never a reflection, that best takes `source` to `target` (Horn's problem).

    Points along a peg say nothing of the turn about it. So the rotation is also drawn to
    `expected`, as firmly as if that were shown by points `stiffness` metres from the centre.
    """
    start, end = source.mean(axis=0), target.mean(axis=0)
    covariance = (target - end).T @ (source - start) / len(source) + stiffness**2 * expected
    rotation = nearest_rotation(covariance)
    return Pose(end - rotation @ start, rotation)


def turns_of(traits: Traits) -> list[Pose]:
    """The turns about z that leave a shape alike, smallest first."""
    count = ROUND_TWINS if traits.turns == ROUND else traits.turns
    steps = sorted(range(count), key=lambda k: min(k, count - k))
    return [Pose.from_xyz_rpy(rpy=(0, 0, 2 * np.pi * k / count)) for k in steps]


def reflection_of(traits: Traits) -> Array | None:
    """The matrix that reflects a shape onto itself, if it has one that its turns do not cover."""
    if traits.mirror is None or traits.turns == ROUND:
        return None
    turn = rotation_from_rpy((0, 0, traits.mirror))
    reflection: Array = turn * [1, -1, 1] @ turn.T
    return reflection


def require_match(demonstration: Demonstration, role: str, fit: ShapeFit) -> None:
    try:
        demonstration.require_model(role, fit.model)
    except ValueError as error:
        raise Failure(str(error).splitlines()[0], "wrong_model") from error
