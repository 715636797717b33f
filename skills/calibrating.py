"""Finding where a camera sits, by looking at a printed board from many poses."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import rotation_from_rotvec
from sapwood.perception.calibration.sighting import SQUARE, Calibration, Sighting
from sapwood.skills.api import Angle, ArmView, Camera, Length, Pose, offload, skill

TILT = math.radians(22)
SHIFT = 0.04
"""Metres by which the poses also move to and from the board, and across it."""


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
    sighting: Sighting,
    count: Annotated[int, Field(ge=1, le=100)] = 16,
    tilt: Annotated[Angle, Field(gt=0, le=math.pi / 4)] = TILT,
) -> list[Pose]:
    """Tool poses near the present one that show the board from all sides. Nothing moves.

    Args:
        sighting: What `see_board` found from here.
        count: How many poses.
        tilt: The most that any is turned from the present one, about each axis.
    """
    board, poses = camera.pose @ sighting.camera_from_board, []
    pivot = Pose(board.position, camera.pose.rotation)
    for index in range(count):
        around = 2 * math.pi * index / count
        x, y, twist = math.cos(around), math.sin(around), math.sin(3 * around)
        lean = rotation_from_rotvec(tilt * np.array([x, y, 0]))
        turn = lean @ rotation_from_rotvec((0, 0, tilt * twist))
        shift = SHIFT * np.array([math.cos(2 * around), 0, math.cos(5 * around)])
        poses.append(pivot @ Pose(shift, turn) @ pivot.inverse() @ arm.pose)
    return poses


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
