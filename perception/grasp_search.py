"""Finds every pinch along one approach direction, from two height maps.

Seen along the approach, all that lies beyond a surface counts as solid. A hand that stays over
the map at its goal has therefore been clear all the way in. The maps' rows are strips across the
fingers (the tool's x), and their columns lie along the closing direction (its y).
"""

import numba
import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.hand import FINGER, KNUCKLE, PALM

STRIP, CELL = 0.005, 0.0015
"""Metres across a row and a column."""
PAD_STRIPS = 2
"""The rows to either side of the middle one that a pad covers."""
DEPTH_STEP = 0.005
"""Metres between the depths that are tried."""
MARGINS = (0.012, 0.007, 0.0035, 0.001)
"""Metres of room between each pad and the object. The widest that fits is used."""
CLEARANCE = 0.005
"""Metres that the hand keeps from anything that it is not to touch."""
BITE = 0.0045
"""Metres in from a side within which its height is read, so that a slope reads low."""
MIN_CONTACT = 0.003
"""Metres of each pad's length that must be against the object."""
MIN_DEPTH = 0.012
"""Metres that the fingertips reach past the object's near end, unless the table stops them."""
MAX_TAPER = 0.6
"""The tangent of half the angle of the bluntest wedge that can be held by its point."""
WEDGE_RISE = 0.006
"""The fewest metres over which a taper can be told from noise."""
EMPTY = -9.0

X, Y, TIP, WIDTH, MARGIN, SKEW, ROUNDNESS, CONTACT, DEPTH = range(9)
"""The columns of a result. X, Y and TIP place the fingertips, in metres across and up the maps.
SKEW is the tangent by which the worse side fails to face its pad. ROUNDNESS is the mean gap
between the sides and the pads."""


@numba.njit(cache=True)
def _height_map(points: Array, corner: Array, rows: int, columns: int) -> Array:
    heights = np.full((rows, columns), EMPTY)
    for index in range(len(points)):
        row = int(np.floor((points[index, 0] - corner[0]) / STRIP))
        column = int(np.floor((points[index, 1] - corner[1]) / CELL))
        if 0 <= row < rows and 0 <= column < columns:
            heights[row, column] = max(heights[row, column], -points[index, 2])
    return heights


@numba.njit(cache=True)
def _raise_to(profile: Array, heights: Array, row: int, low: float, high: float) -> None:
    """Raise a profile to the highest of the strips from `low` to `high` metres past a row."""
    first, last = row + int(np.rint(low / STRIP)), row + int(np.rint(high / STRIP))
    for strip in range(max(first, 0), min(last + 1, len(heights))):
        for column in range(len(profile)):
            profile[column] = max(profile[column], heights[strip, column])


@numba.njit(cache=True)
def _top(profile: Array, start: float, end: float) -> float:
    """The highest of the columns between two places, given in columns."""
    top = EMPTY
    for column in range(max(int(start), 0), min(int(np.ceil(end)), len(profile))):
        top = max(top, profile[column])
    return top


@numba.njit(cache=True)
def _fits(profiles: Array, boxes: Array, middle: float, half: float, tip: float) -> bool:
    """Whether the hand is clear, with its pads `half` metres to either side of a column."""
    for part in (FINGER, KNUCKLE, PALM):
        underside = tip + boxes[FINGER, 1, 2] - boxes[part, 1, 2]
        near = 0.0 if part == PALM else (half + boxes[part, 0, 1]) / CELL
        far = (boxes[part, 1, 1] + CLEARANCE + (0.0 if part == PALM else half)) / CELL
        limit = underside - (0.0 if part == FINGER else CLEARANCE)
        if _top(profiles[part], middle + near, middle + far) > limit:
            return False
        if _top(profiles[part], middle - far, middle - near) > limit:
            return False
    return True


@numba.njit(cache=True)
def _side(own: Array, row: int, start: int, end: int, tip: float) -> tuple[float, float]:
    """How a side that begins at column `start` slants under the pad, and its mean gap from it."""
    step = 1 if end >= start else -1
    gaps = np.full(2 * PAD_STRIPS + 1, -1.0)
    for strip in range(len(gaps)):
        for column in range(start, end + step, step):
            if own[row + strip - PAD_STRIPS, column] > tip:
                gaps[strip] = abs(column - start) * CELL
                break
    rise = run = total = count = 0.0
    for strip in range(len(gaps)):
        if gaps[strip] >= 0:
            total, count = total + gaps[strip], count + 1
            if strip < PAD_STRIPS and gaps[-1 - strip] >= 0:
                rise += gaps[-1 - strip] - gaps[strip]
                run += 2 * (PAD_STRIPS - strip) * STRIP
    return (abs(rise) / run if run else 1.0), total / max(count, 1)


@numba.njit(cache=True)
def _is_wedge(profile: Array, start: int, end: int, tip: float, depth: float) -> bool:
    """Whether the sides close in so fast towards the palm that a squeeze would push it out."""
    rise = min(0.6 * depth, 2 * WEDGE_RISE)
    if rise < WEDGE_RISE:
        return False
    tapers = 0.0
    for edge, step in ((start, 1), (end - 1, -1)):
        column = edge
        while profile[column] <= tip + rise:
            column += step
        tapers += abs(column - edge) * CELL / max(profile[column] - profile[edge], CELL)
    return tapers > 2 * MAX_TAPER


@numba.njit(cache=True)
def _sides(profile: Array, tip: float, finger: int, starts: Array, ends: Array) -> int:
    """Fill in the stretches that rise above the tips and have room for a finger between them."""
    count = 0
    for column in range(len(profile)):
        if profile[column] > tip:
            if count == 0 or column - ends[count - 1] > finger:
                starts[count] = column
                count += 1
            ends[count - 1] = column
    return count


@numba.njit(cache=True, nogil=True)
def pinches(target: Array, others: Array, boxes: Array, stroke: float, floor: Array) -> Array:
    """A row for each collision-free pinch of `target`. Points are in the tool's axes.

    The fingertips' height may not be under `floor . (x, y, 1)`.
    """
    reach = np.array([boxes[PALM, 1, 0], max(boxes[PALM, 1, 1], stroke)]) + 3 * CLEARANCE
    corner = np.array([target[:, 0].min(), target[:, 1].min()]) - reach
    rows = int((target[:, 0].max() + reach[0] - corner[0]) / STRIP) + 1
    columns = int((target[:, 1].max() + reach[1] - corner[1]) / CELL) + 1
    own = _height_map(target, corner, rows, columns)
    other = _height_map(others, corner, rows, columns)
    longest = boxes[FINGER, 1, 2] - boxes[PALM, 1, 2] - CLEARANCE
    finger, bite = int(boxes[FINGER, 1, 1] / CELL), BITE / CELL
    starts, ends = np.empty(columns), np.empty(columns)
    found = [(0.0,) * 9 for _ in range(0)]

    for row in range(PAD_STRIPS, rows - PAD_STRIPS):
        top = own[row].max()
        if top == EMPTY:
            continue
        profiles = np.full((5, columns), EMPTY)
        pad, between = profiles[3], profiles[4]
        _raise_to(pad, own, row, -PAD_STRIPS * STRIP, PAD_STRIPS * STRIP)
        _raise_to(between, other, row, -PAD_STRIPS * STRIP, PAD_STRIPS * STRIP)
        for part in (FINGER, KNUCKLE, PALM):
            low, high = boxes[part, 0, 0], boxes[part, 1, 0]
            _raise_to(profiles[part], own, row, low, high)
            _raise_to(profiles[part], other, row, low - CLEARANCE, high + CLEARANCE)
        x = corner[0] + (row + 0.5) * STRIP
        lowest = floor[0] * x + floor[2] + abs(floor[1]) * (columns * CELL / 2 - reach[1] / 2)
        for tip in np.arange(max(lowest, top - longest), top - MIN_CONTACT, DEPTH_STEP):
            count = _sides(pad, tip, finger, starts, ends)
            for first in range(count):
                for last in range(first, count):
                    start, end = starts[first], ends[last] + 1
                    width, middle = (end - start) * CELL, (start + end) / 2
                    left, right = _top(pad, start, start + bite), _top(pad, end - bite, end)
                    contact, depth = min(left, right) - tip, _top(pad, start, end) - tip
                    shallow = depth < MIN_DEPTH and tip > lowest
                    if width > stroke or contact < MIN_CONTACT or shallow:
                        continue
                    if _is_wedge(pad, int(start), int(end), tip, depth):
                        continue
                    for wanted in MARGINS:
                        margin = min(wanted, (stroke - width) / 2)
                        room = margin / CELL
                        if _top(between, start - room, end + room) <= tip and _fits(
                            profiles, boxes, middle, width / 2 + margin, tip
                        ):
                            skew_a, gap_a = _side(own, row, int(start), int(end) - 1, tip)
                            skew_b, gap_b = _side(own, row, int(end) - 1, int(start), tip)
                            skew, gap = max(skew_a, skew_b), (gap_a + gap_b) / 2
                            y = corner[1] + middle * CELL
                            found.append((x, y, tip, width, margin, skew, gap, contact, depth))
                            break
    result = np.empty((len(found), 9))
    for index, pinch in enumerate(found):
        for column in range(9):
            result[index, column] = pinch[column]
    return result
