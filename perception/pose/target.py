"""A pose estimate in the world, with what a controller must know of how it was made."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

from sapwood.core.geometry import Array
from sapwood.core.units import Length
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.estimate import PoseEstimate
from sapwood.perception.scan import Scan

REMEMBERED = 4.0
"""Seconds for which a target that is not seen is waited for, though its like is in view."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class TargetPose(PoseEstimate):
    """Where an object was seen to be."""

    name: str
    """The model or marker that found it."""
    camera: str
    viewpoint: Array = field(repr=False)
    """Where that camera was."""
    focal: float = field(repr=False)
    """Its focal length in pixels."""
    mesh: Mesh | None = field(default=None, repr=False)
    """In the object's frame. A marker has none."""
    unchecked: Length = 0.0
    """For a camera in the room: how far a base had driven since the camera last located it."""
    others: tuple[Array, ...] = field(default=(), repr=False)
    """The centres of the other instances that the last detection found."""

    @classmethod
    def seen(
        cls, estimate: PoseEstimate, image: Scan, name: str, camera: str, mesh: Mesh | None
    ) -> Self:
        """From an estimate in the frame of the camera that took `image`."""
        placed = estimate.placed(image.world_from_camera, image.stamp)
        return cls(
            **{entry.name: getattr(placed, entry.name) for entry in fields(PoseEstimate)},
            name=name,
            camera=camera,
            viewpoint=image.world_from_camera.position,
            focal=image.intrinsics.fy,
            mesh=mesh,
        )

    def among(self, centres: Sequence[Array], stamp: float) -> int | None:
        """Which of the instances in a later image is this one, if any is."""
        others = self.others if stamp - self.stamp < REMEMBERED else ()
        own = [
            (distance, index)
            for index, centre in enumerate(centres)
            for distance in [math.dist(centre, self.centre)]
            if all(math.dist(centre, other) > min(distance, 2 * self.radius) for other in others)
        ]
        return min(own)[1] if own else None
