"""Tells a goal cloud that cannot be of a body from one that may be."""

import math
from collections.abc import Callable

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array
from sapwood.perception.servoing.body import ShapeGoal, SoftBody
from sapwood.perception.servoing.matching import CloudGoal, neighbours, thinned

FEWEST_POINTS = 100
MOST_POINTS = 30_000
"""Of a larger cloud, this many are taken at random."""
UNITS = {1000.0: "millimetres", 100.0: "centimetres", 39.37: "inches"}
SPAN_RATIOS = (0.5, 2.0)
"""The least and most that a deformation does to a body's extent along its longest axis, which in
a square body may turn from a side to a diagonal."""
AREA_RATIOS = (0.45, 2.0)
"""Likewise to the area that the cameras see."""
DOUBTFUL = 0.002
"""Metres that a fit leaves, from which the goal's size is put to the test."""
SMALLER = 0.88
"""The largest size, as a share of the body's, that a goal is tried as."""
BETTER = 0.85
"""The share of a misfit that must be beaten to show another size."""
FURTHEST = 0.5
"""The gap between a body and its goal, as a share of the body's length."""
PATCH = 0.015
"""Metres along the side of the cubes that are counted to measure an area."""
STRAY = 4.0
"""Points this many times further from their neighbours than is usual are not of the surface."""


def cloud_goal(points: Array, body: SoftBody, name: str) -> CloudGoal:
    """Fails with `empty_goal`, `goal_units`, `goal_far` or `goal_mismatch`."""
    if len(points) < FEWEST_POINTS:
        reason = f"the goal {name} is all but empty: it has {len(points)} of {FEWEST_POINTS} points"
        raise Failure(reason, code="empty_goal")
    if len(points) > MOST_POINTS:
        points = points[np.random.default_rng(0).choice(len(points), MOST_POINTS, replace=False)]
    span, own = _span(points), _span(body.points)
    factor = min(UNITS, key=lambda factor: abs(span / own / factor - 1))
    if 0.35 < span / own / factor < 3:
        reason = f"the goal {name} is {span:.0f} long, so it seems to be in {UNITS[factor]}"
        raise Failure(f"{reason}. Save it in metres", code="goal_units")
    mismatch = f"the goal {name} is of another object than {body}"
    if not SPAN_RATIOS[0] < span / own < SPAN_RATIOS[1]:
        reason = f"{mismatch}: it is {100 * span:.0f} cm across, not {100 * own:.0f}"
        raise Failure(reason, code="goal_mismatch")
    points = _without_strays(points)
    gap = float(np.quantile(neighbours(thinned(points), body.points)[0], 0.02))
    if gap > FURTHEST * own:
        reason = f"the goal {name} is far from {body}: {100 * gap:.0f} cm away"
        raise Failure(f"{reason}. It must be in the cell's world frame", code="goal_far")
    goal = CloudGoal(points, body.eyes)
    ratio = _area_ratio(goal, body)
    if not AREA_RATIOS[0] < ratio < AREA_RATIOS[1]:
        raise Failure(f"{mismatch}: it has {ratio:.1f} times the area", code="goal_mismatch")
    return goal


def require_same_size(
    goal: ShapeGoal, body: SoftBody, misfit: float, fit: Callable[[ShapeGoal], float]
) -> None:
    """Fails with `goal_mismatch` if a cloud is of a smaller object than the body.

    By its area alone, that looks like a partial view. But once it is enlarged the model meets it
    better, and a partial view worse. `misfit` is what `fit` gave for the goal as it is.
    """
    if not isinstance(goal, CloudGoal) or misfit < DOUBTFUL:
        return
    size = min(math.sqrt(_area_ratio(goal, body)), SMALLER)
    held = body.lattice.nodes[body.lattice.pinned]
    anchor = (held if len(held) else goal.points).mean(axis=0)
    anchor[2] = body.surface.under(anchor)
    if fit(CloudGoal(anchor + (goal.raw - anchor) / size, goal.eyes)) < BETTER * misfit:
        reason = f"the goal is of another object than {body}: one about {size:.0%} of its size"
        raise Failure(reason, code="goal_mismatch")


def _area_ratio(goal: CloudGoal, body: SoftBody) -> float:
    """Cubes are counted along the body's axes and at several offsets, since a level face that
    lies between two layers of them counts twice."""
    body_from_world = body.lattice.world_from_body.inverse()

    def area(points: Array) -> int:
        cubes = body_from_world.apply(points) / PATCH
        return sum(
            len(np.unique(np.floor(cubes + k / 5) @ (1 << 32, 1 << 16, 1))) for k in range(5)
        )

    return area(goal.points) / area(body.skin.points[body.skin.seen])


def _span(points: Array) -> float:
    """Along the cloud's longest axis, with no regard to a few strays."""
    middle = np.median(points, axis=0)
    radii = np.linalg.norm(points - middle, axis=1)
    points = points[radii <= 3 * np.quantile(radii, 0.8)] - middle
    along = points @ np.linalg.eigh(points.T @ points)[1][:, 2]
    return float(np.ptp(np.quantile(along, (0.005, 0.995))))


def _without_strays(points: Array) -> Array:
    gaps = neighbours(points, points, 8)[0][:, -1]
    return np.asarray(points[gaps <= max(STRAY * float(np.median(gaps)), 0.01)])
