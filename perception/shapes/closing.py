"""Closes the hole that a scan has where the object stood on the scanner's table."""

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.graphs import components
from sapwood.perception.mesh import Mesh

BASE = 0.2
"""The share of an object's height, from the bottom, within which a hole is its missing base."""
SMALLEST_HOLE = 0.05
"""The share of an object's length below which a hole does no harm."""


def with_closed_base(mesh: Mesh, up: Array) -> Mesh:
    """The surface with a lid on each hole at the bottom. Other holes may be meant, and stay."""
    length = np.ptp(mesh.vertices, axis=0).max()
    rounded = (mesh.vertices / length).round(6)
    _, first, merged = np.unique(rounded, True, True, axis=0)
    edges = first[merged.ravel()][mesh.faces[:, [0, 1, 1, 2, 2, 0]]].reshape(-1, 2)
    keys = np.sort(edges, axis=1) @ (len(rounded), 1)
    _, rows, uses = np.unique(keys, return_index=True, return_counts=True)
    rim = edges[rows[uses == 1]]
    holes = components(rim.T, len(rounded))[rim[:, 0]]
    heights = mesh.vertices @ up
    too_high = heights[rim[:, 0]] >= heights.min() + BASE * np.ptp(heights)

    vertices, faces = [mesh.vertices], [mesh.faces]
    for hole in np.setdiff1d(holes, holes[too_high]):
        around = rim[holes == hole]
        corners = mesh.vertices[around[:, 0]]
        if np.ptp(corners, axis=0).max() > SMALLEST_HOLE * length:
            middle = np.full(len(around), len(rounded) + len(vertices) - 1)
            faces.append(np.column_stack([around[:, ::-1], middle]).astype(mesh.faces.dtype))
            vertices.append(corners.mean(axis=0, keepdims=True))
    return Mesh(np.concatenate(vertices), np.concatenate(faces))
