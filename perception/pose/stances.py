"""The places from which a tool can face a target: one for each face of its box, and each roll."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sapwood.core.geometry import Array, Pose

Side = Literal["x", "-x", "y", "-y", "z", "-z"]
"""A face of a target's box, by the axis of the target's frame that points out of it."""

TILT = math.radians(30)
"""By default an upright face is seen from this far above, which keeps the wrist off the table."""
STEEP = math.sqrt(0.5)
"""A face whose normal has more than this along z is a top or a bottom."""
FLAT = 1e-4
"""A box that is thinner than this, in metres, is a print. It has only a front."""

_OUTWARDS: dict[Side, Array] = {
    "x": np.array([1.0, 0, 0]),
    "-x": np.array([-1.0, 0, 0]),
    "y": np.array([0, 1.0, 0]),
    "-y": np.array([0, -1.0, 0]),
    "z": np.array([0, 0, 1.0]),
    "-z": np.array([0, 0, -1.0]),
}


@dataclass(frozen=True, slots=True, eq=False)
class Stance:
    side: Side
    target_from_tool: Pose
    depth: float
    """The metres from the target's centre to its box, along the tool's line."""


def stances(
    rotation: Array, corners: Array, standoff: float, tilt: float, side: Side | None = None
) -> list[Stance]:
    """The tool points at the centre of the box from `standoff` away.

    `rotation` is the target's in the world. Without a `side`, all but the bottom are given.
    """
    centre, half, up = corners.mean(axis=0), np.ptp(corners, axis=0) / 2, rotation[2]
    sides = [name for name, out in _OUTWARDS.items() if out @ up > -STEEP]
    if side or half[2] < FLAT:
        sides = [side or "z"]
    found = []
    for name in sides:
        out = _OUTWARDS[name]
        rise = max((a for a in _OUTWARDS.values() if not a @ out), key=lambda a: float(a @ up))
        angle = tilt if abs(out @ up) < STEEP else 0.0
        z = -out * math.cos(angle) - rise * math.sin(angle)
        x = rise * math.cos(angle) - out * math.sin(angle)
        depth = float((half / np.maximum(np.abs(z), 1e-9)).min())
        for _ in range(4):
            y = np.cross(z, x)
            found.append(Stance(name, Pose(centre - standoff * z, np.stack([x, y, z], 1)), depth))
            x = y
    return found
