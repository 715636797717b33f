"""A triangle mesh as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose


@dataclass(frozen=True, slots=True, eq=False)
class Mesh:
    """Vertices in metres, and faces that wind anticlockwise when seen from outside."""

    vertices: Array
    faces: NDArray[np.int32]
    colours: NDArray[np.uint8] | None = None
    """RGB at each vertex."""

    def moved(self, pose: Pose) -> "Mesh":
        return Mesh(pose.apply(self.vertices), self.faces, self.colours)
