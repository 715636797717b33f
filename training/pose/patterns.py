"""Random pictures, for backgrounds and for the surfaces of other objects.

Heaps of overlapping shapes of all sizes have much the same statistics as photographs.
"""

from dataclasses import dataclass
from string import ascii_letters, digits

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float32]
"""An image whose values run from 0 to 1."""

SIDE = 256
OWN_COLOURS = 0.2
"""The share of colours that are taken from the object, so that colour alone cannot find it."""


@dataclass(frozen=True, slots=True, eq=False)
class Painter:
    rng: Generator
    palette: Floats
    """Colours of the object."""
    dullness: float
    """0 gives pure colours, and the larger it is the more are greyish."""

    def colour(self) -> Floats:
        rng = self.rng
        if rng.random() < OWN_COLOURS:
            colour = self.palette[rng.integers(len(self.palette))] * rng.uniform(0.6, 1.3)
        elif rng.random() < 0.2 / (1 + self.dullness):
            colour = np.full(3, rng.choice([0.08, 0.15, 0.9]))
        else:
            vivid = rng.random() ** self.dullness
            colour = vivid * rng.beta(0.6, 0.6, 3) + (1 - vivid) * rng.uniform(0.15, 0.9)
        return np.asarray(np.clip(colour, 0, 1), np.float32)

    def picture(self) -> Floats:
        rng = self.rng
        image = self._surface()
        for _ in range(rng.integers(3)):
            region = np.zeros((SIDE, SIDE), np.uint8)
            cv2.fillPoly(region, [rng.integers(-SIDE // 2, 3 * SIDE // 2, (4, 2))], (1,))
            cv2.copyTo(self._surface(), region, image)
        drawn = (image * 255).astype(np.uint8)
        kinds = rng.choice(5, rng.integers(1, 5))
        for kind in rng.choice(kinds, rng.choice([0, 8, 40, 120])):
            self._mark(drawn, kind)
        grain = 1 + rng.uniform(0, 0.3) * (clouds(rng, SIDE, rng.uniform(0, 0.8)) - 0.5)
        return np.asarray(drawn * (grain[..., None] / 255), np.float32)

    def label(self, side: int) -> Floats:
        """Bold print, as on a package or a tool."""
        image = np.tile((self.colour() * 255).astype(np.uint8), (side, side, 1))
        for kind in self.rng.choice(5, self.rng.integers(4, 30)):
            self._mark(image, kind)
        return image * np.float32(1 / 255)

    def _surface(self) -> Floats:
        """Plain, mottled, grained like wood, striped or chequered."""
        rng, kind = self.rng, self.rng.integers(6)
        blend = clouds(rng, SIDE, rng.uniform(0.3, 1.3))
        if kind == 0:
            blend *= 0.2
        elif kind == 1:
            blend = np.clip((blend - 0.5) * rng.uniform(2, 30) + 0.5, 0, 1)
        elif kind == 2:
            blend = cv2.resize(blend[: rng.integers(6, 40)], (SIDE, SIDE)).astype(np.float32)
        elif kind < 5:
            phases = np.arange(SIDE, dtype=np.float32) * np.exp(rng.uniform(-3, 0.3, (2, 1)))
            down, across = np.sin(phases) > rng.choice([0, 0.9])
            blend = (down[:, None] ^ (across & (kind == 4))).astype(np.float32)
        first, second = self.colour(), self.colour()
        if rng.random() < 0.4:
            second = first * np.float32(rng.uniform(0.4, 0.9))
        mixing = np.column_stack([second - first, first])
        return np.asarray(cv2.transform(blend, mixing), np.float32)

    def _mark(self, image: NDArray[np.uint8], kind: int) -> None:
        rng, ink = self.rng, (self.colour() * 255).tolist()
        size, at = 3 * (len(image) / 8) ** rng.random(), rng.integers(len(image), size=2)
        if kind == 0:
            axes = (size * rng.uniform(0.2, 1, 2)).astype(int).tolist()
            line = int(rng.choice([-1, -1, 2]))
            cv2.ellipse(
                image, at.tolist(), axes, rng.uniform(0, 180), 0, 360, ink, line, cv2.LINE_AA
            )
        elif kind == 1:
            box = cv2.boxPoints((at.tolist(), size * rng.uniform(0.1, 2, 2), rng.uniform(0, 180)))
            cv2.fillPoly(image, [box.astype(np.int32)], ink, cv2.LINE_AA)
        elif kind == 2:
            path = (at + rng.normal(0, size, (rng.integers(2, 6), 2)).cumsum(0)).astype(np.int32)
            cv2.polylines(image, [path], False, ink, int(rng.integers(1, 5)), cv2.LINE_AA)
        elif kind == 3:
            outline = (at + rng.normal(0, size / 2, (rng.integers(3, 6), 2))).astype(np.int32)
            cv2.fillPoly(image, [outline], ink, cv2.LINE_AA)
        else:
            word = "".join(rng.choice(list(ascii_letters + digits), rng.integers(2, 12)))
            cv2.putText(image, word, at.tolist(), 0, 0.2 + size / 50, ink, 1 + int(size / 25))


def clouds(rng: Generator, side: int, smoothness: float) -> Floats:
    """Noise at every scale. The larger `smoothness` is, the more the large scales count."""
    noise = rng.random((4, 4), np.float32)
    while len(noise) < side:
        finer = rng.random((2 * len(noise),) * 2, np.float32)
        noise = cv2.pyrUp(noise).astype(np.float32) + finer * (len(finer) / 4) ** -smoothness
    return np.asarray((noise - noise.min()) / np.ptp(noise), np.float32)


def window(rng: Generator, picture: Floats, side: int) -> Floats:
    """A square part of a picture: turned, zoomed, and seen at a slant."""
    angle, zoom = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(-0.8, 0.8))
    across, down = zoom * np.cos(angle), zoom * np.sin(angle)
    turn = np.array([[across, -down], [down, across]]) * (1, rng.uniform(0.5, 1))
    matrix = np.column_stack(
        [turn, rng.uniform(0.3, 0.7, 2) * len(picture) - turn.sum(1) * side / 2]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    part = cv2.warpAffine(picture, matrix, (side, side), None, flags, cv2.BORDER_REFLECT)
    return np.asarray(part, np.float32)
