"""Mugs, racks, bowls, bottles and open boxes at life size, drawn with wide variety.

Each stands on z = 0 about the z axis, with its handle, peg or long side along +x. Sizes are in
metres and radians, and those left out are drawn. Giving one does not change the other draws.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array
from sapwood.perception.mesh import join_meshes
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.shapes.sweeps import circle, lathe, loft, rod

SIDES = 36
"""Facets round a turned surface."""
SECTORS = 12
"""Convex parts round a hollow wall."""


def mug(
    rng: Generator,
    *,
    radius: float | None = None,
    height: float | None = None,
    wall: float | None = None,
    handle_gap: float | None = None,
) -> Shape:
    """A straight, tapered or bellied mug. `handle_gap` is the room between wall and handle."""
    radius = _draw(rng, radius, 0.034, 0.053)
    height = _draw(rng, height, 0.068, 0.138)
    wall = _draw(rng, wall, 0.0028, 0.0065)
    handle_gap = _draw(rng, handle_gap, 0.018, 0.036)
    taper = min(rng.uniform(0.62, 1.25), 1.08)
    belly = rng.uniform(-0.07, 0.2) * (rng.random() < 0.6)
    heel = rng.uniform(0.02, 0.2)
    t = np.array([0, 0.03, 0.08, 0.16, 0.27, 0.38, 0.5, 0.62, 0.75, 0.88, 1])
    radii = taper + (1 - taper) * t + belly * np.sin(np.pi * t**0.8) - heel * np.exp(-t / 0.05)
    outside = np.column_stack([radius * radii / radii.max(), height * t])
    body = _vessel(outside, wall, rng.uniform(0.004, 0.009), bands=(0, 4, 10))

    span = max(height * rng.uniform(0.45, 0.72), min(0.044, 0.66 * height))
    middle = rng.uniform(0.13 * height + span / 2, 0.91 * height - span / 2)
    thick, wide = rng.uniform(0.0025, 0.0045), rng.uniform(0.0045, 0.0085)
    power, ear = 2 / rng.uniform(1.9, 4.5), rng.uniform(-0.1, 0.35)
    angle = np.linspace(-np.pi / 2, np.pi / 2, 400)
    out, up = np.cos(angle) ** power, np.sign(angle) * np.abs(np.sin(angle)) ** power
    out *= 1 + ear * up
    z = middle + span / 2 * up
    ends = np.interp(z[[0, -1]], outside[:, 1], outside[:, 0]) - wall / 2
    root = np.interp(z, z[[0, -1]], ends)
    reach = np.interp(middle, outside[:, 1], outside[:, 0]) + handle_gap + thick - ends.mean()
    path = _evenly(np.column_stack([root + reach * out / out.max(), 0 * z, z]), 22)
    across = np.gradient(path, axis=0)[:, ::-1] * [1, 0, -1]
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    section = circle(10)
    rings = path[:, None] + thick * section[:, :1] * across[:, None]
    rings[..., 1] = wide * section[:, 1]
    for ring in (rings[0], rings[-1]):
        mid_wall = np.interp(ring[:, 2], outside[:, 1], outside[:, 0]) - wall / 2
        ring[:, 0] = np.sqrt(mid_wall**2 - ring[:, 1] ** 2)
    links = [rings[i : i + 4].reshape(-1, 3) for i in range(0, 21, 3)]
    return Shape(join_meshes([body.mesh, loft(rings)]), (*body.convex_parts, *links))


def rack(
    rng: Generator,
    *,
    peg_height: float | None = None,
    peg_length: float | None = None,
    peg_slope: float | None = None,
    peg_radius: float | None = None,
) -> Shape:
    """A post on a round foot, with one peg that slopes upwards."""
    peg_height = _draw(rng, peg_height, 0.19, 0.29)
    peg_length = _draw(rng, peg_length, 0.11, 0.16)
    peg_slope = _draw(rng, peg_slope, np.radians(20), np.radians(45))
    peg_radius = _draw(rng, peg_radius, 0.004, 0.006)
    foot, thickness = rng.uniform(0.055, 0.085), rng.uniform(0.012, 0.024)
    post, top = rng.uniform(0.008, 0.013), peg_height + rng.uniform(0.03, 0.09)
    root = np.array([0, 0, peg_height])
    tip = root + peg_length * np.array([np.cos(peg_slope), 0, np.sin(peg_slope)])
    peg = rod(root, tip, peg_radius, sides=12)
    turned = np.array([[foot, 0], [foot, thickness], [post, thickness], [post, top]])
    parts = (lathe(turned[:2], 24).vertices, lathe(turned[2:], 12).vertices, peg.vertices)
    return Shape(join_meshes([lathe(turned, 24), peg]), parts)


def bowl(
    rng: Generator,
    *,
    radius: float | None = None,
    height: float | None = None,
    wall: float | None = None,
) -> Shape:
    """A conical, round or steep bowl, some with a flared lip."""
    radius = _draw(rng, radius, 0.06, 0.1)
    height = _draw(rng, height, 0.5 * radius, radius)
    wall = _draw(rng, wall, 0.0025, 0.0065)
    base, fullness = rng.uniform(0.3, 0.62), rng.uniform(1.1, 3.2)
    lip = rng.uniform(0, 0.1) * (rng.random() < 0.5)
    t = np.array([0, 0.04, 0.1, 0.18, 0.28, 0.4, 0.53, 0.66, 0.79, 0.9, 1])
    radii = base + (1 - base) * (0.2 * t + 0.8 * (1 - (1 - t) ** fullness)) + lip * t**8
    outside = np.column_stack([radius * radii / radii.max(), height * t])
    return _vessel(outside, wall, wall * rng.uniform(1, 1.5), bands=(0, 4, 7, 10))


def bottle(
    rng: Generator,
    *,
    radius: float | None = None,
    height: float | None = None,
    oval: float | None = None,
) -> Shape:
    """A capped bottle: shouldered or sloping, some waisted. `oval` is its depth over its width."""
    flat, squash = rng.random() < 0.3, rng.uniform(0.55, 0.85)
    oval = oval or (squash if flat else 1.0)
    radius = _draw(rng, radius, 0.025 / oval**0.7, 0.039 / oval**0.6)
    height = _draw(rng, height, 0.13, 0.26)
    neck = min(rng.uniform(0.011, 0.021), 0.75 * radius * oval)
    shoulder = rng.uniform(0.48, 0.78)
    collar = rng.uniform(shoulder + 0.1, 0.92)
    waist, where = rng.uniform(0, 0.18) * (rng.random() < 0.5), rng.uniform(0.4, 0.7)
    taper, bulge = rng.uniform(-0.06, 0.1), rng.uniform(0.8, 2.0)
    squareness, cap = 2 + rng.uniform(0, 1.5) * (oval < 1), rng.uniform(0.6, 1.25)
    t, s = np.array([0, 0.03, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1]), np.linspace(0, 1, 7)[1:]
    body = 1 - taper * t - waist * np.exp(-(((t - where) / 0.2) ** 2)) - 0.13 * np.exp(-t / 0.02)
    body *= radius / body.max()
    narrowed = (1 - np.cos(np.pi * s**bulge)) / 2
    radii = np.r_[body, body[-1] + (neck - body[-1]) * narrowed, neck * max(cap, 1), neck * cap]
    z = height * np.r_[shoulder * t, shoulder + (collar - shoulder) * s, 0.5 + collar / 2, 1]
    rounded = np.r_[0 * t, narrowed, 1, 1][:, None, None]
    disc = circle(SIDES)
    box = disc / np.linalg.norm(disc, ord=squareness, axis=1, keepdims=True) * [1, oval]
    xy = radii[:, None, None] * (rounded * disc + (1 - rounded) * box)
    rings = np.dstack([xy, np.repeat(z[:, None], SIDES, axis=1)])
    bands = ((0, 5), (5, 11), (11, 14), (14, 16))
    return Shape(loft(rings), tuple(rings[a : b + 1, ::2].reshape(-1, 3) for a, b in bands))


def open_box(
    rng: Generator,
    *,
    length: float | None = None,
    width: float | None = None,
    height: float | None = None,
    wall: float | None = None,
) -> Shape:
    """A box with no lid, some with walls that lean outwards. Sizes are those of the rim."""
    length = _draw(rng, length, 0.15, 0.28)
    width = _draw(rng, width, 0.13, max(0.13, min(length, 0.21)))
    height = _draw(rng, height, 0.05, 0.12)
    wall = _draw(rng, wall, 0.003, 0.009)
    lean = height * rng.uniform(0, 0.12) * (rng.random() < 0.5)
    corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    half, floor = np.array([length, width]) / 2, max(wall, 0.005)
    levels = ((lean, 0), (0, height), (wall, height), (wall + lean * (1 - floor / height), floor))
    rings = np.array([np.c_[corners * (half - inset), [z] * 4] for inset, z in levels])
    walls = [rings[:, [i - 1, i]].reshape(-1, 3) for i in range(4)]
    return Shape(loft(rings), (rings[[0, 3]].reshape(-1, 3), *walls))


def _draw(rng: Generator, given: float | None, low: float, high: float) -> float:
    drawn = rng.uniform(low, high)
    return drawn if given is None else given


def _evenly(path: Array, count: int) -> Array:
    travelled = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    stations = np.linspace(0, travelled[-1], count)
    return np.column_stack([np.interp(stations, travelled, column) for column in path.T])


def _vessel(outside: Array, wall: float, floor: float, bands: tuple[int, ...]) -> Shape:
    """A hollow turned body from its outer (radius, z) profile, cut into parts at `bands`."""
    r, z = outside.T
    inner_z = floor + z * (1 - floor / z[-1])
    slant = np.hypot(1, np.interp(inner_z, z, np.gradient(r, z))).clip(max=2)
    inside = np.column_stack([np.interp(inner_z, z, r) - wall * slant, inner_z])
    mesh = lathe(np.vstack([outside, inside[::-1]]), SIDES)
    outer, inner = mesh.vertices[:-2].reshape(2, -1, SIDES, 3)
    inner = inner[::-1]
    parts = [np.vstack([outer[0], inner[0]])[:: SIDES // SECTORS]]
    for low, high in pairwise(bands):
        for sector in np.arange(SIDES).reshape(SECTORS, -1):
            columns = np.r_[sector, sector[-1] + 1] % SIDES
            skin = outer[low : high + 1, columns].reshape(-1, 3)
            lining = inner[[low, high]][:, columns[[0, -1]]].reshape(-1, 3)
            parts.append(np.vstack([skin, lining]))
    return Shape(mesh, tuple(parts))
