"""Where frames lie in the memory that the camera's driver shares with its worker."""

import numpy as np
from numpy.typing import NDArray

SLOTS = 4
"""Frame n is in slot n % SLOTS, so it stays whole while the next three are written."""
LARGEST_FRAME = 1920 * 1080
"""Pixels."""
SHARED_BYTES = SLOTS * 7 * LARGEST_FRAME


def slot(
    memory: memoryview, count: int, width: int, height: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Views of the colour and depth of frame number `count`."""
    pixels, start = width * height, count % SLOTS * 7 * LARGEST_FRAME
    depth = np.frombuffer(memory, np.float32, pixels, start)
    colour = np.frombuffer(memory, np.uint8, 3 * pixels, start + 4 * pixels)
    return colour.reshape(height, width, 3), depth.reshape(height, width)
