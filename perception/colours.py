"""Colours as people name them, and as they stay under shading."""

import colorsys

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array

DARK = 45
"""The brightest channel, out of 255, below which a colour is black and has no useful hue."""
VIVID = 0.35
"""The saturation from which a colour has a hue."""
_HUES = (
    (15, "red"), (42, "orange"), (70, "yellow"), (165, "green"), (195, "cyan"),
    (258, "blue"), (305, "purple"), (342, "pink"), (360, "red"),
)  # fmt: skip
"""Each name, with the hue in degrees at which it ends."""


def tints(colours: NDArray[np.uint8]) -> Array:
    """Each colour at full brightness, from 0 to 1, which shading does not change. Black is 0."""
    brightest = colours.max(axis=1, keepdims=True)
    return np.where(brightest < DARK, 0.0, colours / np.maximum(brightest, 1))


def is_vivid(tint: Array) -> bool:
    return bool(np.ptp(tint) >= VIVID)


def colour_name(rgb: tuple[int, int, int]) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
    if value < DARK or (saturation < VIVID and value < 1.5 * DARK):
        return "black"
    if saturation < 0.7 * VIVID:
        return "white" if value > 175 else "grey"
    name = next(name for end, name in _HUES if 360 * hue <= end)
    return "brown" if name == "orange" and value < 130 else name
