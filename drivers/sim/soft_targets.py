"""Draws a goal shape for a soft object, by deforming it with an action that stays hidden."""

import math
from dataclasses import dataclass

import numpy as np

from sapwood.core.errors import DeviceFault
from sapwood.core.geometry import Array, Pose, rotation_from_rpy
from sapwood.drivers.sim.soft_specs import Shaped
from sapwood.drivers.sim.soft_world import SoftWorld
from sapwood.perception.cloud import Surface
from sapwood.perception.mesh import Mesh
from sapwood.perception.servoing.hands import clearances, pinch_point, plain_pinches

FREE_PART = 0.6
"""The share of the object, furthest from its pinned nodes, in which it is gripped."""
APART = 0.1
"""Metres between two hands, at least, where the object is large enough."""
STRIDE = (0.005, 0.04)
"""Metres and radians that a hidden hand moves in one step."""
DRAWS, REHEARSALS = 400, 20
"""How many actions are drawn, and how many of them simulated, before giving up."""


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    nodes: Array
    gripped: Array
    """Where each hidden hand pinched the object's surface."""


def draw_target(world: SoftWorld, goal: Shaped, rng: np.random.Generator) -> Target:
    """An action is drawn again if real hands would hit the table or each other, or if it turns
    any of the mesh inside out. Raises `ValueError("cause\\nsuggestion")` if none will do."""
    item, flex = world.items[goal.object], world.flexes[goal.object]
    table = Surface(float(item.shape.nodes[:, 2].min()))
    length = float(np.ptp(item.pose.inverse().apply(item.shape.nodes), axis=0).max())
    points = _free_top(flex.shape.surface(flex.nodes), item.shape.nodes[item.pinned], rng)
    apart = min(APART, 0.8 * float(np.linalg.norm(points - points[0], axis=1).max()))
    rehearsals = 0
    for _ in range(DRAWS):
        gripped = points[rng.choice(len(points), goal.hands, replace=False)]
        if goal.hands == 2 and math.dist(*gripped) < apart:
            continue
        starts = plain_pinches([pinch_point(p, table) for p in gripped], rng.uniform(0, np.pi))
        ends = [_moved(start, item.pose.rotation, goal, length, rng) for start in starts]
        if min(clearances(poses, table).min() for poses in (starts, ends)) < 0:
            continue
        if (rehearsals := rehearsals + 1) > REHEARSALS:
            break
        pairs = list(zip(starts, ends, strict=True))
        steps = math.ceil(np.divide([a.distance_to(b) for a, b in pairs], STRIDE).max()) or 1
        route = [[a.part_way_to(b, step / steps) for a, b in pairs] for step in range(steps + 1)]
        try:
            with world.rehearsal():
                if world.pull(goal.object, route) and not flex.inverted:
                    return Target(flex.nodes, gripped)
        except DeviceFault:
            continue
    raise ValueError(
        f"no random action of {goal.hands} hand(s) could be made on '{goal.object}'\n"
        "Make the object larger, or `reach` and `turn` smaller."
    )


def _free_top(surface: Mesh, pins: Array, rng: np.random.Generator) -> Array:
    """Random points of the upper surface that are well away from the pins."""
    points = surface.points_on_top(500, rng)
    if not len(pins):
        return points
    gaps = np.linalg.norm(points[:, None] - pins, axis=2).min(axis=1)
    return np.asarray(points[gaps > (1 - FREE_PART) * gaps.max()])


def _moved(start: Pose, axes: Array, goal: Shaped, length: float, rng: np.random.Generator) -> Pose:
    shift = goal.reach * length * rng.uniform((-1, -1, 0), 1)
    turn = rotation_from_rpy(np.multiply(goal.turn, rng.uniform(-1, 1, 3)))
    return Pose(start.position + axes @ shift, axes @ turn @ axes.T @ start.rotation)
