"""Where a camera sits, from sightings of a board as the arm moves.

For every view, `holder_from_mount @ X @ camera_from_board = Y`. X is the camera on its mount and
Y the board on its holder. Both are solved linearly, then refined on the error in pixels.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.calibration.sighting import Calibration, Sighting

MIN_VIEWS = 6
MIN_SPREAD = math.radians(4)
"""RMS turn that every direction must undergo. A fixed axis hides the offset along it."""
MAX_RESIDUAL = 2.0
"""Pixels."""
MAX_POSITION_ERROR, MAX_ANGLE_ERROR = 0.002, math.radians(0.3)
MAX_SCALE_ERROR = 0.01
"""The share by which the board may appear larger or smaller than it was said to be."""


def solve_hand_eye(views: Sequence[Sighting]) -> Calibration:
    """Fails with `undetermined` or `inconsistent` rather than give a pose that may be wrong."""
    if len(views) < MIN_VIEWS:
        reason = f"the board was seen from {len(views)} poses, and at least {MIN_VIEWS} are needed"
        raise Failure(reason, code="undetermined")
    turns = np.array([view.holder_from_mount.rotation for view in views])
    spread = np.linalg.svd(np.vstack(turns - turns.mean(axis=0)))[1][-1] / math.sqrt(len(views))
    if spread < MIN_SPREAD:
        raise Failure(
            "these poses cannot determine the camera's place: they turn about one axis at most. "
            "Tilt the tool by 20 deg or so in several directions",
            code="undetermined",
        )
    start = _linear(views)
    if abs((scale := _refine(views, *start, scaled=True)[2]) - 1) > MAX_SCALE_ERROR:
        raise Failure(
            f"the board seems to be {scale:.1%} of its stated size. Measure a square and give "
            "its size, and see that the board cannot move",
            code="inconsistent",
        )
    camera, board, _ = _refine(views, *start)
    residual = math.sqrt(2 * np.mean(_misses(views, camera, board, 1.0) ** 2))
    if residual > MAX_RESIDUAL:
        raise Failure(
            f"the views disagree by {residual:.1f} pixels. The board or the camera moved on its "
            "mount, or the cell has the camera on the wrong device",
            code="inconsistent",
        )
    shift, turn = _jackknife(views, camera, board)
    if shift > MAX_POSITION_ERROR or turn > MAX_ANGLE_ERROR:
        raise Failure(
            f"these poses leave {shift * 1000:.1f} mm and {math.degrees(turn):.2f} deg of doubt. "
            "Use more, with larger tilts and the board nearer to the camera",
            code="undetermined",
        )
    return Calibration(camera, residual, shift, turn, len(views))


def _linear(views: Sequence[Sighting]) -> tuple[Pose, Pose]:
    """`vec(Ry) = (Ra ⊗ Rbᵀ) vec(Rx)`, so both rotations are singular vectors of the sum."""
    pairs = [(view.holder_from_mount, view.camera_from_board) for view in views]
    left, _, right = np.linalg.svd(sum(np.kron(a.rotation, b.rotation.T) for a, b in pairs))
    camera, board = _nearest_rotation(right[0]), _nearest_rotation(left[:, 0])
    rows = np.vstack([np.hstack([a.rotation, -np.eye(3)]) for a, _ in pairs])
    known = np.concatenate([-a.apply(camera @ b.position) for a, b in pairs])
    positions = np.linalg.lstsq(rows, known)[0]
    return Pose(positions[:3], camera), Pose(positions[3:], board)


def _nearest_rotation(entries: Array) -> Array:
    matrix = entries.reshape(3, 3)
    left, _, right = np.linalg.svd(matrix * np.sign(np.linalg.det(matrix)))
    rotation: Array = left @ right
    return rotation


def _misses(views: Sequence[Sighting], camera: Pose, board: Pose, scale: float) -> Array:
    misses = []
    for view in views:
        seen = ((view.holder_from_mount @ camera).inverse() @ board).apply(scale * view.corners)
        lens = view.intrinsics
        misses.append(
            seen[:, :2] / seen[:, 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy) - view.pixels
        )
    return np.concatenate(misses).ravel()


def _refine(
    views: Sequence[Sighting], camera: Pose, board: Pose, *, scaled: bool = False
) -> tuple[Pose, Pose, float]:
    def unpack(x: Array) -> tuple[Pose, Pose, float]:
        first, second = (Pose(x[i : i + 3], rotation_from_rotvec(x[i + 3 : i + 6])) for i in (0, 6))
        return camera @ first, board @ second, 1 + float(x[12:].sum())

    fit = least_squares(lambda x: _misses(views, *unpack(x)), np.zeros(12 + scaled), method="lm")
    return unpack(fit.x)


def _jackknife(views: Sequence[Sighting], camera: Pose, board: Pose) -> tuple[float, float]:
    """Standard errors that count the arm's own inaccuracy, which is shared by a view's corners."""
    others = ([*views[:i], *views[i + 1 :]] for i in range(len(views)))
    changes = np.array([camera.distance_to(_refine(rest, camera, board)[0]) for rest in others])
    shift, turn = np.sqrt((len(views) - 1) * np.mean(changes**2, axis=0))
    return float(shift), float(turn)
