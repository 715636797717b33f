"""Whether a peg passes through a handle, from the shapes alone."""

import numpy as np

from sapwood.core.geometry import Array, rotation_from_rotvec
from sapwood.perception.mesh import Mesh

WIDEST_OPENING = np.radians(60)
"""Of a handle that is open like a C, as seen from the peg."""
TILTS = np.radians([0, 15, 30, 45, 60])
"""From the peg, the directions in which a way right through the handle is sought."""
SHORT_EDGE = 0.002
"""Metres within which an edge's ends stand for all of it, as in a dense scan."""


def passes_through(peg: Array, contact: Array, thing: Mesh) -> bool:
    """`peg` is the points of a long convex solid, which touches `thing` at `contact`.

    The thing must go nearly all round the peg, and some straight line through the peg must miss
    it. The second test tells a handle from the mouth of a mug.
    """
    axes = np.linalg.eigh(np.cov(peg.T))[1]
    local = peg @ axes
    low, high = local.min(axis=0), local.max(axis=0)
    origin = np.array([*(low[:2] + high[:2]) / 2, contact @ axes[:, 2]])
    vertices = thing.vertices @ axes - origin
    starts, ends = thing.faces.ravel(), np.roll(thing.faces, 1, axis=1).ravel()
    long = np.abs(vertices[starts] - vertices[ends]).max(axis=1) > SHORT_EDGE
    shares = np.linspace(0, 1, 6)[1:-1, None, None]
    between = vertices[starts[long]] * shares + vertices[ends[long]] * (1 - shares)
    edges = np.concatenate([vertices, between.reshape(-1, 3)])
    beside = edges[(low[2] - origin[2] <= edges[:, 2]) & (edges[:, 2] <= high[2] - origin[2])]
    bearings = np.sort(np.arctan2(beside[:, 1], beside[:, 0]))
    if not len(beside) or np.diff(bearings, append=bearings[0] + 2 * np.pi).max() > WIDEST_OPENING:
        return False
    turns = (
        rotation_from_rotvec((tilt * np.cos(bearing), tilt * np.sin(bearing), 0))
        for tilt in TILTS
        for bearing in np.linspace(0, 2 * np.pi, 8 if tilt else 1, endpoint=False)
    )
    return any(_clear_along_z(vertices @ turn, thing) for turn in turns)


def _clear_along_z(vertices: Array, thing: Mesh) -> bool:
    sides_of_axis = (vertices[:, 0] > 0) + 2 * (vertices[:, 0] < 0)
    astride = np.bitwise_and.reduce(sides_of_axis[thing.faces], axis=1) == 0
    corners = vertices[thing.faces[astride]]
    following = np.roll(corners, 1, axis=1)
    sides = corners[..., 0] * following[..., 1] - corners[..., 1] * following[..., 0]
    covering = ((sides >= 0).all(axis=1) | (sides <= 0).all(axis=1)) & sides.any(axis=1)
    return not covering.any()
