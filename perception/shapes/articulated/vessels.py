"""Kettles and pots. A lid that lifts off does so on a vertical slide."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array, Pose
from sapwood.perception.shapes.articulated.appliances import GLASS, enamel
from sapwood.perception.shapes.articulated.cases import sized
from sapwood.perception.shapes.articulated.fronts import OUT, draw_style, mounted
from sapwood.perception.shapes.articulated.furniture import (
    Furniture,
    HandleKind,
    Part,
    Rgb,
    Solid,
    rod,
)
from sapwood.perception.shapes.articulated.handles import draw_handle

UP = np.array([0.0, 0.0, 1.0])
STAVES = 16
"""How many flat boards stand for a round wall."""
WALL = 0.005
"""Metres."""


def kettle(
    rng: Generator,
    *,
    radius: float | None = None,
    height: float | None = None,
    handle: HandleKind | None = None,
) -> Furniture:
    """It has a spout on one side and a grip on the other. Its lid lifts off, or tips back."""
    wide, tall = sized(rng, (0.07, 0.13), (0.105, 0.24), radius, height)
    mouth, colour = wide * rng.uniform(0.65, 0.95), enamel(rng)
    solids = _wall(wide, mouth, tall, colour)
    spout = [(0.9 * wide, 0, 0.5 * tall), (wide + rng.uniform(0.025, 0.06), 0, 0.92 * tall)]
    out = wide + rng.uniform(0.035, 0.05)
    grip = [(-mouth, 0, 0.9 * tall), (-out, 0, 0.88 * tall), (-out, 0, 0.3 * tall)]
    fittings = [rod("capsule", spout, rng.uniform(0.009, 0.016), colour)]
    fittings += [rod("capsule", e, 0.009, GLASS) for e in pairwise([*grip, (-wide, 0, tall / 5)])]
    turn = Pose.from_xyz_rpy(rpy=(0, 0, rng.choice([-1, 1]) * np.pi / 2 + rng.uniform(-0.6, 0.6)))
    lid = _lid(rng, mouth, tall, colour, handle)
    if rng.random() < 0.4:
        anchor, axis = np.array([mouth, 0, tall]), np.cross(OUT, UP)
        travel = float(np.radians(rng.uniform(75, 95)))
        lid = replace(lid, joint="hinge", anchor=anchor, axis=axis, travel=travel, lever=2 * mouth)
    solids += [solid.moved(turn) for solid in fittings]
    return Furniture(np.array([2 * wide, 2 * wide, tall]), tuple(solids), (lid,))


def pot(
    rng: Generator,
    *,
    radius: float | None = None,
    height: float | None = None,
    handle: HandleKind | None = None,
) -> Furniture:
    """It has two ears, or one long grip."""
    wide, tall = sized(rng, (0.085, 0.08), (0.16, 0.22), radius, height)
    colour, level = enamel(rng), 0.8 * tall
    if rng.random() < 0.3:
        lines = [[(wide, 0.0, level), (wide + rng.uniform(0.12, 0.18), 0.0, level + 0.02)]]
    else:
        ear = [(wide - 0.006, -0.035), (wide + 0.03, -0.03), (wide + 0.03, 0.03)]
        ear.append((wide - 0.006, 0.035))
        lines = [[(side * x, y, level) for x, y in ear] for side in (-1, 1)]
    turn = Pose.from_xyz_rpy(rpy=(0, 0, rng.uniform(0, 2 * np.pi)))
    grips = [rod("capsule", e, 0.006, GLASS).moved(turn) for line in lines for e in pairwise(line)]
    solids = (*_wall(wide * rng.uniform(0.88, 1), wide, tall, colour), *grips)
    lid = _lid(rng, wide, tall, colour, handle)
    return Furniture(np.array([2 * wide, 2 * wide, tall]), solids, (lid,))


def _wall(base: float, mouth: float, height: float, colour: Rgb) -> list[Solid]:
    if min(base, mouth, height) < 0.03:
        raise ValueError("it is too small for a lid with a handle\nMake it larger.")
    half = (WALL / 2, max(base, mouth) * np.tan(np.pi / STAVES))
    stave = rod("box", [(base - WALL / 2, 0, 0.001), (mouth - WALL / 2, 0, height)], half, colour)
    angles = np.linspace(0, 2 * np.pi, STAVES, endpoint=False)
    staves = [stave.moved(Pose.from_xyz_rpy(rpy=(0, 0, angle))) for angle in angles]
    return [rod("cylinder", [(0, 0, 0), (0, 0, WALL)], base, colour), *staves]


def _lid(
    rng: Generator, radius: float, height: float, colour: Rgb, kind: HandleKind | None
) -> Part:
    seat, top, dome = UP * height, UP * (height + 0.009), rng.uniform(0.003, 0.2 * radius + 0.003)
    half: Array = np.array([0.92 * radius, 0.92 * radius, dome])
    solids = (
        rod("cylinder", [seat, top], radius + 0.002, colour),
        Solid("ellipsoid", half, Pose().shifted(top), colour),
    )
    style = draw_style(rng, colour, kind, (0.1, 0.35, 0.55), 0.018)
    angle = rng.uniform(0, np.pi)
    if handle := draw_handle(rng, style.handle, min(1.1 * radius, 0.12), style.stoutest):
        along = np.array([np.cos(angle), np.sin(angle), 0])
        handle = mounted(handle, top + UP * 0.9 * dome, along, UP)
    inner = 0.6 * radius
    return Part(
        "lid",
        "slide",
        anchor=seat,
        axis=UP,
        travel=float(rng.uniform(0.08, 0.14)),
        solids=solids,
        handle=handle,
        lever=1.0,
        mass=0.1 + 20 * radius**2,
        space=np.array([(-inner, -inner, WALL), (inner, inner, height)]),
    )
