import math
import socket
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from sapwood.core.errors import DeviceFault
from sapwood.core.geometry import Pose
from sapwood.drivers.cell import ArmLimits
from sapwood.drivers.conformance.bench import Bench
from sapwood.drivers.conformance.drills import Drill, run_drill
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.franka.arm import FrankaArm
from sapwood.drivers.interfaces import Stop
from sapwood.drivers.standins.harness import Fault
from support.hardware import PATIENT, eventually, franka_arm, refusal

FRANKA = "sapwood.drivers.standins.franka:FrankaController"


@pytest.fixture
def robot(standins):
    return standins(FRANKA)


@pytest.fixture
def arm(robot):
    driver = franka_arm(robot.host, **PATIENT)
    driver.open()
    yield driver
    driver.close()


def test_conforms(robot):
    passed = check_driver(franka_arm(robot.host, **PATIENT))
    assert "spring_pulls_the_tool_and_ends_on_halt" in passed


@pytest.mark.parametrize(
    ("drill", "cause"),
    [
        (Drill.HOST_KILLED, None),
        (Drill.HOST_FROZEN, None),
        (Drill.CALLER_BLOCKS, None),
        (Drill.CONTROLLER_DIES, "Check that the controller is on"),
        (Drill.STATE_FREEZES, "frozen"),
        (Drill.LINK_DROPS, "cable"),
        (Drill.PROTECTIVE_STOP, "protective stop"),
        (Drill.EMERGENCY_STOP, "emergency stop"),
    ],
)
def test_comes_to_rest_and_says_why(robot, drill, cause):
    options = {} if drill in (Drill.STATE_FREEZES, Drill.LINK_DROPS) else PATIENT
    result = run_drill(drill, robot, partial(franka_arm, **options), ArmLimits().joint_speed)
    assert cause in result.cause if cause else result.cause is None


def test_a_short_loss_of_the_link_is_a_fault_and_no_protective_stop(robot, arm):
    Bench(arm).start_moving(valid_for=2.0)
    robot.inject(Fault.LINK_DOWN)
    robot.wait(0.05)
    robot.inject(Fault.LINK_UP)
    with pytest.raises(DeviceFault, match="did not reach it in time"):
        eventually(lambda: arm.read().stop)


def test_the_wrist_brakes_within_the_fr3s_limit(robot, arm):
    arm.command_velocity(np.eye(7)[6], 5.0)
    eventually(lambda: robot.truth().speed > 0.999)
    halted = robot.truth().time
    arm.halt()
    eventually(lambda: robot.truth().speed == 0)
    assert robot.truth().last_moved - halted > 1 / 9


def test_an_idle_arm_reports_a_stop_and_the_reflex(robot, arm):
    robot.inject(Fault.PROTECTIVE_STOP)
    eventually(lambda: arm.read().stop is Stop.PROTECTIVE)
    assert "cartesian_reflex" in arm.about()["last reflex"]


def test_a_long_command_from_before_a_stop_is_not_taken_up_after_reset(robot, arm):
    Bench(arm).start_moving(valid_for=30.0)
    robot.inject(Fault.PROTECTIVE_STOP)
    eventually(lambda: arm.read().stop and robot.truth().speed == 0)
    arm.reset()
    assert arm.read().stop is None
    assert robot.truth().last_moved == robot.wait(0.2).last_moved


def test_wrench_is_what_the_tool_feels_about_the_flange(robot, arm):
    force = np.array([3.0, -4.0, 10.0])
    robot.call("push", force.tolist())
    eventually(lambda: arm.read().wrench.any())
    tool = arm.reported_tool_pose()
    np.testing.assert_allclose(tool.position, [0.307, 0, 0.487], atol=1e-3)
    lever = 0.1034 * tool.rotation[:, 2]
    np.testing.assert_allclose(arm.read().wrench, [*force, *np.cross(lever, force)], atol=1e-4)


def test_payload_leaves_out_the_hand_and_waits_for_a_standstill(robot, arm):
    bench, hand, part = Bench(arm), np.array([-0.01, 0, 0.03]), np.array([0, 0.02, 0.1])
    bench.start_moving(valid_for=1.0)
    arm.set_payload(1.23, (0.73 * hand + 0.5 * part) / 1.23)
    bench.run(0.1, lambda: bench.command(0, 0.1, 1.0))
    assert robot.truth().details["load"][0] == 0
    assert bench.until(lambda _: robot.truth().details["load"][0], 5, lambda: bench.command(0, 0))
    np.testing.assert_allclose(robot.truth().details["load"], [0.5, *part], atol=1e-6)
    arm.set_payload(0.73, hand)
    eventually(lambda: robot.truth().details["load"][0] == 0)


def test_a_far_spring_is_followed_at_the_cells_speed_and_expires(robot, arm):
    start = arm.reported_tool_pose()
    began = time.monotonic()
    goal = start.shifted((0.3, 0, 0)) @ Pose.from_xyz_rpy(rpy=(0, 0, math.pi / 2))
    pull = partial(arm.command_impedance, goal, (1000.0, 30.0), 0.1)
    assert Bench(arm).until(lambda _: arm.reported_tool_pose().x > start.x + 0.04, 5.0, pull)
    assert time.monotonic() - began > 0.04 / 0.25
    last = robot.truth().time
    eventually(lambda: not robot.truth().details["in_control"])
    assert robot.truth().last_moved - last < 0.5
    assert arm.reported_tool_pose().x < start.x + 0.15


def test_guiding_is_a_stop_except_in_freedrive(robot, arm):
    bench = Bench(arm)
    arm.set_freedrive(True)
    bench.run(0.2, lambda: bench.command(0, 0.1))
    robot.call("set_mode", "Guiding")
    assert bench.run(0.1).stop is None
    assert robot.truth().last_moved == 0
    arm.set_freedrive(False)
    eventually(lambda: arm.read().stop is Stop.PROTECTIVE)


def test_bad_numbers_never_reach_the_robot(robot, arm):
    for dq, valid_for in (([math.nan] * 7, 0.1), ([0.1] * 6, 0.1), ([0.1] * 7, math.inf)):
        with pytest.raises(DeviceFault, match="not a valid"):
            arm.command_velocity(np.array(dq), valid_for)
    assert robot.wait(0.1).last_moved == 0


@pytest.mark.parametrize(
    ("settings", "cause", "fix"),
    [
        ({"version": 5}, "another protocol version", "wheel"),
        ({"mode": "UserStopped"}, "mode UserStopped", "Desk"),
        ({"mode": "Other"}, "mode Other", "unlock the joints"),
    ],
)
def test_a_robot_that_is_not_ready_is_refused(standins, settings, cause, fix):
    fault = refusal(franka_arm(standins(FRANKA, **settings).host))
    assert cause in fault.cause
    assert fix in fault.fix


@pytest.mark.skipif(Path("/sys/kernel/realtime").exists(), reason="this kernel is real-time")
def test_real_time_is_enforced_by_default(robot):
    assert FrankaArm.Options().enforce_realtime
    assert "PREEMPT_RT" in refusal(franka_arm(robot.host, enforce_realtime=True)).fix


def test_a_missing_or_wrong_host_is_refused(robot, capfd):
    assert "no host" in refusal(franka_arm(None)).cause
    robot.stop()
    assert "activate FCI" in refusal(franka_arm(robot.host)).fix
    with socket.create_server((robot.host, 1337)):
        assert "no Franka answered" in refusal(franka_arm(robot.host)).cause
    assert capfd.readouterr().out == ""
