"""The shape of a parallel gripper, as grasping and placing need it."""

from dataclasses import dataclass

import numpy as np

from sapwood.core.geometry import Array

FINGER, KNUCKLE, PALM = range(3)


@dataclass(frozen=True, slots=True, eq=False)
class Hand:
    """Boxes in the tool frame, where z approaches and the fingers close along y."""

    stroke: float
    boxes: Array
    """The low and high corners of the +y finger and its knuckle when closed, and of the palm."""

    @property
    def tip_depth(self) -> float:
        """How far the fingertips reach past the tool frame's origin."""
        return float(self.boxes[FINGER, 1, 2])

    def points(self, opening: float, spacing: float) -> Array:
        """Points on the faces of the hand, with the fingers `opening` apart."""
        faces = []
        for index, (low, high) in enumerate(self.boxes):
            counts = np.ceil((high - low) / spacing).astype(int) + 1
            grid = np.indices(tuple(counts)).reshape(3, -1).T / (counts - 1)
            points = low + (high - low) * grid[((grid == 0) | (grid == 1)).any(axis=1)]
            if index != PALM:
                points[:, 1] += opening / 2
                faces.append(points * (1, -1, 1))
            faces.append(points)
        return np.concatenate(faces)
