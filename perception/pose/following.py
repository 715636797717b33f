"""Follows a target through late and noisy estimates, and says where it is now.

Position and orientation each have an interacting pair of Kalman filters: one for a target that
stands still, which averages, and one for a steady velocity, which keeps up. An estimate that
neither explains changes nothing, unless those that follow bear it out.
"""

import math

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec, rotvec_from_rotation
from sapwood.perception.pose.target import TargetPose

GATE = 4.5
"""The standard deviations beyond which an estimate is doubted."""
SWITCH = 0.03
"""The chance that a target starts or stops between two estimates."""
POSITION_NOISE = (0.002, 0.08, 0.15)
"""In metres and seconds: how far a still target wanders in a second, as odometry drifts; how much
a moving one changes its speed in a second; and the speed of one that has just been found."""
ROTATION_NOISE = (0.005, 0.15, 0.3)
"""The same in radians."""
LEAP, INSISTENCE = (0.1, 0.5), 4
"""That a known target has leapt by more metres or radians than these takes so many estimates in a
row. Two would not do, since a false detection is where tracking starts in the next image."""


class _Motion:
    """A vector of three, and its rate."""

    def __init__(self, spread: Array, noise: tuple[float, float, float], stamp: float) -> None:
        """It begins at zero."""
        self.stamp, self._noise = stamp, noise
        self._means, self._spreads = np.zeros((2, 6)), np.zeros((2, 6, 6))
        self._spreads[:, :3, :3] = spread
        self._spreads[1, 3:, 3:] = noise[2] ** 2 * np.eye(3)
        self._chances = np.array([0.5, 0.5])
        self.rate = np.zeros(3)

    def update(self, offset: Array, spread: Array, stamp: float) -> Array | None:
        """Take a measurement, and give the new value, which becomes zero. None if it is doubted."""
        chances, means, spreads = self._predicted(stamp - self.stamp)
        misses, totals = offset - means[:, :3], spreads[:, :3, :3] + spread
        miss = chances @ misses
        if not miss @ np.linalg.solve(np.tensordot(chances, totals, 1), miss) < GATE**2:
            return None
        inverses = np.linalg.inv(totals)
        gains = spreads[:, :, :3] @ inverses
        means += np.einsum("mij,mj->mi", gains, misses)
        surprise = np.einsum("mi,mij,mj->m", misses, inverses, misses)
        chances *= np.exp((surprise.min() - surprise) / 2) / np.sqrt(np.linalg.det(totals))
        self._chances, self.stamp = chances / chances.sum(), stamp
        value, self.rate = np.split(self._chances @ means, 2)
        means[:, :3] -= value
        self._means, self._spreads = means, spreads - gains @ spreads[:, :3]
        return value

    def _predicted(self, seconds: float) -> tuple[Array, Array, Array]:
        flows = (np.eye(2) * (1 - 2 * SWITCH) + SWITCH) * self._chances
        chances = flows.sum(axis=1)
        shares = flows / chances[:, None]
        means = shares @ self._means
        apart = self._means - means[:, None]
        spreads = np.einsum("mk,kij->mij", shares, self._spreads)
        spreads += np.einsum("mk,mki,mkj->mij", shares, apart, apart)
        t, (wander, jolt, _) = seconds, self._noise
        steps = np.kron([[[1, 0], [0, 0]], [[1, t], [0, 1]]], np.eye(3))
        moving = jolt**2 * np.array([[t**3 / 3, t * t / 2], [t * t / 2, t]])
        growth = np.kron(np.array([[[wander**2 * t, 0], [0, 0]], moving]), np.eye(3))
        means = np.einsum("mij,mj->mi", steps, means)
        return chances, means, steps @ spreads @ steps.transpose(0, 2, 1) + growth


class _Channel:
    """A position or a rotation matrix, with a rival that begins at each doubted estimate."""

    def __init__(self, value: Array, spread: Array, stamp: float) -> None:
        self._turns = value.ndim == 2
        self.value = value
        self.motion = _Motion(spread, ROTATION_NOISE if self._turns else POSITION_NOISE, stamp)
        self.confirmed, self.restarts, self._taken = False, 0, 1
        self._rival: _Channel | None = None

    def update(self, value: Array, spread: Array, stamp: float) -> bool:
        rival, self._rival = self._rival, None
        if not self._take(value, spread, stamp):
            if not (rival and rival._take(value, spread, stamp)):
                self._rival = _Channel(value, spread, stamp)
                return False
            leap = math.hypot(*self._offset(value)) > LEAP[self._turns]
            if self.confirmed and leap and rival._taken < INSISTENCE:
                self._rival = rival
                return False
            self.value, self.motion, self.restarts = rival.value, rival.motion, self.restarts + 1
        self.confirmed = True
        return True

    def at(self, stamp: float) -> Array:
        return self._moved(self.motion.rate * (stamp - self.motion.stamp))

    def _take(self, value: Array, spread: Array, stamp: float) -> bool:
        step = self.motion.update(self._offset(value), spread, stamp)
        if step is not None:
            self.value, self._taken = self._moved(step), self._taken + 1
        return step is not None

    def _offset(self, value: Array) -> Array:
        return rotvec_from_rotation(value @ self.value.T) if self._turns else value - self.value

    def _moved(self, step: Array) -> Array:
        return rotation_from_rotvec(step) @ self.value if self._turns else self.value + step


class TargetFilter:
    def __init__(self, first: TargetPose) -> None:
        self.latest = first
        """The newest estimate, believed or not."""
        self.agreed = 0
        """How many estimates in a row have been believed, in position and in orientation."""
        self.middle = first.corners.mean(axis=0)
        """The centre of its box, in its own frame."""
        position, rotation = _spreads(first)
        self._centre = _Channel(first.centre, position, first.stamp)
        self._rotation = _Channel(first.pose.rotation, rotation, first.stamp)

    def update(self, estimate: TargetPose) -> None:
        """Anything that is not newer than the last, or is not finite, is passed over."""
        stamp = estimate.stamp
        if not (stamp > self.latest.stamp and np.isfinite(estimate.pose.matrix).all()):
            return
        expected = self.at(stamp)
        self.latest, seen = estimate, estimate.nearest_to(expected)
        poses = [seen.pose, *([estimate.alternative] if estimate.alternative else [])]
        turned = min(poses, key=lambda pose: pose.distance_to(expected)[1]).rotation
        position, rotation = _spreads(estimate)
        placed = self._centre.update(seen.centre, position, stamp)
        self.agreed = (self.agreed + 1) * (self._rotation.update(turned, rotation, stamp) & placed)

    @property
    def confirmed(self) -> bool:
        """Whether two estimates have agreed on its position. Nothing should move before."""
        return self._centre.confirmed

    @property
    def stamp(self) -> float:
        """Of the last estimate whose position was believed."""
        return self._centre.motion.stamp

    @property
    def restarts(self) -> int:
        """How often the target has turned out to be elsewhere."""
        return self._centre.restarts + self._rotation.restarts

    @property
    def velocity(self) -> Array:
        """Of its centre."""
        return self._centre.motion.rate

    @property
    def spin(self) -> Array:
        return self._rotation.motion.rate

    def at(self, stamp: float) -> Pose:
        rotation = self._rotation.at(min(stamp, self._rotation.motion.stamp + 1.0))
        return Pose(self._centre.at(stamp) - rotation @ self.middle, rotation)


def _spreads(estimate: TargetPose) -> tuple[Array, Array]:
    """The covariances of its centre and its rotation. Range comes from size, so it is worst."""
    ray = estimate.centre - estimate.viewpoint
    distance = max(math.hypot(*ray), 1e-3)
    pixels = 2 * estimate.radius * estimate.focal / distance
    blur = 1 + 100 / pixels
    sideways = 0.0005 + distance * blur / estimate.focal
    along = np.outer(ray, ray) * (blur / pixels) ** 2
    return sideways**2 * np.eye(3) + along, (0.005 + 3 * blur / pixels) ** 2 * np.eye(3)
