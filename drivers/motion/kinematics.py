"""Forward and inverse kinematics of all of a cell's joints, compiled.

A transform is a 3x4 array. Frame 0 is the world, and frame `j + 1` rides on joint `j`, which
turns about, or slides along, its own z axis. `q` holds every joint of the cell; a `chain` lists
those of one arm, and `tool` is that arm's tool frame in the frame of its last joint.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.core.geometry import Array

Records = NDArray[np.void]
Indices = NDArray[np.int64]

JOINT = np.dtype(
    [
        ("parent", "i4"),
        ("slides", "i4"),
        ("lower", "f8"),
        ("upper", "f8"),
        ("parent_from_joint", "f8", (3, 4)),
    ],
    align=True,
)

POSE_TOLERANCE = 1e-6
"""The error, in metres and radians together, at which inverse kinematics has converged."""
LIMIT_ZONE = 0.5
"""Within this many radians of a limit, a redundant arm uses its spare motion to move away."""

kernel = njit(cache=True, error_model="numpy")
long_kernel = njit(cache=True, error_model="numpy", nogil=True)
"""Lets the tick run while a job is in it. Short ones keep the lock, as regaining it is slow."""
_inlined = njit(cache=True, error_model="numpy", forceinline=True)
"""For the steps of a search, to which passing the arrays would add a fifth."""


@_inlined
def compose(a: Array, b: Array, out: Array) -> None:
    for i in range(3):
        for j in range(4):
            out[i, j] = a[i, 0] * b[0, j] + a[i, 1] * b[1, j] + a[i, 2] * b[2, j]
        out[i, 3] += a[i, 3]


@_inlined
def forward(joints: Records, q: Array, frames: Array) -> None:
    """Fill `frames` with `world_from_frame`."""
    for i in range(3):
        for k in range(4):
            frames[0, i, k] = 1.0 if i == k else 0.0
    for j in range(len(joints)):
        joint, out = joints[j], frames[j + 1]
        compose(frames[joint["parent"]], joint["parent_from_joint"], out)
        if joint["slides"]:
            for i in range(3):
                out[i, 3] += q[j] * out[i, 2]
        else:
            c, s = math.cos(q[j]), math.sin(q[j])
            for i in range(3):
                x, y = out[i, 0], out[i, 1]
                out[i, 0], out[i, 1] = c * x + s * y, c * y - s * x


@_inlined
def locate(
    joints: Records, chain: Indices, tool: Array, q: Array, frames: Array, pose: Array, jac: Array
) -> None:
    """Fill `pose` with `world_from_tool`, and `jac` with the tool's twist for each joint's rate."""
    forward(joints, q, frames)
    compose(frames[chain[len(chain) - 1] + 1], tool, pose)
    for k in range(len(chain)):
        frame, slides = frames[chain[k] + 1], joints[chain[k]]["slides"]
        for i in range(3):
            u, v = (i + 1) % 3, (i + 2) % 3
            swing = frame[u, 2] * (pose[v, 3] - frame[v, 3])
            swing -= frame[v, 2] * (pose[u, 3] - frame[u, 3])
            jac[i, k] = frame[i, 2] if slides else swing
            jac[i + 3, k] = 0.0 if slides else frame[i, 2]


@_inlined
def pose_error(target: Array, pose: Array, error: Array) -> float:
    """Fill `error` with the twist that takes `pose` to `target` in unit time; return its norm."""
    trace = 0.0
    for i in range(3):
        u, v = (i + 1) % 3, (i + 2) % 3
        error[i], error[i + 3] = target[i, 3] - pose[i, 3], 0.0
        for k in range(3):
            trace += target[i, k] * pose[i, k]
            error[i + 3] += 0.5 * (target[v, k] * pose[u, k] - target[u, k] * pose[v, k])
    sine = math.sqrt(error[3] * error[3] + error[4] * error[4] + error[5] * error[5])
    angle = math.atan2(sine, 0.5 * (trace - 1.0))
    if sine > 1e-12:
        for i in range(3, 6):
            error[i] *= angle / sine
    else:
        error[3] = angle  # Any axis will do to leave an exact half turn.
    return math.sqrt(
        error[0] * error[0] + error[1] * error[1] + error[2] * error[2] + angle * angle
    )


@_inlined
def resolve(jac: Array, twist: Array, damping: float, rates: Array, work: Array) -> None:
    """`rates += J' (J J' + damping I)^-1 (twist - J rates)`, with a 6x7 array to work in.

    So what `rates` holds on entry is kept as far as it does not move the tool.
    """
    for i in range(6):
        work[i, 6] = twist[i]
        for j in range(6):
            work[i, j] = damping if i == j else 0.0
    for k in range(len(rates)):
        column = jac[0, k], jac[1, k], jac[2, k], jac[3, k], jac[4, k], jac[5, k]
        for i in range(6):
            work[i, 6] -= column[i] * rates[k]
            for j in range(6):
                work[i, j] += column[i] * column[j]
    eliminate(work)
    for i in range(5, -1, -1):
        for j in range(i + 1, 6):
            work[i, 6] -= work[i, j] * work[j, 6]
        work[i, 6] /= work[i, i]
    for k in range(len(rates)):
        rate = rates[k]
        for i in range(6):
            rate += jac[i, k] * work[i, 6]
        rates[k] = rate


@_inlined
def eliminate(work: Array) -> None:
    """Make the upper triangle of a symmetric 6x7 system triangular, with no pivoting.

    The diagonal then has as many positive entries as the matrix has positive eigenvalues.
    """
    for i in range(6):
        inverse = 1.0 / work[i, i]
        for j in range(i + 1, 6):
            factor = work[i, j] * inverse
            for k in range(j, 7):
                work[j, k] -= factor * work[i, k]


@_inlined
def away_from_limits(joints: Records, chain: Indices, q: Array, gain: float, rates: Array) -> None:
    """Fill `rates` with a push that grows smoothly from 0 to `gain` across `LIMIT_ZONE`."""
    for k in range(len(chain)):
        joint = joints[chain[k]]
        low = max(0.0, 1.0 - (q[chain[k]] - joint["lower"]) / LIMIT_ZONE)
        high = max(0.0, 1.0 - (joint["upper"] - q[chain[k]]) / LIMIT_ZONE)
        rates[k] = gain * (low * low - high * high)


@long_kernel
def solve(
    joints: Records,
    chain: Indices,
    tool: Array,
    start: Array,
    targets: Array,
    seeds: Array,
    inset: float,
    found: Array,
    errors: Array,
    jacobians: Array,
) -> None:
    """Levenberg-Marquardt for each target, staying `inset` inside the joints' limits.

    With `seeds`, each search begins at its seed and leans towards `start`. With none, the targets
    are a path: each search goes on from the last, until one fails.
    """
    count = len(chain)
    q, rates, error = np.empty(len(start)), np.empty(count), np.empty(6)
    frames, pose, work = np.empty((len(start) + 1, 3, 4)), np.empty((3, 4)), np.empty((6, 7))
    for j in range(len(start)):
        q[j] = start[j]
    seeded = len(seeds) > 0
    for row in range(len(targets)):
        jac, size, earlier = jacobians[row], math.inf, math.inf
        for k in range(count if seeded else 0):
            q[chain[k]] = seeds[row, k]
        for iteration in range(80):
            locate(joints, chain, tool, q, frames, pose, jac)
            size = pose_error(targets[row], pose, error)
            leaning = seeded and count > 6 and iteration < 12
            if size < POSE_TOLERANCE and (iteration == 0 or not leaning):
                break
            if iteration % 10 == 9:
                if iteration > 20 and size > 0.95 * earlier:
                    break
                earlier = size
            gain = 0.1 if leaning else 4.0 * size if count > 6 and iteration == 0 else 0.0
            away_from_limits(joints, chain, q, gain, rates)
            for k in range(count if leaning else 0):
                rates[k] += 0.15 * (start[chain[k]] - q[chain[k]])
            resolve(jac, error, 0.05 * size * size + 1e-10, rates, work)
            for k in range(count):
                j = chain[k]
                lower, upper = joints[j]["lower"] + inset, joints[j]["upper"] - inset
                value = q[j] + rates[k]
                if not seeded:  # A path may begin nearer to a limit than it may go.
                    lower, upper = min(lower, start[j]), max(upper, start[j])
                elif not joints[j]["slides"] and upper - lower > 6.0:
                    value += math.tau * ((value < lower) - (value > upper))
                q[j] = min(max(value, lower), upper)
        errors[row] = size
        for k in range(count):
            found[row, k] = q[chain[k]]
        if not seeded and not size < POSE_TOLERANCE:
            return


@long_kernel
def tool_poses(
    joints: Records, chain: Indices, tool: Array, path: Array, poses: Array, jacobians: Array
) -> None:
    """`locate` at each row of `path`."""
    frames = np.empty((len(joints) + 1, 3, 4))
    for row in range(len(path)):
        locate(joints, chain, tool, path[row], frames, poses[row], jacobians[row])
