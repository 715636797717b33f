"""Furniture among tables, walls and clutter, and where a wrist camera might see it from."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array, Pose
from sapwood.perception.rasteriser import looking_at
from sapwood.perception.shapes.articulated.catalogue import SEEN, generate_furniture
from sapwood.perception.shapes.articulated.furniture import Furniture, Handle, Rgb, Solid, rod, slab

SHARES = {"cabinet": 0.3, "drawers": 0.22, "microwave": 0.17, "refrigerator": 0.09, "kettle": 0.22}
"""Of the training scenes. Together they are the categories in `SEEN`."""
ZOOM = 0.35
"""Metres from a spot to the camera that looks at it."""


def training_room(rng: Generator) -> Furniture:
    """One in eight has nothing to pull, and half have nothing to push."""
    category, luck = SEEN[rng.choice(len(SEEN), p=[SHARES[name] for name in SEEN])], rng.random()
    share = rng.uniform(0.06, 1) * (rng.random() < 0.62)
    piece = generate_furniture(category, rng, open=share, handle="none" if luck < 0.08 else None)
    if luck > 0.96:
        size = piece.size * rng.uniform(0.3, 1, 3)
        piece = Furniture(
            size, (slab(size * (-0.5, -0.5, 0), size * (0.5, 0.5, 1), _paint(rng)),), ()
        )
    if piece.size[0] > 0.28 and rng.random() < 0.3:
        further = rng.uniform(0.005, 0.07)
        parts = [replace(p, handle=p.handle and _on_stilts(p.handle, further)) for p in piece.parts]
        piece = replace(piece, parts=tuple(parts))
    return furnished(piece, rng)


def furnished(piece: Furniture, rng: Generator) -> Furniture:
    """The piece with its surroundings, as solids that do not move."""
    (x, y, z), solids = piece.size * (0.5, 0.5, 1), list[Solid]()
    small, support = z < 0.3, rng.random()
    ahead, behind, left, right = rng.uniform((0, 0.02, 0.05, 0.05), (0.45, 0.5, 0.8, 0.8))
    if support < 0.25:
        solids.append(slab((-3, -3, -0.05), (3, 3, 0), _paint(rng)))
    elif support < 0.8:
        low, high = np.array([(-x - ahead, -y - right, -0.04), (x + behind, y + left, 0)])
        floor = -rng.uniform(0.3, 0.8)
        solids += [slab(low, high, _paint(rng)), slab((-3, -3, -1), (3, 3, floor), _paint(rng))]
        for side in (low[1] + 0.04, high[1] - 0.04):
            ends = [(low[0] + 0.04, side, floor), (low[0] + 0.04, side, -0.04)]
            solids.append(rod("cylinder", ends, rng.uniform(0.01, 0.03), _paint(rng)))
    if rng.random() < 0.5:
        solids.append(slab((x + behind + 0.12, -3, -1), (x + 1, 3, 2.5), _paint(rng)))
    if not small and rng.random() < 0.3:  # A neighbour, about level with its front.
        side, front = rng.choice([-1, 1]), -x + rng.uniform(0, 0.06)
        far = (x, side * (y + rng.uniform(0.1, 0.6)), z * rng.uniform(0.6, 1.3))
        solids.append(slab((front, side * (y + 0.03), 0), far, _paint(rng)))
    for _ in range(rng.integers(6)):
        if not small and rng.random() < 0.4:
            foot = np.array([rng.uniform(-x + 0.1, x), rng.uniform(-y, y), z])
        elif support < 0.8:
            aside = rng.choice([-1, 1]) * (y + rng.uniform(0.15, 0.45))
            foot = np.array([rng.uniform(-x - 0.15, x + 0.1), aside, 0])
        else:
            continue
        place = Pose.from_xyz_rpy(foot, (0, 0, rng.uniform(0, 2 * np.pi)))
        solids += [solid.moved(place) for solid in _clutter(rng)]
    return replace(piece, solids=(*piece.solids, *solids))


def far_view(piece: Furniture, rng: Generator, whole: bool) -> Pose:
    """From the front, 0.6 to 1.5 m away. If not of the `whole`, it may be closer and askew."""
    x, y, z = piece.size
    lidded = any(part.name == "lid" for part in piece.parts)
    up = np.radians(rng.uniform(25, 60) if lidded else rng.uniform(0, 45))
    aside = np.radians(rng.uniform(-45, 45) if whole else rng.uniform(-62, 62))
    target = np.array([0 if lidded else -x / 2, 0, z * (0.9 if lidded else 0.5)])
    distance = np.clip(max(1.1 * y, 1.45 * z) + rng.uniform(0.2, 0.5), 0.6, 1.5)
    if not whole:
        target += rng.uniform(-1, 1, 3) * (0, max(0.35 * y, 0.2), max(0.3 * z, 0.08))
        distance = rng.uniform(0.5, 1.2)
    way = np.array([-np.cos(up) * np.cos(aside), np.cos(up) * np.sin(aside), np.sin(up)])
    return looking_at(target + distance * way, target)


def near_view(point: Array, approach: Array, distance: float = ZOOM) -> Pose:
    """Along `approach`, but never from below, where a table or the floor would be."""
    way = np.array([approach[0] + 1e-3, approach[1], min(approach[2], 0.0)])
    return looking_at(point - distance * way / np.linalg.norm(way), point)


def _on_stilts(handle: Handle, further: float) -> Handle:
    """The handle, further from its panel."""
    grip, radius = handle.grip, max(0.35 * handle.thickness, 0.004)
    heights = np.concatenate([grip.inverse().apply(s.mesh().vertices)[:, 2] for s in handle.solids])
    posts = [
        rod("cylinder", grip.apply([(x, 0, heights.min()), (x, 0, further)]), radius, (90, 90, 90))
        for x in sorted({-handle.length / 2, handle.length / 2})
    ]
    moved = handle.moved(Pose().shifted(further * grip.rotation[:, 2]))
    rails = [s for s in moved.solids if moved.grip.inverse().apply(s.pose.position)[2] > -0.004]
    return replace(moved, solids=(*rails, *posts))


def _clutter(rng: Generator) -> list[Solid]:
    """A box, a ball, a can, a bottle, a mug or a stand, on z = 0."""
    kind, colour = rng.integers(7), _paint(rng)
    radius, height = rng.uniform((0.02, 0.05), (0.055, 0.2))
    if kind < 2:
        x, y, z = rng.uniform(0.012, (0.1, 0.06, 0.25))
        return [slab((-x, -y, 0), (x, y, z), colour)]
    if kind == 2:
        return [Solid("ellipsoid", np.full(3, radius), Pose().shifted((0, 0, radius)), colour)]
    fittings: dict[int, list[list[tuple[float, float, float]]]] = {
        4: [[(0, 0, height), (0, 0, height + 0.06)]],
        5: [
            [(radius, 0, 0.8 * height), (radius + 0.03, 0, height / 2)],
            [(radius + 0.03, 0, height / 2), (radius, 0, 0.2 * height)],
        ],
        6: [[(0, 0, 0), (0, 0, 0.3)], [(0, 0, 0.2), (0.08, 0, 0.25)]],
    }
    lines = fittings.get(int(kind), [])
    body = rod("cylinder", [(0, 0, 0), (0, 0, 0.015 if kind == 6 else height)], radius, colour)
    return [body, *(rod("capsule", ends, radius / 4, colour) for ends in lines)]


def _paint(rng: Generator) -> Rgb:
    red, green, blue = rng.integers(50, 235) + rng.integers(-20, 20, 3)
    return int(red), int(green), int(blue)
