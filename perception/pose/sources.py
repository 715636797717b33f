"""One interface for whatever finds an object in a colour image."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.estimate import PoseEstimate
from sapwood.perception.pose.marker_specs import Marker
from sapwood.perception.scan import Intrinsics

Image = NDArray[np.uint8]
"""RGB, top row first."""


class PoseSource(Protocol):
    """Poses are `camera_from_object`. A source keeps nothing from one image to the next."""

    @property
    def mesh(self) -> Mesh | None:
        """The object, in its own frame. A marker has none."""

    def detect(self, colour: Image, lens: Intrinsics) -> list[PoseEstimate]:
        """Every instance in the image, best first."""

    def track(self, colour: Image, lens: Intrinsics, guess: Pose) -> PoseEstimate | None:
        """The instance that is about where `guess` has it, or None if it is lost."""


def open_source(wanted: Marker) -> PoseSource:
    """The source for a marker."""
    from sapwood.perception.pose.markers import MarkerSource

    return MarkerSource(wanted)
