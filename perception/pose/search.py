"""From many rough poses to the best one: each round refines a little more, and keeps fewer."""

from collections.abc import Iterable, Sequence

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.perception.pose.lookalikes import Lookalikes
from sapwood.perception.pose.refinement import Fit, Refiner, Step
from sapwood.perception.pose.subject import Subject
from sapwood.perception.pose.windows import Window

COARSE = (Step(0, 4, 0.8), Step(0, 3, 0.6))
MIDDLE = (Step(1, 3, 0.6), Step(1, 3, 0.5))
GLANCE = (Step(0, 3, 0.6), Step(1, 3, 0.5))
FINE = (Step(2, 3, 0.5), Step(2, 2, 0.45))
KEPT = (6, 4, 3)
SAME = 0.03
"""Of the diameter. Two poses whose corners are this near are one."""
TILT = 0.3
"""Radians."""

_ACROSS = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])


class Search:
    def __init__(self, subject: Subject, refiner: Refiner) -> None:
        self._subject, self._refiner, self._lookalikes = subject, refiner, Lookalikes(subject)

    def rough(self, window: Window, starts: Iterable[Pose]) -> list[Fit]:
        """Best first."""
        return self._round(window, _poses(self._round(window, starts, COARSE), KEPT[0]), MIDDLE)

    def finish(self, window: Window, rough: Sequence[Fit]) -> list[Fit]:
        """Tries what the best could have been mistaken for too."""
        best = rough[0].pose
        others = self._round(window, [*self._lookalikes.of(best), *self._tilted(best)], GLANCE)
        fits = self._distinct([*rough, *self._round(window, _poses(others, KEPT[1]), MIDDLE)])
        return self._round(window, _poses(fits, KEPT[2]), FINE)

    def _tilted(self, pose: Pose) -> list[Pose]:
        """An outline says little about a tilt towards the camera."""
        return [self._refiner.turned(pose, TILT * axis) for axis in _ACROSS]

    def _round(self, window: Window, poses: Iterable[Pose], steps: Sequence[Step]) -> list[Fit]:
        fits = [self._refiner.refine(window, pose, steps) for pose in poses]
        return self._distinct([fit for fit in fits if fit])

    def _distinct(self, fits: Sequence[Fit]) -> list[Fit]:
        kept: list[Fit] = []
        places = np.zeros((0, 8, 3))
        for fit in sorted(fits, key=lambda fit: -fit.evidence.merit):
            corners = fit.pose.apply(self._subject.corners)
            gaps = np.linalg.norm(places - corners, axis=2).mean(axis=1)
            if not (gaps < SAME * self._subject.diameter).any():
                kept.append(fit)
                places = np.vstack([places, corners[None]])
        return kept


def _poses(fits: Sequence[Fit], count: int) -> list[Pose]:
    return [fit.pose for fit in fits[:count]]
