"""A printed carton: the textured object whose pose model is shipped.

The print is drawn with numpy alone, so that no library's fonts can change what the model learned.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes.shape import Shape

CARTON = (0.10, 0.06, 0.18)
"""Metres along x, y and z. A gripper takes it across y."""
TEXELS_PER_MM = 2
BLEED = 4
"""Texels of a face's border that are repeated around it, so that no other face shows through."""

Rgb = tuple[int, int, int]
RED, ORANGE, YELLOW = (196, 40, 38), (238, 126, 30), (246, 204, 52)
GREEN, TEAL, BLUE = (44, 134, 62), (20, 150, 160), (30, 70, 160)
PLUM, BROWN, CREAM, INK = (112, 44, 124), (104, 62, 34), (242, 234, 210), (26, 26, 34)

_LETTERS = {
    "A": "01110 10001 10001 11111 10001 10001 10001",
    "D": "11110 10001 10001 10001 10001 10001 11110",
    "E": "11111 10000 10000 11110 10000 10000 11111",
    "N": "10001 11001 11001 10101 10011 10011 10001",
    "O": "01110 10001 10001 10001 10001 10001 01110",
    "P": "11110 10001 10001 11110 10000 10000 10000",
    "S": "01111 10000 10000 01110 00001 00001 11110",
    "T": "11111 00100 00100 00100 00100 00100 00100",
    "W": "10001 10001 10001 10101 10101 11011 10001",
}


def carton(rng: np.random.Generator) -> Shape:
    """The same in every trial."""
    mesh = carton_mesh()
    return Shape(mesh, (np.unique(mesh.vertices, axis=0),))


@cache
def carton_mesh() -> Mesh:
    """It stands on z = 0, with its middle over the origin. Every face has a print of its own."""
    x, y, z = np.diag(CARTON)
    faces = [  # Each has its way out, and its print's right and up.
        (-y, x, z, _front()),
        (y, -x, z, _back()),
        (-x, -y, z, _spine()),
        (x, y, z, _label()),
        (z, x, y, _lid()),
        (-z, x, -y, _bottom()),
    ]
    prints = [np.pad(f[3].image, ((BLEED, BLEED), (BLEED, BLEED), (0, 0)), "edge") for f in faces]
    height, width = max(map(len, prints)), sum(image.shape[1] for image in prints)
    texture, left = np.zeros((height, width, 3), np.uint8), 0
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
    vertices, uv = [], []
    for (out, right, up, _), image in zip(faces, prints, strict=True):
        rows, columns = image.shape[:2]
        texture[-rows:, left : left + columns], size = image, np.array([columns, rows])
        vertices.append((z + out) / 2 + (square - 0.5) @ np.array([right, up]))
        uv.append((np.array([left, 0]) + BLEED + square * (size - 2 * BLEED)) / (width, height))
        left += columns
    triangles = np.array([(0, 1, 2), (0, 2, 3)]) + 4 * np.arange(6)[:, None, None]
    corners = triangles.reshape(-1, 3).astype(np.int32)
    return Mesh(np.concatenate(vertices), corners, uv=np.concatenate(uv), texture=texture)


class _Panel:
    """One face's print. Places are in millimetres, rightwards and down from its top left."""

    def __init__(self, width: int, height: int, top: Rgb, bottom: Rgb) -> None:
        rows, columns = np.indices((height * TEXELS_PER_MM, width * TEXELS_PER_MM))
        self.x, self.y = (columns + 0.5) / TEXELS_PER_MM, (rows + 0.5) / TEXELS_PER_MM
        down = self.y[..., None] / height
        self.image: NDArray[np.uint8] = ((1 - down) * top + down * bottom).astype(np.uint8)
        self._rng = np.random.RandomState(sum(top))  # This generator's stream never changes.

    def block(self, left: float, top: float, width: float, height: float, ink: Rgb) -> None:
        x, y = self.x - left, self.y - top
        self.image[(x >= 0) & (x < width) & (y >= 0) & (y < height)] = ink

    def disc(self, x: float, y: float, radius: float, ink: Rgb, petals: int = 0) -> None:
        ripple = 0.2 * np.sin(petals * np.arctan2(self.y - y, self.x - x))
        self.image[np.hypot(self.x - x, self.y - y) < radius * (1 + ripple)] = ink

    def wave(self, level: float, slope: float, thickness: float, ink: Rgb) -> None:
        below = self.y - level - slope * self.x - 5 * np.sin(self.x / 11 + level)
        self.image[(below >= 0) & (below < thickness)] = ink

    def word(self, left: float, top: float, dot: float, text: str, ink: Rgb) -> None:
        for place, letter in enumerate(text):
            dots = np.array([[d == "1" for d in row] for row in _LETTERS[letter].split()])
            for row, column in np.argwhere(dots):
                self.block(left + (6 * place + column) * dot, top + row * dot, dot, dot, ink)

    def small_print(self, left: float, top: float, width: float, lines: int, ink: Rgb) -> None:
        for line in range(lines):
            at = 0.0
            while at + (length := self._rng.randint(3, 12)) < width:
                self.block(left + at, top + 5 * line, length, 2, ink)
                at += length + 2

    def bars(self, left: float, top: float, width: float, height: float) -> None:
        self.block(left - 3, top - 3, width + 6, height + 6, CREAM)
        at = 0.0
        while at + (bar := self._rng.randint(1, 4)) < width:
            self.block(left + at, top, bar, height, INK)
            at += bar + self._rng.randint(1, 4)


def _front() -> _Panel:
    panel = _Panel(100, 180, RED, ORANGE)
    panel.word(8, 8, 2, "SAPWOOD", CREAM)
    panel.block(0, 28, 100, 34, YELLOW)
    panel.word(10, 33, 3.5, "OATS", BROWN)
    panel.disc(40, 108, 33, BLUE)
    panel.disc(40, 108, 26, CREAM)
    for x, y, ink in ((30, 98, RED), (50, 104, PLUM), (36, 120, GREEN), (52, 120, ORANGE)):
        panel.disc(x, y, 6, ink)
    panel.disc(83, 80, 11, YELLOW, petals=7)
    panel.wave(158, -0.15, 50, GREEN)
    panel.small_print(46, 162, 50, 3, CREAM)
    return panel


def _back() -> _Panel:
    panel = _Panel(100, 180, BLUE, TEAL)
    panel.disc(72, 30, 20, YELLOW, petals=9)
    panel.disc(72, 30, 9, RED)
    panel.small_print(6, 10, 40, 8, CREAM)
    panel.wave(62, 0.2, 9, CREAM)
    for step, ink in enumerate((ORANGE, PLUM, YELLOW)):
        panel.block(8 + 30 * step, 92 + 9 * step, 24, 26, ink)
        panel.word(14 + 30 * step, 96 + 9 * step, 2.5, "EAT"[step], INK if step != 1 else CREAM)
    panel.block(6, 148, 58, 27, INK)
    panel.small_print(10, 153, 52, 4, YELLOW)
    return panel


def _spine() -> _Panel:
    panel = _Panel(60, 180, YELLOW, ORANGE)
    panel.block(0, 0, 60, 24, GREEN)
    panel.word(7, 5, 2, "OATS", CREAM)
    panel.disc(24, 52, 16, RED, petals=5)
    panel.disc(24, 52, 6, CREAM)
    panel.small_print(6, 80, 50, 5, BROWN)
    panel.wave(108, 0.3, 12, BLUE)
    panel.block(30, 146, 24, 28, PLUM)
    panel.word(36, 151, 2.5, "S", CREAM)
    panel.disc(14, 160, 8, INK)
    return panel


def _label() -> _Panel:
    panel = _Panel(60, 180, PLUM, RED)
    panel.block(5, 8, 50, 84, CREAM)
    panel.word(9, 12, 1.5, "DATA", INK)
    panel.block(9, 26, 42, 3, INK)
    panel.small_print(9, 34, 42, 11, INK)
    panel.disc(18, 112, 11, TEAL, petals=3)
    panel.block(36, 102, 18, 20, YELLOW)
    panel.bars(11, 140, 38, 26)
    return panel


def _lid() -> _Panel:
    panel = _Panel(100, 60, GREEN, TEAL)
    panel.word(6, 7, 2.5, "OPEN", CREAM)
    panel.disc(80, 36, 14, ORANGE, petals=4)
    panel.block(6, 34, 50, 20, YELLOW)
    panel.small_print(9, 38, 45, 3, INK)
    return panel


def _bottom() -> _Panel:
    panel = _Panel(100, 60, BROWN, INK)
    panel.bars(52, 10, 40, 22)
    panel.disc(22, 22, 13, GREEN, petals=3)
    panel.small_print(8, 44, 80, 2, CREAM)
    return panel
