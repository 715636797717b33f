"""The doors and drawers that close the front of a case."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array, Pose
from sapwood.perception.shapes.articulated.furniture import (
    Handle,
    HandleKind,
    Hinge,
    Part,
    Rgb,
    Solid,
    slab,
)
from sapwood.perception.shapes.articulated.handles import draw_handle

OUT = np.array([-1.0, 0.0, 0.0])
TO_FREE_EDGE: dict[Hinge, tuple[int, int, int]] = {
    "left": (0, -1, 0),
    "right": (0, 1, 0),
    "top": (0, 0, -1),
    "bottom": (0, 0, 1),
}
GAP = 0.002
"""Metres that are left on each side of a front."""
SMALLEST = 0.08
"""Metres across the smallest front."""
PANEL_MASS = 8.0
"""Kilograms for each square metre of a front."""


@dataclass(frozen=True, slots=True, eq=False)
class Bay:
    """An opening, and the front that covers it."""

    low: Array
    high: Array
    """Opposite corners of the front's panel."""
    space: Array
    """The low and high corners of the space behind it."""

    def __post_init__(self) -> None:
        if (self.high - self.low)[1:].min() < SMALLEST or np.diff(self.space, axis=0).min() < 0.04:
            raise ValueError(
                "it is too small for its doors or drawers\nMake it larger, or give fewer `parts`."
            )


@dataclass(frozen=True, slots=True)
class Style:
    """What all the fronts of one piece have in common."""

    colour: Rgb
    handle: HandleKind
    seed: int
    """Each front draws from a generator with this seed, so that their handles match."""
    stoutest: float = 0.03
    """Metres through the thickest bar."""
    framed: bool = False
    """Whether a front has a raised border."""


def door(name: str, bay: Bay, hinge: Hinge, style: Style) -> Part:
    rng = np.random.default_rng(style.seed)
    size, free = bay.high - bay.low, np.array(TO_FREE_EDGE[hinge], float)
    edge = np.abs(np.cross(free, OUT))
    reach, span = float(size @ np.abs(free)), float(size @ edge)
    face = (bay.low + bay.high) / 2 + OUT * size[0] / 2
    crosswise = rng.random() < 0.2 and hinge in ("left", "right")
    room = 0.5 * reach if crosswise else 0.85 * span
    if handle := draw_handle(rng, style.handle, room, style.stoutest):
        handle = mounted(handle, face, free if crosswise else edge)
        extent = np.ptp(np.concatenate([s.mesh().vertices for s in handle.solids]), axis=0)
        outwards = max((reach - extent @ np.abs(free)) / 2 - rng.uniform(0.015, 0.06), 0)
        slack = max((span - extent @ edge) / 2 - 0.03, 0)
        along = rng.choice([0, rng.uniform(-1, 1), 1]) if hinge in ("left", "right") else 0
        handle = handle.moved(Pose().shifted(free * outwards + edge * slack * along))
    degrees = {"top": (80, 100), "bottom": (75, 88)}.get(hinge, (90, 125))
    return Part(
        name,
        "hinge",
        anchor=face - free * reach / 2,
        axis=np.cross(free, OUT),
        travel=float(np.radians(rng.uniform(*degrees))),
        solids=_panel(bay, style),
        handle=handle,
        lever=reach,
        mass=PANEL_MASS * reach * span,
        space=bay.space,
    )


def drawer(name: str, bay: Bay, style: Style) -> Part:
    rng = np.random.default_rng(style.seed)
    size, wall = bay.high - bay.low, 0.008
    face = (bay.low + bay.high) / 2 + OUT * size[0] / 2
    if handle := draw_handle(rng, style.handle, 0.8 * size[1], min(style.stoutest, size[2] / 3)):
        rise = rng.choice([0, rng.random()]) * max(size[2] / 2 - 0.04, 0)
        handle = mounted(handle, np.add(face, (0, 0, rise)), np.array([0.0, 1.0, 0.0]))
    (x0, y0, z0), (x1, y1, z1) = bay.space + np.array([(0, 1, 1), (-1, -1, -2)]) * 0.005
    tray = (
        slab((x0, y0, z0), (x1, y1, z0 + wall), style.colour),
        slab((x0, y0, z0), (x1, y0 + wall, z1), style.colour),
        slab((x0, y1 - wall, z0), (x1, y1, z1), style.colour),
        slab((x1 - wall, y0, z0), (x1, y1, z1), style.colour),
    )
    return Part(
        name,
        "slide",
        anchor=face,
        axis=OUT,
        travel=float((x1 - x0) * rng.uniform(0.65, 0.9)),
        solids=(*_panel(bay, style), *tray),
        handle=handle,
        lever=1.0,
        mass=PANEL_MASS * size[1] * (size[2] + (x1 - x0) / 2),
        space=np.array([(x0, y0 + wall, z0 + wall), (x1 - wall, y1 - wall, z1)]),
    )


def mounted(handle: Handle, foot: Array, along: Array, outward: Array = OUT) -> Handle:
    return handle.moved(Pose(foot, np.column_stack([along, np.cross(outward, along), outward])))


def trimmed(part: Part, *solids: Solid) -> Part:
    return replace(part, solids=(*part.solids, *solids))


def draw_style(
    rng: Generator,
    colour: Rgb,
    handle: HandleKind | None,
    odds: tuple[float, float, float],
    stoutest: float,
) -> Style:
    """`odds` are those of a bar, a loop and a knob."""
    kinds: tuple[HandleKind, ...] = ("bar", "loop", "knob")
    drawn = kinds[rng.choice(3, p=odds)]
    return Style(colour, handle or drawn, int(rng.integers(2**32)), stoutest)


def _panel(bay: Bay, style: Style) -> tuple[Solid, ...]:
    (x0, y0, z0), (x1, y1, z1) = np.add(bay.low, (0, GAP, GAP)), bay.high - (0, GAP, GAP)
    border, sunk = 0.075, x0 + 0.007
    if not style.framed or min(y1 - y0, z1 - z0) < 0.28:
        return (slab((x0, y0, z0), (x1, y1, z1), style.colour),)
    return (
        slab((sunk, y0, z0), (x1, y1, z1), style.colour),
        slab((x0, y0, z0), (sunk, y0 + border, z1), style.colour),
        slab((x0, y1 - border, z0), (sunk, y1, z1), style.colour),
        slab((x0, y0, z0), (sunk, y1, z0 + border), style.colour),
        slab((x0, y0, z1 - border), (sunk, y1, z1), style.colour),
    )
