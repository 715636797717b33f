"""The calibration board's layout, and what is learnt from looking at it."""

from dataclasses import dataclass, field

from sapwood.core.geometry import Array, Pose
from sapwood.core.units import Angle, Length
from sapwood.perception.scan import Intrinsics

COLUMNS, ROWS = 9, 6
SQUARE = 0.028
"""Metres along the side of a square, at which the board fits both A4 and Letter paper."""


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """The board in one image. Its frame is at its centre, with z into the paper."""

    corners: Array = field(repr=False)
    """Those that were found, in the board's frame."""
    pixels: Array = field(repr=False)
    intrinsics: Intrinsics = field(repr=False)
    camera_from_board: Pose
    holder_from_mount: Pose = field(default_factory=Pose)
    """From the frame that carries the camera to the one that carries the board: the flange and
    the world for a wrist camera, and the reverse for a fixed one."""


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    pose: Pose
    """The camera's optical frame on its mount, as a cell gives it."""
    residual: float
    """RMS distance in pixels from each corner to where the result puts it."""
    position_error: Length
    """The estimated standard error, from leaving out one view at a time."""
    angle_error: Angle
    views: int
