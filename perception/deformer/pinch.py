"""The grasp that the networks are trained with: a pinch of the object's top, from above."""

import numpy as np

from sapwood.core.geometry import Array, Pose

DEPTH = 0.01
"""Metres from the object's surface down to the tool's point."""
LOWEST = 0.022
"""Metres from the table up to the tool's point, which keeps the fingertips off it."""
APART = 0.1
"""Metres that two tools keep between them."""


def pinch(point: Array, yaw: float, table: float = 0.0) -> Pose:
    """`world_from_tool` for a point on the surface. `table` is the height of the table's top."""
    x, y, z = point
    return Pose.from_xyz_rpy((x, y, max(z - DEPTH, table + LOWEST)), (np.pi, 0, yaw))
