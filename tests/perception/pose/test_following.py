import math

import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.perception.pose.following import TargetFilter
from support.targets import target

PERIOD = 0.15


def followed(velocity=(0, 0, 0), spin=0.0, noise=0.0, count=20):
    rng = np.random.default_rng(0)
    track = TargetFilter(target((0, 0, 0)))
    for stamp in PERIOD * np.arange(1, count + 1):
        place = np.multiply(velocity, stamp) + rng.normal(0, noise, 3)
        track.update(target(place, stamp, spin * stamp))
    return track


def test_a_still_target_is_averaged_and_given_no_speed():
    track = followed(noise=0.001)
    assert np.linalg.norm(track.at(3.3).position) < 0.0015
    assert np.linalg.norm(track.velocity) < 0.002


def test_the_delay_of_a_moving_targets_estimates_is_made_up():
    track = followed(velocity=(0, 0.1, 0), spin=0.2)
    distance, angle = track.at(3.3).distance_to(Pose.from_xyz_rpy((0, 0.33, 0), (0, 0, 0.66)))
    assert distance < 0.002
    assert angle < 0.02


@pytest.mark.parametrize("wild", [(0, 0.025, 0), (2, 0, 0), (0, 0, math.nan)])
def test_one_wild_estimate_changes_nothing(wild):
    track = followed()
    track.update(target(wild, 3.15))
    assert track.stamp == pytest.approx(3.0)
    track.update(target((0, 0, 0), 3.3))
    assert np.abs([*track.at(3.5).position, *track.velocity]).max() < 1e-9
    assert track.restarts == 0


def test_a_flipped_estimate_is_not_agreed_with_though_its_position_counts():
    track = followed()
    track.update(target((0, 0, 0), 3.15, yaw=math.pi))
    assert (track.stamp, track.agreed, track.at(3.2).rpy[2]) == (3.15, 0, pytest.approx(0))


@pytest.mark.parametrize(("y", "yaw", "needed"), [(0.06, 0, 2), (0.4, 0, 4), (0, 3, 4)])
def test_a_step_takes_two_estimates_that_agree_and_a_leap_four(y, yaw, needed):
    track = followed()
    for count in range(1, needed + 1):
        assert track.at(3.6).distance_to(Pose()) == pytest.approx((0, 0))
        track.update(target((0, y, 0), 3 + count * PERIOD, yaw))
    assert (track.at(3.6).y, track.at(3.6).rpy[2]) == pytest.approx((y, yaw), abs=0.01)


def test_a_hidden_target_is_not_swapped_for_its_neighbour_at_once():
    neighbour, moved = np.array([0, 0.4, 0.09]), np.array([0, -0.5, 0.09])
    last = target((0, 0, 0), others=(neighbour,))
    assert last.among([neighbour + 0.02], 3.0) is None
    assert last.among([neighbour, moved], 3.0) == 1
    assert last.among([neighbour], 5.0) == 0


def test_a_wild_first_estimate_is_never_confirmed():
    track = TargetFilter(target((0, 1, 0)))
    track.update(target((0, 0, 0), 0.15))
    assert not track.confirmed
    track.update(target((0, 0, 0), 0.3))
    assert (track.confirmed, track.at(0.3).y) == (True, pytest.approx(0))


def test_a_symmetric_target_keeps_one_of_its_poses():
    twins = np.array([np.eye(4), np.diag([-1.0, -1, 1, 1])])
    track = TargetFilter(target((0, 0, 0), symmetries=twins))
    for count in range(1, 8):
        track.update(target((0, 0, 0), count * PERIOD, math.pi * count, symmetries=twins))
    assert (track.agreed, track.at(1.1).rpy[2]) == (7, pytest.approx(0))
