"""Signed distances between solids, compiled.

A solid is a box or a cylinder, grown by `padding` (so spheres and capsules are boxes with sides
of zero), a tree of spheres, or a room, which is all that lies outside a box. The distance from
`a` to `b` is the least value that b's signed distance function takes on `a`. It is found by
branch and bound, so it costs little unless the solids are about as near as the caller cares for.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.drivers.motion.kinematics import Records, kernel, long_kernel
from sapwood.drivers.motion.sphere_tree import STACK, Nodes

BOX, CYLINDER, TREE, ROOM = range(4)

SOLID = np.dtype(
    [
        ("kind", "i4"),
        ("frame", "i4"),
        ("root", "i8"),
        ("half", "f8", (3,)),
        ("padding", "f8"),
        ("bound", "f8"),
        ("frame_from_solid", "f8", (3, 4)),
    ],
    align=True,
)

TOLERANCE = 0.0002
"""By how many metres a distance may be too long."""
SLOPPINESS = 0.3
"""Beyond `exact_below`, a distance may also be too long by this share of the excess."""


@kernel
def field(solid: np.void, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """The signed distance to a box, cylinder or room without its padding, and the gradient."""
    half, round_ = solid["half"], solid["kind"] == CYLINDER
    radial = math.sqrt(x * x + y * y) + 1e-12 if round_ else abs(x)
    u, v, w = radial - half[0], -math.inf if round_ else abs(y) - half[1], abs(z) - half[2]
    value = max(u, max(v, w))
    if value > 1e-12:
        u, v, w = max(u, 0.0), max(v, 0.0), max(w, 0.0)
        value = math.sqrt(u * u + v * v + w * w)
        u, v, w = u / value, v / value, w / value
    elif value == u:
        u, v, w = 1.0, 0.0, 0.0
    elif value == v:
        u, v, w = 0.0, 1.0, 0.0
    else:
        u, v, w = 0.0, 0.0, 1.0
    if round_:
        return value, u * x / radial, u * y / radial, math.copysign(w, z)
    value = -value if solid["kind"] == ROOM else value
    return value, math.copysign(u, x), math.copysign(v, y), math.copysign(w, z)


@kernel
def apply(pose: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@kernel
def unturn(pose: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z,
        pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z,
        pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z,
    )


@kernel
def slack(best: float, exact_below: float) -> float:
    """By how much a distance found to be `best` may be too long."""
    return TOLERANCE + SLOPPINESS * max(best - exact_below, 0.0) + 0.1 * max(-best, 0.0)


@kernel
def _convex_distance(
    a: np.void,
    b: np.void,
    b_from_a: Array,
    best: float,
    exact_below: float,
    enough: float,
    stack: Array,
) -> float:
    """Divide `a` into cells. The field is convex, so its tangent plane bounds it on each."""
    padding, radius, round_ = a["padding"] + b["padding"], a["half"][0], a["kind"] == CYLINDER
    deepest = -min(b["half"][0], min(b["half"][1], b["half"][2])) - padding
    for k in range(3):
        stack[0, k], stack[0, k + 3] = 0.0, a["half"][k]
    depth = 1
    while depth and best >= enough:
        depth -= 1
        x, y, z = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        hx, hy, hz = stack[depth, 3], stack[depth, 4], stack[depth, 5]
        near_x, near_y = max(abs(x) - hx, 0.0), max(abs(y) - hy, 0.0)
        if round_ and near_x * near_x + near_y * near_y > radius * radius:
            continue
        px, py, pz = apply(b_from_a, x, y, z)
        value, gx, gy, gz = field(b, px, py, pz)
        gx, gy, gz = unturn(b_from_a, gx, gy, gz)
        tx, ty, tz = x - math.copysign(hx, gx), y - math.copysign(hy, gy), z - math.copysign(hz, gz)
        bound = value - abs(gx) * hx - abs(gy) * hy
        if round_:
            # The cylinder lies behind its tangent plane too, and has a lowest point of its own.
            radial, slope = math.sqrt(x * x + y * y) + 1e-12, math.sqrt(gx * gx + gy * gy) + 1e-12
            pull = max(0.0, -(gx * x + gy * y) / radial) / radial
            cut = pull * radial * (radial - radius)
            cut -= abs(gx + pull * x) * hx + abs(gy + pull * y) * hy
            bound = max(bound, value + max(cut, -gx * x - gy * y - slope * radius))
            tx = min(max(-radius * gx / slope, x - hx), x + hx)
            ty = min(max(-radius * gy / slope, y - hy), y + hy)
            shrink = min(1.0, radius / (math.sqrt(tx * tx + ty * ty) + 1e-12))
            tx, ty = tx * shrink, ty * shrink
        bound = max(bound - abs(gz) * hz - padding, deepest)
        if bound >= best - slack(best, exact_below):
            continue
        px, py, pz = apply(b_from_a, tx, ty, tz)
        best = min(best, field(b, px, py, pz)[0] - padding)
        if bound >= best - slack(best, exact_below) or hx + hy + hz < TOLERANCE / 2:
            continue
        axis = 0 if hx >= max(hy, hz) else 1 if hy >= hz else 2
        stack[depth, axis + 3] /= 2
        for k in range(6):
            stack[depth + 1, k] = stack[depth, k]
        uphill = math.copysign(stack[depth, axis + 3], gx if axis == 0 else gy if axis == 1 else gz)
        stack[depth, axis] += uphill
        stack[depth + 1, axis] -= uphill
        depth += 2
    return best


@kernel
def _tree_distance(
    a: np.void,
    b: np.void,
    b_from_a: Array,
    nodes: Nodes,
    best: float,
    exact_below: float,
    enough: float,
    stack: Array,
) -> float:
    """Descend a's tree, and b's if it has one, taking the nearer child first."""
    padding, both = a["padding"] + b["padding"], b["kind"] == TREE
    i, j, di, dj, depth = a["root"], b["root"], 0, 0, 0
    while True:
        for child in range(2 if di or dj else 1):
            m, n = i + child * di, j + child * dj
            x, y, z = apply(
                b_from_a, np.float64(nodes[m, 0]), np.float64(nodes[m, 1]), np.float64(nodes[m, 2])
            )
            if both:
                x, y, z = x - nodes[n, 0], y - nodes[n, 1], z - nodes[n, 2]
                gap = math.sqrt(x * x + y * y + z * z) - nodes[n, 3]
            else:
                gap = field(b, x, y, z)[0]
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = gap - nodes[m, 3] - padding, m, n
            if child and stack[depth, 0] > stack[depth - 1, 0]:
                for k in range(3):
                    stack[depth, k], stack[depth - 1, k] = stack[depth - 1, k], stack[depth, k]
            depth += 1
        while True:
            if depth == 0 or best < enough:
                return best
            depth -= 1
            if stack[depth, 0] < best - slack(best, exact_below):
                i, j = int(stack[depth, 1]), int(stack[depth, 2])
                if both and nodes[j, 4] and (nodes[j, 3] > nodes[i, 3] or not nodes[i, 4]):
                    j, di, dj = b["root"] + int(nodes[j, 4]), 0, 1
                    break
                if nodes[i, 4]:
                    i, di, dj = a["root"] + int(nodes[i, 4]), 1, 0
                    break
                best = stack[depth, 0]


@kernel
def distance(
    solids: Records,
    poses: Array,
    nodes: Nodes,
    first: int,
    second: int,
    cap: float,
    exact_below: float,
    enough: float,
    b_from_a: Array,
    stack: Array,
) -> float:
    """The distance between two solids, or `cap` if less; or any value found below `enough`.

    If only one is a tree it must be the first. The last two arguments are room to work in.
    """
    a, b = solids[first], solids[second]
    for i in range(3):
        for j in range(4):
            b_from_a[i, j] = 0.0
            for k in range(3):
                offset = poses[second, k, 3] if j == 3 else 0.0
                b_from_a[i, j] += poses[second, k, i] * (poses[first, k, j] - offset)
    if a["kind"] == TREE:
        return float(_tree_distance(a, b, b_from_a, nodes, cap, exact_below, enough, stack))
    if b["kind"] == ROOM:
        return min(cap, float(field(b, b_from_a[0, 3], b_from_a[1, 3], b_from_a[2, 3])[0]))
    return float(_convex_distance(a, b, b_from_a, cap, exact_below, enough, stack))


@long_kernel
def cover(
    solids: Records,
    poses: Array,
    nodes: Nodes,
    points: Array,
    padding: float,
    covered: NDArray[np.bool_],
) -> None:
    """Mark the points that lie within `padding` of any of the solids."""
    stack = np.empty((STACK, 6))
    for s in range(len(solids)):
        solid, pose = solids[s], poses[s]
        reach = solid["bound"] + padding
        for p in range(len(points)):
            x, y = points[p, 0] - pose[0, 3], points[p, 1] - pose[1, 3]
            z = points[p, 2] - pose[2, 3]
            if covered[p] or not x * x + y * y + z * z < reach * reach:
                continue
            x, y, z = unturn(pose, x, y, z)
            if solid["kind"] != TREE:
                covered[p] = field(solid, x, y, z)[0] < padding + solid["padding"]
                continue
            stack[0, 0], depth = solid["root"], 1
            while depth and not covered[p]:
                depth -= 1
                n = int(stack[depth, 0])
                u, v, w = x - nodes[n, 0], y - nodes[n, 1], z - nodes[n, 2]
                if math.sqrt(u * u + v * v + w * w) < nodes[n, 3] + padding + solid["padding"]:
                    covered[p] = nodes[n, 4] == 0
                    stack[depth, 0] = solid["root"] + int(nodes[n, 4])
                    stack[depth + 1, 0] = stack[depth, 0] + 1
                    depth += 2
