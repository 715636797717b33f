import math
import os
import signal
import socket
import time
from functools import partial

import numpy as np
import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.conformance.bench import SPEED, Bench
from sapwood.drivers.conformance.drills import Drill, run_drill
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.interfaces import Stop
from sapwood.drivers.standins.harness import Fault
from support.hardware import eventually, refusal
from support.ur import PATIENT, ur_arm, ur_io, ur_standin


@pytest.fixture(scope="module")
def shared_robot(tmp_path_factory):
    with ur_standin(tmp_path_factory.mktemp("ur")) as standin:
        yield standin


@pytest.fixture
def robot(shared_robot):
    shared_robot.call("restart")
    return shared_robot


@pytest.fixture
def arm(robot):
    driver = ur_arm(robot.host, **PATIENT)
    driver.open()
    yield driver
    driver.close()


def details(robot):
    return robot.truth().details


def test_conforms_and_leaves_the_robot_ready(robot):
    assert "commands_expire" in check_driver(ur_arm(robot.host, **PATIENT))
    assert (details(robot)["program"], details(robot)["stopped"]) == ("stopped", False)


def test_a_cb3_conforms_and_its_torque_is_about_the_flange(tmp_path):
    with ur_standin(tmp_path, "ur5") as robot:
        arm = ur_arm(robot.host, "ur5", **PATIENT)
        check_driver(arm)
        arm.open()
        arm.set_payload(4.0, np.array([0.1, 0, 0.05]))
        robot.wait(1.0)  # The arm sways after the change of load.
        state, truth = Bench(arm).run(0.1), details(robot)
        arm.close()
        assert abs(state.wrench[2]) > 20
        assert state.wrench == pytest.approx(truth["wrench"], abs=0.5)
        assert details(robot)["zeroings"] == 0


@pytest.mark.parametrize(
    ("drill", "cause"),
    [
        (Drill.HOST_KILLED, None),
        (Drill.HOST_FROZEN, None),
        (Drill.CALLER_BLOCKS, None),
        (Drill.STATE_FREEZES, "no new state"),
        (Drill.LINK_DROPS, "cable"),
        (Drill.PROTECTIVE_STOP, "protective stop"),
        (Drill.EMERGENCY_STOP, "emergency stop"),
    ],
)
def test_comes_to_rest_and_says_why(robot, drill, cause):
    options = {"watchdog": 2.0, "state_timeout": 0.3} if drill is Drill.STATE_FREEZES else PATIENT
    options = {} if drill is Drill.LINK_DROPS else options
    result = run_drill(drill, robot, partial(ur_arm, **options))
    assert cause in result.cause if cause else result.cause is None
    if drill is not Drill.HOST_FROZEN:
        eventually(lambda: details(robot)["program"] == "stopped" or drill is Drill.STATE_FREEZES)


def test_a_dead_controller_is_reported(tmp_path):
    with ur_standin(tmp_path) as robot:
        result = run_drill(Drill.CONTROLLER_DIES, robot, partial(ur_arm, **PATIENT))
    assert "closed the connection" in result.cause


def test_the_controllers_watchdog_stops_the_arm_if_the_worker_freezes_too(robot):
    arm = ur_arm(robot.host, watchdog=0.25, state_timeout=2.0)
    arm.open()
    worker = arm._link.sidecar._process.pid
    Bench(arm).start_moving()
    os.kill(worker, signal.SIGSTOP)
    try:
        start = robot.truth()
        assert robot.wait(0.7).last_moved - start.time < 0.5
    finally:
        os.kill(worker, signal.SIGCONT)
    with pytest.raises(DeviceFault, match="watchdog"):
        Bench(arm).run(5)
    arm.close()


def test_commands_alone_do_not_feed_the_watchdog(robot):
    arm = ur_arm(robot.host, watchdog=0.3, state_timeout=2.0)
    arm.open()
    time.sleep(0.5)
    bench = Bench(arm)
    bench.start_moving()
    with pytest.raises(DeviceFault, match="without a heartbeat"):
        eventually(lambda: bench.command(0, SPEED))
    arm.close()
    assert robot.wait(0.1).speed < 0.005


def test_a_connection_that_is_reset_is_not_made_again(robot, arm):
    bench = Bench(arm)
    bench.start_moving()
    robot.call("drop_connections")
    with pytest.raises(DeviceFault):
        bench.run(5, lambda: bench.command(0, SPEED))
    stopped = robot.wait(2.3).last_moved
    assert robot.wait(0.3).last_moved == stopped
    assert details(robot)["program"] == "stopped"


def test_a_cleared_safeguard_does_not_resume_the_motion(robot, arm):
    bench = Bench(arm)
    bench.start_moving()
    robot.call("set_safeguard", True)
    assert bench.until(lambda state: state.stop is Stop.PROTECTIVE and bench.at_rest(state), 5)
    bench.run(0.1)
    arm.reset()
    assert arm.read().stop is Stop.PROTECTIVE
    last_moved = robot.truth().last_moved
    robot.call("set_safeguard", False)
    assert bench.run(0.3, lambda: bench.command(0, SPEED)).stop is Stop.PROTECTIVE
    arm.reset()
    assert bench.run(0.2).stop is None
    assert robot.truth().last_moved == last_moved
    assert details(robot)["watchdog"]


def test_reports_the_robot_its_tool_and_the_slider(robot, arm):
    assert arm.about()["model"] == "UR5e"
    assert arm.about()["TCP on the pendant"] == "{xyz: [0, 0, 0.155], rpy: [0 deg, 0 deg, -90 deg]}"
    tool, pan = arm.reported_tool_pose(), arm.read().q[0]
    assert math.hypot(tool.x, tool.y) == pytest.approx(math.hypot(0.4919, 0.1333), abs=2e-3)
    assert math.atan2(-tool.y, -tool.x) == pytest.approx(pan + math.atan2(0.1333, 0.4919), abs=0.01)
    robot.call("set_slider", 0.5)
    bench = Bench(arm)
    state = bench.run(0.4, lambda: bench.command(0, SPEED, 1.0))
    assert (state.speed_scale, state.dq[0]) == pytest.approx((0.5, SPEED / 2), abs=0.01)


def test_payload_and_freedrive_reach_the_controller(robot, arm):
    bench = Bench(arm)
    arm.set_payload(1.2, np.array([0, 0.01, 0.05]))
    assert bench.until(lambda _: details(robot)["zeroings"] == 2, 5)
    assert details(robot)["payload"] == [1.2, 0, 0.01, 0.05]
    bench.start_moving()
    arm.set_payload(0.9, np.zeros(3))
    arm.set_freedrive(True)
    assert bench.until(lambda _: details(robot)["freedrive"], 5)
    assert details(robot)["payload"] == pytest.approx([0.9, 0, 0, 0], abs=1e-6)
    assert details(robot)["zeroings"] == 2
    assert bench.at_rest(bench.run(0.2, lambda: bench.command(0, SPEED)))


def test_a_bad_command_never_reaches_the_robot(robot, arm):
    arm.heartbeat()
    last_moved = robot.wait(0.1).last_moved
    for dq in ([math.nan] * 6, [0.1] * 7):
        with pytest.raises(DeviceFault, match="not a valid"):
            arm.command_velocity(np.array(dq), 0.1)
    with pytest.raises(DeviceFault, match="payload"):
        arm.set_payload(50, np.zeros(3))
    assert robot.wait(0.1).last_moved == last_moved


def test_io_conforms_on_all_three_banks_and_is_flushed_on_closing(robot, arm):
    io = ur_io(arm)
    check_driver(io)
    robot.call("set_input", 9, True)
    eventually(lambda: io.read().inputs[9])
    for pin in (2, 3, 10, 17):
        io.write(pin, True)
    arm.close()
    assert details(robot)["outputs"] == 1 << 2 | 1 << 3 | 1 << 10 | 1 << 17


@pytest.mark.parametrize("host", ["goes silent", "sees a fault"])
def test_outputs_go_to_their_stop_states_when_the_host(robot, host):
    arm = ur_arm(robot.host, watchdog=0.3, state_timeout=2.0)
    io = ur_io(arm, pump={"pin": 0, "on_stop": "off"}, lamp={"pin": 1, "on_stop": "on"}, clamp=2)
    arm.open()
    io.open()
    io.write(0, True)
    io.write(2, True)
    eventually(lambda: details(robot)["outputs"] == 0b101)
    arm.heartbeat() if host == "goes silent" else arm._link.sidecar.fail("the state is late")
    eventually(lambda: details(robot)["outputs"] == 0b110)
    arm.close()


def test_outputs_can_be_set_in_an_emergency_stop(robot, arm):
    robot.inject(Fault.EMERGENCY_STOP)
    eventually(lambda: arm.read().stop is Stop.EMERGENCY)
    ur_io(arm).write(4, True)
    eventually(lambda: details(robot)["outputs"] == 1 << 4)


def test_a_second_run_cannot_take_the_robot(robot, arm):
    assert "another program" in refusal(ur_arm(robot.host)).cause
    Bench(arm).start_moving()


@pytest.mark.parametrize(
    ("call", "model", "words"),
    [
        (("set_remote_control", False), "ur5e", "Remote Control"),
        (("set_power", False), "ur5e", "release the brakes"),
        (("inject", Fault.PROTECTIVE_STOP), "ur5e", "in a protective stop"),
        (("inject", Fault.LINK_DOWN), "ur5e", "no UR answers"),
        (("set_version", [5, 12, 0, 0], 1), "ur5e", "refuses RTDE protocol 2"),
        (("set_version", [10, 7, 0, 0], 2), "ur5e", "PolyScope 10.7 is not supported"),
        (("restart",), "ur10e", "is a UR5e, but the cell says ur10e"),
    ],
)
def test_a_robot_that_cannot_be_driven_is_refused_untouched(robot, call, model, words):
    robot.inject(call[1]) if call[0] == "inject" else robot.call(*call)
    assert words in str(refusal(ur_arm(robot.host, model)))
    assert details(robot)["uploads"] == 0


def test_a_missing_or_wrong_host_is_explained(robot):
    assert "no host" in refusal(ur_arm(None)).cause
    address = "127.2." + robot.host.split(".", 2)[2]
    with socket.socket() as ours:
        ours.bind((address, 30004))
        assert "refuses port 30004" in refusal(ur_arm(address)).cause
