"""Postures that put the tool at a pose, best first, and postures that take it along a line."""

import math
from functools import cache

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotvec_from_rotation
from sapwood.drivers.motion.kinematics import POSE_TOLERANCE, solve
from sapwood.drivers.motion.ranking import PULLS, keep_distinct, weigh
from sapwood.drivers.motion.skeleton import Limb
from sapwood.drivers.motion.solids import pose_from, transform

LIMIT_INSET = 0.02
"""How many radians a planned posture stays inside each joint's limits."""
LINE_STEP = 0.004
"""The most metres from one posture on a line to the next."""
TURN_STEP = 0.015
"""The most radians that the tool turns between them."""
MAX_JUMP = 0.15
"""A joint that moves more radians than this between them is crossing a singularity."""
MAX_DISTANCE = 100.0
"""A pose more metres away than this is refused without a search."""

NEAR, WIDE, EXHAUSTIVE = 4, 32, 160
"""How many seeds a search begins from."""


def postures(limb: Limb, q: Array, target: Pose, seeds: int) -> tuple[Array, Array]:
    """Distinct solutions from the cell's posture `q`, and the cost of each, lowest first."""
    found, errors, jacobians = _search(limb, q, target, seeds, LIMIT_INSET)
    solved = errors < POSE_TOLERANCE
    found, jacobians = found[solved], jacobians[solved]
    turned = np.empty((len(PULLS) * len(found), len(limb.chain)))
    costs, kept = np.empty(len(turned)), np.empty(len(turned), np.int64)
    weigh(limb.joints, limb.chain, q, limb.home, LIMIT_INSET, found, jacobians, turned, costs)
    kept = kept[: keep_distinct(turned, costs.argsort(kind="stable"), kept)]
    return turned[kept], costs[kept]


def why_no_posture(limb: Limb, q: Array, target: Pose) -> str:
    """For a pose at which `postures` found nothing."""
    found, errors, _ = _search(limb, q, target, WIDE, -1e3)
    if not (errors < POSE_TOLERANCE).any():
        return "it is out of reach"
    found = found[errors < POSE_TOLERANCE]
    middle = np.where(np.isfinite(limb.upper), np.clip([limb.lower, limb.upper], -9, 9).mean(0), 0)
    found -= math.tau * np.round((found - middle) / math.tau)
    beyond = np.maximum(limb.lower - found, found - limb.upper)
    joint = beyond[beyond.max(axis=1).argmin()].argmax()
    return f"it is beyond the limit of joint {limb.joint_names[joint]}"


def check_pose(limb: Limb, q: Array, target: Pose) -> None:
    """Refuse what is no pose at all, or is absurdly far away."""
    rotation = target.rotation
    if not (np.isfinite(target.position).all() and np.isfinite(rotation).all()):
        raise Failure(f"The pose given to {limb.name} is not finite", code="bad_command")
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-3 or np.linalg.det(rotation) < 0:
        raise Failure(f"The pose given to {limb.name} has no proper rotation", code="bad_command")
    if math.dist(target.position, limb.pose_at(q).position) > MAX_DISTANCE:
        raise Failure(f"{limb.name} cannot reach {target}: it is out of reach", code="unreachable")


def steps_between(start: Pose, end: Pose) -> int:
    distance, angle = start.distance_to(end)
    return max(1, math.ceil(max(distance / LINE_STEP, angle / TURN_STEP)))


def line(start: Pose, end: Pose, steps: int) -> Array:
    """Transforms at equal steps after `start`, up to and including `end`."""
    shares = np.arange(1, steps + 1)[:, None, None] / steps
    x, y, z = turn = rotvec_from_rotation(start.rotation.T @ end.rotation)
    angle = math.hypot(*turn)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / (angle or 1.0)
    turned = np.sin(shares * angle) * cross + (1 - np.cos(shares * angle)) * (cross @ cross)
    transforms = np.empty((steps, 3, 4))
    transforms[:, :, :3] = start.rotation @ (np.eye(3) + turned)
    transforms[:, :, 3] = start.position + shares[:, 0] * (end.position - start.position)
    return transforms


def trace(limb: Limb, q: Array, transforms: Array) -> tuple[Array, str]:
    """The arm's joints from `q` through the transforms, as far as it gets; and what stops it."""
    found, errors, _ = solutions(limb, q, transforms, np.zeros((0, len(limb.chain))), LIMIT_INSET)
    path = np.concatenate([q[limb.chain][None], found])
    missed = ~(errors < POSE_TOLERANCE)
    stopped = missed | (np.abs(np.diff(path, axis=0)).max(axis=1) > MAX_JUMP)
    if not stopped.any():
        return path, ""
    row = int(stopped.argmax())
    room = np.minimum(found[row] - limb.lower, limb.upper - found[row])
    if room.min() <= LIMIT_INSET + 1e-9:
        cause = f"joint {limb.joint_names[room.argmin()]} would reach its limit"
    elif (_search(limb, q, pose_from(transforms[-1]), WIDE, -1e3)[1] < POSE_TOLERANCE).any():
        cause = "it would pass through a singularity"
    else:
        cause = "it goes out of reach"
    return path[: row + 1], cause


def _search(
    limb: Limb, q: Array, target: Pose, count: int, inset: float
) -> tuple[Array, Array, Array]:
    current, offsets = q[limb.chain], _offsets(len(limb.chain))[:count]
    low, high = np.maximum(limb.lower, current - math.pi), np.minimum(limb.upper, current + math.pi)
    seeds = low + offsets * (high - low)
    seeds[:NEAR] = current + (offsets[:NEAR] - 0.5)
    seeds[0], seeds[1] = current, limb.home
    matrix = transform(target)
    left, _, right = np.linalg.svd(matrix[:, :3])
    matrix[:, :3] = left @ right
    return solutions(limb, q, np.repeat(matrix[None], count, axis=0), seeds, inset)


def solutions(
    limb: Limb, q: Array, targets: Array, seeds: Array, inset: float
) -> tuple[Array, Array, Array]:
    """For each target: the joints found from its seed, their error and their Jacobian."""
    count, dof = len(targets), len(limb.chain)
    results = np.zeros((count, dof)), np.full(count, np.inf), np.zeros((count, 6, dof))
    solve(limb.joints, limb.chain, limb.tool, q, targets, seeds, inset, *results)
    return results


@cache
def _offsets(dof: int) -> Array:
    """The same seeds every time, so that a pose that was reached once is reached again."""
    return np.random.default_rng(dof).random((EXHAUSTIVE, dof))
