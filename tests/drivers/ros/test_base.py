import math
import socket
from functools import partial

import pytest
from pydantic import ValidationError

from sapwood.core.errors import DeviceFault
from sapwood.drivers.cell import BaseLimits
from sapwood.drivers.conformance.bench import Bench
from sapwood.drivers.conformance.drills import Drill, run_drill
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.ros.base import RosBase
from sapwood.drivers.standins.harness import Fault
from sapwood.drivers.standins.ros import ROS_BASE
from support.hardware import PATIENT, eventually, refusal, ros_base


@pytest.fixture
def robot(standins):
    return standins(ROS_BASE)


@pytest.mark.parametrize(("command_type", "ros"), [("Twist", 1), ("TwistStamped", 2)])
def test_conforms(standins, command_type, ros):
    robot = standins(ROS_BASE, command_type=command_type, ros=ros)
    base = ros_base(f"ws://{robot.host}:9090/", command_type=command_type, **PATIENT)
    assert "commands_expire" in check_driver(base)


@pytest.mark.parametrize(
    ("drill", "cause"),
    [
        (Drill.HOST_KILLED, None),
        (Drill.HOST_FROZEN, None),
        (Drill.CALLER_BLOCKS, None),
        (Drill.CONTROLLER_DIES, "link to rosbridge is lost"),
        (Drill.STATE_FREEZES, "frozen"),
        (Drill.LINK_DROPS, "newest odometry is"),
        (Drill.PROTECTIVE_STOP, "protective stop"),
        (Drill.EMERGENCY_STOP, "emergency stop"),
    ],
)
def test_comes_to_rest_and_says_why(robot, drill, cause):
    options = {} if drill in (Drill.STATE_FREEZES, Drill.LINK_DROPS) else PATIENT
    result = run_drill(drill, robot, partial(ros_base, **options), BaseLimits().speed)
    assert cause in result.cause if cause else result.cause is None


def test_commands_sent_into_a_dead_link_never_arrive(robot):
    base = ros_base(robot.host)
    base.open()
    bench = Bench(base)
    bench.start_moving()
    commands = robot.inject(Fault.LINK_DOWN).details["commands"]
    with pytest.raises(DeviceFault):
        bench.run(10, lambda: bench.command(0, 0.1))
    robot.wait(0.2)
    robot.inject(Fault.LINK_UP)
    assert robot.wait(0.2).details == {"commands": commands, "clients": 0}


def test_closing_in_mid_motion_sends_a_zero_and_an_idle_base_is_sent_nothing(robot):
    base = ros_base(robot.host, **PATIENT)
    base.open()
    Bench(base).run(0.1, base.halt)
    assert robot.truth().details["commands"] == 0
    Bench(base).start_moving()
    base.close()
    closed = robot.truth().time
    assert robot.wait(0.3).last_moved - closed < 0.15


def test_a_wrong_type_is_refused_where_rosapi_can_tell(standins):
    robot = standins(ROS_BASE, command_type="TwistStamped")
    assert refusal(ros_base(robot.host)).cause == "/cmd_vel carries TwistStamped, not Twist"


@pytest.mark.parametrize("options", [{"command_type": "TwistStamped"}, {"command_topic": "other"}])
def test_commands_that_nothing_obeys_are_a_fault(standins, options):
    robot = standins(ROS_BASE, rosapi=False)
    base = ros_base(robot.host, response_time="300 ms", **options | PATIENT)
    base.open()
    with pytest.raises(DeviceFault, match=r"does not move as it is told.*command_type"):
        Bench(base).run(10, lambda: base.command_velocity((0.1, 0.0), 1.0))


def test_motion_that_was_not_asked_for_is_a_fault(robot):
    base = ros_base(robot.host, response_time="300 ms", **PATIENT)
    base.open()
    robot.call("drive", 0.0, 0.3, 10.0)
    with pytest.raises(DeviceFault, match="without being told"):
        eventually(lambda: not base.read())


def test_a_command_that_is_not_a_number_stops_the_base(robot):
    base = ros_base(robot.host, **PATIENT)
    base.open()
    Bench(base).start_moving()
    with pytest.raises(DeviceFault, match="not a valid command"):
        base.command_velocity((math.nan, 0.0), 0.1)
    assert robot.wait(0.4).speed == 0


def test_a_wrong_topic_or_host_is_refused(robot):
    assert "odometry_topic" in refusal(ros_base(robot.host, odometry_topic="/nothing")).fix
    assert "no host" in refusal(ros_base(None)).cause
    for address in (f"http://{robot.host}", f"{robot.host}:port"):
        assert "not an address" in refusal(ros_base(address)).cause
    robot.stop()
    assert "no rosbridge at" in refusal(ros_base(robot.host)).cause
    with socket.create_server((robot.host, 9090)):
        assert "did not answer as a WebSocket" in refusal(ros_base(robot.host)).cause


@pytest.mark.parametrize(
    "options", [{"command_topic": "cmd vel"}, {"command_type": "Pose"}, {"topic": "/cmd_vel"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        RosBase.Options.model_validate(options)
