"""Breakpoints and steps, through whole runs."""

import numpy as np

from support.runs import simulate


class Debugger:
    """Sets breakpoints by label, and at each hold waits some ticks and then does `then`."""

    def __init__(self, *labels, then=lambda session: session.acknowledge(), ticks=20):
        self.labels, self.then, self.ticks = labels, then, ticks
        self.stops, self.seen, self.waited, self.log = [], [], 0, []

    def before_start(self, session):
        nodes = session.mission.plan.root.walk()
        session.engine.breakpoints.set([node.id for node in nodes if node.label in self.labels])
        session.attended = True

    def __call__(self, session):
        self.log += session.new_log
        if session.hold and not session.resuming:
            self.waited += 1
            if self.waited == self.ticks:
                self.waited = 0
                self.stops.append(session.engine.breakpoints.at.label)
                self.seen.append((round(session.clock.now, 6), self.log.copy()))
                self.then(session)


def debug(folder, mission, debugger, **files):
    return simulate(folder, mission, options={"watchers": [debugger]}, **files)


def test_the_clock_stands_still_before_the_node_starts(tmp_path):
    mission = """
    tree:
      sequence: [{wait: 0.1 s}, {log: one}, {log: two, name: here}, {wait: 0.1 s}]
      timeout: 0.3 s
    """
    debugger = Debugger("here", ticks=100)
    trial = debug(tmp_path, mission, debugger)
    assert debugger.seen == [(0.1, ["one"])]
    assert (trial.outcome, trial.log, trial.mission_time) == ("success", ["one", "two"], 0.2)


def test_it_holds_before_the_root_and_before_each_attempt(tmp_path):
    debugger = Debugger("root", "fail")
    trial = debug(tmp_path, "tree: {sequence: [{fail: x, retry: 2}], name: root}", debugger)
    assert debugger.stops == ["root", "fail", "fail", "fail"]
    assert trial.outcome == "failure"


def test_a_breakpoint_on_a_reactive_test_does_not_restart_the_action(tmp_path):
    mission = """
    tree:
      reactive_sequence:
        - check: now() < 1 s
        - sequence: [{log: begun}, {wait: 0.05 s}]
    """
    debugger = Debugger("check", ticks=2)
    trial = debug(tmp_path, mission, debugger)
    assert (trial.outcome, trial.log, len(debugger.stops)) == ("success", ["begun"], 6)


def test_steps_go_from_leaf_to_leaf_past_what_is_tested_again(tmp_path):
    mission = """
    tree:
      name: root
      reactive_sequence:
        - check: now() < 1 s
        - sequence: [{wait: 0.05 s}, {log: a, repeat: 2}, succeed]
    """
    debugger = Debugger("root", then=lambda session: session.step())
    assert debug(tmp_path, mission, debugger).outcome == "success"
    assert debugger.stops == ["root", "check", "wait", "log", "log", "succeed"]


def test_a_stop_at_a_breakpoint_starts_nothing_but_the_clean_up(tmp_path):
    mission = """
    tree:
      parallel:
        - {log: never, name: here, finally: {log: nor this}}
        - log: nor its sibling
      finally: {log: cleaned}
    """
    trial = debug(tmp_path, mission, Debugger("here", then=lambda session: session.stop()))
    assert (trial.outcome, trial.log) == ("stopped", ["cleaned"])


def test_a_stop_at_a_breakpoint_in_a_clean_up_lets_it_finish(tmp_path):
    mission = """
    tree:
      - {log: work, finally: [{log: first, name: here}, {log: second}]}
      - log: never
    """
    trial = debug(tmp_path, mission, Debugger("here", then=lambda session: session.stop()))
    assert (trial.outcome, trial.log) == ("stopped", ["work", "first", "second"])


def test_the_robot_brakes_and_a_guard_is_tested_again_before_new_motion(tmp_path):
    mission = """
    tree:
      parallel:
        - move_to: {target: {joints: [60 deg, -90 deg, 90 deg, -90 deg, -90 deg, 0]}}
        - sequence: [{wait: 0.5 s}, {set_output: {output: spindle}}]
          while: not io.jammed
          optional: true
    """
    cell = """
    devices:
      arm: {model: ur5e}
      io: {on: arm, inputs: {jammed: 0}, outputs: {spindle: {pin: 0, on_stop: off}}}
    """
    speeds, spindle = [], []

    def measure(session):
        spindle.append(session.rig.ios["io"]["spindle"])
        if session.hold:
            speeds.append(np.abs(session.rig.states()["arm"].dq).max())

    scene = "events: [{at: 1 s, set_input: {jammed: true}}]"
    options = {"watchers": [Debugger("set_output", ticks=100), measure]}
    trial = simulate(tmp_path, mission, options=options, cell=cell, scene=scene)
    assert trial.outcome == "success"
    assert speeds[0] > 0.3
    assert speeds[-1] < 0.01
    assert not any(spindle)


def test_a_skill_that_runs_beside_a_breakpoint_sends_nothing_on_a_stale_guard(tmp_path):
    plugin = """
    from sapwood.skills.api import Io, skill, sleep

    @skill
    async def start_late(io: Io) -> None:
        await sleep(0.5)
        await io.set("spindle", True)
    """
    mission = """
    plugins: [plugin.py]
    tree:
      parallel: [[{wait: 0.5 s}, {log: here}], start_late]
      while: not io.jammed
    """
    cell = """
    devices:
      arm: {model: ur5e}
      io: {on: arm, inputs: {jammed: 0}, outputs: {spindle: {pin: 0, on_stop: off}}}
    """
    spindle = []
    watchers = [Debugger("log", ticks=100), lambda s: spindle.append(s.rig.ios["io"]["spindle"])]
    for at, outcome in (("1 s", "failure"), ("9 s", "success")):
        scene = f"events: [{{at: {at}, set_input: {{jammed: true}}}}]"
        files = {"cell": cell, "scene": scene, "plugin": plugin}
        trial = simulate(tmp_path, mission, options={"watchers": watchers}, **files)
        assert (trial.outcome, any(spindle)) == (outcome, outcome == "success")
