"""Whole runs of the `sapwood` command, through the real client libraries, against stand-ins."""

import json
import signal
import time

import numpy as np
import pytest

from sapwood.drivers.cell import load_cell
from sapwood.drivers.standins.franka import FRANKA
from sapwood.drivers.standins.harness import Fault
from sapwood.drivers.standins.realsense import SQUARE_X, SQUARE_Y, record
from sapwood.drivers.standins.ros import ROS_BASE
from sapwood.runtime import api
from support.monitor import Client
from support.runs import write
from support.whole_runs import SWINGING, Command, changed_cell, run, standin, until_moving, ur

AT_REST_WITHIN = 0.5


def farthest(robot, command):
    """The stand-in's position at its farthest from the start, once the command has ended."""
    path = [robot.truth().position]
    while command.process.poll() is None:
        path.append(robot.wait(0.05).position)
    offsets = np.array(path) - path[0]
    assert np.abs(offsets[-1]).max() < 0.02, "it did not come back"
    return offsets[np.abs(offsets).max(axis=1).argmax()]


def test_tend_machine_through_ur_rtde(tmp_path):
    cell = changed_cell(tmp_path, "ur5e_machine", "25 cm/s", "60 cm/s")
    with (
        ur(cell, "machine") as robot,
        run(tmp_path, "tend_machine", "--cell", cell, "--set", "cycles=1", UR_HOST=robot.host) as c,
    ):
        while line := c.hear("Type `yes`", "[yes/no]", "HELD", "Still paused"):
            time.sleep(0.3)
            c.type("yes" if "yes" in line else "continue")
        status, trial = c.trial()
        assert (status, trial["reason"], trial["metrics"]) == (0, None, {"parts": 1})
        assert "HELD: paused by io.door_open" in "".join(c.said)
        assert "HELD: protective stop of arm" in "".join(c.said)
        assert robot.call("goal_met")


@pytest.mark.parametrize("make", ["ur", "franka"])
def test_one_mission_runs_on_either_arm(tmp_path, make):
    if make == "ur":
        cell, robot = "ur5e_table", ur("ur5e_table")
    else:
        options = "    options: {enforce_realtime: false}\n    limits:"
        cell = changed_cell(tmp_path, "franka_table", "    limits:", options)
        robot = standin(FRANKA, q=load_cell(cell).arms["arm"].home_joints)
    hosts = {"UR_HOST": robot.host, "FRANKA_HOST": robot.host}
    with robot, run(tmp_path, "first_moves", "--cell", cell, "--yes", **hosts) as command:
        moved = farthest(robot, command)
        status, trial = command.trial()
    assert (status, trial["reason"]) == (0, None)
    assert np.abs(moved).max() > 0.05
    assert trial["metrics"]["position_error"] < 0.002


def test_a_base_drives_with_an_arm_on_it(tmp_path):
    with (
        standin(ROS_BASE) as base,
        ur("husky_ur5") as arm,
        run(
            tmp_path,
            *("first_drive", "--set", "distance=15cm", "--yes"),
            BASE_HOST=base.host,
            UR_HOST=arm.host,
        ) as command,
    ):
        assert farthest(base, command) == pytest.approx([0.15, 0, 0], abs=0.015)
        assert command.trial()[0] == 0
        assert arm.truth().last_moved < 1


def test_sense_finds_what_a_recording_shows(tmp_path):
    record(tmp_path / "square.db3", 3.0)
    cell = """
    devices:
      camera: {model: realsense_d435, recording: square.db3, pose: {xyz: [0, 0, 1], rpy: [180 deg, 0, 0]}}
    """  # noqa: E501
    mission = """
    cell: cell.yaml
    tree: [{sense: {}, as: seen}, {metric: {centre: "=seen.objects[0].centre"}}]
    """
    with run(tmp_path, write(tmp_path, mission=mission, cell=cell), "--yes") as command:
        status, trial = command.trial()
    assert (status, trial["reason"]) == (0, None)
    expected = np.mean(SQUARE_X), -np.mean(SQUARE_Y)
    assert trial["metrics"]["centre"][:2] == pytest.approx(expected, abs=0.01)


def test_a_second_run_is_refused_and_sigterm_ends_the_first(tmp_path):
    mission = write(tmp_path, mission=SWINGING)
    with ur("ur5e_machine") as robot, run(tmp_path, mission, "--yes", UR_HOST=robot.host) as first:
        until_moving(robot)
        with run(tmp_path, mission, "--yes", UR_HOST=robot.host) as second:
            status, trial = second.trial()
        assert status == 3
        assert "another run" in trial["reason"]
        moment = until_moving(robot)
        first.process.terminate()
        first.process.send_signal(signal.SIGINT)
        status, trial = first.trial()
        after = robot.wait(0.3)
    assert (status, trial["outcome"]) == (130, "stopped")
    assert "skipped move_to" in trial["warnings"][0]
    assert after.last_moved - moment.time < AT_REST_WITHIN
    assert (after.details["outputs"], after.details["stopped"]) == (0, False)
    assert "leaked" not in "".join(first.said)


def test_a_skill_that_never_returns_is_broken_into(tmp_path):
    plugin = """
    import time
    from sapwood.skills.api import IoView, next_tick, skill

    @skill
    async def hang(io: IoView) -> None:
        print("not for standard output")
        while not io.finished:
            await next_tick()
        while True:
            try:
                time.sleep(1000)
            except Exception:
                pass
    """
    hanging = SWINGING.replace("    - log: begun\n    - ", "    - race:\n      - hang\n      - ")
    mission = write(tmp_path, mission=f"plugins: [plugin.py]{hanging}", plugin=plugin)
    with ur("ur5e_machine") as robot, run(tmp_path, mission, "--yes", UR_HOST=robot.host) as c:
        moment = until_moving(robot)
        robot.call("set_input", 3, True)
        status, trial = c.trial()
        after = robot.wait(0.3)
    assert status == 3
    assert "hang: Blocked" in trial["reason"]
    assert "plugin.py:12" in trial["reason"]
    assert after.last_moved - moment.time < AT_REST_WITHIN
    assert after.details["outputs"] == 0


def test_a_door_that_opens_while_the_robot_unlocks_keeps_it_held(tmp_path):
    mission = write(tmp_path, mission=SWINGING.replace("10 cm/s}", "10 cm/s}\n      retry: 1"))
    with (
        ur("ur5e_machine", unlock_delay=1.5) as robot,
        run(tmp_path, mission, "--yes", UR_HOST=robot.host) as command,
    ):
        until_moving(robot)
        moment = robot.inject(Fault.PROTECTIVE_STOP)
        command.expect("HELD")
        command.type("continue")
        command.expect("Going on")
        command.type("continue")  # In impatience. It is read only after the door has opened.
        for door_open in (True, False):
            robot.wait(0.2)
            robot.call("set_input", 0, door_open)
        command.expect("HELD")
        assert robot.wait(0.5).last_moved - moment.time < AT_REST_WITHIN
        command.type("continue")
        until_moving(robot)
        robot.inject(Fault.EMERGENCY_STOP)
        status, trial = command.trial()
    assert status == 3
    assert "emergency stop" in trial["reason"]


def test_a_wrong_tool_offset_or_payload_is_caught_before_anything_moves(tmp_path, monkeypatch):
    def refusal():
        report = api.run("first_moves", out=tmp_path, yes=True)
        assert report.exit_status == 3
        return report.trials[0].reason

    with ur("ur5e_table", tcp=[0, 0, 0.14, 0, 0, 0]) as robot:
        monkeypatch.setenv("UR_HOST", robot.host)
        before = robot.truth()
        assert "15 mm" in refusal()
        robot.call("set_payload", 3.0)
        assert "payload of 3.00 kg" in refusal()
        assert robot.truth().details["payload"][0] == 3.0
        assert robot.truth().position == pytest.approx(before.position, abs=1e-3)


def test_every_device_is_probed_before_the_warm_up(tmp_path, monkeypatch):
    monkeypatch.setattr(api.Mission, "warm_up", lambda _: pytest.fail("it warmed up first"))
    cell = changed_cell(tmp_path, "ur5e_table", "  wrist:\n", "  wrist:\n    serial: '1'\n")
    with ur("ur5e_table") as robot:
        robot.call("set_remote_control", False)
        monkeypatch.setenv("UR_HOST", robot.host)
        report = api.run("pick_and_place", cell=cell, out=tmp_path, yes=True)
        assert robot.truth().details["uploads"] == 0
    assert report.exit_status == 3
    assert "Switch to Remote Control" in report.trials[0].reason
    assert "wrist: no " in report.trials[0].reason


def test_a_users_driver_plugs_in_and_a_declined_run_sets_nothing(tmp_path):
    plugin = """
    import pathlib, time
    from sapwood.drivers.interfaces import IoDriver, IoState

    class Lamp(IoDriver):
        def __init__(self, setup):
            self.file = pathlib.Path("lit")
        def read(self):
            return IoState(time.monotonic(), {}, {0: self.file.exists()})
        def write(self, pin, value):
            self.file.touch()
    """
    cell = "devices: {io: {driver: lamp, outputs: {lamp: 0}}}"
    mission = "{cell: cell.yaml, tree: {set_output: {output: lamp}}}"
    mission = write(tmp_path, mission=mission, cell=cell, plugin=plugin)
    (package := tmp_path / "lamp-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: lamp\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[sapwood.drivers]\nlamp = plugin:Lamp\n")
    for answer, expected in (("no", 130), ("yes", 0)):
        with run(tmp_path, mission, PYTHONPATH=str(tmp_path)) as command:
            command.expect("MAY SET: lamp")
            command.type(answer)
            assert command.trial()[0] == expected
        assert (tmp_path / "lit").exists() == (answer == "yes")


def test_doctor_and_teach_pose(tmp_path):
    cell = changed_cell(tmp_path, "ur5e_machine", "", "")
    with ur(cell) as robot:
        robot.call("set_gripper_register", "STA", 0)
        with Command(tmp_path, "doctor", cell, "--json", UR_HOST=robot.host) as command:
            status, output = command.output()
        arm, gripper, io = json.loads(output)["devices"]
        assert (status, arm["about"]["model"], arm["problems"], io["problems"]) == (
            3,
            "UR5e",
            [],
            [],
        )
        assert "activate it on the pendant" in gripper["problems"][0]
        robot.call("restart")
        with Command(tmp_path, "teach", "pose", cell, "here", "--yes", UR_HOST=robot.host) as teach:
            teach.expect("by hand")
            while not robot.wait(0.05).details["freedrive"]:
                assert teach.process.poll() is None, teach.said
            teach.type("")
            assert teach.output()[0] == 0
        truth = robot.truth()
    assert not truth.details["freedrive"]
    taught = load_cell(cell).arms["arm"].poses["here"].joints
    assert taught == pytest.approx(truth.position, abs=2e-3)
    assert "# out of the machine" in cell.read_text()


def test_a_breakpoint_brakes_a_real_arm_which_stays_at_rest_when_the_page_closes(tmp_path):
    mission = """
    cell: cells/ur5e_machine.yaml
    tree:
      parallel:
        - move_to: {target: {joints: [30 deg, -90 deg, 90 deg, -90 deg, -90 deg, 0]}}
        - sequence: [{wait: 0.6 s}, {log: reached, name: here}]
    """
    options = write(tmp_path, mission=mission), "--yes", "--view", "--break", "here"
    with ur("ur5e_machine") as robot, run(tmp_path, *options, UR_HOST=robot.host) as command:
        url = command.hear("Monitor:").split()[-1]
        with Client(url) as page:
            request = page.hear("run", lambda state: state.get("hold"))["request"]
        held = robot.wait(AT_REST_WITHIN).position
        assert robot.wait(1.0).position == pytest.approx(held, abs=1e-3)
        with Client(url) as page:
            assert "cell" in page.frame(lambda frame: frame["layers"])["layers"]
            page.command("continue", request=request)
            assert page.frame()["result"]["outcome"] == "success"
        status, trial = command.trial()
        assert (status, trial["log"]) == (0, ["reached"])
        assert np.abs(np.subtract(robot.truth().position, held)).max() > 0.05
