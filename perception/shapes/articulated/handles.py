"""Bars, loops and knobs. Each stands on the plane z = 0 and runs along x."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Pose
from sapwood.perception.shapes.articulated.furniture import Handle, HandleKind, Rgb, Solid, rod

FINISHES: tuple[Rgb, ...] = ((196, 198, 202), (150, 152, 158), (40, 40, 44), (184, 148, 72))
ROOT = -0.008
"""Metres along z at which a post begins, so that it also reaches a sunken panel."""
SHORTEST = 0.06
"""Metres. No bar or loop is shorter."""


def draw_handle(rng: Generator, kind: HandleKind, room: float, stoutest: float) -> Handle | None:
    """One that is at most `room` long and, unless it is a knob, `stoutest` thick."""
    if kind == "none":
        return None
    colour = FINISHES[rng.integers(len(FINISHES))]
    if kind == "knob":
        return _knob(rng, colour)
    length = max(_spread(rng, min(0.09, room), min(0.5 if kind == "bar" else 0.3, room)), SHORTEST)
    radius = _spread(rng, 0.004, max(min(stoutest / 2, length / 8), 0.005))
    gap = _spread(rng, 0.02, 0.04 + 2 * radius)
    return (_bar if kind == "bar" else _loop)(rng, length, radius, gap, colour)


def _spread(rng: Generator, low: float, high: float) -> float:
    """Small sizes are the more common."""
    return float(low * (high / low) ** rng.random())


def _bar(rng: Generator, length: float, radius: float, gap: float, colour: Rgb) -> Handle:
    """A round, square or flat rail on two posts."""
    section = rng.choice(["round", "square", "flat"], p=[0.6, 0.2, 0.2])
    deep = max(radius * 0.4, 0.003) if section == "flat" else radius
    wide = max(radius, 0.007) if section == "flat" else radius
    height, post = gap + deep, min(wide * rng.uniform(0.6, 1), 0.02)
    span = (length / 2 - max(post, radius)) * rng.uniform(0.7, 1)
    if section == "round":
        half = length / 2 - radius
        rail = rod("capsule", [(-half, 0, height), (half, 0, height)], radius, colour)
    else:
        half = length / 2
        rail = rod("box", [(-half, 0, height), (half, 0, height)], (deep, wide), colour)
    feet = [[(x, 0, ROOT), (x, 0, height)] for x in (-span, span)]
    posts = [rod("cylinder" if section == "round" else "box", ends, post, colour) for ends in feet]
    return Handle("bar", (rail, *posts), Pose().shifted((0, 0, height)), 2 * span, 2 * wide)


def _loop(rng: Generator, length: float, radius: float, gap: float, colour: Rgb) -> Handle:
    """One bent piece: a U, a D with cut corners, or a bow."""
    strap = rng.random() < 0.3
    deep, wide = (max(radius * 0.4, 0.003), max(radius, 0.007)) if strap else (radius, radius)
    half, height = length / 2 - deep, gap + deep
    style = rng.choice(["u", "d", "bow"])
    if style == "bow":
        angles = np.linspace(0, np.pi / 2, 4)[:-1] * 1.2
        side = np.column_stack([np.cos(angles), np.sin(angles) / np.sin(angles[-1])])
        side *= (half, height)
    elif style == "d":
        corner = min(height, half) * rng.uniform(0.3, 0.6)
        side = np.array([(half, 0), (half, height - corner), (half - corner, height)])
    else:
        side = np.array([(half, 0), (half, height)])
    line = np.insert(np.concatenate([side, side[::-1] * (-1, 1)]), 1, 0, axis=1)
    solids = []
    for start, end in pairwise(line):
        if strap:
            lap = deep * (end - start) / np.linalg.norm(end - start) * (1 if style == "u" else 0.4)
            solids.append(rod("box", [start - lap, end + lap], (deep, wide), colour))
        else:
            solids.append(rod("capsule", [start, end], radius, colour))
    return Handle("loop", tuple(solids), Pose().shifted((0, 0, height)), 2 * side[-1, 0], 2 * wide)


def _knob(rng: Generator, colour: Rgb) -> Handle:
    """A ball, a mushroom, a drum or a block, on a stem."""
    radius, stem = rng.uniform(0.011, 0.023), rng.uniform(0.01, 0.026)
    head = rng.choice(["ball", "mushroom", "drum", "block"], p=[0.3, 0.3, 0.3, 0.1])
    deep = radius if head == "ball" else rng.uniform(0.006, 0.011)
    centre, half = Pose().shifted((0, 0, stem + deep)), np.array([radius, radius, deep])
    if head in ("ball", "mushroom"):
        top = Solid("ellipsoid", half, centre, colour)
    else:
        top = Solid("cylinder" if head == "drum" else "box", half, centre, colour)
    neck = rod("cylinder", [(0, 0, ROOT), (0, 0, centre.z)], radius * rng.uniform(0.3, 0.6), colour)
    return Handle("knob", (top, neck), centre, 0.0, 2 * radius)
