import math

import pytest

from sapwood.core.geometry import Pose
from sapwood.drivers.interfaces import BaseState
from sapwood.drivers.motion.locating import Locator

ON_BASE = Pose.from_xyz_rpy((0.7, 0.1, 0.9), (0.5, 0.3, 1.0))
TRUE = Pose.from_xyz_rpy((2.2, 0.3, 0), (0, 0, 0.1))


def believed(locator, stamp):
    state = locator.corrected(BaseState(stamp, 2.0, 0.0, 0.0, 0.0, 0.0))
    return Pose.from_xyz_rpy((state.x, state.y, 0), (0, 0, state.yaw))


def test_odometry_is_corrected_by_two_sightings_that_agree_and_not_by_one():
    locator, errors = Locator(), []
    for stamp, seen in enumerate([TRUE, TRUE, TRUE, TRUE.shifted((0.5, 0, 0)), TRUE]):
        locator.sighted(believed(locator, stamp) @ ON_BASE, seen @ ON_BASE, stamp)
        errors.append(sum(believed(locator, stamp + 0.5).distance_to(TRUE)))
        assert locator.travelled == (0 if stamp >= 2 else math.inf)
    assert errors == pytest.approx([math.hypot(0.2, 0.3) + 0.1, 0, 0, 0, 0], abs=1e-9)


def test_late_sightings_do_not_correct_the_same_error_twice():
    locator, true = Locator(), Pose.from_xyz_rpy((2.02, 0, 0))
    then = believed(locator, 0.0) @ ON_BASE
    for stamp in range(1, 30):
        believed(locator, stamp)
        locator.sighted(then, true @ ON_BASE, 0.0)
    assert believed(locator, 30).x == pytest.approx(2.02)
