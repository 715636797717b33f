"""How well an image bears out a pose."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from sapwood.perception.pose.lighting import likeness, pixel

FAINT_SLOPE = 12.0
"""A change of colour over two pixels, in RGB, that counts half."""
NEAR_COLOUR = 20.0
"""A distance in RGB that counts half."""
EVEN_ODDS = 0.38
"""The agreement that scores a half."""
STEEPNESS = 20.0
PLAIN = 0.1
"""The detail at which the inside of an object counts half as much as its outline."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """Each is a share, from 0 to 1."""

    outline: float
    """Of the outline, what lies on an edge of the right colour."""
    print_: float
    """The same for the edges of the print."""
    likeness: float
    """How alike the colours are, forgiving shadows."""
    closeness: float
    """How near they are to the fitted light's."""
    correlation: float
    """Of the drawn and the seen gradients of colour, inside the outline."""
    detail: float
    """Of the inside, what has a gradient to compare."""
    marked: float
    """Of the object, what the network marks as visible. 0 if it was not asked."""
    explained: float
    """Of what the network marks, what the object covers."""

    @property
    def agreement(self) -> float:
        weight = self.detail / (self.detail + PLAIN)
        return (self.outline + weight * self.correlation) / (1 + weight)

    @property
    def score(self) -> float:
        """It rests on the image alone, so it means the same in detection and in tracking."""
        return 1 / (1 + math.exp(STEEPNESS * (EVEN_ODDS - self.agreement)))

    @property
    def merit(self) -> float:
        """Ranks poses of one object in one window."""
        edges = 5 * self.outline + 3 * self.print_ + 4 * self.correlation
        return edges + 2 * (self.likeness + self.closeness) + self.marked + 4 * self.explained


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def compare(painted: Any, cover: Any, corner: Any, colour: Any, visible: Any) -> Any:
    """The fields of `Evidence` from `likeness` on."""
    area = alike = marked = inside = close = both = drawn = seen = 0.0
    for v in range(1, len(cover) - 1):
        for u in range(1, cover.shape[1] - 1):
            if cover[v, u] < 5:
                continue
            x, y = u + corner[0], v + corner[1]
            like = likeness(pixel(colour, y, x), pixel(painted, v, u), 1.0)
            area, alike = area + 1, alike + like
            marked += visible[y, x] if visible.size else 0.0
            if cover[v, u] < 9:
                continue
            own = product = other = gap = 0.0
            for k in range(3):
                (a, b), (c, d) = _gradient(painted, v, u, k), _gradient(colour, y, x, k)
                own, product, other = (
                    own + a * a + b * b,
                    product + a * c + b * d,
                    other + c * c + d * d,
                )
                gap += (painted[v, u, k] - colour[y, x, k]) ** 2
            weight, faint = np.sqrt(like), FAINT_SLOPE**2
            inside, close = inside + 1, close + 1 / (1 + gap / NEAR_COLOUR**2)
            both += weight * product / np.sqrt((own + faint) * (other + faint))
            drawn += weight * own / (own + faint)
            seen += weight * other / (other + faint)
    correlation = both / np.sqrt((drawn + 2) * (seen + 2))
    colours = alike / (area + 1), close / (inside + 1), correlation, drawn / (alike + 1)
    return (*colours, marked / (area + 1), marked / (visible.sum() + 1))


@njit(cache=True, fastmath=True)
def _gradient(image: Any, v: int, u: int, k: int) -> Any:
    return image[v, u + 1, k] - image[v, u - 1, k], image[v + 1, u, k] - image[v - 1, u, k]
