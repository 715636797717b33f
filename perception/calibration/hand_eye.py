"""Where a camera sits, from sightings of a board as the arm moves.

For every view, `holder_from_mount @ X @ camera_from_board = Y`. X is the camera on its mount and
Y the board on its holder. Both are solved linearly, then refined on the error in pixels.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, nearest_rotation, rotation_from_rotvec
from sapwood.perception.calibration.sighting import Calibration, Sighting

MIN_VIEWS = 6
MIN_SPREAD = math.radians(4)
"""RMS turn that every direction must undergo. A fixed axis hides the offset along it."""
MAX_RESIDUAL = 0.003
"""Metres at the board, so that the limit is the same at every resolution."""
MAX_POSITION_ERROR, MAX_ANGLE_ERROR = 0.005, math.radians(0.5)
"""An arm's own errors alone can leave half of this, however good the poses."""
MAX_SCALE_ERROR = 0.01
"""The share by which the board may appear larger or smaller than it was said to be."""
CORNER_NOISE, FOCAL_NOISE, ARM_NOISE = 0.2, 0.005, (0.0003, 0.0004)
"""The standard deviations that weight the fit: pixels, a share, and metres and radians."""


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
    if abs((scale := _Fit(views, scaled=True).scale) - 1) > MAX_SCALE_ERROR:
        raise Failure(
            f"the board seems to be {scale:.1%} of its stated size. Measure a square and give "
            "its size, and see that the board cannot move",
            code="inconsistent",
        )
    fit = _Fit(views, scaled=False)
    pixel_sizes = (view.camera_from_board.position[2] / view.intrinsics.fx for view in views)
    if (apart := _rms(map(np.multiply, fit.misses, pixel_sizes))) > MAX_RESIDUAL:
        raise Failure(
            f"the views disagree by {apart * 1000:.1f} mm. The board or the camera moved on its "
            "mount, or the cell has the camera on the wrong device",
            code="inconsistent",
        )
    shift, turn = fit.doubt()
    if shift > MAX_POSITION_ERROR or turn > MAX_ANGLE_ERROR:
        raise Failure(
            f"these poses leave {shift * 1000:.1f} mm and {math.degrees(turn):.2f} deg of doubt. "
            "Use more, with larger tilts and the board nearer to the camera",
            code="undetermined",
        )
    return Calibration(fit.camera, _rms(fit.misses), shift, turn, len(views))


def _linear(views: Sequence[Sighting]) -> tuple[Pose, Pose]:
    """`vec(Ry) = (Ra ⊗ Rbᵀ) vec(Rx)`, so both rotations are singular vectors of the sum."""
    pairs = [(view.holder_from_mount, view.camera_from_board) for view in views]
    left, _, right = np.linalg.svd(sum(np.kron(a.rotation, b.rotation.T) for a, b in pairs))
    camera, board = _as_rotation(right[0]), _as_rotation(left[:, 0])
    rows = np.vstack([np.hstack([a.rotation, -np.eye(3)]) for a, _ in pairs])
    known = np.concatenate([-a.apply(camera @ b.position) for a, b in pairs])
    positions = np.linalg.lstsq(rows, known)[0]
    return Pose(positions[:3], camera), Pose(positions[3:], board)


def _as_rotation(entries: Array) -> Array:
    """From a singular vector, whose sign and length mean nothing."""
    matrix = entries.reshape(3, 3)
    return nearest_rotation(matrix * np.sign(np.linalg.det(matrix)))


class _Fit:
    """Least squares over small changes to X, Y, the focal length and the board's size.

    All the corners of a view share the arm's error in it. So a view's misses count for little in
    the directions that such an error could explain.
    """

    def __init__(self, views: Sequence[Sighting], *, scaled: bool) -> None:
        self._views = views
        self._camera, self._board = _linear(views)
        self._discounts = [self._discount(view) for view in views]
        fit = least_squares(self._weighted, np.zeros(13 + scaled), method="lm", x_scale="jac")
        self._slopes, self._left = np.asarray(fit.jac), fit.fun
        self.camera = self._camera @ _nudge(fit.x[:6])
        self.scale = 1 + float(fit.x[13:].sum())
        self.misses = self._all_misses(fit.x)

    def doubt(self) -> tuple[float, float]:
        """The camera's standard errors, from leaving out one view at a time (the jackknife)."""
        slopes, misses = self._slopes, self._left
        ends = np.cumsum([0, *map(len, self.misses)])
        kept = (np.r_[:first, last : len(misses)] for first, last in pairwise(ends))
        changes = np.array([np.linalg.lstsq(slopes[rows], misses[rows])[0][:6] for rows in kept])
        variances = (len(changes) - 1) * changes.var(axis=0)
        return math.sqrt(variances[:3].sum()), math.sqrt(variances[3:].sum())

    def _all_misses(self, x: Array) -> list[Array]:
        camera, board = self._camera @ _nudge(x[:6]), self._board @ _nudge(x[6:12])
        factors = 1 + x[12], 1 + x[13:].sum()
        return [
            _misses(view, (view.holder_from_mount @ camera).inverse() @ board, *factors)
            for view in self._views
        ]

    def _weighted(self, x: Array) -> Array:
        pairs = zip(self._all_misses(x), self._discounts, strict=True)
        weighted = [discount @ misses / CORNER_NOISE for misses, discount in pairs]
        return np.concatenate([*weighted, [x[12] / FOCAL_NOISE]])

    def _discount(self, view: Sighting) -> Array:
        def misses(arm: Pose) -> Array:
            return _misses(view, (arm @ self._camera).inverse() @ self._board, 1.0, 1.0)

        arm, errors = view.holder_from_mount, [_nudge(x) for x in np.diag(np.repeat(ARM_NOISE, 3))]
        wrong = [misses(pose) for error in errors for pose in (arm @ error, error @ arm)]
        axes, sizes, _ = np.linalg.svd((wrong - misses(arm)).T / CORNER_NOISE, full_matrices=False)
        discount: Array = np.eye(len(axes)) - axes * (1 - 1 / np.hypot(1, sizes)) @ axes.T
        return discount


def _nudge(x: Array) -> Pose:
    return Pose(x[:3], rotation_from_rotvec(x[3:]))


def _misses(view: Sighting, camera_from_board: Pose, zoom: float, scale: float) -> Array:
    seen, lens = camera_from_board.apply(scale * view.corners), view.intrinsics
    pixels = zoom * seen[:, :2] / seen[:, 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy)
    return np.ravel(pixels - view.pixels)


def _rms(misses: Iterable[Array]) -> float:
    return math.sqrt(2 * np.mean(np.concatenate([*misses]) ** 2))
