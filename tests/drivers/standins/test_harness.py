import socket
from pathlib import Path

import pytest

from sapwood.drivers.standins.harness import StandIn
from sapwood.drivers.standins.ros import ROS_BASE
from support.hardware import PATIENT, franka_arm, franka_hand


def test_two_run_side_by_side_and_leave_nothing_behind():
    with StandIn(ROS_BASE) as first, StandIn(ROS_BASE) as second:
        assert first.host != second.host
        assert first.wait(0.05).time >= 0.05
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((first.host, 9090))


def test_one_that_cannot_start_says_so():
    with pytest.raises(RuntimeError, match="did not answer"):
        StandIn(ROS_BASE, no_such_setting=1)


def test_the_franka_binds_its_udp_sockets_to_loopback():
    with StandIn("sapwood.drivers.standins.franka:FrankaController") as robot:
        drivers = franka_arm(robot.host, **PATIENT), franka_hand(robot.host, **PATIENT)
        for driver in drivers:
            driver.open()
        process = Path(f"/proc/{robot._process.pid}")
        own = {str(link.readlink()) for link in (process / "fd").iterdir()}
        rows = [line.split() for line in (process / "net/udp").read_text().splitlines()[1:]]
        addresses = [bytes.fromhex(row[1][:8])[::-1] for row in rows if f"socket:[{row[9]}]" in own]
        for driver in drivers:
            driver.close()
    assert addresses == [socket.inet_aton(robot.host)] * 2
