"""From many rough poses to the best one: each round refines a little more, and keeps fewer."""

from collections.abc import Iterable, Sequence

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.perception.pose.lookalikes import Lookalikes
from sapwood.perception.pose.refinement import Fit, Refiner, Step
from sapwood.perception.pose.subject import Subject
from sapwood.perception.pose.windows import Window

COARSE = (Step(0, 5, 2.0), Step(0, 4, 1.0))
MIDDLE = (Step(1, 4, 1.2), Step(1, 3, 0.5))
GLANCE = (Step(0, 4, 1.0), Step(1, 3, 0.7))
FINE = (Step(2, 3, 0.7), Step(2, 2, 0.45))
KEPT = (6, 4, 3)
"""How many go on: from the coarse round, from the glance at lookalikes, and to the fine round."""
CLIMBS = 3
CONTENDER = 2.5
"""The merit by which a pose may trail the best and still go to the fine round."""
SAME = 0.03
"""Of the diameter. Two poses whose corners are this near are one."""
APART = 0.1
"""Of the diameter. Two poses whose corners are this far apart are rivals."""
TILT = 0.3
"""Radians."""

_ACROSS = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])


class Search:
    def __init__(self, subject: Subject, refiner: Refiner) -> None:
        self._subject, self._refiner, self._lookalikes = subject, refiner, Lookalikes(subject)
        self._corners = np.vstack([subject.corners.T, np.ones(8)])

    def rough(self, window: Window, starts: Sequence[Pose]) -> list[Fit]:
        """Best first. The first start also skips the coarse round, which can mislead a good one."""
        coarse = _poses(self._round(window, starts, COARSE), KEPT[0])
        return self._round(window, [*starts[:1], *coarse], MIDDLE)

    def finish(self, window: Window, rough: Sequence[Fit]) -> list[Fit]:
        """Tries what the best could have been mistaken for, for as long as that finds better."""
        fits = list(rough)
        for _ in range(CLIMBS):
            best = fits[0]
            starts = [*self._lookalikes.of(best.pose), *self._tilted(best.pose)]
            others = _poses(self._round(window, starts, GLANCE), KEPT[1])
            fits = self._distinct([*fits, *self._round(window, others, MIDDLE)])
            if self._alike(fits[0], best, 2 * SAME):
                break
        least = fits[0].evidence.merit - CONTENDER
        close = [fit for fit in fits if fit.evidence.merit > least]
        return self.polish(window, close)

    def polish(self, window: Window, fits: Sequence[Fit]) -> list[Fit]:
        return self._round(window, _poses(fits, KEPT[2]), FINE)

    def rival(self, fits: Sequence[Fit]) -> Fit | None:
        """The best of the rest that is a different pose altogether."""
        return next((fit for fit in fits[1:] if not self._alike(fit, fits[0], APART)), None)

    def _tilted(self, pose: Pose) -> list[Pose]:
        """An outline says little about a tilt towards the camera."""
        return [self._refiner.turned(pose, TILT * axis) for axis in _ACROSS]

    def _round(self, window: Window, poses: Iterable[Pose], steps: Sequence[Step]) -> list[Fit]:
        fits = [self._refiner.refine(window, pose, steps) for pose in poses]
        return self._distinct([fit for fit in fits if fit])

    def _distinct(self, fits: Sequence[Fit]) -> list[Fit]:
        kept: list[Fit] = []
        for fit in sorted(fits, key=lambda fit: -fit.evidence.merit):
            if len(kept) < max(KEPT) and not any(self._alike(fit, other, SAME) for other in kept):
                kept.append(fit)
        return kept

    def _alike(self, one: Fit, other: Fit, share: float) -> bool:
        subject = self._subject
        twins = (one.pose.matrix @ subject.look_symmetries - other.pose.matrix)[:, :3]
        gaps = np.linalg.norm(twins @ self._corners, axis=1).mean(axis=1)
        return bool(gaps.min() < share * subject.diameter)


def _poses(fits: Sequence[Fit], count: int) -> list[Pose]:
    return [fit.pose for fit in fits[:count]]
