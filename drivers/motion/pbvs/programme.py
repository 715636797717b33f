"""The rows of the whole-body quadratic programme, compiled.

The unknowns are the base's speed and turn rate, if it has one, the arm's joint rates, and a slack
for the view. The base has no sideways unknown, so it cannot slip. `chain` lists the base's x, y
and yaw, and then the arm's joints. Every damper is a row `rows[i] . x >= floors[i]`.
"""

import math

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.motion.distance import distance
from sapwood.drivers.motion.kinematics import Indices, Records, compose, kernel, locate
from sapwood.drivers.motion.sphere_tree import STACK, Nodes
from sapwood.drivers.motion.sweep import place

PROBE = 0.01
"""The step, in metres or radians, of a difference of distances."""


@kernel
def fold(wide: Array, yaw: float, mobile: int, row: Array) -> None:
    """From an entry for each joint of the chain to one for each unknown."""
    if mobile:
        row[0] = wide[0] * math.cos(yaw) + wide[1] * math.sin(yaw)
    for k in range(2 * mobile, len(wide)):
        row[k - mobile] = wide[k]


@kernel
def manipulability(jacobian: Array, first: int, work: Array) -> float:
    """sqrt(det(J J')) of the columns from `first` on."""
    for i in range(6):
        for j in range(i + 1):
            work[i, j] = 1e-12 if i == j else 0.0
            for k in range(first, jacobian.shape[1]):
                work[i, j] += jacobian[i, k] * jacobian[j, k]
    product = 1.0
    for i in range(6):
        product *= work[i, i]
        for j in range(i + 1, 6):
            for k in range(i + 1, j + 1):
                work[j, k] -= work[j, i] * work[k, i] / work[i, i]
    return math.sqrt(max(product, 1e-18))


@kernel
def tool_task(
    joints: Records,
    chain: Indices,
    mobile: int,
    tool: Array,
    q: Array,
    twist: Array,
    weights: Array,
    frames: Array,
    hessian: Array,
    linear: Array,
    slope: Array,
) -> float:
    """Fill in the cost of the tool's slack, `|twist - J x|²` by `weights`, and `frames`.

    Returns the arm's manipulability, and fills `slope` with the gradient of its logarithm.
    """
    pose, wide, work = np.empty((3, 4)), np.empty((6, len(chain))), np.empty((6, 6))
    row, moved = np.zeros(len(linear)), q.copy()
    for k in range(3 * mobile, len(chain)):
        moved[chain[k]] += 1e-5
        locate(joints, chain, tool, moved, frames, pose, wide)
        slope[k - mobile], moved[chain[k]] = manipulability(wide, 3 * mobile, work), q[chain[k]]
    locate(joints, chain, tool, q, frames, pose, wide)
    here = manipulability(wide, 3 * mobile, work)
    for k in range(3 * mobile, len(chain)):
        slope[k - mobile] = (slope[k - mobile] / here - 1) / 1e-5
    for i in range(6):
        fold(wide[i], q[chain[2]], mobile, row)
        for j in range(len(row)):
            linear[j] -= weights[i] * twist[i] * row[j]
            for k in range(len(row)):
                hessian[j, k] += weights[i] * row[j] * row[k]
    return float(here)


@kernel
def view_rows(
    joints: Records,
    chain: Indices,
    mobile: int,
    q: Array,
    frames: Array,
    frame: int,
    lens: Array,
    planes: Array,
    point: Array,
    velocity: Array,
    gain: float,
    rows: Array,
    floors: Array,
) -> None:
    """A moving point nears each of a camera's `planes` ever more slowly, but for the slack."""
    camera, wide, normal = np.empty((3, 4)), np.zeros(len(chain)), np.empty(3)
    compose(frames[frame], lens, camera)
    for p in range(len(planes)):
        inside = away = 0.0
        for i in range(3):
            normal[i] = 0.0
            for k in range(3):
                normal[i] += camera[i, k] * planes[p, k]
            inside += normal[i] * (point[i] - camera[i, 3])
            away += normal[i] * velocity[i]
        for k in range(len(chain)):
            joint, wide[k] = frames[chain[k] + 1], 0.0
            for i in range(3 if chain[k] < frame else 0):
                u, v = (i + 1) % 3, (i + 2) % 3
                swing = joint[u, 2] * (point[v] - joint[v, 3])
                swing -= joint[v, 2] * (point[u] - joint[u, 3])
                wide[k] -= normal[i] * (joint[i, 2] if joints[chain[k]]["slides"] else swing)
        fold(wide, q[chain[2]], mobile, rows[p])
        rows[p, rows.shape[1] - 1], floors[p] = 1.0, -gain * max(inside, -0.05) - away


@kernel
def obstacle_rows(
    joints: Records,
    solids: Records,
    nodes: Nodes,
    pairs: Records,
    levers: Array,
    near: Indices,
    stops: Array,
    chain: Indices,
    mobile: int,
    q: Array,
    gain: float,
    rows: Array,
    floors: Array,
) -> None:
    """Each of the `near` pairs closes at no more than `gain` times its gap beyond its stop."""
    frames, poses = np.empty((len(q) + 1, 3, 4)), np.empty((len(solids), 3, 4))
    work, stack, moved = np.empty((3, 4)), np.empty((STACK, 6)), q.copy()
    gaps, wide = np.empty(len(near)), np.zeros((len(near), len(chain)))
    for probe in range(-1, 2 * len(chain)):
        k, sign = max(probe, 0) // 2, 0.0 if probe < 0 else 1.0 - 2 * (probe % 2)
        moved[chain[k]] += sign * PROBE
        place(joints, solids, moved, frames, poses)
        moved[chain[k]] = q[chain[k]]
        for i in range(len(near)):
            lever, a, b = levers[chain[k], near[i]], pairs[near[i]]["a"], pairs[near[i]]["b"]
            if probe < 0 or lever > 0:
                cap = 0.5 if probe < 0 else gaps[i] + PROBE * lever
                gap = distance(solids, poses, nodes, a, b, cap, cap, -math.inf, work, stack)
                gaps[i] = gap if probe < 0 else gaps[i]
                wide[i, k] += sign * gap / (2 * PROBE)
    for i in range(len(near)):
        fold(wide[i], q[chain[2]], mobile, rows[i])
        floors[i] = -gain * max(gaps[i] - stops[near[i]], 0.0)


@kernel
def joint_bounds(
    joints: Records,
    chain: Indices,
    q: Array,
    max_speeds: Array,
    inset: float,
    gain: float,
    lower: Array,
    upper: Array,
) -> None:
    """Each joint slows as it nears `inset` from a limit."""
    for k in range(len(chain)):
        joint, value = joints[chain[k]], q[chain[k]]
        lower[k] = -min(max_speeds[k], gain * max(value - joint["lower"] - inset, 0.0))
        upper[k] = min(max_speeds[k], gain * max(joint["upper"] - inset - value, 0.0))
