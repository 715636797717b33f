"""Sliding one surface into place against another, without letting them touch."""

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array

HORIZON = 0.03
"""Metres. Surfaces further apart than this are simply far."""
STEP = 0.003


class Slider:
    """A child's points, which only translate, beside a parent's.

    Distances are unsigned, as the inside of a thin wall cannot be told from beyond it. So the
    child starts in the clear and moves in steps that are too short to pass through anything.
    """

    def __init__(self, child: Array, parent: KDTree) -> None:
        self._child, self._parent = child, parent
        self._offset = np.zeros(3)
        self._at_least = np.zeros(len(child))

    def close_pairs(self, offset: Array, within: float) -> tuple[Array, Array]:
        """The lengths and directions of the gaps, from parent to child, that are this small."""
        self._at_least -= np.linalg.norm(offset - self._offset)
        self._offset = offset
        rows = np.flatnonzero(self._at_least < within)
        moved = self._child[rows] + offset
        gaps, nearest = self._parent.query(moved, distance_upper_bound=HORIZON)
        self._at_least[rows] = np.minimum(gaps, HORIZON)
        close = gaps < within
        lengths = gaps[close].clip(min=1e-9)
        return lengths, (moved[close] - self._parent.data[nearest[close]]) / lengths[:, None]

    def gap(self, offset: Array, at_most: float = HORIZON) -> float:
        return float(self.close_pairs(offset, at_most)[0].min(initial=at_most))

    def eased(self, offset: Array, clearance: float, fixed: Array | None = None) -> Array:
        """A nearby offset with more clearance, reached without moving along `fixed`."""
        for _ in range(4):
            lengths, directions = self.close_pairs(offset, clearance)
            if not len(lengths) or lengths.min() > 0.95 * clearance:
                break
            if fixed is not None:
                directions = directions - np.outer(directions @ fixed, fixed)
            weighted = directions.T * (clearance - lengths) ** 2
            stiffness = weighted @ directions
            stiffness += np.eye(3) * (0.1 * np.trace(stiffness) + 1e-18)
            push = np.linalg.solve(stiffness, weighted @ (clearance - lengths))
            offset = offset + push * min(1, STEP / (np.linalg.norm(push) + 1e-12))
        return offset

    def slide(
        self, start: Array, direction: Array, distance: float, keep: float, least: float
    ) -> list[Array]:
        """The offsets along a line, giving way sideways to `keep` clear where that is possible.

        It ends early where the gap would be under `least`.
        """
        path, steps = [start], int(np.ceil(distance / STEP))
        for _ in range(steps):
            ahead = self.eased(path[-1] + direction * distance / steps, keep, fixed=direction)
            if self.gap(ahead, least) < least:
                break
            path.append(ahead)
        return path


def simplified(path: Array, tolerance: float) -> Array:
    """The fewest corners that stay this near to a path (Douglas and Peucker)."""
    chord, offsets = path[-1] - path[0], path - path[0]
    along = (offsets @ chord / max(chord @ chord, 1e-18)).clip(0, 1)
    errors = np.linalg.norm(offsets - np.outer(along, chord), axis=1)
    if errors.max() <= tolerance:
        return path[[0, -1]]
    corner = errors.argmax()
    before, after = simplified(path[: corner + 1], tolerance), simplified(path[corner:], tolerance)
    return np.vstack([before[:-1], after])
