"""A live run's commands, as the page sends them."""

import errno
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed

from sapwood.core.mcap_file import McapFile
from sapwood.runtime import api
from sapwood.runtime.viewing_live import Monitor
from support.monitor import PATIENCE, Client, simulating
from support.runs import sapwood, write
from support.whole_runs import Command

STEPS = """
tree:
  - {log: one, name: first}
  - {log: two, name: second}
  - {log: three, name: third}
"""


def held(page, label):
    return page.hear("run", lambda run: run.get("at") == page.node(label))["request"]


def test_closing_the_page_leaves_a_hold_and_an_old_click_does_not_end_a_newer_one(tmp_path):
    mission = write(tmp_path, mission=STEPS)
    with simulating(mission, "first", 5, wait=False) as (monitor, trial):
        with Client(monitor.url) as page:
            page.command("continue", request=(old := held(page, "first")))
            request = held(page, "third")
            page.command("continue", request=old)
        with Client(monitor.url) as page:
            page.control.send('{"action": "continue"}')
            with pytest.raises(ConnectionClosed):
                page.hear("nothing")
        with Client(monitor.url) as page:
            page.command("speed", speed=4)
            run = page.hear("run", lambda run: run["speed"] == 4)
            assert (run["at"], run["request"], run["resuming"]) == (
                page.node("third"),
                request,
                False,
            )
            page.command("stop")
            assert (trial.result(PATIENCE).outcome, trial.result().log) == (
                "stopped",
                ["one", "two"],
            )


def test_a_simulation_that_is_paused_stands_still(tmp_path):
    mission = write(tmp_path, mission="tree: {wait: 1000 s}")
    with simulating(mission, wait=False) as (monitor, _), Client(monitor.url) as page:
        page.hear("run", lambda run: run["phase"] == "running")
        page.command("pause")
        request = page.hear("run", lambda run: run["hold"])["request"]
        end = page.frame(lambda frame: frame["list"]["items"], listed="log")["end"]
        time.sleep(0.6)
        assert page.frame(lambda _: True)["end"] == end
        page.command("continue", request=request)
        lines = page.frame(lambda frame: len(frame["list"]["items"]) > 1, listed="log")["list"]
        assert [line["title"] for line in lines["items"]] == ["Held", "Resumed"]
        assert lines["items"][1]["time"] == pytest.approx(end + 0.01)


def test_a_run_goes_on_when_its_monitor_dies(tmp_path):
    mission = write(tmp_path, mission="tree: [{wait: 1000 s}, {log: done}]")
    with simulating(mission, wait=False, options={"time_limit": 2000}) as (monitor, trial):
        with Client(monitor.url) as page:
            page.hear("run", lambda run: run["phase"] == "running")
            os.kill(monitor.pid, signal.SIGKILL)
        assert (trial.result(PATIENCE).outcome, trial.result().log) == ("success", ["done"])


@pytest.mark.parametrize(("wait", "log"), [(True, []), (False, ["one"])])
def test_a_simulation_that_waits_for_a_monitor_that_dies_is_stopped(tmp_path, wait, log):
    with simulating(write(tmp_path, mission=STEPS), "second", wait=wait) as (monitor, trial):
        with Client(monitor.url) as page:
            page.hear("run", lambda run: run["phase"] == "ready" or run.get("at"))
            os.kill(monitor.pid, signal.SIGKILL)
        assert (trial.result(PATIENCE).outcome, trial.result().log) == ("stopped", log)
    assert "the monitor's process has ended" in trial.result().reason


def test_on_a_full_disk_the_page_says_so_and_the_controls_still_work(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with simulating(write(tmp_path, mission=STEPS), "first", "third", wait=False) as running:
        monitor, trial = running
        with Client(monitor.url) as page:
            request = held(page, "first")
            before = page.frame(lambda frame: frame["list"]["items"], listed="log")
            monkeypatch.setattr(McapFile, "_write", full)
            page.command("continue", request=request)
            assert "No space left" in page.hear("run", lambda run: run["fault"])["fault"]
            page.command("continue", request=held(page, "third"))
            assert trial.result(PATIENCE).log == ["one", "two", "three"]
            assert page.frame(lambda _: True)["statuses"] == before["statuses"]


@pytest.mark.real_time
def test_a_real_run_takes_breakpoints_before_its_start_and_answers_from_the_page(tmp_path):
    write(
        tmp_path,
        mission=STEPS + "  - {ask: {question: Which?, choices: [a, b]}, as: x}\n  - log: =x",
    )
    with Command(
        tmp_path, "run", "mission.yaml", "--view", "--yes", "--break", "first", "--json"
    ) as run:
        run.process.stdin.close()
        with Client(run.hear("Monitor:").split()[-1]) as page:
            page.command("step", request=held(page, "first"))
            page.command("continue", request=held(page, "second"))
            prompt = page.hear("run", lambda run: run["prompt"])["prompt"]
            page.command("answer", prompt=prompt["number"] - 1, text="a")
            page.command("answer", prompt=prompt["number"], text="b")
            assert page.frame()["result"]["outcome"] == "success"
            run.expect("The monitor stays")
            run.process.send_signal(signal.SIGTERM)
            status, trial = run.trial()
    assert (status, trial["log"]) == (0, ["one", "two", "three", "b"])


@pytest.mark.real_time
def test_a_real_run_stays_held_when_its_monitor_dies_and_the_terminal_goes_on(tmp_path):
    write(tmp_path, mission=STEPS)
    words = "run", "mission.yaml", "--view", "--yes", "--break", "second", "--json"
    with Command(tmp_path, *words) as run:
        run.expect("HELD: before second")
        children = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children").read_text()
        (monitor,) = [
            pid
            for pid in children.split()
            if "sapwood.monitor" in Path(f"/proc/{pid}/cmdline").read_text()
        ]
        os.kill(int(monitor), signal.SIGKILL)
        with pytest.raises(subprocess.TimeoutExpired):
            run.process.wait(0.5)
        run.type("continue")
        status, trial = run.trial()
    assert (status, trial["log"]) == (0, ["one", "two", "three"])


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({"breakpoints": ["secnod"]}, {}, "second"),
        ({"breakpoints": ["other.yaml:3"]}, {}, "no node begins on that line"),
        ({}, {"trials": 2}, "the monitor follows one trial"),
        ({}, {"sweep": {"x": [1]}}, "the monitor follows one trial"),
        ({}, {"ray": "127.0.0.1:port"}, "a run on a cluster cannot be watched"),
        ({"port": 70_000}, {}, "cannot listen there"),
        ({"host": ""}, {}, "no host is named"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(tmp_path, settings, options, cause):
    with pytest.raises(api.InvalidInput, match=cause), Monitor(**settings) as monitor:
        api.sim(write(tmp_path, mission=STEPS), out=tmp_path / "runs", monitor=monitor, **options)
    assert not list(tmp_path.glob("runs/*"))


def test_a_file_that_is_no_record_is_refused(tmp_path):
    (tmp_path / "run.mcap").write_text("tree: succeed")
    done = sapwood("view", tmp_path / "run.mcap")
    assert (done.returncode, done.stdout) == (2, "")
    assert "this is not a record" in done.stderr
