"""Colours that are read along a line through an image, and their comparison."""

from typing import Any

import numpy as np
from numba import njit

from sapwood.perception.pose.lighting import pixel


@njit(cache=True, fastmath=True)
def read_profile(image: Any, u: float, v: float, nu: float, nv: float, profile: Any) -> None:
    for k in range(len(profile)):
        along = k - len(profile) // 2
        profile[k, 0], profile[k, 1], profile[k, 2] = sample(image, u + along * nu, v + along * nv)


@njit(cache=True, fastmath=True)
def sample(image: Any, u: float, v: float) -> Any:
    u, v = min(max(u, 0.0), image.shape[1] - 1.001), min(max(v, 0.0), len(image) - 1.001)
    column, row = np.uint32(u), np.uint32(v)
    right, below = np.uint32(column + 1), np.uint32(row + 1)
    s, t = u - column, v - row
    upper = _between(pixel(image, row, column), pixel(image, row, right), s)
    return _between(upper, _between(pixel(image, below, column), pixel(image, below, right), s), t)


@njit(cache=True, fastmath=True)
def value_at(mask: Any, u: float, v: float) -> Any:
    inside = 0 <= u < mask.shape[1] - 1 and 0 <= v < len(mask) - 1
    return np.float64(mask[int(v + 0.5), int(u + 0.5)]) if inside else 0.0


@njit(cache=True, error_model="numpy", fastmath=True)
def correlate(drawn: Any, first: int, last: int, profile: Any, fits: Any, means: Any) -> Any:
    """Slide part of `drawn` along a profile, and return that part's mean colour.

    For each shift, `fits` gets the correlation, lessened if the contrasts are far apart, and
    `means` the profile's mean colour.
    """
    own, variance = _moments(drawn, first, last)
    for k in range(len(fits)):
        seen, spread = _moments(profile, first + k, last + k)
        product = 0.0
        for j in range(first, last + 1):
            for channel in range(3):
                product += (drawn[j, channel] - own[channel]) * profile[j + k, channel]
        correlation = product / ((last - first + 1) * np.sqrt(variance * (spread + 2) + 1e-9))
        contrast = 2 * np.sqrt(variance * spread) / (variance + spread + 1e-9)
        fits[k] = correlation * np.sqrt(np.sqrt(contrast))
        means[k, 0], means[k, 1], means[k, 2] = seen
    return own


@njit(cache=True, fastmath=True)
def unevenness(drawn: Any, first: int, last: int) -> float:
    """The mean square of the distance from an even slope, which would match anywhere."""
    total = 0.0
    for k in range(first + 1, last):
        total += apart(_between(entry(drawn, k - 1), entry(drawn, k + 1), 0.5), entry(drawn, k))
    return total / (len(drawn) - 2)


@njit(cache=True, error_model="numpy", fastmath=True)
def peak(before: float, here: float, after: float) -> float:
    """Where the parabola through three values is highest."""
    return (before - after) / (2 * (before - 2 * here + after) - 1e-12)


@njit(cache=True, fastmath=True)
def apart(a: Any, b: Any) -> Any:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@njit(cache=True, fastmath=True)
def entry(profile: Any, k: int) -> Any:
    return profile[k, 0], profile[k, 1], profile[k, 2]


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
def _between(a: Any, b: Any, share: float) -> Any:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])
