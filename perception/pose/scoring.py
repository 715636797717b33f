"""How well an image bears out a pose."""

import math
from dataclasses import dataclass

EVEN_ODDS = 0.34
"""The agreement that scores a half, for a large object."""
LUCK = 3.0
"""Pixels. A small patch agrees by chance, so it needs this over its size more."""
USUAL_BACKING, BACKING_WEIGHT = 0.45, 0.25
"""The backing that neither helps nor harms a score, and the agreement that all of it is worth."""
STEEPNESS = 18.0
PLAIN = 0.25
"""The detail at which the inside of an object counts half as much as its outline."""
FLOOR = 0.05
"""Added to both, so that neither alone can bring their mean to nothing."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """All but `size` are shares, from 0 to 1."""

    outline: float
    """Of the outline, what lies on an edge of the right colour."""
    print_: float
    """The same for the edges of the print."""
    likeness: float
    """How alike the colours are, forgiving shadows."""
    correlation: float
    """Of the drawn and the seen gradients of colour, inside the outline."""
    detail: float
    """Of the inside, what has a gradient to compare."""
    explained: float
    """Of what the network marks as visible, what the object covers. 0 if not asked."""
    backing: float | None
    """Of the network's cells, those that show what the pose puts there. None if not asked."""
    size: float
    """The square root of the object's area in the image, in pixels."""

    @property
    def agreement(self) -> float:
        """A geometric mean of the outline and the gradients within it, so both must agree."""
        weight = self.detail**2 / (self.detail**2 + PLAIN**2)
        product = (self.outline + FLOOR) * (max(self.correlation, 0) + FLOOR) ** weight
        return float(product ** (1 / (1 + weight)) - FLOOR)

    @property
    def score(self) -> float:
        margin = self.agreement - EVEN_ODDS - LUCK / max(self.size, 1.0)
        if self.backing is not None:
            margin += BACKING_WEIGHT * (self.backing - USUAL_BACKING)
        return 1 / (1 + math.exp(-STEEPNESS * margin))

    @property
    def merit(self) -> float:
        """Ranks the poses in one window. The network's say matters where a real print differs."""
        image = 6 * self.outline + 4.5 * self.print_ + 3 * self.correlation + 1.5 * self.likeness
        return image + 5 * self.explained + 1.5 * (self.backing or 0)
