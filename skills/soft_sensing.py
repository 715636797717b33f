"""Seeing a soft body, and comparing it with a goal."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sapwood.core.geometry import Array
from sapwood.perception.cloud import SEEN_AT, PointTest
from sapwood.perception.servoing.body import Progress, ShapeGoal, SoftBody
from sapwood.skills.api import (
    ArmView,
    Camera,
    Failure,
    FilePath,
    GripperView,
    Point,
    Scan,
    World,
    log,
    offload,
    publish,
    skill,
)

MODELLING = ["sapwood.perception.servoing.finishing", "sapwood.perception.servoing.goal_checks"]
ROBOT_PADDING = 0.008
"""Metres from the robot within which a point is taken to be of it."""
SAME_BODY = 0.04
"""Metres within which the middles of two soft bodies show them to be one."""
LEAST_PROGRESS = 0.05
"""The share by which a step must better the least error so far."""


@skill(loads=MODELLING)
async def find_soft_body(
    world: World, cameras: Sequence[Camera], near: Point | None = None
) -> SoftBody:
    """Find a soft object that lies at rest on the table, and make an elastic model of it.

    It and the other things that are seen become obstacles. Fails with `not_seen`.

    Args:
        cameras: The default is all of them.
        near: Take the thing nearest to this point. The default is the largest.
    """
    from sapwood.perception.servoing.tracking import find_body

    scans, masks = await _look(world, cameras)
    body = await offload(find_body, scans, *masks, near, "soft body", latency=0.2)
    x, y, _ = body.centre
    body = replace(body, name=f"soft body at ({x:.2f}, {y:.2f}){SEEN_AT}{body.stamp:.2f} s")
    body = replace(body, cameras=tuple(camera.name for camera in cameras))
    for name, points in world.sensed.items():  # As it was found, or let go, before.
        if name.startswith("soft body") and math.dist(points.mean(axis=0), body.centre) < SAME_BODY:
            world.remove(name)
    world.put(body.name, body.points)
    if len(body.clutter):
        world.put(f"things beside the {body.name}", body.clutter)
    return body


@skill(loads=MODELLING)
async def track_soft_body(
    world: World,
    cameras: Sequence[Camera],
    arms: Sequence[ArmView],
    grippers: Sequence[GripperView],
    body: SoftBody,
) -> SoftBody:
    """Look again at a body that is gripped, and fit its model to what is seen.

    Fails with `dropped` if a gripper has lost it, and with `lost` if it cannot be seen.

    Args:
        cameras: Of these, the ones that found the body are used, if there are any.
        body: As it was last seen.
    """
    from sapwood.perception.servoing.tracking import track_body

    for gripper in grippers:
        if not gripper.holding and any(grip.arm == gripper.mounted_on for grip in body.grips):
            raise Failure(f"{gripper.name} no longer holds {body}", code="dropped")
    scans, masks = await _look(world, [c for c in cameras if c.name in body.cameras] or cameras)
    tools = {arm.name: arm.pose for arm in arms}
    return await offload(track_body, body, tools, scans, *masks, latency=0.15)


@skill(loads=[*MODELLING, "sapwood.perception.cloud_files"])
async def goal_from_cloud(body: SoftBody, file: FilePath | None) -> ShapeGoal:
    """Read the shape that a body is to have, and check that it can be of that body.

    Fails with `no_goal`, `empty_goal`, `goal_units`, `goal_far` or `goal_mismatch`.

    Args:
        file: A PLY or PCD file of the body alone, in metres, in the cell's world frame.
    """
    if file is None:
        advice = "Pass --set goal=FILE. `sapwood teach goal` makes one"
        raise Failure(f"no goal is given. {advice}", code="no_goal")
    return await offload(_read_goal, file, body)


@skill(loads=MODELLING)
async def find_clamp(
    body: SoftBody, goal: ShapeGoal | None = None, at: Point | None = None
) -> SoftBody:
    """Tell a body's model which of its four sides is held fast, if one is.

    Args:
        goal: Take the side that lies in this goal where it does now.
        at: Or take the side nearest to this point.
    """
    from sapwood.perception.servoing.finishing import clamped
    from sapwood.perception.servoing.lattice import side_nearest, sides_that_stay

    def find() -> SoftBody:
        if at is not None:
            return clamped(body, side_nearest(body.lattice, at))
        sides = sides_that_stay(body.lattice, goal.cloud(body)) if goal else []
        return clamped(body, sides[0] if sides else None)

    found = await offload(find, latency=0.02)
    if not found.lattice.pinned.any():
        log(f"no side of {body} stays put, so it is taken to be loose")
    return found


@skill
async def measure_shape(
    body: SoftBody, goal: ShapeGoal, before: Progress | None = None
) -> Progress:
    """Measure how far a body is from its goal.

    The result has the `error`, the `best` so far, the `steps` taken, and the `idle_steps` in a
    row that brought no progress.

    Args:
        before: The last result, if a step has been made since.
    """
    error, wanted = await offload(lambda: (goal.error(body.skin), goal.cloud(body)), latency=0.01)
    publish("goal_shape", wanted)
    if not math.isfinite(error):
        raise ValueError(f"the goal's error is {error}")
    if before is None:
        return Progress(error, error)
    idle = 0 if error < (1 - LEAST_PROGRESS) * before.best else before.idle_steps + 1
    return Progress(error, min(error, before.best), before.steps + 1, idle)


@skill(loads=MODELLING)
async def sense_goal_shape(world: World, cameras: Sequence[Camera], body: SoftBody) -> Array:
    """Give the points of a soft body as it is now, to be kept as a goal.

    Fails as `goal_from_cloud` would on those points.

    Args:
        body: As it was found at rest.
    """
    from sapwood.perception.servoing.goal_checks import cloud_goal
    from sapwood.perception.servoing.tracking import points_near

    scans, masks = await _look(world, cameras)
    points = await offload(points_near, body, body.points, body.size[0] / 2, scans, *masks)
    return (await offload(cloud_goal, points, body, "that is seen")).raw


async def _look(
    world: World, cameras: Sequence[Camera]
) -> tuple[list[Scan], tuple[PointTest, PointTest]]:
    scans = [await camera.capture() for camera in cameras]
    return scans, (world.robot_mask(scans[-1].stamp, ROBOT_PADDING), world.obstacle_mask())


def _read_goal(file: Path, body: SoftBody) -> ShapeGoal:
    from sapwood.perception.cloud_files import read_cloud
    from sapwood.perception.servoing.goal_checks import cloud_goal

    try:
        points = read_cloud(file)
    except ValueError as error:
        raise Failure(f"the goal {error}".replace("\n", ". "), code="empty_goal") from error
    return cloud_goal(points, body, file.name)
