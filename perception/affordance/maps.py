"""What the affordance model answers. All is in the world's frame, in metres.

A score is the grade that an interaction is expected to get: 0 where nothing would move, and
near 1 for a firm grasp of a handle, or for a square push with leverage.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose

Action = Literal["pull", "push"]
ACTIONS: tuple[Action, ...] = ("pull", "push")

PROMISING = 0.25
"""The score below which a spot is not worth a closer look, nor a proposal worth a try."""
LEAD_IN = 0.08
"""Metres before a proposal's pose at which the gripper's straight approach begins."""


@dataclass(frozen=True, slots=True, eq=False)
class Spot:
    """A place to look at more closely."""

    point: Array
    approach: Array
    """The direction to look along: against the part's motion for a pull, with it for a push."""
    score: float


@dataclass(frozen=True, slots=True, eq=False)
class Proposal:
    """One interaction. A pull grasps at `pose` and draws back; a push goes on through `pose`."""

    point: Array
    """The point of the cloud that it acts on."""
    pose: Pose
    """Of the tool: z approaches and the fingers close along y. Half a turn about z is as good."""
    opening: float
    """The gap between the fingers on the way in. It is 0 for a push."""
    score: float


@dataclass(frozen=True, slots=True, eq=False)
class AffordanceMap:
    """A score for each of the points that the network sampled. They crowd on handles."""

    action: Action
    points: Array = field(repr=False)
    scores: Array = field(repr=False)
    camera: Array = field(repr=False)
    """Where the cloud was seen from."""

    def over(self, cloud: Array, reach: float = 0.06) -> Array:
        """A score for each point of a cloud: the nearest sample's, or 0 with none in `reach`."""
        from scipy.spatial import KDTree

        nearest = KDTree(self.points).query(cloud, distance_upper_bound=reach)[1]
        scores: Array = np.append(self.scores, 0.0)[nearest]
        return scores


@dataclass(frozen=True, slots=True, eq=False)
class CoarseMap(AffordanceMap):
    approaches: Array = field(repr=False)
    features: NDArray[np.float32] = field(repr=False)
    """Of each point, for the fine stage."""
    summary: NDArray[np.float32] = field(repr=False)
    """One vector for the whole cloud."""

    def spots(
        self, count: int = 5, apart: float = 0.08, among: NDArray[np.bool_] | None = None
    ) -> list[Spot]:
        """The best places, best first, however poor. `among` says which `points` may be used."""
        allowed = np.arange(len(self.points)) if among is None else np.flatnonzero(among)
        best = allowed[distinct(self.points[allowed], self.scores[allowed], count, apart)]
        return [Spot(self.points[i], self.approaches[i], float(self.scores[i])) for i in best]


@dataclass(frozen=True, slots=True, eq=False)
class FineMap(AffordanceMap):
    proposals: tuple[Proposal, ...]
    """Best first, however poor, and each at another place."""


def distinct(points: Array, scores: Array, count: int, apart: float) -> list[int]:
    """The numbers of the best points, leaving out any that is within `apart` of a better one."""
    left, chosen = np.argsort(-scores, kind="stable"), list[int]()
    while len(left) and len(chosen) < count:
        best, left = left[0], left[1:]
        chosen.append(int(best))
        left = left[np.square(points[left] - points[best]).sum(axis=1) >= apart**2]
    return chosen
