"""Completing the shapes of things that are only partly seen."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array, rotation_from_rpy
from sapwood.perception.cloud import Mask
from sapwood.perception.warp.category import CategoryModel
from sapwood.perception.warp.found import FoundShape
from sapwood.skills.api import (
    Angle,
    Arm,
    Camera,
    Failure,
    Length,
    Seen,
    SensedObject,
    World,
    offload,
    publish,
    skill,
)
from sapwood.skills.sensing import LOOK_CLEARANCE

FITTING = ["sapwood.perception.warp.fitting", "sapwood.perception.warp.choosing"]
FIT_LATENCY = 0.2
"""The simulated seconds that a fit takes."""
NEAREST_LOOK = 0.36
"""Metres from a thing's centre."""
LOOK_TILT = math.radians(50)
FRAMING = 0.03
"""Metres to spare around a thing that is framed."""
OWN_MARGIN = 0.015
"""Metres round a shape's footprint within which sensed points are taken to be of it."""


@skill(loads=FITTING)
async def find_shape(
    world: World,
    model: CategoryModel,
    seen: Seen,
    besides: FoundShape | None = None,
    upright: bool = True,
    need_yaw: bool = True,
    least_seen: Annotated[float, Field(gt=0, le=1)] = 0.25,
) -> FoundShape:
    """Find the object of a category among what was sensed, and complete its shape.

    The result has a `pose`, `centre`, `height`, `score` and `yaw_known`. Its mesh takes the place
    of the object's points in the planner's world. Fails with `not_seen`, `too_few_points` or
    `poor_fit`, or, where another view would help, with `ambiguous` or `unknown_yaw`.

    Args:
        model: `mug`, `rack`, `bowl`, `bottle`, `box`, or a file from `sapwood train warp`.
        seen: From `sense`, best with views from two sides or more.
        besides: An object found before, which is passed over.
        upright: Whether it stands as the model's meshes did. If not, every way up is tried.
        need_yaw: Whether to fail if no handle, peg or the like shows which way it faces.
        least_seen: The share of that handle or peg that must be in view.
    """
    from sapwood.perception.warp.choosing import choose_shape

    taken = [besides.fit] if besides else []
    found = await offload(
        choose_shape, model, seen, taken, upright, need_yaw, least_seen, latency=FIT_LATENCY
    )
    other = besides is not None and besides.name == f"the {model.name}"
    shape = FoundShape(f"the {'other ' * other}{model.name}", *found)
    put_in_world(world, shape)
    publish(f"shape/{model.name}", shape.fit.mesh)
    return shape


@skill
async def look_from(
    arm: Arm,
    camera: Camera,
    target: SensedObject | FoundShape,
    bearing: Angle,
    tilt: Annotated[Angle, Field(gt=0, lt=math.pi / 2)] = LOOK_TILT,
    height: Annotated[Length, Field(ge=0)] = 0.0,
) -> None:
    """Move the wrist camera to where it sees the whole of a thing from one side, ready for `sense`.

    If that is out of reach, it looks from higher up. Fails with `unreachable`.

    Args:
        target: Something that `sense` or `find_shape` found.
        bearing: Where the camera stands: 0 is towards the arm's base, and positive is anticlockwise
            from there, seen from above.
        tilt: Of the line of sight, from straight down.
        height: Frame it as if it were at least this tall. A look from above can miss a thin top.
    """
    size = target.size if isinstance(target, SensedObject) else np.ptp(target.fit.points, axis=0)
    headroom = max(height - size[2], 0.0)
    centre = target.centre + np.array([0, 0, headroom / 2])
    radius = math.hypot(size[:2].max(), size[2] + headroom) / 2 + FRAMING
    distance = max(NEAREST_LOOK, camera.intrinsics.range_to_frame(radius))
    x, y, _ = centre - arm.base_pose.position
    poses = [
        camera.tool_pose_facing(centre, distance, _sight(math.atan2(y, x) + bearing, slant))
        for slant in tilt * np.array([1, 0.8, 0.6, 0.4])
    ]
    reaches = await arm.reachable(poses, first=1, clearance=LOOK_CLEARANCE)
    if reaches[-1].joints is None:
        raise Failure(
            f"{camera.name} cannot get round {target}: {reaches[0].reason}", "unreachable"
        )
    await arm.move_to(reaches[-1].joints)


def put_in_world(world: World, shape: FoundShape) -> None:
    """Give the planner the completed mesh, instead of the points that were sensed of it.

    Points above it stay, so that the arm keeps clear of whatever a short fit has left out.
    """
    from scipy.spatial import KDTree

    mesh = shape.fit.mesh
    footprint = KDTree(mesh.vertices[:, :2])

    def own(points: Array) -> Mask:
        gaps = footprint.query(points[:, :2], distance_upper_bound=OWN_MARGIN)[0]
        under = points[:, 2] <= mesh.vertices[:, 2].max() + OWN_MARGIN
        return np.asarray(np.isfinite(gaps) & under)

    world.forget(own)
    world.put(shape.name, mesh)


def _sight(heading: float, tilt: float) -> Array:
    return rotation_from_rpy((0, -tilt, heading)) @ (0, 0, -1)
