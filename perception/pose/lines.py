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
        inside = 1.5 if _cover(cover, u - 1.5 * nu, v - 1.5 * nv) > 4 else 0.7
        if not _cover(cover, u - inside * nu, v - inside * nv):
            continue
        own = pixel(painted, int(v - inside * nv + 0.5), int(u - inside * nu + 0.5))
        u, v = u + corner[0], v + corner[1]
        line = lines[count]
        line[0], line[1], line[2], line[3], line[4] = u, v, outline[row, 2], nu, nv
        line[WEIGHT], count = INNER_OUTLINE if inner else 1.0, count + 1
        _read(colour, u, v, nu, nv, profile)
        for k in range(1, 2 * middle):
            steps[k] = np.sqrt(_unshaded(_entry(profile, k + 1), _entry(profile, k - 1), own))
        for k in range(2, 2 * middle - 1):
            if not steps[k - 1] <= steps[k] > steps[k + 1]:
                continue
            offset = k - middle + _peak(steps[k - 1], steps[k], steps[k + 1])
            x, y = u + offset * nu, v + offset * nv
            before = _sample(colour, x - inside * nu, y - inside * nv)
            after = _sample(colour, x + 1.5 * nu, y + 1.5 * nv)
            along = _unshaded(_sample(colour, x - nv, y + nu), _sample(colour, x + nv, y - nu), own)
            faint = FAINT_EDGE[0] + FAINT_EDGE[1] * np.sqrt(_apart(before, (0.0, 0.0, 0.0)))
            quality = steps[k] ** 2 / (steps[k] ** 2 + 2 * along + faint**2)
            like = likeness(before, own, 1.0)
            quality *= np.sqrt(like)
            if inner:
                quality *= 0.7
            else:
                near, far = _apart(before, own) + 100, _apart(after, own) + 100
                quality *= far / (near + far)
            if visible.size:
                quality *= 0.3 + 0.7 * _cover(visible, x - 2 * nu, y - 2 * nv)
                quality *= 1.0 if inner else 1 - 0.6 * _cover(visible, x + 3 * nu, y + 3 * nv)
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
            _read(painted, float(u), float(v), nu, nv, drawn)
            own, variance = _moments(drawn, first, last)
            line = lines[count]
            line[0], line[1], line[3], line[4] = u + corner[0], v + corner[1], nu, nv
            line[2] = min(
                depth[v, u],
                depth[int(v + nv + 0.5), int(u + nu + 0.5)],
                depth[int(v - nv + 0.5), int(u - nu + 0.5)],
            )
            bend = 0.0  # An even slope of colour, as shading gives, matches anywhere.
            for k in range(first + 1, last):
                halfway = _between(_entry(drawn, k - 1), _entry(drawn, k + 1), 0.5)
                bend += _apart(halfway, _entry(drawn, k)) / (2 * SPAN - 1)
            line[WEIGHT], count = PRINT * bend / (bend + SLIGHT_BEND**2), count + 1
            _read(colour, line[0], line[1], nu, nv, profile)
            for k in range(len(fits)):
                seen, spread = _moments(profile, first + k, last + k)
                product = 0.0
                for j in range(first, last + 1):
                    for channel in range(3):
                        product += (drawn[j, channel] - own[channel]) * profile[j + k, channel]
                fits[k] = product / ((last - first + 1) * np.sqrt(variance * (spread + 2) + 1e-9))
                fits[k] *= np.sqrt(
                    np.sqrt(2 * np.sqrt(variance * spread) / (variance + spread + 1e-9))
                )
                means[k, 0], means[k, 1], means[k, 2] = seen
            for k in range(1, len(fits) - 1):
                if fits[k] > 0.4 and fits[k - 1] <= fits[k] > fits[k + 1]:
                    like = likeness(_entry(means, k), own, 1.0)
                    offset = k - reach - 1 + _peak(fits[k - 1], fits[k], fits[k + 1])
                    _keep(line, offset, ((fits[k] - 0.4) / 0.6) ** 2 * np.sqrt(like))
    return lines[:count]


@njit(cache=True, error_model="numpy", fastmath=True)
def _strongest_edge(painted: Any, cover: Any, left: int, top: int, spacing: int) -> Any:
    """Its pixel and the direction across it, or -1 if the cell is plain."""
    best, best_u, best_v = FAINT_PRINT**2, -1, -1
    for v in range(top, min(top + spacing, len(cover) - 1)):
        for u in range(left, min(left + spacing, cover.shape[1] - 1)):
            if cover[v, u] == 9:
                across = _apart(pixel(painted, v, u + 1), pixel(painted, v, u - 1))
                down = _apart(pixel(painted, v + 1, u), pixel(painted, v - 1, u))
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
    while steps < SPAN and _cover(cover, u + (steps + 1) * nu, v + (steps + 1) * nv) == 9:
        steps += 1
    return steps


@njit(cache=True, error_model="numpy", fastmath=True)
def _moments(profile: Any, first: int, last: int) -> Any:
    """The mean colour of some entries, and their variance summed over the channels."""
    r = g = b = squares = 0.0
    for k in range(first, last + 1):
        r, g, b = r + profile[k, 0], g + profile[k, 1], b + profile[k, 2]
        squares += profile[k, 0] ** 2 + profile[k, 1] ** 2 + profile[k, 2] ** 2
    share = 1 / (last - first + 1)
    r, g, b = r * share, g * share, b * share
    return (r, g, b), max(squares * share - r * r - g * g - b * b, 0.0)


@njit(cache=True, fastmath=True)
def _keep(line: Any, offset: float, quality: float) -> None:
    worst = FIRST_MATCH
    for column in range(FIRST_MATCH + 2, COLUMNS, 2):
        if line[column + 1] < line[worst + 1]:
            worst = column
    if quality > line[worst + 1]:
        line[worst], line[worst + 1] = offset, quality


@njit(cache=True, fastmath=True)
def _read(image: Any, u: float, v: float, nu: float, nv: float, profile: Any) -> None:
    for k in range(len(profile)):
        along = k - len(profile) // 2
        profile[k, 0], profile[k, 1], profile[k, 2] = _sample(image, u + along * nu, v + along * nv)


@njit(cache=True, fastmath=True)
def _sample(image: Any, u: float, v: float) -> Any:
    u, v = min(max(u, 0.0), image.shape[1] - 1.001), min(max(v, 0.0), len(image) - 1.001)
    column, row = np.uint32(u), np.uint32(v)
    right, below = np.uint32(column + 1), np.uint32(row + 1)
    s, t = u - column, v - row
    upper = _between(pixel(image, row, column), pixel(image, row, right), s)
    return _between(upper, _between(pixel(image, below, column), pixel(image, below, right), s), t)


@njit(cache=True, fastmath=True)
def _cover(mask: Any, u: float, v: float) -> Any:
    inside = 0 <= u < mask.shape[1] - 1 and 0 <= v < len(mask) - 1
    return np.float64(mask[int(v + 0.5), int(u + 0.5)]) if inside else 0.0


@njit(cache=True, fastmath=True)
def _between(a: Any, b: Any, share: float) -> Any:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


@njit(cache=True, fastmath=True)
def _entry(profile: Any, k: int) -> Any:
    return profile[k, 0], profile[k, 1], profile[k, 2]


@njit(cache=True, fastmath=True)
def _apart(a: Any, b: Any) -> Any:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@njit(cache=True, error_model="numpy", fastmath=True)
def _unshaded(a: Any, b: Any, own: Any) -> Any:
    """The squared distance between two colours, less most of what shading `own` could explain."""
    r, g, blue = own[0] + 4, own[1] + 4, own[2] + 4
    along = (a[0] - b[0]) * r + (a[1] - b[1]) * g + (a[2] - b[2]) * blue
    return max(_apart(a, b) - (1 - SHADING) * along**2 / (r * r + g * g + blue * blue), 0.0)


@njit(cache=True, error_model="numpy", fastmath=True)
def _peak(before: float, here: float, after: float) -> float:
    """Where the parabola through three values is highest."""
    return (before - after) / (2 * (before - 2 * here + after) - 1e-12)
