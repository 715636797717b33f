"""From a depth image to a clean cloud, and from points back to what the image says of them."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sapwood.core.geometry import Array
from sapwood.perception.cloud import Cloud, Indices, Mask
from sapwood.perception.scan import Scan

POINT_ANGLE = 1 / 215
"""Radians between neighbouring points: 3 mm at 65 cm, however many pixels the camera has."""
EDGE = 3 * POINT_ANGLE
"""Radians from the edge of the view within which a thing may go on out of it."""
MAX_RANGE = 3.0
"""Metres beyond which a stereo camera's depth is too noisy to use."""
GRAZING_SLOPE = 4.0
"""Depth per unit of sideways distance at which a point is a smear between two surfaces."""
HAND = 0.25
"""Metres from a wrist camera within which what it sees, or is too near to see, moves with it."""


@numba.njit(cache=True, inline="always")
def _same_surface(depth: float) -> float:
    """Metres by which two readings of one spot may differ. Stereo noise grows with range²."""
    return 0.003 + 0.015 * depth * depth


@numba.njit(cache=True, nogil=True)
def _average_blocks(depth: NDArray[np.float32], colour: NDArray[np.uint8], side: int) -> Array:
    """Depth, u, v, red, green and blue of each block, over the pixels near its median depth."""
    blocks = np.zeros((depth.shape[0] // side, depth.shape[1] // side, 6))
    ranked = np.empty(side * side, np.float32)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            count = 0
            for v in range(row * side, (row + 1) * side):
                for u in range(column * side, (column + 1) * side):
                    z = depth[v, u]
                    if 0 < z < MAX_RANGE:
                        slot = count
                        while slot and ranked[slot - 1] > z:
                            ranked[slot] = ranked[slot - 1]
                            slot -= 1
                        ranked[slot] = z
                        count += 1
            if 3 * count < side * side:
                continue
            median = ranked[(count - 1) // 2]
            block, count = blocks[row, column], 0
            for v in range(row * side, (row + 1) * side):
                for u in range(column * side, (column + 1) * side):
                    if depth[v, u] > 0 and abs(depth[v, u] - median) < _same_surface(median):
                        block[0] += depth[v, u]
                        block[1] += u
                        block[2] += v
                        for channel in range(3):
                            block[3 + channel] += colour[v, u, channel]
                        count += 1
            for value in range(6):
                block[value] /= count
    return blocks


@numba.njit(cache=True, nogil=True)
def _smooth(blocks: Array, angle: float) -> Array:
    """A row for each block that is neither a speck nor a smear, with its depth smoothed.

    Neighbours count in opposite pairs, which leaves slopes and edges where they are.
    """
    kept = np.empty((blocks.shape[0] * blocks.shape[1], 6))
    count = 0
    for row in range(1, blocks.shape[0] - 1):
        for column in range(1, blocks.shape[1] - 1):
            z = blocks[row, column, 0]
            if z == 0:
                continue
            near = _same_surface(z)
            jump = max(near, GRAZING_SLOPE * angle * z)
            total, weight, neighbours, smear = z, 1, 0, False
            for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
                before = blocks[row - down, column - across, 0] - z
                after = blocks[row + down, column + across, 0] - z
                neighbours += (abs(before) < jump) + (abs(after) < jump)
                if abs(before) < near and abs(after) < near:
                    total += 2 * z + before + after
                    weight += 2
                elif down * across == 0 and min(before, after) > -z:
                    smear |= min(before, after) < -jump and max(before, after) > jump
            if neighbours >= 2 and not smear:
                for value in range(6):
                    kept[count, value] = blocks[row, column, value]
                kept[count, 0] = total / weight
                count += 1
    return kept[:count]


def cloud_from_scan(scan: Scan) -> Cloud:
    """The scan's points, averaged to an even spacing. Missing and wild readings are left out."""
    lens = scan.intrinsics
    side = max(1, round(lens.fx * POINT_ANGLE))
    depth = np.require(scan.depth, np.float32, ["C", "W"])
    colour = np.require(scan.colour, np.uint8, ["C", "W"])
    rows = _smooth(_average_blocks(depth, colour, side), side / lens.fx)
    z, u, v = rows[:, :3].T
    local = np.column_stack([(u - lens.cx) / lens.fx * z, (v - lens.cy) / lens.fy * z, z])
    return Cloud(
        scan.world_from_camera.apply(local),
        rows[:, 3:].astype(np.uint8),
        scan.stamp,
        np.broadcast_to(scan.world_from_camera.position, local.shape),
    )


def _project(points: Array, scan: Scan) -> tuple[Mask, Array, tuple[Indices, Indices]]:
    """Which points are in the image, the depths of all, and the rows and columns of those."""
    lens = scan.intrinsics
    pose = scan.world_from_camera
    x, y, z = pose.rotation.T @ points.T - (pose.position @ pose.rotation)[:, None]
    ahead = np.maximum(z, 1e-6)
    u, v = np.rint(lens.fx * x / ahead + lens.cx), np.rint(lens.fy * y / ahead + lens.cy)
    inside = (z > 0) & (u >= 0) & (u < lens.width) & (v >= 0) & (v < lens.height)
    return inside, z, (v[inside].astype(np.intp), u[inside].astype(np.intp))


def in_view(points: Array, scans: Sequence[Scan]) -> Mask:
    """Which points are in at least one image."""
    inside = np.zeros(len(points), bool)
    for scan in scans:
        inside |= _project(points, scan)[0]
        if inside.all():
            break
    return inside


def well_in_view(points: Array, scans: Sequence[Scan]) -> Mask:
    """Which points, in at least one image, are clear of its edge and of blind patches there.

    A gripper that is too near the lens to have depth makes such a patch.
    """
    clear = np.zeros(len(points), bool)
    for scan in scans:
        left = np.flatnonzero(~clear)
        inside, _, (rows, columns) = _project(points.take(left, axis=0), scan)
        if len(rows):
            side, edge = _edge_of(scan)
            clear[left[inside]] = ~edge[rows // side, columns // side]
    return clear


def _edge_of(scan: Scan) -> tuple[int, Mask]:
    """The pixels along a block's side, and which blocks are at the edge of what is seen."""
    side = max(1, round(scan.intrinsics.fx * EDGE))
    blind = ndimage.maximum_filter(scan.depth[::side, ::side] > 0, 2) == 0
    patches = ndimage.label(np.pad(blind, 1))[0]
    rim = np.concatenate([patches[[1, -2]].ravel(), patches[:, [1, -2]].ravel()])
    edge = ndimage.maximum_filter(np.isin(patches, rim[rim > 0]), 5)[1:-1, 1:-1]
    edge[[0, -2, -1]] = edge[:, [0, -2, -1]] = True  # The last block may be a sliver.
    return side, edge


def hidden(points: Array, scans: Sequence[Scan], slack: float) -> Mask:
    """Which points, in every image, are out of view or over `slack` metres behind what it shows."""
    unseen = np.ones(len(points), bool)
    for scan in scans:
        inside, depth, pixels = _project(points, scan)
        read = scan.depth[pixels]
        unseen[inside] &= (read > 0) & (depth[inside] > read + slack)
    return unseen


def seen_through(points: Array, scans: Sequence[Scan], slack: float) -> Mask:
    """Which points, in some image, are over `slack` metres in front of what it shows."""
    empty = np.zeros(len(points), bool)
    for scan in scans:
        inside, depth, pixels = _project(points, scan)
        empty[inside] |= scan.depth[pixels] > depth[inside] + slack
    return empty


def past_the_hand(rays: Array, scans: Sequence[Scan]) -> Mask:
    """Along which rays, in the camera's frame, one of its latest images saw beyond the gripper."""
    ends, clear = rays * (HAND / np.linalg.norm(rays, axis=1))[:, None], np.zeros(len(rays), bool)
    for scan in scans[-4:]:
        left = np.flatnonzero(~clear)
        clear[left] = seen_through(scan.world_from_camera.apply(ends[left]), [scan], 0.0)
    return clear
