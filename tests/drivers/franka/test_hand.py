import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.standins.harness import Fault
from support.hardware import PATIENT, eventually, franka_hand, refusal

FRANKA = "sapwood.drivers.standins.franka:FrankaController"


@pytest.fixture
def robot(standins):
    return standins(FRANKA, object_width=0.03)


@pytest.fixture
def hand(robot):
    driver = franka_hand(robot.host, **PATIENT)
    driver.open()
    yield driver
    driver.close()


def test_conforms_and_never_homes(standins):
    robot = standins(FRANKA)
    assert "fingers_halt" in check_driver(franka_hand(robot.host, **PATIENT))
    assert robot.truth().details["homings"] == 0


def test_halting_and_closing_keep_the_grip(robot, hand):
    hand.grasp(35.0, 0.1)
    eventually(lambda: not hand.read().moving)
    assert hand.read().width == pytest.approx(0.03)
    hand.grasp(45.0, 0.1)
    eventually(lambda: robot.truth().details["grip_force"] == 45)
    hand.halt()
    hand.close()
    assert robot.wait(0.2).details["grip_force"] == 45


def test_a_grasp_that_is_still_travelling_is_halted(robot, hand):
    hand.grasp(35.0, 0.02)
    eventually(lambda: hand.read().width < 0.078)
    hand.halt()
    eventually(lambda: not hand.read().moving)
    assert robot.wait(0.1).details["width"] > 0.05


def test_a_new_command_replaces_one_that_is_running(hand):
    hand.move(0.035, 0.02)
    eventually(lambda: hand.read().width < 0.078)
    hand.move(0.2, 0.1)
    eventually(lambda: not hand.read().moving)
    assert hand.read().width == pytest.approx(0.08)


def test_a_command_given_while_the_link_is_down_is_never_carried_out(robot):
    hand = franka_hand(robot.host)
    hand.open()
    robot.inject(Fault.LINK_DOWN)
    robot.wait(0.1)
    hand.move(0.04, 0.1)
    with pytest.raises(DeviceFault, match="cable"):
        eventually(lambda: not hand.read())
    robot.inject(Fault.LINK_UP)
    assert robot.wait(0.3).last_moved == 0
    with pytest.raises(DeviceFault):
        hand.read()
    hand.close()


def test_closing_in_mid_motion_stops_the_fingers(robot, hand):
    hand.move(0.035, 0.02)
    eventually(lambda: hand.read().width < 0.078)
    closing = robot.truth().time
    hand.close()
    assert robot.wait(0.2).last_moved - closing < 0.5


def test_a_controller_that_dies_in_mid_motion_is_reported(robot, hand):
    hand.move(0.035, 0.02)
    eventually(lambda: hand.read().width < 0.078)
    robot.stop()
    with pytest.raises(DeviceFault, match="controller is on"):
        eventually(lambda: not hand.read())
    hand.halt()


def test_a_hand_that_is_not_homed_is_refused(standins):
    robot = standins(FRANKA, homed=False)
    assert "not been homed" in refusal(franka_hand(robot.host)).cause
    assert robot.truth().details["homings"] == 0
