"""What the page is told of each moment of a record."""

from pathlib import Path

import pytest
from py_trees.common import Status

from sapwood.monitor import history
from sapwood.monitor.frames import Question, Viewer
from sapwood.monitor.run_reader import RunReader
from sapwood.monitor.statuses import WORDS
from sapwood.runtime import recording
from support.runs import simulate

PLUGIN = """
from sapwood.skills.api import Failure, skill, sleep

@skill
async def weigh(part: int, scale: float = 1.0) -> float:
    "Weigh it."
    await sleep(0.1)
    if part == 3:
        raise Failure("too heavy", code="overload")
    return part * scale

@skill
def crash() -> None:
    "Raise."
    raise ValueError("no such luck")
"""
WEIGHING = """
plugins: [plugin.py]
trees:
  inspect:
    params: {part: {type: int}}
    tree: {weigh: {part: =part, scale: 2.5}, as: mass, retry: 1}
    result: =mass
tree:
  - {fail: harmless, optional: true}
  - for_each: {item: part, in: [1, 2, 3]}
    do:
      - {inspect: {part: =part}, as: last}
      - log: "weighed {last}"
  - {succeed: , name: never}
"""


class Page:
    def __init__(self, record):
        self.reader = RunReader(record)
        self.viewer = Viewer(lambda: self.reader)
        while self.frame()["growing"]:
            pass
        self.ids = {node.label: node.id for node in self.reader.record.nodes.values()}

    def ask(self, **question):
        return self.viewer.answer(Question(**{"time": 1e9} | question))

    def frame(self, **question):
        return self.ask(**question)["frame"]

    def statuses(self, *labels, **question):
        digits = self.frame(**question)["statuses"]
        return [WORDS[int(digits[self.ids[label]])] for label in labels]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return Page(simulate(tmp_path_factory.mktemp("run"), WEIGHING, plugin=PLUGIN).record)


def test_statuses_are_those_of_the_latest_pass(page):
    labels = "fail", "for_each", "weigh", "log", "never"
    assert page.statuses(*labels, time=0.05) == ["recovered", "running", "running", "idle", "idle"]
    assert page.statuses(*labels) == ["recovered", "failed", "failed", "idle", "idle"]


def test_a_node_has_its_inputs_result_and_reason(page):
    weigh = page.ids["weigh"]
    second = page.frame(node=weigh, time=0.15)["node"]
    assert (second["inputs"], second["result"]) == ({"part": 2, "scale": 2.5}, None)
    ended = page.frame(node=weigh, time=0.1, event=second["passes"][1]["event"])["node"]
    assert (ended["inputs"]["part"], ended["result"]) == (1, 2.5)
    last = page.frame(node=weigh)["node"]
    assert (last["cause"]["reason"], last["cause"]["code"]) == ("too heavy", "overload")
    assert [each["status"] for each in last["passes"]] == ["failed"] * 2 + ["succeeded"] * 2
    assert page.frame(node=page.ids["for_each"])["node"]["cause"]["node"] == weigh


def test_variables_and_the_log_are_those_of_the_moment(page):
    top, inner = page.frame(time=0.15)["list"]["items"]
    assert top == {"node": None, "values": {"part": 2, "last": 2.5}}
    assert inner == {"node": page.ids["inspect"], "values": {"part": 2}}
    assert page.frame()["list"]["items"][0]["values"] == {"part": 3}
    lines = page.frame(time=0.15, listed="log")["list"]["items"]
    assert [(line["time"], line["text"]) for line in lines] == [(0.1, "weighed 2.5")]


def test_each_loop_shows_its_own_iteration_attempt_and_failure(tmp_path):
    mission = """
    tree:
      name: outer
      repeat: 2
      sequence:
        - {wait: 1 s, repeat: 3, name: inner}
        - {fail: never, if: iteration > 5, name: unmet}
        - name: tried
          sequence: [{wait: 1 s}, {fail: slipped, code: grip}]
          retry: 1
          recover: {wait: 1 s}
          optional: true
    """
    page = Page(simulate(tmp_path, mission).record)

    def variables(time):
        labels = {number: label for label, number in page.ids.items()}
        return {labels[s["node"]]: s["values"] for s in page.frame(time=time)["list"]["items"]}

    assert variables(2.5) == {"outer": {"iteration": 0}, "inner": {"iteration": 2}}
    failure = {"reason": "slipped", "code": "grip"}
    assert variables(4.5) == {
        "outer": {"iteration": 0},
        "tried": {"attempt": 1, "failure": failure},
    }
    assert variables(9.5) == {"outer": {"iteration": 1}}
    assert page.statuses("inner", "unmet", time=4.5) == ["succeeded", "skipped"]


def test_the_failure_is_the_one_that_reached_the_root(page):
    frame = page.frame(listed="failures")
    assert (frame["failure"]["node"], frame["failure"]["time"]) == (page.ids["weigh"], 0.4)
    listed = [(each["reason"], each["count"]) for each in frame["list"]["items"]]
    assert listed == [("too heavy", 2), ("harmless", 1)]


def test_the_timeline_has_a_bar_for_each_attempt_beneath_its_subtree(page):
    bars = page.ask(timeline={"width": 1000})["timeline"]["bars"]
    weighing = [
        (b["start"], b["status"], b["lane"]) for b in bars if b["node"] == page.ids["weigh"]
    ]
    assert weighing == [
        (0, "succeeded", 1),
        (0.1, "succeeded", 1),
        (0.2, "failed", 1),
        (0.3, "failed", 1),
    ]


def test_events_of_one_tick_can_be_walked_one_by_one(page):
    before = page.ask(time=0.4, nudge=-4)["moved"]
    assert page.statuses("weigh", "for_each", time=0.4, event=before["event"]) == [
        "failed",
        "running",
    ]


def test_an_error_is_shown_at_its_node(tmp_path):
    page = Page(
        simulate(tmp_path, "plugins: [plugin.py]\ntree: [succeed, crash]", plugin=PLUGIN).record
    )
    assert page.statuses("sequence", "succeed", "crash") == ["stopped", "succeeded", "failed"]
    assert "no such luck" in page.frame()["failure"]["reason"]


def test_a_run_that_ran_out_of_time_leads_to_the_node_that_was_running(tmp_path):
    mission = "tree: [succeed, {wait: 9 s}]"
    page = Page(simulate(tmp_path, mission, options={"time_limit": 1}).record)
    failure = page.frame()["failure"]
    assert page.statuses("wait", time=failure["time"], event=failure["event"]) == ["running"]
    assert (failure["node"], "--time-limit" in failure["reason"]) == (page.ids["wait"], True)


def test_every_moment_agrees_with_the_engine_and_repeated_tests_take_no_room(tmp_path, monkeypatch):
    mission = """
    tree:
      repeat: 3
      reactive_fallback:
        - check: now() > 2 s * iteration + 1.5 s
        - sequence:
            - parallel: [{wait: 0.3 s}, {wait: 0.1 s, repeat: 2}]
            - {fallback: [{fail: no}, {wait: 0.2 s}], finally: {wait: 0.05 s}}
            - wait: 10 s
    """
    words = {Status.RUNNING: "running", Status.SUCCESS: "succeeded", Status.FAILURE: "failed"}
    truth = {}

    def note(session):
        nodes = sorted(node.id for node in session.mission.plan.root.walk())
        truth[session.clock.stamp] = [words.get(session.engine.status(node)) for node in nodes]

    monkeypatch.setattr(history, "_AT_ONCE", 2000)
    page = Page(simulate(tmp_path, mission, options={"watchers": [note]}).record)
    for time, statuses in list(truth.items())[::3]:
        shown = [WORDS[int(digit)] for digit in page.frame(time=time)["statuses"]]
        live = [word if word in words.values() else None for word in shown]
        assert [word == "running" for word in live] == [word == "running" for word in statuses], (
            time
        )
        assert all(want in (None, word) for want, word in zip(statuses, live, strict=True)), time
    assert len(page.reader.history.rows) < len(truth) / 2


def test_a_record_of_the_first_format_opens():
    page = Page(Path(__file__).parents[1] / "core" / "old_records" / "format_1.mcap")
    frame = page.ask(timeline={"width": 500}, node=0, scene=True)
    assert frame["frame"]["statuses"][0] in "23"
    assert frame["timeline"]["bars"]


def test_a_record_whose_first_part_is_gone_shows_what_was_running(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PART_SECONDS", 1.0)
    mission = "tree: [{set: {n: 7}}, {sequence: [{wait: 0.4 s}], repeat: 5, name: loop}]"
    first = simulate(tmp_path, mission).record
    first.unlink()
    page = Page(first.with_suffix(".part2.mcap"))
    assert page.statuses("sequence", "loop", "wait", time=1.7) == ["running"] * 3
    frame = page.frame(time=1.7)
    assert frame["list"]["items"] == [
        {"node": None, "values": {"n": 7}},
        {"node": page.ids["loop"], "values": {"iteration": 4}},
    ]
    assert "is not beside it" in frame["damage"]


def test_a_record_that_is_cut_off_opens_as_far_as_it_goes_and_then_grows(page, tmp_path):
    data, path = page.reader.path.read_bytes(), tmp_path / "cut.mcap"
    reader = RunReader(path)
    viewer, ends = Viewer(lambda: reader), set()
    for size in [*range(0, len(data), 97), len(data)]:
        path.write_bytes(data[:size])
        if frame := viewer.answer(Question(time=9, node=0, timeline={})).get("frame"):
            ends.add((frame["end"] > 0, "cut off" in (frame["damage"] or "")))
    assert ends >= {(False, True), (True, True), (True, False)}
    assert frame["statuses"] == page.frame()["statuses"]
