"""One interface for whatever finds an object in a colour image."""

from pathlib import Path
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

    def detect(self, colour: Image, lens: Intrinsics, far: bool = True) -> list[PoseEstimate]:
        """Every instance in the image, best first.

        Without `far` a model is quicker, and misses what is small or thin in the image.
        """

    def track(self, colour: Image, lens: Intrinsics, guess: Pose) -> PoseEstimate | None:
        """The instance that is about where `guess` has it, or None if it is lost."""


def open_source(sought: Marker | str | Path) -> PoseSource:
    """For a marker, a shipped model's name or a model's file. A model is loaded once.

    Raises ValueError with a cause and a suggestion.
    """
    if isinstance(sought, Marker):
        from sapwood.perception.pose.markers import MarkerSource

        return MarkerSource(sought)
    from sapwood.perception.pose.learned import load_source

    return load_source(sought)
