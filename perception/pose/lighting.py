"""Lights a sketch as the image is lit, and says how alike two colours are.

The light is fitted robustly in two steps: a brightness that is linear in the surface's normal, and
then a white balance, a haze and a loss of saturation, as a real camera adds them.
"""

from typing import Any

import numpy as np
from numba import njit

from sapwood.perception.pose.windows import SOFTEN

VEIL = 24.0
"""Added to both colours before they are compared, since dark ones have no hue to speak of."""
HUE_SPREAD = 0.11
"""Radians between two colours, as RGB vectors, that count as one standard deviation."""
SHADOW_SPREAD, GLARE_SPREAD = 0.7, 0.5
"""The same for the logarithm of their ratio of brightness, when the image is darker or brighter."""
SAMPLES = 250
"""Pixels to which the light is fitted."""

_CENTRE, _SIDE = float(SOFTEN[1]), float(SOFTEN[0])


@njit(cache=True, inline="always")
def likeness(seen: Any, drawn: Any, leeway: float) -> float:
    """From 0 to 1. A `leeway` above 1 forgives more difference in brightness."""
    a, b, c = seen[0] + VEIL, seen[1] + VEIL, seen[2] + VEIL
    p, q, r = drawn[0] + VEIL, drawn[1] + VEIL, drawn[2] + VEIL
    dot, own, other = a * p + b * q + c * r, a * a + b * b + c * c, p * p + q * q + r * r
    spread = leeway * (SHADOW_SPREAD if dot < other else GLARE_SPREAD)
    hue = (1 - dot * dot / (own * other)) / HUE_SPREAD**2
    brightness = (dot - other) ** 2 / (dot * other * spread**2)
    return float(1 / (1 + 0.5 * (hue + brightness)) ** 2)


@njit(cache=True, inline="always")
def pixel(image: Any, v: int, u: int) -> Any:
    return np.float64(image[v, u, 0]), np.float64(image[v, u, 1]), np.float64(image[v, u, 2])


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def fit_light(own: Any, normals: Any, depth: Any, corner: Any, colour: Any, visible: Any) -> Any:
    """Brightness and its slope along the normal's three axes; three gains; haze; greying."""
    height, width = depth.shape
    stride = int(np.sqrt(np.count_nonzero(depth) / SAMPLES)) + 1
    light = np.array([0.85, 0, 0, 0, 1, 1, 1, 0, 0])
    for round_ in range(3):
        shading, balance = np.zeros((4, 5)), np.zeros((5, 6))
        for v in range(1, height - 1, stride):
            for u in range(1 + v // stride % stride, width - 1, stride):
                if not (
                    depth[v - 1, u] and depth[v + 1, u] and depth[v, u - 1] and depth[v, u + 1]
                ):
                    continue
                seen = pixel(colour, v + corner[1], u + corner[0])
                paint, (x, y, z) = pixel(own, v, u), pixel(normals, v, u)
                weight = likeness(seen, _lit(paint, (x, y, z), light), 1.0 if round_ else 2.0)
                if visible.size:
                    weight *= 0.1 + visible[v + corner[1], u + corner[0]]
                flat = _tinted(paint, 1.0, light)
                power = dot = 0.0
                for k in range(3):
                    power += (flat[k] - light[7]) ** 2
                    dot += (flat[k] - light[7]) * (seen[k] - light[7])
                accumulate(shading, (1.0, x, y, z + 0.7, dot / (power + 1)), weight * (power / 3e4))
                gain = _brightness((x, y, z), light)
                r, g, b = gain * paint[0], gain * paint[1], gain * paint[2]
                grey, weight = (r + g + b) / 3, weight * round_ / 1e4
                accumulate(balance, (r, 0.0, 0.0, 1.0, grey - r, seen[0]), weight)
                accumulate(balance, (0.0, g, 0.0, 1.0, grey - g, seen[1]), weight)
                accumulate(balance, (0.0, 0.0, b, 1.0, grey - b, seen[2]), weight)
        total = shading[0, 0] + 0.1
        _prefer(shading, (0.85, 0.0, 0.0, 0.0), (0.1, 0.02 * total, 0.02 * total, 0.02 * total))
        light[:4] = solve(shading)
        if round_:
            firm = 0.1 + (balance[0, 0] + balance[1, 1] + balance[2, 2]) / 10
            haze = 1e-5 + 0.3 * balance[3, 3]
            _prefer(balance, (1.0, 1.0, 1.0, 0.0, 0.0), (firm, firm, firm, haze, firm / 2))
            light[4:] = solve(balance)
    return light


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def paint(own: Any, normals: Any, depth: Any, light: Any) -> Any:
    """The lit colours, softened as the image is and spread a pixel beyond the outline.

    Also how many of the nine pixels about each one show the object.
    """
    height, width = depth.shape
    rows = np.zeros((height, width + 2, 5), np.float32)
    for v in range(height):
        for u in range(width):
            if depth[v, u]:
                r, g, b = _lit(pixel(own, v, u), pixel(normals, v, u), light)
                for step in range(3):
                    share = _CENTRE if step == 1 else _SIDE
                    for k, value in enumerate((share * r, share * g, share * b, share, 1.0)):
                        rows[v, u + step, k] += value
    painted, cover = np.zeros((height, width, 3), np.float32), np.zeros(depth.shape, np.uint8)
    for v in range(1, height - 1):
        for u in range(width):
            count = rows[v - 1, u + 1, 4] + rows[v, u + 1, 4] + rows[v + 1, u + 1, 4]
            if count:
                cover[v, u] = count
                scale = 1 / _down(rows, v, u + 1, 3)
                for k in range(3):
                    painted[v, u, k] = scale * _down(rows, v, u + 1, k)
    return painted, cover


@njit(cache=True, error_model="numpy")
def solve(system: Any) -> Any:
    """Of positive definite equations whose last column is their right side. It overwrites them."""
    size = len(system)
    for i in range(size):
        for j in range(size):
            if j != i:
                factor = system[j, i] / system[i, i]
                for k in range(i, size + 1):
                    system[j, k] -= factor * system[i, k]
    answer = np.empty(size)
    for i in range(size):
        answer[i] = system[i, size] / system[i, i]
    return answer


@njit(cache=True, inline="always")
def _down(rows: Any, v: int, u: int, k: int) -> Any:
    return _CENTRE * rows[v, u, k] + _SIDE * (rows[v - 1, u, k] + rows[v + 1, u, k])


@njit(cache=True, fastmath=True)
def accumulate(system: Any, row: Any, weight: float) -> None:
    for i in range(len(row) - 1):
        for j in range(len(row)):
            system[i, j] += weight * row[i] * row[j]


@njit(cache=True)
def _prefer(system: Any, values: Any, weights: Any) -> None:
    for i in range(len(values)):
        system[i, i] += weights[i]
        system[i, -1] += weights[i] * values[i]


@njit(cache=True, inline="always")
def _brightness(normal: Any, light: Any) -> Any:
    slope = light[1] * normal[0] + light[2] * normal[1] + light[3] * (normal[2] + 0.7)
    return max(light[0] + slope, 0.35 * light[0], 0.05)


@njit(cache=True, inline="always")
def _tinted(own: Any, gain: float, light: Any) -> Any:
    grey, kept = light[8] * (own[0] + own[1] + own[2]) / 3, -light[8]
    return (
        gain * (own[0] * (light[4] + kept) + grey) + light[7],
        gain * (own[1] * (light[5] + kept) + grey) + light[7],
        gain * (own[2] * (light[6] + kept) + grey) + light[7],
    )


@njit(cache=True, fastmath=True)
def _lit(own: Any, normal: Any, light: Any) -> Any:
    r, g, b = _tinted(own, _brightness(normal, light), light)
    return min(max(r, 0.0), 255.0), min(max(g, 0.0), 255.0), min(max(b, 0.0), 255.0)
