"""Goals for soft bodies from a plane, a space curve and a cylinder, and the steps they need."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.core.units import Number
from sapwood.drivers.devices.group import Group
from sapwood.perception.servoing.body import ManipulationPoints, ShapeAction, SoftBody
from sapwood.perception.servoing.curve_goal import CurveGoal, curve_goals, free_end
from sapwood.perception.servoing.cylinder_goal import (
    CylinderGoal,
    cylinder_goal,
    laid_over,
    seen_coverage,
)
from sapwood.perception.servoing.cylinders import Cylinder, fit_cylinder, thing_at
from sapwood.perception.servoing.placed_goal import PlacedGoal, require_metres
from sapwood.perception.servoing.plane_goal import PlaneGoal, peeling, plane_goal
from sapwood.skills.api import (
    Angle,
    Arm,
    ArmView,
    Direction,
    Failure,
    GripperView,
    Length,
    Point,
    World,
    offload,
    skill,
)
from sapwood.skills.moving import ToolSpeed
from sapwood.skills.soft_grasping import arms_named, reachable_pinches
from sapwood.skills.soft_sensing import MODELLING
from sapwood.skills.soft_servoing import require_grips

SAME_THING = 0.01
"""Metres within which a point belongs to the same thing as its neighbour."""
LOOKED_FOR = 0.15
"""Metres from where a cylinder is said to be within which it must be seen."""


@skill(loads=MODELLING)
async def goal_from_plane(body: SoftBody, point: Point, normal: Direction) -> PlaneGoal:
    """Make the goal of having all of a clamped sheet past a plane.

    Its error is by how much the worst point falls short of being 12 mm past. Fails with
    `goal_units`, `no_clamp` or `impassable_plane`.

    Args:
        point: On the plane.
        normal: Towards the side where the sheet is to be.
    """
    return plane_goal(body, point, normal)


@skill(loads=[*MODELLING, "scipy.interpolate"])
async def goals_from_curve(
    first: SoftBody, second: SoftBody, curve: Annotated[list[Point], Field(min_length=2)]
) -> list[CurveGoal]:
    """Make a goal for each of two clamped tubes: to lie along a curve, with their ends together.

    Fails with `goal_units`, `not_seen`, `no_clamp`, `goal_far` or `bad_curve`.

    Args:
        curve: Points of the tubes' middle line, from the first one's clamp to the second one's.
    """
    return list(await offload(curve_goals, first, second, np.array(curve), latency=0.01))


@skill(loads=[*MODELLING, "scipy.optimize"])
async def find_cylinder(beside: SoftBody, near: Point) -> Cylinder:
    """Find a rigid cylinder among the things that were seen with a soft body.

    Fails with `goal_units` or `not_seen`.

    Args:
        near: A point within 15 cm of it.
    """
    require_metres(near, beside, "the cylinder")
    return await offload(_cylinder_near, beside.clutter, near, latency=0.03)


@skill(loads=MODELLING)
async def goal_from_cylinder(
    body: SoftBody, cylinder: Cylinder, curl: Annotated[Number, Field(ge=0, le=1)] = 1.0
) -> CylinderGoal:
    """Make the goal of wrapping a loose sheet over and round a level cylinder.

    Fails with `goal_far` or `bad_cylinder`.

    Args:
        curl: From 0, flat over the cylinder, to 1, closed under it.
    """
    return await offload(cylinder_goal, body, cylinder, curl, latency=0.01)


@skill(loads=[*MODELLING, "sapwood.perception.servoing.choosing"])
async def select_pinches(
    arms: Sequence[ArmView], grippers: Sequence[GripperView], goal: PlacedGoal
) -> ManipulationPoints:
    """Choose where to pinch a body for a goal from a plane, a curve or a cylinder.

    Fails with `unreachable`, or with `no_free_hand` if too few arms have an empty gripper.

    Args:
        arms: Of these, the nearest that hold nothing are taken: two for a cylinder, or else one.
    """
    guesses = await offload(goal.pinches, latency=0.01)
    empty = {gripper.mounted_on for gripper in grippers if not gripper.holding}
    free, needed = [arm for arm in arms if arm.name in empty], len(guesses[0])
    if len(free) < needed:
        reason = f"this goal takes {needed} arm(s) with an empty gripper, but there are {len(free)}"
        raise Failure(reason, code="no_free_hand")
    free.sort(key=lambda arm: math.dist(arm.base_pose.position, goal.body.centre))
    return await reachable_pinches(free[:needed], goal.body, guesses, keep_angles=True)


@skill
async def peel_action(
    body: SoftBody, angle: Annotated[Angle, Field(gt=0, le=math.pi / 2)] = 0.45
) -> ShapeAction:
    """Give the action, for `servo_step`, that swings a gripped sheet up about its clamp.

    A sheet that is off the table bends when it is pushed, where a flat one would be crushed.
    """
    require_grips(body)
    return peeling(body, angle)


@skill(loads=MODELLING)
async def lay_over_cylinder(
    arms: Sequence[Arm], body: SoftBody, goal: CylinderGoal, speed: ToolSpeed = 0.2
) -> SoftBody:
    """Lift a sheet that is gripped at both ends, carry it over a cylinder, and lower it there.

    The result is the sheet as it is expected to lie. Follow this with `track_soft_body`.
    """
    if len(body.grips) != 2:
        raise Failure(f"two arms must grip {body}: use `grasp_soft_body` first", "not_gripped")
    group = Group(*arms_named(arms, [grip.arm for grip in body.grips]))
    way = goal.way_over(body.grips)
    for poses in way:
        await group.move_linear(poses, speed=speed)
    return await offload(laid_over, body, goal, way, latency=0.3)


@skill(loads=MODELLING)
async def tell_apart(world: World, body: SoftBody, other: SoftBody) -> SoftBody:
    """Tell a body's model where a second soft body is, so that it is not taken for the first.

    The second stops being an obstacle where it first lay, unless it is still there.

    Args:
        other: As it was last seen.
    """
    still = await offload(_apart_from, body.clutter, other.lattice.skin.points, latency=0.01)
    for name in (body.name, other.name):
        world.remove(f"things beside the {name}")
    if len(still):
        world.put(f"things beside the {body.name}", still)
    return replace(body, clutter=np.concatenate([still, other.skin.points]))


@skill
async def measure_join(first: SoftBody, second: SoftBody) -> Length:
    """Measure how far apart the middles of two clamped tubes' free ends are, as last seen."""
    return float(np.linalg.norm(free_end(first) - free_end(second)))


@skill
async def measure_wrap(body: SoftBody, cylinder: Cylinder) -> Number:
    """Measure the share of a cylinder's side that a body covers, as last seen."""
    return await offload(seen_coverage, body, cylinder, latency=0.02)


def _cylinder_near(clutter: Array, near: Array) -> Cylinder:
    gaps = np.linalg.norm(clutter - near, axis=1)
    if gaps.min(initial=np.inf) > LOOKED_FOR:
        where = ", ".join(f"{value:.2f}" for value in near)
        raise Failure(f"no cylinder can be seen near ({where})", code="not_seen")
    return fit_cylinder(thing_at(clutter, int(gaps.argmin()), SAME_THING))


def _apart_from(points: Array, others: Array) -> Array:
    from scipy.spatial import KDTree

    return np.asarray(points[KDTree(others).query(points)[0] > SAME_THING])
