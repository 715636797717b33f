"""Microwaves, refrigerators, washing machines and safes. Their dials do not turn."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sapwood.perception.shapes.articulated.cases import Case, sized
from sapwood.perception.shapes.articulated.fronts import (
    OUT,
    TO_FREE_EDGE,
    Bay,
    door,
    draw_style,
    mounted,
    trimmed,
)
from sapwood.perception.shapes.articulated.furniture import (
    Furniture,
    HandleKind,
    Hinge,
    Rgb,
    Solid,
    rod,
    slab,
)
from sapwood.perception.shapes.articulated.handles import draw_handle

ENAMELS: tuple[Rgb, ...] = ((236, 236, 232), (176, 180, 186), (62, 64, 70), (222, 214, 190))
GLASS, DIAL = (30, 36, 44), (120, 122, 128)


def microwave(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    hinge: Hinge | None = None,
    handle: HandleKind | None = None,
) -> Furniture:
    size = sized(rng, (0.3, 0.44, 0.26), (0.46, 0.7, 0.4), length, width, height)
    case = Case(size, 0.02, rng.uniform(0.025, 0.05), rng.uniform(0.01, 0.02), enamel(rng))
    side = hinge or ("bottom" if rng.random() < 0.15 else _side(rng, left=0.8))
    share = rng.uniform(0.72, 0.8)
    bay = case.bay((1 - share, 1) if side == "right" else (0, share))
    low, high = case.corners
    y0, y1 = (bay.high[1], high[1]) if side == "right" else (low[1], bay.low[1])
    seam = low[0] + case.front
    solids = [
        *case.walls(legs=True),
        slab((low[0], y0, low[2]), (seam, y1, high[2]), DIAL),
        slab((seam, y0, low[2]), (high[0], y1, high[2]), case.colour),
    ]
    for level in (0.25, 0.55)[: rng.integers(3)]:
        solids.append(_dial(rng, (low[0], (y0 + y1) / 2, level * size[2])))
    style = draw_style(rng, case.colour, handle, (0.55, 0.4, 0.05), 0.044)
    margin = (bay.high - bay.low) * (0, 0.18, 0.18)
    window = slab(bay.low + margin + OUT * 0.0005, bay.high - margin + OUT * 0.002, GLASS)
    return Furniture(size, tuple(solids), (trimmed(door("door_1", bay, side, style), window),))


def refrigerator(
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
    """From a table-top model to a tall one. Its doors lie one over another."""
    size = sized(rng, (0.45, 0.44, 0.5), (0.66, 0.68, 1.7), length, width, height)
    case = Case(size, 0.035, rng.uniform(0.04, 0.065), rng.uniform(0.02, 0.07), enamel(rng))
    count = parts or (2 if size[2] > 1 and rng.random() < 0.75 else 1)
    splits = [0, rng.uniform(0.3, 0.62), 1] if count == 2 else np.linspace(0, 1, count + 1).tolist()
    side, style = hinge or _side(rng), draw_style(rng, case.colour, handle, (0.55, 0.45, 0), 0.04)
    solids, doors = [*case.walls(), *(case.divider(share) for share in splits[1:-1])], []
    for index in range(count):
        boards, bay = case.shelved(case.bay(down=(splits[index], splits[index + 1])), shelves)
        solids += boards
        doors.append(door(f"door_{index + 1}", bay, side, style))
    return Furniture(size, tuple(solids), tuple(doors))


def washing_machine(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    hinge: Hinge | None = None,
    handle: HandleKind | None = None,
) -> Furniture:
    """A front loader, whose round door stands out from its face."""
    size = sized(rng, (0.45, 0.5, 0.68), (0.62, 0.62, 0.88), length, width, height)
    case = Case(size, 0.025, 0.0, rng.uniform(0.012, 0.03), enamel(rng))
    radius, thick = min(size[1], 0.75 * size[2]) * rng.uniform(0.32, 0.4), rng.uniform(0.025, 0.05)
    (x, y0, z0), (back, y1, z1) = case.corners
    centre, hole = np.array([x, 0, size[2] * rng.uniform(0.48, 0.55)]), 0.68 * radius
    solids = [
        *case.walls(legs=True),
        slab((x, y0, z0), (x + 0.02, -hole, z1), case.colour),
        slab((x, hole, z0), (x + 0.02, y1, z1), case.colour),
        slab((x, -hole, z0), (back, hole, centre[2] - hole), case.colour),
        slab((x, -hole, centre[2] + hole), (back, hole, z1), case.colour),
        slab((x - 0.004, y0, 0.87 * z1), (x, y1, z1), DIAL),
        _dial(rng, (x - 0.004, rng.uniform(0.6 * y0, 0.2 * y1), 0.935 * z1)),
    ]
    space = centre + np.array([(0.02, -hole, -hole), (size[0] - 0.025, hole, hole)])
    bay = Bay(centre - (thick, radius, radius), centre + np.array([0, radius, radius]), space)
    side = hinge or _side(rng, left=0.8)
    style = draw_style(rng, DIAL, handle, (0.3, 0.55, 0.15), 0.03)
    face, free = centre + OUT * thick, np.array(TO_FREE_EDGE[side], float)
    grip = draw_handle(rng, style.handle, 0.9 * radius, style.stoutest)
    porthole = replace(
        door("door_1", bay, side, style),
        solids=(
            rod("cylinder", [centre + OUT * 0.001, face], radius, style.colour),
            rod("cylinder", [face, face + OUT * 0.002], 0.66 * radius, GLASS),
        ),
        handle=grip and mounted(grip, face + free * 0.8 * radius, np.cross(free, OUT)),
    )
    return Furniture(size, tuple(solids), (porthole,))


def safe(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    hinge: Hinge | None = None,
    handle: HandleKind | None = None,
    shelves: int | None = None,
) -> Furniture:
    """Its thick, heavy door is set into its front."""
    size = sized(rng, (0.3, 0.32, 0.3), (0.48, 0.52, 0.65), length, width, height)
    case = Case(size, rng.uniform(0.025, 0.045), 0.0, 0.012, enamel(rng))
    (low, high), thick = case.bay().space, rng.uniform(0.03, 0.05)
    space = np.array([np.add(low, (thick, 0, 0)), high])
    boards, bay = replace(case, front=thick).shelved(
        Bay(low, np.array([low[0] + thick, *high[1:]]), space), shelves
    )
    side = hinge or _side(rng)
    part = door("door_1", bay, side, draw_style(rng, case.colour, handle, (0.35, 0.35, 0.3), 0.03))
    dial = _dial(rng, tuple(part.anchor + np.multiply(TO_FREE_EDGE[side], 0.3 * part.lever)))
    part = replace(trimmed(part, dial), mass=4 * part.mass)
    return Furniture(size, (*case.walls(legs=True), *boards), (part,))


def enamel(rng: Generator) -> Rgb:
    return ENAMELS[rng.integers(len(ENAMELS))]


def _side(rng: Generator, left: float = 0.5) -> Hinge:
    return "left" if rng.random() < left else "right"


def _dial(rng: Generator, foot: tuple[float, ...]) -> Solid:
    tip = np.add(foot, OUT * rng.uniform(0.006, 0.018))
    return rod("cylinder", [foot, tip], rng.uniform(0.014, 0.026), ENAMELS[1])
