"""Whether a peg passes through a handle, from the shapes alone."""

import numpy as np

from sapwood.core.geometry import Array, rotation_from_rotvec
from sapwood.perception.mesh import Mesh

WIDEST_OPENING = np.radians(60)
"""Of a handle that is open like a C, as seen from the peg."""
TILTS = np.radians([0, 15, 30, 45, 60])
"""From the peg, the directions in which a way right through the handle is sought."""


def passes_through(peg: Array, contact: Array, thing: Mesh) -> bool:
    """`peg` is the points of a long convex solid, which touches `thing` at `contact`.

    The thing must go nearly all round the peg, and some straight line through the peg must miss
    it. The second test tells a handle from the mouth of a mug.
    """
    axes = np.linalg.eigh(np.cov(peg.T))[1]
    local = peg @ axes
    low, high = local.min(axis=0), local.max(axis=0)
    origin = np.array([*(low[:2] + high[:2]) / 2, contact @ axes[:, 2]])
    corners = (thing.vertices @ axes - origin)[thing.faces]
    shares = np.linspace(0, 1, 6)[:, None, None, None]
    edges = (corners * shares + np.roll(corners, 1, axis=1) * (1 - shares)).reshape(-1, 3)
    beside = edges[(low[2] - origin[2] <= edges[:, 2]) & (edges[:, 2] <= high[2] - origin[2])]
    bearings = np.sort(np.arctan2(beside[:, 1], beside[:, 0]))
    if not len(beside) or np.diff(bearings, append=bearings[0] + 2 * np.pi).max() > WIDEST_OPENING:
        return False
    turns = (
        rotation_from_rotvec((tilt * np.cos(bearing), tilt * np.sin(bearing), 0))
        for tilt in TILTS
        for bearing in np.linspace(0, 2 * np.pi, 8 if tilt else 1, endpoint=False)
    )
    return any(_clear_along_z(corners @ turn) for turn in turns)


def _clear_along_z(corners: Array) -> bool:
    following = np.roll(corners, 1, axis=1)
    sides = corners[..., 0] * following[..., 1] - corners[..., 1] * following[..., 0]
    covering = ((sides >= 0).all(axis=1) | (sides <= 0).all(axis=1)) & sides.any(axis=1)
    return not covering.any()
