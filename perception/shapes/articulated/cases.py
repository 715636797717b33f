"""Hollow cases, and the cupboards and chests of drawers that are made of them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array
from sapwood.perception.shapes.articulated.fronts import Bay, Style, door, draw_style, drawer
from sapwood.perception.shapes.articulated.furniture import (
    Furniture,
    HandleKind,
    Hinge,
    Rgb,
    Solid,
    slab,
)

WOODS: tuple[Rgb, ...] = (
    *((196, 160, 112), (150, 104, 62), (104, 72, 48)),
    *((232, 230, 224), (120, 140, 150), (96, 120, 100)),
)
HEADROOM = 0.24
"""The least metres between two shelves, unless their number is given."""


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    """A box that is open at the front."""

    size: Array
    wall: float
    front: float
    """The thickness of its doors, which is part of its length."""
    foot: float
    """Metres from the ground to its underside."""
    colour: Rgb

    @property
    def corners(self) -> Array:
        """Of its outside, with its doors and without its feet."""
        x, y, z = self.size * (0.5, 0.5, 1)
        return np.array([(-x, -y, self.foot), (x, y, z)])

    def walls(self, legs: bool = False) -> list[Solid]:
        (x0, y0, z0), (x1, y1, z1) = self.corners
        x0, wall = x0 + self.front, self.wall
        spans = [
            ((x0, y0, z0), (x1, y0 + wall, z1)),
            ((x0, y1 - wall, z0), (x1, y1, z1)),
            ((x0, y0 + wall, z0), (x1, y1 - wall, z0 + wall)),
            ((x0, y0 + wall, z1 - wall), (x1, y1 - wall, z1)),
            ((x1 - wall, y0 + wall, z0 + wall), (x1, y1 - wall, z1 - wall)),
        ]
        if legs:
            places = [(x, y) for x in (x0, x1 - 0.04) for y in (y0, y1 - 0.04)]
            spans += [((x, y, 0), (x + 0.04, y + 0.04, z0)) for x, y in places]
        else:
            spans.append(((x0 + 0.02, y0, 0), (x1, y1, z0)))
        return [slab(low, high, self.colour) for low, high in spans]

    def bay(self, across: tuple[float, float] = (0, 1), down: tuple[float, float] = (0, 1)) -> Bay:
        """Between shares of the front's width, from the left, and of its height, from the top."""
        low, high = self.corners
        y1, y0 = high[1] - np.multiply(across, high[1] - low[1])
        z1, z0 = high[2] - np.multiply(down, high[2] - low[2])
        x, wall = low[0] + self.front, self.wall
        space = np.array([(x, y0 + wall, z0 + wall), (high[0] - wall, y1 - wall, z1 - wall)])
        return Bay(np.array([low[0], y0, z0]), np.array([x, y1, z1]), space)

    def board(self, top: float, thickness: float, set_back: float = 0.0) -> Solid:
        """A shelf from wall to wall."""
        (x0, y0, _), (x1, y1, _) = self.bay().space
        return slab((x0 + set_back, y0, top - thickness), (x1, y1, top), self.colour)

    def shelved(self, bay: Bay, shelves: int | None) -> tuple[list[Solid], Bay]:
        """Evenly spaced shelves, and the bay with the space under the lowest of them."""
        floor, ceiling = bay.space[:, 2]
        count = max(int((ceiling - floor) / HEADROOM) - 1, 0) if shelves is None else shelves
        if (ceiling - floor) / (count + 1) < 0.06 and count:
            raise ValueError("it is too low for its shelves\nMake it higher, or give fewer.")
        tops = np.linspace(floor, ceiling, count + 2)[1:-1]
        space = bay.space.copy()
        space[1, 2] = tops[0] - 0.016 if count else ceiling
        return [self.board(top, 0.016, 0.015) for top in tops], replace(bay, space=space)

    def divider(self, share: float) -> Solid:
        """The board between two rows of fronts, at a share of the height from the top."""
        low, high = self.corners[:, 2]
        return self.board(high - share * (high - low) + self.wall, 2 * self.wall)


def sized(
    rng: Generator, low: tuple[float, ...], high: tuple[float, ...], *given: float | None
) -> Array:
    """The sizes that are given, and the rest drawn."""
    return np.array([a or b for a, b in zip(given, rng.uniform(low, high), strict=True)])


def cabinet(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    parts: int | None = None,
    hinge: Hinge | None = None,
    handle: HandleKind | None = None,
    shelves: int | None = None,
) -> Furniture:
    """Storage furniture. Doors side by side are hinged in pairs, and flaps lie one over another."""
    size = sized(rng, (0.3, 0.32, 0.35), (0.58, 0.95, 0.9), length, width, height)
    case, solids, style = _joinery(rng, size, handle)
    sides: tuple[Hinge, ...] = ("left", "right", "top", "bottom")
    side = hinge or sides[rng.choice(4, p=(0.42, 0.42, 0.08, 0.08))]
    flaps = side in ("top", "bottom")
    count = parts or int(np.ceil(size[2] / 0.5 if flaps else size[1] / rng.uniform(0.5, 0.62)))
    top, found = 0.0, []
    if not (parts or hinge or flaps) and size[2] > 0.6 and rng.random() < 0.3:
        top = rng.uniform(0.13, 0.19) / (size[2] - case.foot)
        solids.append(case.divider(top))
    for index in range(count):
        span = (index / count, (index + 1) / count)
        boards, bay = case.shelved(
            case.bay(down=span) if flaps else case.bay(span, (top, 1)), shelves
        )
        solids += boards if flaps or index == 0 else []
        solids += [case.divider(span[0])] if flaps and index else []
        paired = not flaps and index < count - count % 2
        found.append(door(f"door_{index + 1}", bay, sides[index % 2] if paired else side, style))
    if top:
        found.append(drawer("drawer_1", case.bay(down=(0, top)), style))
    return Furniture(size, tuple(solids), tuple(found))


def drawers(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    parts: int | None = None,
    handle: HandleKind | None = None,
) -> Furniture:
    """A chest of drawers, or a table with one. They are numbered from the top."""
    least = max(0.25, 0.13 * (parts or 0) + 0.1)
    size = sized(rng, (0.32, 0.32, least), (0.58, 0.85, max(0.85, least)), length, width, height)
    tall = rng.uniform(0.12, 0.26)
    table = parts in (None, 1) and size[2] > 0.4 and (rng.random() < 0.2 or parts == 1)
    case, solids, style = _joinery(rng, size, handle, size[2] - tall if table else None)
    count = parts or max(round((size[2] - case.foot) / tall), 1)
    solids += [case.divider(index / count) for index in range(1, count)]
    found = [
        drawer(f"drawer_{index + 1}", case.bay(down=(index / count, (index + 1) / count)), style)
        for index in range(count)
    ]
    return Furniture(size, tuple(solids), tuple(found))


def _joinery(
    rng: Generator, size: Array, handle: HandleKind | None, legs: float | None = None
) -> tuple[Case, list[Solid], Style]:
    colour, other = (WOODS[index] for index in rng.integers(len(WOODS), size=2))
    foot = legs or rng.uniform(0.012, min(0.1, 0.012 + size[2] / 8))
    case = Case(size, rng.uniform(0.012, 0.02), rng.uniform(0.016, 0.03), foot, colour)
    solids = case.walls(legs=bool(legs) or rng.random() < 0.4)
    if legs or rng.random() < 0.35:
        x, y, z = case.corners[1]
        lip, wings = rng.uniform(0.004, 0.02), rng.uniform(0.01, 0.25 if legs else 0.03)
        solids.append(slab((-x - lip, -y - wings, z), (x, y + wings, z + 0.02), other))
    style = draw_style(rng, other if rng.random() < 0.4 else colour, handle, (0.4, 0.3, 0.3), 0.048)
    return case, solids, replace(style, framed=rng.random() < 0.3)
