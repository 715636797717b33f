"""Compares the lit sketch with the image, pixel by pixel."""

from typing import Any

import numpy as np
from numba import njit

from sapwood.perception.pose.lighting import likeness, pixel

FAINT_SLOPE = 12.0
"""A change of colour over two pixels, in RGB, that counts half."""


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def compare(painted: Any, cover: Any, corner: Any, colour: Any, visible: Any) -> Any:
    """The fields of `Evidence` from `likeness` to `explained`."""
    area = alike = marked = both = drawn = seen = 0.0
    for v in range(1, len(cover) - 1):
        for u in range(1, cover.shape[1] - 1):
            if cover[v, u] < 5:
                continue
            x, y = u + corner[0], v + corner[1]
            like = likeness(pixel(colour, y, x), pixel(painted, v, u), 1.0)
            area, alike = area + 1, alike + like
            marked += visible[y, x] if visible.size else 0.0
            if cover[v, u] < 9:
                continue
            own = product = other = 0.0
            for k in range(3):
                (a, b), (c, d) = _gradient(painted, v, u, k), _gradient(colour, y, x, k)
                own, product, other = (
                    own + a * a + b * b,
                    product + a * c + b * d,
                    other + c * c + d * d,
                )
            weight, faint = np.sqrt(like), FAINT_SLOPE**2
            both += weight * product / np.sqrt((own + faint) * (other + faint))
            drawn += weight * own / (own + faint)
            seen += weight * other / (other + faint)
    correlation = both / np.sqrt((drawn + 2) * (seen + 2))
    return alike / (area + 1), correlation, drawn / (alike + 1), marked / (visible.sum() + 1)


@njit(cache=True, fastmath=True)
def _gradient(image: Any, v: int, u: int, k: int) -> Any:
    return image[v, u + 1, k] - image[v, u - 1, k], image[v + 1, u, k] - image[v - 1, u, k]
