import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from support.motion import Workbench, cell_text, down


def off_line(positions, start, end):
    """How far positions stray sideways from a line, and how far they pass its end."""
    direction = (end - start) / np.linalg.norm(end - start)
    along = (np.array(positions) - end) @ direction
    return np.linalg.norm(positions - end - np.outer(along, direction), axis=1).max(), along.max()


@pytest.mark.parametrize("model", ["ur5e", "fr3"])
@pytest.mark.parametrize(("delay", "slider"), [(0, 1.0), (2, 1.0), (6, 1.0), (2, 0.3)])
def test_a_line_is_straight_within_limits_and_ends_on_target(tmp_path, model, delay, slider):
    bench = Workbench(tmp_path, cell_text(model), delay)
    bench.driver.slider = slider
    start = bench.arm.pose
    target = start.shifted((0.1, -0.3, -0.2)) @ Pose.from_xyz_rpy(rpy=(0.2, 0, 0.6))
    positions = bench.watch_tool()
    assert bench.run(bench.arm.move_linear(target)) is False
    assert bench.arm.pose.distance_to(target)[0] < 5e-4
    assert bench.arm.at_rest
    assert max(off_line(positions, start.position, target.position)) < 5e-4
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1) / 0.01
    assert 0.22 * slider < speeds.max() < 0.251 * slider
    assert np.abs(np.diff(bench.driver.sent, axis=0)).max() / 0.01 < np.radians(240) + 1e-6


def test_jerk_is_limited(tmp_path):
    bench = Workbench(tmp_path)
    bench.run(bench.arm.move_to(bench.arm.joints + np.array([0, 0, 0, 0, 0, 1.5])))
    jerk = np.abs(np.diff(bench.driver.sent, 2, axis=0)).max() / 0.01**2
    assert 10 < jerk < np.radians(240) / 0.08


def test_an_arm_that_runs_slow_unannounced_still_arrives(tmp_path):
    bench = Workbench(tmp_path)
    send = bench.driver.command_velocity
    bench.driver.command_velocity = lambda dq, valid_for: send(0.9 * dq, valid_for)
    bench.run(bench.arm.move_to(down(0.4, -0.3, 0.1)))
    assert bench.arm.pose.distance_to(down(0.4, -0.3, 0.1))[0] < 5e-4


@pytest.mark.parametrize("distance", [0, 1e-9, 1e-5, 1e-3])
def test_a_tiny_move_ends(tmp_path, distance):
    bench = Workbench(tmp_path)
    for move in (bench.arm.move_to, bench.arm.move_linear):
        target = bench.arm.pose.shifted((distance, 0, 0))
        bench.run(move(target))
        assert bench.arm.pose.distance_to(target)[0] < 3e-4
    assert bench.clock.now < 1.5


def test_an_arc_is_followed_without_stopping(tmp_path):
    bench = Workbench(tmp_path)
    arc = [down(0.3 + 0.2 * np.cos(a), 0.2 * np.sin(a), 0.2) for a in np.linspace(0, 1.5, 40)]
    bench.run(bench.arm.move_to(arc[0]))
    positions = bench.watch_tool()
    bench.run(bench.arm.follow(arc[1:]))
    radii = np.linalg.norm(np.array(positions)[:, :2] - (0.3, 0), axis=1)
    assert np.abs(radii - 0.2).max() < 5e-4
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1)[30:-40].min() / 0.01 > 0.05


def test_a_hold_brakes_quickly_and_the_move_goes_on_along_its_line(tmp_path):
    bench = Workbench(tmp_path)
    start = bench.arm.pose
    target, positions = start.shifted((0, -0.5, -0.1)), bench.watch_tool()
    task = bench.start(bench.arm.move_linear(target))
    for _ in range(80):
        task.step()
        bench.tick()
    assert bench.arm.speed > 0.2
    bench.arm.halt()
    bench.tick(30)
    assert bench.arm.at_rest
    bench.tick(200)
    bench.finish(task)
    assert max(off_line(positions, start.position, target.position)) < 1e-3
    assert np.diff(np.array(positions)[:, 1]).max() < 1e-4
    assert bench.arm.pose.distance_to(target)[0] < 5e-4


@pytest.mark.parametrize("fault", ["jammed", "jammed near the end", "slider at zero"])
def test_a_blocked_arm_fails_and_does_not_hang(tmp_path, fault):
    bench = Workbench(tmp_path)
    target = bench.arm.pose.shifted((0, 0, -0.1))
    limit = target.z + (0.001 if "end" in fault else 0.08)

    def block():
        if bench.arm.pose.z < limit:
            bench.driver.jammed, bench.driver.slider = "jam" in fault, float("jam" in fault)

    bench.each_tick = block
    with pytest.raises(Failure) as caught:
        bench.run(bench.arm.move_linear(target))
    assert caught.value.code == "blocked"
    assert not bench.driver.wanted.any()


def test_a_line_is_checked_whole_before_it_starts(tmp_path):
    bench = Workbench(tmp_path)
    for offset, words in (((0, 0, -0.4), "would hit table"), ((1, 0, 0), "out of reach")):
        with pytest.raises(Failure, match=words):
            bench.run(bench.arm.move_linear(bench.arm.pose.shifted(offset)))
    assert not bench.driver.sent


def test_a_guarded_move_stops_at_the_table_though_aimed_far_below_it(tmp_path):
    bench = Workbench(tmp_path)
    bench.run(bench.arm.move_to(down(0.5, 0, 0.06)))
    assert not bench.run(bench.arm.move_linear(down(0.5, 0, 0.04), until_force=5))
    bench.add_floor(0.019)
    assert bench.run(bench.arm.move_linear(down(0.5, 0, -0.5), until_force=5))
    assert 5 < bench.arm.force < 30
    bench.run(bench.arm.move_to(down(0.4, 0.2, 0.2)))
