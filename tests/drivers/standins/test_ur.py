import subprocess
import sys

import pytest

from sapwood.drivers.standins.ports import Ports
from support.ur import CELL, ur_standin

RUNAWAY = """
import os, sys, time, rtde_control
control = rtde_control.RTDEControlInterface(sys.argv[1], 125)
control.speedJ([0.05, 0, 0, 0, 0, 0], 1.0, 0.01)
time.sleep(0.3)
os._exit(0)
"""


def test_like_the_robot_it_keeps_moving_without_a_watchdog(tmp_path):
    with ur_standin(tmp_path) as robot:
        subprocess.run([sys.executable, "-c", RUNAWAY, robot.host], check=True, timeout=60)
        assert robot.wait(0.6).speed == pytest.approx(0.05, abs=0.01)


def test_it_listens_on_loopback_only():
    with pytest.raises(ValueError, match="loopback"):
        Ports("0.0.0.0")


def test_the_console_prints_the_address_and_takes_commands(tmp_path):
    (tmp_path / "cell.yaml").write_text(CELL.replace("MODEL", "ur3e"))
    command = [sys.executable, "-m", "sapwood.drivers.standins.ur_console", tmp_path / "cell.yaml"]
    typed = "input 0 on\nprotective_stop\nwhat\ngoal\nquit\n"
    lines = subprocess.check_output(command, input=typed, text=True).splitlines()
    assert lines[0].startswith("export UR_HOST=127.")
    assert lines[2:] == ["done", "done", lines[1], "none"]
