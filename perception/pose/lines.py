"""Searches the image along short lines that cross the object's outline and the edges of its print.

Each line keeps its few likeliest matches, and the pose decides among them later. On the outline a
match is an edge that has the object's colour on its inner side. On the print it is a peak of the
normalised correlation, which no change of light or exposure moves.

A line is a row: u, v, depth, its direction, its weight, and then each match's offset and quality.
"""

from typing import Any

import numpy as np
from numba import njit

from sapwood.perception.pose.lighting import likeness, pixel
from sapwood.perception.pose.profiles import (
    apart,
    correlate,
    entry,
    peak,
    read_profile,
    sample,
    unevenness,
    value_at,
)

MATCHES = 3
WEIGHT, FIRST_MATCH = 5, 6
COLUMNS = FIRST_MATCH + 2 * MATCHES
SPAN = 3
"""Pixels on each side of an edge of the print that are compared."""
FAINT_EDGE = (4.0, 0.03)
"""An edge counts half if its step in RGB is the first, plus the second times its brightness."""
FAINT_PRINT = 7.0
"""The least step in RGB, over two pixels, that is an edge of the print."""
SLIGHT_BEND = 2.5
"""A line on the print counts half if its colours are this far from an even slope."""
PRINT = 0.7
"""The weight of a line on a clear print."""
CHANCE = 0.4
"""The correlation at which a match on the print is worth nothing."""
SHADING = 0.15
"""What a change towards or away from the object's own colour counts for. The object darkens
towards its outline, and that would draw the edge inwards."""
INNER_OUTLINE = 0.5
"""The weight of an outline that has more of the object behind it."""


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def outline_lines(
    outline: Any, painted: Any, cover: Any, corner: Any, colour: Any, visible: Any, reach: int
) -> Any:
    lines, count = np.zeros((len(outline), COLUMNS)), 0
    middle = reach + 2
    profile, steps = np.empty((2 * middle + 1, 3)), np.zeros(2 * middle + 1)
    for row in range(len(outline)):
        u, v, nu, nv = outline[row, 0], outline[row, 1], outline[row, 3], outline[row, 4]
        inner = outline[row, 5] > 0
        inside = 1.5 if value_at(cover, u - 1.5 * nu, v - 1.5 * nv) > 4 else 0.7
        if not value_at(cover, u - inside * nu, v - inside * nv):
            continue
        own = pixel(painted, int(v - inside * nv + 0.5), int(u - inside * nu + 0.5))
        u, v = u + corner[0], v + corner[1]
        line = lines[count]
        line[0], line[1], line[2], line[3], line[4] = u, v, outline[row, 2], nu, nv
        line[WEIGHT], count = INNER_OUTLINE if inner else 1.0, count + 1
        read_profile(colour, u, v, nu, nv, profile)
        for k in range(1, 2 * middle):
            steps[k] = np.sqrt(_unshaded(entry(profile, k + 1), entry(profile, k - 1), own))
        for k in range(2, 2 * middle - 1):
            if not steps[k - 1] <= steps[k] > steps[k + 1]:
                continue
            offset = k - middle + peak(steps[k - 1], steps[k], steps[k + 1])
            x, y = u + offset * nu, v + offset * nv
            before = sample(colour, x - inside * nu, y - inside * nv)
            after = sample(colour, x + 1.5 * nu, y + 1.5 * nv)
            along = _unshaded(sample(colour, x - nv, y + nu), sample(colour, x + nv, y - nu), own)
            faint = FAINT_EDGE[0] + FAINT_EDGE[1] * np.sqrt(apart(before, (0.0, 0.0, 0.0)))
            quality = steps[k] ** 2 / (steps[k] ** 2 + 2 * along + faint**2)
            like = likeness(before, own, 1.0)
            quality *= np.sqrt(like)
            if inner:
                quality *= 0.7
            else:
                near, far = apart(before, own) + 100, apart(after, own) + 100
                quality *= far / (near + far)
            if visible.size:
                quality *= 0.3 + 0.7 * value_at(visible, x - 2 * nu, y - 2 * nv)
                quality *= 1.0 if inner else 1 - 0.6 * value_at(visible, x + 3 * nu, y + 3 * nv)
            _keep(line, offset, quality)
    return lines[:count]


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def print_lines(
    painted: Any, cover: Any, depth: Any, corner: Any, colour: Any, spacing: int, reach: int
) -> Any:
    """One line in each cell of a grid, across the strongest edge that is drawn there."""
    height, width = cover.shape
    lines, count = np.zeros(((height // spacing + 1) * (width // spacing + 1), COLUMNS)), 0
    middle = reach + 1 + SPAN
    profile, drawn = np.empty((2 * middle + 1, 3)), np.empty((2 * SPAN + 1, 3))
    fits, means = np.empty(2 * reach + 3), np.empty((2 * reach + 3, 3))
    for top in range(1, height - 1, spacing):
        for left in range(1, width - 1, spacing):
            u, v, nu, nv = _strongest_edge(painted, cover, left, top, spacing)
            if u < 0:
                continue
            first, last = SPAN - _room(cover, u, v, -nu, -nv), SPAN + _room(cover, u, v, nu, nv)
            if first == SPAN or last == SPAN or last - first < 3:
                continue
            read_profile(painted, float(u), float(v), nu, nv, drawn)
            line = lines[count]
            line[0], line[1], line[3], line[4] = u + corner[0], v + corner[1], nu, nv
            line[2], bend = _nearest(depth, u, v, nu, nv), unevenness(drawn, first, last)
            line[WEIGHT], count = PRINT * bend / (bend + SLIGHT_BEND**2), count + 1
            read_profile(colour, line[0], line[1], nu, nv, profile)
            own = correlate(drawn, first, last, profile, fits, means)
            for k in range(1, len(fits) - 1):
                if fits[k] > CHANCE and fits[k - 1] <= fits[k] > fits[k + 1]:
                    like = likeness(entry(means, k), own, 1.0)
                    offset = k - reach - 1 + peak(fits[k - 1], fits[k], fits[k + 1])
                    _keep(line, offset, ((fits[k] - CHANCE) / (1 - CHANCE)) ** 2 * np.sqrt(like))
    return lines[:count]


@njit(cache=True, error_model="numpy", fastmath=True)
def _strongest_edge(painted: Any, cover: Any, left: int, top: int, spacing: int) -> Any:
    """Its pixel and the direction across it, or -1 if the cell is plain."""
    best, best_u, best_v = FAINT_PRINT**2, -1, -1
    for v in range(top, min(top + spacing, len(cover) - 1)):
        for u in range(left, min(left + spacing, cover.shape[1] - 1)):
            if cover[v, u] == 9:
                across = apart(pixel(painted, v, u + 1), pixel(painted, v, u - 1))
                down = apart(pixel(painted, v + 1, u), pixel(painted, v - 1, u))
                if across + down > best:
                    best, best_u, best_v = across + down, u, v
    if best_u < 0:
        return -1, -1, 0.0, 0.0
    u, v, even, odd = best_u, best_v, 0.0, 0.0
    for k in range(3):
        du, dv = (
            painted[v, u + 1, k] - painted[v, u - 1, k],
            painted[v + 1, u, k] - painted[v - 1, u, k],
        )
        even, odd = even + du * du - dv * dv, odd + 2 * du * dv
    angle = np.arctan2(odd, even) / 2
    return u, v, np.cos(angle), np.sin(angle)


@njit(cache=True, fastmath=True)
def _room(cover: Any, u: int, v: int, nu: float, nv: float) -> int:
    """How many pixels, up to `SPAN`, a line can go before the background would mix in."""
    steps = 0
    while steps < SPAN and value_at(cover, u + (steps + 1) * nu, v + (steps + 1) * nv) == 9:
        steps += 1
    return steps


@njit(cache=True, fastmath=True)
def _keep(line: Any, offset: float, quality: float) -> None:
    worst = FIRST_MATCH
    for column in range(FIRST_MATCH + 2, COLUMNS, 2):
        if line[column + 1] < line[worst + 1]:
            worst = column
    if quality > line[worst + 1]:
        line[worst], line[worst + 1] = offset, quality


@njit(cache=True, error_model="numpy", fastmath=True)
def _unshaded(a: Any, b: Any, own: Any) -> Any:
    """The squared distance between two colours, less most of what shading `own` could explain."""
    r, g, blue = own[0] + 4, own[1] + 4, own[2] + 4
    along = (a[0] - b[0]) * r + (a[1] - b[1]) * g + (a[2] - b[2]) * blue
    return max(apart(a, b) - (1 - SHADING) * along**2 / (r * r + g * g + blue * blue), 0.0)


@njit(cache=True, fastmath=True)
def _nearest(depth: Any, u: int, v: int, nu: float, nv: float) -> Any:
    """Where one part passes before another, the edge is the nearer one's."""
    return min(depth[v, u], value_at(depth, u + nu, v + nv), value_at(depth, u - nu, v - nv))
