"""Finds room in a container for a held object, and for the hand around it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotation_from_rpy, rotvec_from_rotation
from sapwood.perception.cloud import Container, PointTest
from sapwood.perception.hand import Hand
from sapwood.perception.solids import highest, inset_in

CELL = 0.01
"""Metres across a cell of the height map, which is also the room left around the object."""
PLACES_ACROSS = 13
"""How many places are tried along each side."""
MAX_DROP = 0.04
"""Metres that an object may fall where the walls keep the hand from going lower."""
MAX_LOWERING = 0.5
"""Metres under a pose within which there must be something to stand on."""
CORRIDOR = 0.15
"""Metres to either side of the straight way that a carried load may pass over."""
YAW_STEP = math.radians(45)

# A placement costs the height at which the object rests, in metres, and these.
DROP_COST = 2.0
"""For each metre that it falls."""
CROWDING_COST = 0.2
"""For each metre of height that it would meet if it were two cells out of place."""
OFF_CENTRE_COST = 0.05
"""For each metre from the middle, where a camera sees best."""
TURN_COST = 0.004
"""For each radian that the tool turns."""


@dataclass(frozen=True, slots=True, eq=False)
class Placement:
    world_from_tool: Pose
    """Where the tool is expected to be when the object touches down."""
    rise: float
    """How far above that the object is clear of the rim and the contents."""
    cost: float = 0.0


def _turns(held_as: Array, yaw: float) -> list[Array]:
    """Rotations of the tool about z that square it with the walls, as held and pointing down."""
    squared = math.atan2(held_as[1, 1], held_as[0, 1])
    yaws = [0.0, *(yaw - squared + np.arange(0, math.tau - 1e-6, YAW_STEP))]
    turns = [rotation_from_rpy((0, 0, angle)) @ held_as for angle in yaws]
    if held_as[2, 2] > -0.95:
        turns += [rotation_from_rpy((math.pi, 0, yaw + step * math.pi / 2)) for step in range(4)]
    return turns


def _underside(points: Array) -> Array:
    return highest(points * (1, 1, -1), CELL) * (1, 1, -1)


def _resting_heights(ground: Array, places: Array, underside: Array) -> Array:
    """How low the tool can go at each place (a cell of `ground`) before these points touch."""
    cells = np.floor(underside[:, :2] / CELL + 0.5).astype(int)
    rows = (places[:, :1] + cells[:, 0]).clip(0, ground.shape[0] - 1)
    columns = (places[:, 1:] + cells[:, 1]).clip(0, ground.shape[1] - 1)
    heights: Array = (ground[rows, columns] - underside[:, 2]).max(axis=1)
    return heights


def find_placements(
    container: Container, filled: Array, held: Array, held_as: Array, hand: Hand, opening: float
) -> list[Placement]:
    """The best place for each way of turning the tool, best first.

    Args:
        container: Where the object goes.
        filled: Points on everything nearby, the container's walls and contents among them.
        held: Points on the object, in the tool's frame.
        held_as: The tool's rotation when it took the object.
        hand: The gripper's shape.
        opening: How far apart the fingers will be when they have let go.
    """
    frame = container.pose
    reach = np.ceil((container.size[:2] / 2 + 0.12) / CELL).astype(int)
    local = frame.inverse().apply(filled)
    cells = np.floor(local[:, :2] / CELL + 0.5).astype(int) + reach
    near = ((cells >= 0) & (cells <= 2 * reach)).all(axis=1)
    floor = container.floor - container.height / 2
    bare = np.full(2 * reach + 1, floor)
    np.maximum.at(bare, tuple(cells[near].T), local[near, 2])
    ground, crowded = maximum_filter(bare, 3), maximum_filter(bare, 7)
    plan = CELL * (np.indices(bare.shape).reshape(2, -1).T - reach)
    outside = inset_in(container, frame.apply(np.pad(plan, ((0, 0), (0, 1))))) < 0
    walled = np.where(outside.reshape(bare.shape), np.maximum(ground, container.height / 2), ground)
    room = container.size[:2] / 2 - container.wall
    hand_points = hand.points(opening, CELL)

    placements = []
    for rotation in _turns(held_as, container.yaw):
        turned = frame.rotation.T @ rotation
        part, fingers = _underside(held @ turned.T), _underside(hand_points @ turned.T)
        low, high = -room - part[:, :2].min(axis=0), room - part[:, :2].max(axis=0)
        if (low > high).any():
            continue
        grid = np.stack(np.meshgrid(*np.linspace(low, high, PLACES_ACROSS).T), -1).reshape(-1, 2)
        spots = np.unique(np.rint(grid / CELL).astype(int), axis=0)
        rests = _resting_heights(walled, spots + reach, part)
        stops = np.maximum(rests, _resting_heights(ground, spots + reach, fingers))
        squeezed = _resting_heights(crowded, spots + reach, np.concatenate([part, fingers]))
        bottom = part[:, 2].min()
        costs = (
            rests + bottom - floor
            + DROP_COST * (stops - rests)
            + CROWDING_COST * (squeezed - stops)
            + OFF_CENTRE_COST * np.linalg.norm(spots * CELL - (low + high) / 2, axis=1)
            + TURN_COST * np.linalg.norm(rotvec_from_rotation(held_as.T @ rotation))
        )  # fmt: skip
        costs[(stops - rests > MAX_DROP) | (rests + bottom > container.height / 2 - CELL)] = np.inf
        best = int(costs.argmin())
        if np.isfinite(costs[best]):
            position = frame.apply([*spots[best] * CELL, stops[best]])
            rise = bare.max() - min(bottom, fingers[:, 2].min()) - stops[best]
            placements.append(Placement(Pose(position, rotation), rise, costs[best]))
    return sorted(placements, key=lambda placement: placement.cost)


def placement_under(pose: Pose, solid: Array, filled: Array, on_obstacle: PointTest) -> Placement:
    """Where the hand and its load come to rest when they go straight down through a tool pose.

    `solid` has points on both, in the tool's frame. Fails if there is nothing to stand on.
    """
    underside = _underside(pose.apply(solid))
    corner = underside[:, :2].min(axis=0) - 2 * CELL
    own, cells = (((points[:, :2] - corner) // CELL).astype(int) for points in (underside, filled))
    ground = np.full(own.max(axis=0) + 3, -np.inf)
    under = ((cells >= 0) & (cells < ground.shape)).all(axis=1)
    np.maximum.at(ground, tuple(cells[under].T), filled[under, 2])
    fall = float((underside[:, 2] - maximum_filter(ground, 3)[tuple(own.T)]).min())
    for depth in np.arange(min(0, underside[:, 2].min() - pose.z), min(fall, MAX_LOWERING), CELL):
        if on_obstacle(underside - (0, 0, depth)).any():
            fall = float(depth) - CELL / 2
            break
    if fall > MAX_LOWERING:
        raise Failure(f"nothing is known under {pose} to put the object on", code="no_contact")
    return Placement(pose.shifted((0, 0, -fall)), rise=max(fall, 0.0))


def highest_between(points: Array, start: Array, end: Array) -> float:
    """The z of the highest point that a load passes near on its way from `start` to `end`."""
    way, offsets = (end - start)[:2], points[:, :2] - start[:2]
    along = (offsets @ way / (way @ way + 1e-12)).clip(0, 1)
    near = np.linalg.norm(offsets - np.outer(along, way), axis=1) < CORRIDOR
    return float(points[near, 2].max(initial=-np.inf))
