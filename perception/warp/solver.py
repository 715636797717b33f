"""Gauss-Newton on shape and pose, from one starting guess.

The state is `[position, log scales, latent]` and a rotation. A step is `[translation, rotation]`
in the object's frame, then the change of the rest. Each observed point's residual is its distance
to a small disc about the nearest model point: point-to-plane when close, point-to-point when far.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from sapwood.perception.warp.neighbours import CROPPED, EMPTY, IN_FRONT, nearest, sight

EVIDENCE = 250.0
"""The observed points count as this many independent measurements, against the priors."""
ABSENCE = 0.5
"""What the model's points in empty space count for, against the observed points."""
FOOTING = 0.1
"""And what standing on the support counts for."""
OVERRUN = 11
"""In an endless fit, one in this many of the points beyond the cloud's ends is drawn back.
That is gentle enough to leave a missing base that the rest of the shape calls for."""
STRETCH = 0.07
"""The prior's standard deviation for the logarithm of one axis's scale against the others'."""


class Stage(NamedTuple):
    observed: int
    """How many observed points to use."""
    modelled: int
    components: int
    steps: int
    scale: float
    """Metres. Residuals beyond this count for less and less."""
    disc: float
    """Metres: the radius of a model point's disc."""
    emphasis: float
    """How much harder points pull on a handle or a peg, which is small but matters most."""


class Constraints(NamedTuple):
    upright: bool
    support: float
    """The z of the surface beneath, relative to the observation's centre, or NaN."""
    size_spread: float
    cut: float
    """The z below which points may have been removed along with the support, or NaN."""
    endless: bool
    """Whether nothing else would stop a plain wall from running on past the cloud's ends."""


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def refine(
    category: Any, seen: Any, stage: Stage, limits: Constraints, rotation: Any, state: Any
) -> Any:
    """Improve `rotation` and `state` in place. Returns the cost, and each point's residual."""
    modes, telling = category
    points, towards, sightlines = seen[0][: stage.observed], seen[1][: stage.observed], seen[2]
    count, width, probes = len(points), 9 + stage.components, min(stage.modelled, 600)
    rows, targets = np.zeros((count + probes + 1, width)), np.zeros(count + probes + 1)
    residuals, cost = np.zeros(count), 0.0
    for step in range(stage.steps + 1):
        scale = stage.scale * (1 + 2 * max(0.0, 1 - 2 * step / max(stage.steps, 1)))
        scales = np.exp(state[3:6])
        model = shaped(modes, state[6 : 6 + stage.components], scales, stage.modelled)
        local = (points - state[:3]) @ rotation
        found = nearest(local, towards @ rotation, model, 4 * stage.disc)
        shape, cost, used = (modes, model, scales), 0.0, count
        for i in range(count):
            r, along = _to_disc(model, found[i], local[i], stage.disc)
            loss, weight = _robust(r, scale)
            residuals[i], cost = r, cost + loss * EVIDENCE / count
            root = np.sqrt(
                weight * EVIDENCE / count * (stage.emphasis if telling[found[i]] else 1.0)
            )
            _fill(rows[i], shape, found[i], along, root)
            targets[i] = root * r

        # A model point where the cameras saw nothing is drawn to the nearest observed point.
        world = np.ascontiguousarray(model[:3, :probes].T).astype(np.float64) @ rotation.T
        world += state[:3]
        verdicts = sight(world, sightlines, 3 * stage.scale, limits.cut - CROPPED)
        cost += 0.5 * EVIDENCE * (verdicts == IN_FRONT).sum() / probes
        if limits.endless:
            low, high = local[:, 2].min() - 2 * stage.scale, local[:, 2].max() + 2 * stage.scale
            for j in range(0, probes, OVERRUN):
                if not low < model[2, j] < high:
                    verdicts[j] = EMPTY
        strays = np.flatnonzero(verdicts == EMPTY)
        flat = np.zeros((6, count), np.float32)
        flat[:3] = local.T
        astray = np.ascontiguousarray(model[:3, strays].T).astype(np.float64)
        for k, i in enumerate(nearest(astray, np.zeros_like(astray), flat, 0.0)):
            gap = local[i] - astray[k]
            length = np.sqrt(gap @ gap) + 1e-9
            r = max(length - stage.disc, 0.0)
            loss, weight = _robust(r, scale)
            cost += ABSENCE * loss * EVIDENCE / probes
            root = np.sqrt(ABSENCE * weight * EVIDENCE / probes)
            along = (gap[0] / length, gap[1] / length, gap[2] / length)
            _fill(rows[used], shape, strays[k], along, root)
            targets[used], used = root * r, used + 1

        lowest = world[:, 2].argmin()
        sunk = limits.support - world[lowest, 2]
        if sunk > 0 or (limits.upright and not np.isnan(sunk)):
            loss, weight = _robust(abs(sunk), scale)
            cost, root = cost + FOOTING * EVIDENCE * loss, np.sqrt(FOOTING * EVIDENCE * weight)
            _fill(rows[used], shape, lowest, (rotation[2, 0], rotation[2, 1], rotation[2, 2]), root)
            targets[used], used = root * sunk, used + 1

        prior = _prior(width, limits.size_spread)
        shape_now = np.zeros(width)
        shape_now[6:] = state[3 : width - 3]
        cost += shape_now @ prior @ shape_now
        if step == stage.steps:
            break
        curvature = rows[:used].T @ rows[:used] + prior
        for k in range(width):
            curvature[k, k] += 1e-3 * curvature[k, k] + 4.0 + 1e12 * (limits.upright and 3 <= k < 5)
        change = np.linalg.solve(curvature, targets[:used] @ rows[:used] - prior @ shape_now)
        state[:3] += rotation @ change[:3]
        state[3 : width - 3] += change[6:]
        state[3:6] = np.minimum(np.maximum(state[3:6], -2.0), 2.0)
        rotation[:] = rotation @ _turn(change[3:6])
    return cost, residuals


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def shaped(modes: Any, latent: Any, scales: Any, count: int) -> Any:
    """The first `count` points and their normals, as six rows, from modes of the same layout."""
    model = modes[0, :, :count].copy()
    for k in range(len(latent)):
        share = np.float32(latent[k])
        for row in range(6):
            for j in range(count):
                model[row, j] += share * modes[k + 1, row, j]
    for axis in range(3):
        scale = np.float32(scales[axis])
        for j in range(count):
            model[axis, j] *= scale
            model[axis + 3, j] /= scale
    for j in range(count):
        length = np.sqrt(model[3, j] ** 2 + model[4, j] ** 2 + model[5, j] ** 2) + np.float32(1e-9)
        model[3, j] /= length
        model[4, j] /= length
        model[5, j] /= length
    return model


@njit(cache=True, inline="always")
def _to_disc(model: Any, j: int, point: Any, radius: float) -> Any:
    """The distance from model point j's disc to a point, and its direction."""
    x, y, z = point[0] - model[0, j], point[1] - model[1, j], point[2] - model[2, j]
    height = x * model[3, j] + y * model[4, j] + z * model[5, j]
    sideways = np.sqrt(max(x * x + y * y + z * z - height * height, 1e-18))
    beyond = max(sideways - radius, 0.0) / sideways
    lift = height * (1 - beyond) + 1e-12
    x, y, z = (
        beyond * x + lift * model[3, j],
        beyond * y + lift * model[4, j],
        beyond * z + lift * model[5, j],
    )
    distance = np.sqrt(x * x + y * y + z * z) + 1e-18
    return distance, (x / distance, y / distance, z / distance)


@njit(cache=True, inline="always")
def _robust(residual: float, scale: float) -> Any:
    """A loss that is quadratic near zero and grows as a square root far away, and its weight."""
    root = np.sqrt(np.sqrt(1 + (residual / scale) ** 2))
    return 4 * (root - 1), 1 / (root**3 * scale**2)


@njit(cache=True, inline="always")
def _fill(row: Any, shape: Any, j: int, along: Any, weight: float) -> None:
    """How model point j moves along a direction, for each part of a step."""
    modes, model, scales = shape
    a, b, c = weight * along[0], weight * along[1], weight * along[2]
    x, y, z = model[0, j], model[1, j], model[2, j]
    row[0], row[1], row[2] = a, b, c
    row[3], row[4], row[5] = y * c - z * b, z * a - x * c, x * b - y * a
    row[6], row[7], row[8] = a * x, b * y, c * z
    a, b, c = a * scales[0], b * scales[1], c * scales[2]
    for k in range(1, len(row) - 8):
        row[8 + k] = a * modes[k, 0, j] + b * modes[k, 1, j] + c * modes[k, 2, j]


@njit(cache=True)
def _prior(width: int, size_spread: float) -> Any:
    prior = np.eye(width)
    prior[:6] = 0
    prior[6:9, 6:9] = (np.eye(3) - 1 / 3) / STRETCH**2 + 1 / (3 * size_spread) ** 2
    return prior


@njit(cache=True)
def _turn(vector: Any) -> Any:
    """A rotation that matches a small rotation vector: the Cayley transform."""
    x, y, z = vector / 2
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (skew + skew @ skew) / (1 + x * x + y * y + z * z)
