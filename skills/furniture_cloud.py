"""What the planner knows of furniture: one cloud, which each scan brings up to date."""

from typing import TYPE_CHECKING

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.cloud import SEEN_AT, Cloud, View
from sapwood.skills.api import Scan, World, offload
from sapwood.skills.looking_out import SURROUNDINGS as APPROACH
from sapwood.skills.sensing import FAR_PADDING

if TYPE_CHECKING:
    from sapwood.perception.articulation.faces import Face

FURNITURE = f"what was{SEEN_AT}the furniture"
"""The name, in the planner's world, of all that these scans have shown."""
SIDES = f"the sides behind what was{SEEN_AT}the front"
SUPPOSED_DEPTH, SUPPOSED_WALL = 0.45, 0.015
"""In metres, for a piece of furniture of which only the front has been seen."""
EDGEWISE = f"what may hide behind a thin edge{SEEN_AT}the furniture"
SPACING = 0.01
"""Metres between its points."""
NEARBY = 1.15
"""Metres from the arm's base within which what a scan has not shown matters."""
SURROUNDINGS = 1.7
"""Metres from the arm's base beyond which nothing is kept."""


async def view_in(world: World, scan: Scan) -> View:
    """A scan taken just now, with those of its points that are neither robot nor obstacle."""
    from sapwood.perception.segmentation import view_of

    robot = world.robot_mask(scan.stamp), world.robot_mask(scan.stamp, FAR_PADDING)
    on_obstacle = world.obstacle_mask()

    def cleaned() -> Cloud:
        cloud = view_of(scan, *robot).cloud
        return cloud[~on_obstacle(cloud.points)]

    return View(scan, await offload(cleaned, latency=0.02))


async def take_in(world: World, scan: Scan, base: Array) -> View:
    """Put what a scan shows into the planner's world, and take out what it shows to be gone."""
    from sapwood.perception.articulation.evidence import behind_slivers
    from sapwood.perception.depth import seen_through
    from sapwood.perception.solids import thinned

    view, shapes = await view_in(world, scan), world.sensed

    def updated() -> dict[str, Array]:
        kept = {name: old[~seen_through(old, [scan], 0.03)] for name, old in shapes.items()}
        if APPROACH in kept:  # It is coarse, and this scan shows the same things better.
            kept[APPROACH] = kept[APPROACH][~seen_through(kept[APPROACH], [scan], -0.06)]
        old, new = shapes.get(FURNITURE, np.zeros((0, 3))), view.cloud.points
        new, old = _within(SURROUNDINGS, base, new), old[~seen_through(old, [scan], -0.015)]
        kept[FURNITURE] = known = thinned(np.r_[new, old], SPACING)
        hiding = _within(NEARBY, base, behind_slivers(_within(NEARBY, base, new), known, scan))
        kept[EDGEWISE] = thinned(np.r_[kept.get(EDGEWISE, new[:0]), hiding], 2 * SPACING)
        return kept

    for name, points in (await offload(updated, latency=0.02)).items():
        world.put(name, points)
    return view


def suppose_sides(world: World, front: "Face") -> None:
    """Keep the arm out of the unseen furniture behind a shut front, until a scan shows more."""
    world.put(SIDES, front.walls(SUPPOSED_DEPTH, SUPPOSED_WALL))


def explain_slivers(world: World, face: "Face") -> None:
    """Forget what was supposed where a door has since been seen, so that the arm can follow it."""
    if len(points := world.sensed.get(EDGEWISE, np.zeros((0, 3)))):
        own = face.footprint(points, 0.06) & (np.abs(face.local(points)[:, 2]) < 0.15)
        world.put(EDGEWISE, points[~own])


def remembered(world: World) -> Array:
    return world.sensed.get(FURNITURE, np.zeros((0, 3)))


def _within(distance: float, centre: Array, points: Array) -> Array:
    return np.asarray(points[np.linalg.norm(points - centre, axis=1) < distance])
