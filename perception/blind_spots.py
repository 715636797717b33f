"""The places on a table that no image has shown, and the views that would show most of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sapwood.core.geometry import Array, Pose, rotation_from_rpy
from sapwood.perception.cloud import Container, Mask, PointTest, Seen, SensedObject, View
from sapwood.perception.depth import hidden, past_the_hand, seen_through, well_in_view
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.solids import inset_in

GRID = 0.015
"""Metres between spots. A part needs a patch of two by two to hide in."""
PROBE = 0.01
"""Metres above the table to which a spot must have been seen."""
LEVELS = (0.035, 0.065, 0.095, 0.15, 0.25)
"""Metres above the table at which a line of sight is tested against what is known to be there."""
SAME_SIGHT = math.radians(20)
"""A spot that was hidden from one direction is taken to be hidden from those within this angle."""
MOST_SPOTS = 150
"""So many stand for the rest in choosing a view."""
FRAMED = 0.44
"""How far from the image's middle a spot may be, as a share of its side."""
BEARINGS = np.radians(np.arange(-180, 180, 30))
RADII, HEIGHTS = np.array([0.2, 0.4, 0.6, 0.8]), np.array([0.82, 0.68, 0.48])
"""Of a camera from the base: shares of the arm's length, and of the range to which it sees."""
LOWEST = 0.5
"""Metres above the table at which a camera keeps the hand over what may stand there unseen."""
TILTS = np.radians([-20, 0, 20, 40])
"""From straight down, away from the base."""
SWING = math.radians(120)
"""A view that is so far round the base must show twice as much to be chosen."""
SAME_SIDE, LEAST_TILT = math.radians(35), math.radians(25)
"""A view is from a side if it looks within the first angle of that heading, and is this slanted."""
CLOSE_BY = 0.62
"""Metres within which it shows a thing's shape."""
OVER = 0.04
"""Metres over a thing that it must show to be empty, since a thin top may have been missed."""


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """A grid of spots round an arm's base."""

    spots: Array
    """Rows by columns of points on the surface."""
    free: Mask
    """Which of them a part could lie on."""
    beneath: Mask
    """Which of them a camera may go over."""
    filled: Mask
    """For each of `LEVELS`, which of them have something known over them."""

    def cells_of(self, points: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        cells = np.rint((points[..., :2] - self.spots[0, 0, :2]) / GRID).astype(np.intp)
        rows, columns = np.moveaxis(cells.clip(0, len(self.spots) - 1), -1, 0)
        return rows, columns


def table_round(
    base: Array, reach: float, seen: Seen, masks: Sequence[PointTest], wanted: PointTest | None
) -> Table:
    """`masks` find the cell's obstacles, and the robot.

    If the surface is none of those obstacles, its extent is unknown, and it is taken to be all
    that lies ahead, where the first image looks.
    """
    steps = np.arange(-reach, reach, GRID)
    spots = np.stack(
        [*np.meshgrid(*(steps + base[:2, None]), indexing="ij"), steps * steps[:, None]], -1
    )
    spots[..., 2] = seen.surface.under(spots)
    free = np.linalg.norm(spots - base, axis=-1) < reach
    declared = ndimage.binary_erosion(masks[0](spots - (0, 0, PROBE)), np.ones((3, 3), bool))
    camera = seen.views[0].scan.world_from_camera
    ahead = camera.apply((0, 0, camera.z - seen.surface.level)) - base
    free &= declared if declared.any() else (spots - base)[..., :2] @ ahead[:2] > 0

    beneath = free.copy()
    points, filled = spots[free], np.zeros((len(LEVELS), *free.shape), bool)
    tops = np.zeros(len(points))
    for thing in (*seen.containers, *seen.objects, *seen.glimpsed):
        under = inset_in(thing, points) > -GRID / 3
        tops[under] = np.maximum(tops[under], thing.height if isinstance(thing, Container) else 0.0)
        tops[under] += PROBE
    for level, height in zip(filled, LEVELS, strict=True):
        raised = points + np.array([0, 0, height])
        level[free] = np.any([tops > height, *(mask(raised) for mask in masks)], axis=0)
    free[free] = (tops == 0) & (wanted(points + np.array([0, 0, PROBE])) if wanted else True)
    return Table(spots, free & ~filled[0], beneath, filled)


def near_things(
    table: Table, things: Sequence[SensedObject], base: Array, distance: float
) -> Table:
    """Only the part that the arm passes over as it goes round the things that were found."""
    centres = np.array([thing.centre for thing in things])[:, :2]
    plan = table.spots[table.free][:, :2]
    near = np.linalg.norm(plan[:, None] - centres, axis=2).min(axis=1) < distance
    furthest = np.linalg.norm(centres - base[:2], axis=1).max()
    free = table.free.copy()
    free[table.free] = near & (np.linalg.norm(plan - base[:2], axis=1) < furthest + distance / 5)
    return replace(table, free=free)


def blind_spots(table: Table, scans: Sequence[Scan], sight: float) -> Array:
    """The spots on which a part could lie unseen. Images count to a range of `sight` metres."""
    blind = table.free.copy()
    for scan in scans:
        probes = table.spots[blind] + (0, 0, PROBE)
        blind[blind] = ~(_covered(probes, scan, sight) & seen_through(probes, [scan], -PROBE / 2))
    return np.asarray(table.spots[ndimage.binary_opening(blind, np.ones((2, 2), bool))])


def views_of(
    blind: Array,
    table: Table,
    scans: Sequence[Scan],
    lens: Intrinsics,
    downward: Pose,
    base: Array,
    lengths: tuple[float, float],
) -> list[Pose]:
    """Poses of the camera, over the table, that would show some blind spots, best first.

    Args:
        downward: The camera as it would be if it looked straight down from where it is.
        lengths: The arm's, and the range to which the camera sees a small part.
    """
    blind = blind[:: 1 + len(blind) // MOST_SPOTS] + np.array([0, 0, PROBE])
    swings, eyes, rotations = _candidates(downward, base, float(blind[0, 2]), *lengths)
    rays = eyes[:, None] - blind
    local = -rays @ rotations
    x, y, z = np.moveaxis(local, -1, 0)
    ranges = np.sqrt(x * x + y * y + z * z)
    shown = (ranges < 0.97 * lengths[1]) & (np.abs(x) * lens.fx < FRAMED * lens.width * z)
    shown &= np.abs(y) * lens.fy < FRAMED * lens.height * z
    shown &= table.beneath[table.cells_of(eyes)][:, None]

    view, spot = np.nonzero(shown)
    ways = rays[view, spot] / ranges[view, spot, None]
    clear = past_the_hand(local[view, spot], scans)
    for filled, height in zip(table.filled, LEVELS, strict=True):
        clear &= ~filled[table.cells_of(blind[spot] + ways * (height - PROBE) / ways[:, 2:])]
    for scan in scans:
        tried = scan.world_from_camera.position - blind
        tried /= np.linalg.norm(tried, axis=1, keepdims=True)
        alike = np.einsum("ij,ij->i", ways, tried[spot]) > math.cos(SAME_SIGHT)
        clear &= ~(alike & _covered(blind, scan, lengths[1])[spot])
        clear &= np.linalg.norm(eyes - scan.world_from_camera.position, axis=1)[view] > GRID
    merits = np.bincount(view[clear], minlength=len(eyes)) / (1 + swings / SWING)
    return [Pose(eyes[k], rotations[k]) for k in np.argsort(-merits, kind="stable") if merits[k]]


def shown_from(thing: SensedObject, heading: float, views: Sequence[View]) -> bool:
    """Whether a view along about that heading has all of a thing, with nothing in front of it."""
    points = thing.cloud.points[:: 1 + len(thing.cloud) // MOST_SPOTS]
    framed = np.concatenate([points, points + np.array([0, 0, 2 * OVER])])
    for view in views:
        x, y, z = way = thing.centre - view.scan.world_from_camera.position
        if (
            math.hypot(*way) < CLOSE_BY
            and abs(math.remainder(math.atan2(y, x) - heading, math.tau)) < SAME_SIDE
            and math.atan2(math.hypot(x, y), -z) > LEAST_TILT
            and well_in_view(framed, [view.scan]).all()
            and not hidden(points, [view.scan], math.hypot(*thing.size)).any()
        ):
            higher = view.cloud.points[:, 2] > thing.centre[2] + thing.height / 2 + OVER
            if not (inset_in(thing, view.cloud.points[higher]) > -OVER).any():
                return True
    return False


def _covered(points: Array, scan: Scan, sight: float) -> Mask:
    near = np.linalg.norm(points - scan.world_from_camera.position, axis=1) < sight
    return np.asarray(near & well_in_view(points, [scan]))


def _candidates(
    downward: Pose, base: Array, level: float, length: float, sight: float
) -> tuple[Array, Array, Array]:
    """The swing, place and rotation of each. It turns with the arm, so the wrist stays as it is."""
    x, y, _ = downward.position - base
    now = math.atan2(y, x)
    upright = rotation_from_rpy((0, 0, -now)) @ downward.rotation
    turns = np.array([rotation_from_rpy((0, -t, b)) @ upright for b in BEARINGS for t in TILTS])
    grid = np.meshgrid(BEARINGS, TILTS, length * RADII, HEIGHTS, indexing="ij")
    bearings, _, radii, heights = (values.ravel() for values in grid)
    x, y = base[0] + radii * np.cos(bearings), base[1] + radii * np.sin(bearings)
    heights = np.maximum(heights * min(sight, 1.1 * length), min(LOWEST, 0.6 * length))
    eyes = np.column_stack([x, y, level + heights])
    swings = np.abs((bearings - now + math.pi) % math.tau - math.pi)
    return swings, eyes, turns.repeat(len(RADII) * len(HEIGHTS), axis=0)
