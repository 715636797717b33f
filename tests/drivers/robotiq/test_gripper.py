import math
import time

import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.conformance.bench import Bench
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.standins.harness import Fault
from support.hardware import eventually, refusal
from support.ur import PATIENT, robotiq, ur_standin

SLOW, FAST = 0.02, 0.15


@pytest.fixture(scope="module")
def shared_robot(tmp_path_factory):
    with ur_standin(tmp_path_factory.mktemp("robotiq")) as standin:
        yield standin


@pytest.fixture
def robot(shared_robot):
    shared_robot.call("restart")
    return shared_robot


def details(robot):
    return robot.truth().details


def finish(gripper):
    assert Bench(gripper).until(lambda state: not state.moving, 10)
    return gripper.read().width


def closing_slowly(robot, **options):
    gripper = robotiq(robot.host, **PATIENT)
    gripper.open()
    gripper.move(0.085, FAST)
    finish(gripper)
    gripper.close()
    gripper = robotiq(robot.host, **PATIENT | options)
    gripper.open()
    gripper.grasp(40, SLOW)
    assert Bench(gripper).until(lambda state: state.width < 0.08, 5)
    return gripper


def test_conforms(robot):
    assert "empty_grasp_closes_and_stays_closed" in check_driver(robotiq(robot.host, **PATIENT))


def test_a_part_stays_gripped_through_a_halt_and_a_new_connection(tmp_path):
    # The cell's arm is at home, so this block lies between its fingers.
    scene = tmp_path / "scene.yaml"
    scene.write_text(
        "objects: {block: {shape: box, size: [0.03, 0.03, 0.03], fixed: true,"
        " pose: {xyz: [-0.4919, -0.1333, 0.315]}}}"
    )
    with ur_standin(tmp_path, scene=str(scene)) as robot:
        gripper = robotiq(robot.host, **PATIENT)
        gripper.open()
        gripper.grasp(100, 0.05)
        assert finish(gripper) == pytest.approx(0.03, abs=0.002)
        gripper.halt()
        gripper.close()
        gripper.open()
        assert Bench(gripper).run(0.2).width == pytest.approx(0.03, abs=0.002)
        assert details(robot)["gripper_commands"][-1] == "SET POS 255 SPE 59 FOR 95 GTO 1"
        gripper.move(0.085, FAST)
        assert finish(gripper) == pytest.approx(0.085, abs=0.001)
        gripper.close()


@pytest.mark.parametrize(
    ("fault", "options", "words"),
    [
        (Fault.LINK_DOWN, {"state_timeout": 0.4}, "link"),
        (Fault.FREEZE, {"state_timeout": 0.4}, "frozen"),
        (None, {"watchdog": 0.3}, "heartbeat"),
    ],
)
def test_the_fingers_stop_short_and_stay_stopped(robot, fault, options, words):
    gripper = closing_slowly(robot, **options)
    start = robot.inject(fault) if fault else robot.truth()
    with pytest.raises(DeviceFault, match=words):
        Bench(gripper).run(10) if fault else eventually(lambda: not gripper.read())
    stopped = robot.wait(0.1).details["width"]
    assert start.details["width"] - stopped < 0.5 * SLOW
    robot.inject(Fault.LINK_UP)
    assert robot.wait(0.3).details["width"] == pytest.approx(stopped, abs=5e-4)
    gripper.halt()
    gripper.close()


def test_a_lost_controller_is_reported_and_nothing_waits(robot):
    gripper = closing_slowly(robot)
    robot.call("drop_connections")
    with pytest.raises(DeviceFault, match="link"):
        Bench(gripper).run(10)
    began = time.monotonic()
    gripper.close()
    assert time.monotonic() - began < 2


@pytest.mark.parametrize(
    ("register", "value", "words"), [("STA", 0, "not activated"), ("FLT", 8, "too hot")]
)
def test_an_unready_gripper_is_refused_untouched(robot, register, value, words):
    robot.call("set_gripper_register", register, value)
    assert words in refusal(robotiq(robot.host)).cause
    assert details(robot)["gripper_commands"] == []


def test_a_missing_host_or_a_bad_command_is_explained(robot):
    assert "no host" in refusal(robotiq(None)).cause
    gripper = robotiq(robot.host, **PATIENT)
    gripper.open()
    with pytest.raises(DeviceFault, match="not a valid"):
        gripper.move(math.nan, FAST)
    gripper.close()
    assert details(robot)["gripper_commands"] == []
