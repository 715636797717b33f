"""Clearances at one posture and along a whole path, compiled.

A path is checked by conservative advancement: a pair of solids that is `d` clear, and can close
at no more than `v`, need not be looked at again for `d / v`. So nothing thin is stepped over.
"""

import math

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.motion.distance import SLOPPINESS, TOLERANCE, TREE, distance, field, slack
from sapwood.drivers.motion.kinematics import Records, compose, forward, kernel, long_kernel
from sapwood.drivers.motion.sphere_tree import STACK, Nodes

PAIR = np.dtype([("a", "i8"), ("b", "i8"), ("give", "f8")], align=True)
"""Two solids, and how much nearer than they began they may come while they move apart."""

LEAST_STEP = 0.0015
"""How many metres a pair may close between two looks, however near it is."""


@kernel
def place(joints: Records, solids: Records, q: Array, frames: Array, poses: Array) -> None:
    """Fill `poses` with `world_from_solid`."""
    forward(joints, q, frames)
    for s in range(len(solids)):
        compose(frames[solids[s]["frame"]], solids[s]["frame_from_solid"], poses[s])


@kernel
def _rough(solids: Records, poses: Array, a: int, b: int) -> float:
    """A lower bound on the distance, from a's bounding sphere."""
    x, y = poses[a, 0, 3] - poses[b, 0, 3], poses[a, 1, 3] - poses[b, 1, 3]
    z = poses[a, 2, 3] - poses[b, 2, 3]
    if solids[b]["kind"] == TREE:
        return float(math.sqrt(x * x + y * y + z * z) - solids[a]["bound"] - solids[b]["bound"])
    u = poses[b, 0, 0] * x + poses[b, 1, 0] * y + poses[b, 2, 0] * z
    v = poses[b, 0, 1] * x + poses[b, 1, 1] * y + poses[b, 2, 1] * z
    w = poses[b, 0, 2] * x + poses[b, 1, 2] * y + poses[b, 2, 2] * z
    return float(field(solids[b], u, v, w)[0] - solids[a]["bound"] - solids[b]["padding"])


@long_kernel
def measure(
    joints: Records, solids: Records, nodes: Nodes, pairs: Records, q: Array, gaps: Array
) -> None:
    """Lower each of `gaps` to its pair's distance."""
    frames, poses = np.empty((len(q) + 1, 3, 4)), np.empty((len(solids), 3, 4))
    work, stack = np.empty((3, 4)), np.empty((STACK, 6))
    place(joints, solids, q, frames, poses)
    for p in range(len(pairs)):
        a, b, cap = pairs[p]["a"], pairs[p]["b"], gaps[p]
        if _rough(solids, poses, a, b) < cap:
            gaps[p] = distance(solids, poses, nodes, a, b, cap, cap, -math.inf, work, stack)


@long_kernel
def sweep(
    joints: Records,
    solids: Records,
    nodes: Nodes,
    pairs: Records,
    levers: Array,
    path: Array,
    margins: Array,
    floors: Array,
    tighten_until: float,
) -> tuple[float, int]:
    """The first place on a path where a pair is nearer than its floor, and that pair, or -1.

    The place counts rows of `path`. `levers[j, p]` bounds how far pair `p` closes for each unit
    of joint `j`. A floor below its margin belongs to a pair that began too near. Up to the place
    `tighten_until`, it is raised as the pair moves apart. A floor of -inf is never checked.
    """
    frames, poses = np.empty((len(joints) + 1, 3, 4)), np.empty((len(solids), 3, 4))
    work, stack, q = np.empty((3, 4)), np.empty((STACK, 6)), np.empty(len(joints))
    speeds, due = np.empty(len(pairs)), np.empty(len(pairs))
    for p in range(len(pairs)):
        speeds[p] = 0.0
    for j in range(len(joints)):
        step = 0.0
        for row in range(1, len(path)):
            step = max(step, abs(path[row, j] - path[row - 1, j]))
        for p in range(len(pairs) if step > 0.0 else 0):
            speeds[p] += step * levers[j, p]
    for p in range(len(pairs)):
        due[p] = 0.0 if speeds[p] > 0.0 and floors[p] > -math.inf else math.inf
    now, end = 0.0, len(path) - 1.0
    while now <= end:
        row = min(int(now), len(path) - 2)
        for j in range(len(joints)):
            q[j] = path[row, j] + (now - row) * (path[row + 1, j] - path[row, j])
        place(joints, solids, q, frames, poses)
        following = math.inf
        for p in range(len(pairs)):
            if due[p] <= now:
                a, b, floor = pairs[p]["a"], pairs[p]["b"], floors[p]
                needed, give = speeds[p] * (end - now), 2 * pairs[p]["give"]
                tightening = floor < margins[p] and now <= tighten_until
                wanted = max(needed, margins[p] + give - floor) if tightening else needed
                gap = _rough(solids, poses, a, b)
                if gap - floor < min(wanted, 0.1):
                    cap = floor + (min(wanted, 0.2) + 2 * TOLERANCE) / (1 - SLOPPINESS)
                    gap = distance(solids, poses, nodes, a, b, cap, floor, floor, work, stack)
                    if gap < floor:
                        return now, p
                    gap -= slack(gap, floor)
                if tightening:
                    floors[p] = floor = min(margins[p], max(floor, gap - give))
                if now == end or gap - floor >= needed:
                    due[p] = math.inf
                else:
                    # Rounded down to a binary grid, so that many pairs share each posture.
                    wait, grid = max(gap - floor, LEAST_STEP) / speeds[p], 1.0
                    while grid > wait / 2:
                        grid /= 2
                    due[p] = min(end, math.floor((now + wait) / grid) * grid)
            following = min(following, due[p])
        now = following
    return end, -1
