"""RRT-Connect (Kuffner and LaValle, 2000), and shortening of its paths.

Effort is counted in samples, never in seconds, and all chance comes from the generator that is
passed in. So a seed gives the same path on a loaded machine, and whatever else has been planned.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from sapwood.core.geometry import Array

Advance = Callable[[Array, Array], float]
"""The share of the straight line between two postures that is free, from the first one on."""
Free = Callable[[list[Array]], bool]
"""Whether the straight lines through some postures are all free."""

STRIDE = 1.0
"""How many radians a tree grows towards a sample."""
LEAST_GROWTH = 0.01
"""A branch of fewer radians than this is not worth keeping."""
SHORTCUTS = 12
"""Attempts to cut a corner of a path."""
WORTHWHILE = 0.98
"""A cut is checked only if it leaves less than this share of the length round its corner."""


class _Tree:
    def __init__(self, trunk: list[Array], room: int) -> None:
        self.postures = np.empty((len(trunk) + room, len(trunk[0])))
        self.postures[: len(trunk)] = trunk
        self.parents = list(range(-1, len(trunk) - 1))

    def grow(self, target: Array, stride: float, advance: Advance) -> bool | None:
        """Go from the nearest posture towards a target. None if stuck, True if it got there."""
        offsets = target - self.postures[: len(self.parents)]
        squares = np.einsum("ij,ij->i", offsets, offsets)
        nearest = int(squares.argmin())
        start, distance = self.postures[nearest], float(squares[nearest]) ** 0.5
        end = target if distance <= stride else start + offsets[nearest] * (stride / distance)
        share = advance(start, end)
        if share < 1.0:  # Stop short of the obstacle, where there is room to turn.
            if 0.7 * share * min(distance, stride) < LEAST_GROWTH:
                return None
            end = start + 0.7 * share * (end - start)
        self.postures[len(self.parents)] = end
        self.parents.append(nearest)
        return end is target

    @property
    def newest(self) -> Array:
        return np.asarray(self.postures[len(self.parents) - 1])

    def back_to_root(self) -> list[Array]:
        path, node = [], len(self.parents) - 1
        while node >= 0:
            path.append(self.postures[node])
            node = self.parents[node]
        return path


def connect(
    start: list[Array],
    goal: list[Array],
    sample: Callable[[Array], Array],
    advance: Advance,
    samples: int,
) -> list[Array] | None:
    """A free path, or None. Each end comes with a free way out of it, which may be just itself.

    `sample` is told the newest posture of the tree that is to grow.
    """
    if advance(start[-1], goal[-1]) == 1.0:
        return start + goal[::-1]
    trees = _Tree(start, samples), _Tree(goal, samples)
    for attempt in range(samples):
        # The smaller tree is the more hemmed in, and gets most of the turns.
        first = attempt % 2 if attempt % 4 < 2 else len(trees[1].parents) < len(trees[0].parents)
        growing, other = trees[first], trees[1 - first]
        if growing.grow(sample(growing.newest), STRIDE, advance) is None:
            continue
        if other.grow(growing.newest, np.inf, advance):
            return trees[0].back_to_root()[::-1] + trees[1].back_to_root()[1:]
    return None


def shorten(path: list[Array], free: Free, generator: np.random.Generator) -> list[Array]:
    """A path no longer than the given one, with few corners, since the arm stops at each."""
    path = _skip_corners(path, free)
    for _ in range(SHORTCUTS if len(path) > 2 else 0):
        index = int(generator.integers(1, len(path) - 1))
        before, corner, after = path[index - 1 : index + 2]
        on_chord = before + generator.random() * (after - before)
        moved = corner + generator.uniform(0.1, 0.7) * (on_chord - corner)
        if generator.random() < 0.5:  # Straighten only some of the joints.
            moved = np.where(generator.random(len(corner)) < 0.5, moved, corner)
        shorter = _length([before, moved, after]) < WORTHWHILE * _length([before, corner, after])
        if shorter and free([before, moved, after]):
            path[index] = moved
    return _skip_corners(path, free)


def _skip_corners(path: list[Array], free: Free) -> list[Array]:
    kept = [0]
    while (here := kept[-1]) < len(path) - 1:
        further = range(len(path) - 1, here + 1, -1)
        kept.append(next((k for k in further if free([path[here], path[k]])), here + 1))
    return [path[index] for index in kept]


def _length(path: list[Array]) -> float:
    return sum(math.dist(a, b) for a, b in pairwise(path))
