"""The calibration board as an object in a scene."""

import numpy as np

from sapwood.perception.calibration.sighting import COLUMNS, ROWS, SQUARE
from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.shapes.surfaces import box_mesh

THICKNESS = 0.004
"""Metres."""
PIXELS_PER_SQUARE = 120


def board(rng: np.random.Generator) -> Shape:
    """The printed sheet on a plate, face up, with half a square of white around the pattern."""
    from sapwood.perception.calibration.board import picture

    size = np.array([(COLUMNS + 1) * SQUARE, (ROWS + 1) * SQUARE, THICKNESS])
    plate = box_mesh(size, (0, 0, THICKNESS / 2))
    grey = np.pad(picture(PIXELS_PER_SQUARE), PIXELS_PER_SQUARE // 2, constant_values=255)
    vertices = plate.vertices[plate.faces.ravel()]
    on_top = np.repeat((plate.vertices[plate.faces, 2] > THICKNESS / 2).all(axis=1), 3)
    uv = np.where(on_top[:, None], vertices[:, :2] / size[:2] + 0.5, 0.01)
    faces = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
    return Shape(Mesh(vertices, faces, uv=uv, texture=np.dstack([grey] * 3)), (plate.vertices,))
