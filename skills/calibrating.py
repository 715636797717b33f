"""Finding where a camera sits, by looking at a printed board from many poses."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.errors import tolerating
from sapwood.core.geometry import rotation_from_rotvec
from sapwood.perception.calibration.sighting import COLUMNS, ROWS, SQUARE, Calibration, Sighting
from sapwood.skills.api import (
    Angle,
    Arm,
    ArmView,
    Camera,
    Failure,
    GripperView,
    Length,
    Pose,
    Speed,
    World,
    offload,
    skill,
)

TILT = math.radians(22)
SHIFT = 0.04
"""Metres by which the poses also move to and from the board, and across it."""
REACH = 0.3
"""Metres from where the operator left it, beyond which the tool is never sent."""
LONGEST_HOLDER = 0.45
"""Metres from the tool, beyond which a board cannot be on it."""
BORDER = 0.03
"""Metres of plate, and of doubt, that are assumed around the board's pattern."""
NO_WAY = ("unreachable", "no_path", "collision", "joint_limit", "workspace")
"""The codes of moves that were refused, as opposed to those that hit something."""


@skill(loads=["sapwood.perception.calibration.board"])
async def see_board(
    arm: ArmView, camera: Camera, square: Annotated[Length, Field(gt=0)] = SQUARE
) -> Sighting:
    """Find the calibration board in a new image, and note where the arm was.

    For a wrist camera the board lies still in the cell. For a fixed camera the arm carries it.
    Fails with `no_board` if too little of it is seen.

    Args:
        square: The side of one square, as measured on the print.
    """
    from sapwood.perception.calibration.board import find_board

    scan = await camera.capture()
    flange = arm.flange_pose_at(scan.stamp)
    if camera.mounted_on != arm.name:
        flange = flange.inverse() @ (arm.base_pose if camera.mounted_on else Pose())
    sighting = await offload(find_board, scan.colour, scan.intrinsics, square)
    return replace(sighting, holder_from_mount=flange)


@skill
def poses_around_board(
    arm: ArmView,
    camera: Camera,
    gripper: GripperView | None,
    world: World,
    sighting: Sighting,
    square: Annotated[Length, Field(gt=0)] = SQUARE,
    count: Annotated[int, Field(ge=1, le=100)] = 16,
    tilt: Annotated[Angle, Field(gt=0, le=math.pi / 4)] = TILT,
) -> list[Pose]:
    """Tool poses within 30 cm that show the board from all sides. Nothing moves.

    The board is added to the world, so that moves keep clear of it, or keep it clear of things.
    Fails with `wrong_camera_pose` if the cell's rough pose puts a carried board far from the tool.

    Args:
        sighting: What `see_board` found from here.
        square: The side of one square, as measured on the print.
        count: How many poses.
        tilt: The most that any is turned from the present one, about each axis.
    """
    board, poses = camera.pose @ sighting.camera_from_board, []
    carried = camera.mounted_on != arm.name
    if carried and (gap := math.dist(board.position, arm.pose.position)) > LONGEST_HOLDER:
        raise Failure(
            f"the cell's pose of {camera.name} puts the board {gap * 100:.0f} cm from the tool "
            "that should carry it. Correct that pose roughly, or calibrate with --by-hand",
            code="wrong_camera_pose",
        )
    half = np.array([COLUMNS, ROWS]) * square / 2 + BORDER
    x, y = np.meshgrid(*(np.linspace(-side, side, 40) for side in half))
    plate = board.apply(np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)]))
    if not carried:
        world.put("calibration board", plate)
    elif gripper:
        world.attach("calibration board", gripper.name, arm.pose, plate)
    pivot = Pose(board.position, camera.pose.rotation)
    for index in range(count):
        around = 2 * math.pi * index / count
        lean = rotation_from_rotvec(tilt * np.array([math.cos(around), math.sin(around), 0]))
        turn = lean @ rotation_from_rotvec((0, 0, tilt * math.sin(3 * around)))
        shift = SHIFT * np.array([math.cos(2 * around), 0, math.cos(5 * around)])
        pose = pivot @ Pose(shift, turn) @ pivot.inverse() @ arm.pose
        away = pose.position - arm.pose.position
        poses.append(pose.shifted(away * (REACH / max(REACH, math.hypot(*away)) - 1)))
    return poses


@skill
async def move_linear_if_clear(
    arm: Arm, target: Pose, speed: Annotated[Speed, Field(gt=0)] = 0.1
) -> bool:
    """Move the tool straight to a pose if the way is free, and give whether it arrived.

    Unlike a move that is `optional`, it still fails on a bump or a protective stop.

    Args:
        target: The tool's pose.
        speed: The tool's top speed.
    """
    with tolerating(*NO_WAY):
        await arm.move_linear(target, speed=speed)
        return True
    return False


@skill(loads=["sapwood.perception.calibration.hand_eye"])
async def solve_hand_eye(sightings: Sequence[Sighting]) -> Calibration:
    """Work out the camera's pose on its mount.

    Fails with `undetermined` if the poses are too few or too alike, and with `inconsistent` if
    the board moved or is not of the stated size.

    Args:
        sightings: At least six results of `see_board`.
    """
    from sapwood.perception.calibration import hand_eye

    return await offload(hand_eye.solve_hand_eye, list(sightings), process=True)
