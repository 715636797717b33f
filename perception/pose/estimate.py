"""Where a pose source believes an object to be."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.core.units import Duration, Length, Point

TRUSTED = 0.5
"""The least score of an estimate that a source returns."""
EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
"""Pairs of a box's `corners`."""


@dataclass(frozen=True, slots=True, eq=False)
class PoseEstimate:
    """A source gives it in the camera's frame. `placed` puts it in the world's."""

    pose: Pose
    score: float
    """From 0 to 1: how well the image bears the pose out."""
    corners: Array
    """The eight corners of the box round the object, in the object's frame."""
    symmetries: Array = field(default_factory=lambda: np.eye(4)[None])
    """Transforms (n, 4, 4) of the object's frame that leave its look unchanged."""
    alternative: Pose | None = None
    """A second pose that fits the image about as well, as for a small or distant marker."""
    stamp: Duration = 0.0
    """When the image was captured."""

    @property
    def centre(self) -> Point:
        """The middle of the object's box, in the frame that `pose` is given in."""
        return self.pose.apply(self.corners.mean(axis=0))

    @property
    def radius(self) -> Length:
        """Of a ball about `centre` that holds the object."""
        return float(np.linalg.norm(np.ptp(self.corners, axis=0)) / 2)

    def placed(self, world_from_camera: Pose, stamp: float) -> PoseEstimate:
        """The same estimate in the world's frame, with its image's capture time."""
        pose = replace(world_from_camera @ self.pose, stamp=stamp)
        other = self.alternative and world_from_camera @ self.alternative
        return replace(self, pose=pose, alternative=other, stamp=stamp)

    def nearest_to(self, pose: Pose) -> PoseEstimate:
        """Of the poses that look the same as this one, the one that is turned least from `pose`."""
        wanted = self.pose.rotation.T @ pose.rotation
        best = np.einsum("nij,ij->n", self.symmetries[:, :3, :3], wanted).argmax()
        turned = self.pose @ Pose.from_matrix(self.symmetries[best])
        return replace(self, pose=replace(turned, stamp=self.pose.stamp))
