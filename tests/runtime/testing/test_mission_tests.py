import errno
import json
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import pytest

from sapwood.cli.main import execute
from sapwood.core.mcap_file import McapFile
from sapwood.runtime import api
from support.runs import assert_replays, write

MISSION = """\
cell: cells/ur5e_table.yaml
params: {lift: 10 cm}
trees:
  tidy: {tree: [open_gripper, {move_to: {target: home}}]}
tree:
  sequence:
    - {sense: {camera: wrist}, as: seen}
    - for_each: {item: part, in: =seen.objects}
      do:
        - pick: {object: =part, lift: =lift}
          if: part.colour == "red" and age(part) < 1 s
          else: {log: "left the {part.colour} one"}
          timeout: 5 s
          while: arm.force < 40 N
          retry: 1
          recover: {check: failure.code == "empty_grip"}
    - metric: {holding: =gripper.holding, parts: =len(seen.objects)}
    - {move_to: {target: look}, name: withdraw}
  finally: tidy
"""
TOP = """\
mission: mission.yaml
others: succeed
stubs:
  sense: {result: {objects: [{colour: red}]}, takes: 2 s}
tests:
"""


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, mission=MISSION).parent)


def written(tests, top=TOP):
    """The first test is on line 6."""
    with open("test_it.yaml", "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(top + textwrap.indent(textwrap.dedent(tests).strip(), "  "))
    return "test_it.yaml"


def test_stubs_readings_and_events_steer_a_mission_with_no_physics():
    suite = api.test(written("""
        plain: {expect: {steps: [sense, pick, withdraw, open_gripper, move_to], within: 2 s}}
        second try:
          stubs: {pick: [{code: empty_grip}, {readings: {gripper.holding: true}}]}
          expect: {calls: {pick: 2, check: 1}, metrics: {holding: true, parts: 1}}
        other failure:
          stubs: {pick: {fail: too far, code: unreachable}}
          expect: {outcome: failure, code: unreachable, reason: too far, order: [pick, tidy]}
        stuck: {stubs: {pick: hang}, expect: {code: timeout, within: 7 s}}
        by name: {stubs: {withdraw: fail, move_to: succeed}, expect: {reason: "withdraw: its stub"}}
        subtree: {stubs: {tidy: fail}, expect: {code: failed, steps: [sense, pick, move_to, tidy]}}
        error: {stubs: {pick: {error: boom}}, expect: {outcome: error, never: withdraw}}
        bump:
          stubs: {pick: {takes: 1 s}}
          readings: {arm.force: [{at: 2.5 s, value: 50 N}]}
          expect: {code: guard, within: 2.5 s}
        protective stop:
          stubs: {pick: hang}
          events: [{at: 3 s, fault: protective_stop}, {at: 9 s, operator: acknowledge}]
          expect: {code: protective_stop, within: 3.1 s}
        door: {events: [{at: 1 s, set_input: {door_open: true}}], expect: {code: held}}
        emergency: {events: [{at: 1 s, fault: emergency_stop}], expect: {code: device_fault}}
        operator: {events: [{at: 1 s, operator: stop}], expect: {outcome: stopped, never: pick}}
    """))  # fmt: skip
    assert [str(problem) for test in suite.tests for problem in test.problems] == []
    assert [test.physics for test in suite.tests] == [False] * 12
    assert [str(branch) for branch in suite.coverage.unreached] == ["mission.yaml:12: log (else)"]
    assert (suite.coverage.reached, suite.coverage.nodes) == (12, 13)


def test_every_expectation_can_fail_and_points_at_itself(tmp_path):
    wrong = {
        "outcome: failure": "expected failure, but it ended in success",
        "code: timeout": "expected the code timeout",
        "reason: slipped": "expected the reason to have 'slipped'",
        "order: [pick, sense]": "sense did not start after pick. The skills were: sense, pick,",
        "steps: [sense, pick]": "the steps differ",
        "never: tidy": "tidy started, at mission.yaml:19:12",
        "calls: {pick: 2}": "pick started 1 time, not 2",
        "log: left": "no line has 'left'",
        "metrics: {parts: 2}": "parts is 1, not 2",
        "metrics: {holding: 0}": "holding is false, not 0",
        "within: 1 s": "it took 2 s, not 1 s or less",
    }
    lines = [f"t{n}: {{stubs: {{tidy: succeed}}, expect: {{{e}}}}}" for n, e in enumerate(wrong)]
    suite = api.test(written("\n".join(lines)))
    for line, (test, (key, cause)) in enumerate(zip(suite.tests, wrong.items(), strict=True), 6):
        (problem,) = test.problems
        assert problem.cause.startswith(cause)
        assert problem.position.line == line
        assert problem.position.source_line[problem.position.column - 1 :].startswith(key)
    assert len(list(tmp_path.glob("runs/*/*.mcap"))) == len(wrong)
    assert_replays(suite.tests[0].runs[0].trial.record)


def test_a_tests_own_mistake_or_an_endless_run_never_passes(tmp_path):
    write(
        tmp_path, asks="tree: [{ask: {question: 'Go?'}, as: answer}, {wait_until: answer == 'y'}]"
    )
    tests = """
        no result: {others: succeed, expect: {outcome: error}}
        endless: {stubs: {ask: {result: n}}, time_limit: 1 s, expect: {outcome: failure}}
        answered: {events: [{at: 0 s, answer: y}]}
    """
    first, second, third = api.test(written(tests, "mission: asks\ntests:\n")).tests
    assert "Add ask: {result: ...} to `stubs`, with text" in first.problems[0].cause
    assert "did not end by itself" in second.problems[0].cause
    assert third.passed


def test_nor_does_one_that_left_out_a_field_or_whose_fault_never_came():
    suite = api.test(written("""
        field: {stubs: {sense: {result: {objects: [{}]}}}, expect: {outcome: error}}
        fault:
          events: [{at: 1 s, set_input: {door_open: false}}, {at: 3 s, fault: emergency_stop}]
        reading: {readings: {arm.force: [{at: 3 s, value: 1 N}]}}
        in time: {readings: {arm.force: [{at: 2 s, value: 1 N}, {at: 9 s, value: 0 N}]}}
    """))  # fmt: skip
    field, fault, reading, in_time = suite.tests
    assert "the stub does not hold 'colour'" in field.problems[0].cause
    for (problem,), at in ((fault.problems, "{at: 3 s"), (reading.problems, "readings")):
        assert problem.cause == "this never happened: the mission had succeeded after 2 s"
        assert problem.position.source_line[problem.position.column - 1 :].startswith(at)
    assert in_time.passed


def test_nor_does_one_whose_steps_were_lost_to_a_full_disk(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(McapFile, "add_message", full)
    (test,) = api.test(written("t: {expect: {never: pick}}")).tests
    assert "No space left" in test.problems[0].cause


def test_a_success_rate_counts_seeds():
    test = """
        {0}:
          seeds: 20
          events: [{{at: {{between: [0 s, 4 s]}}, operator: stop}}]
          expect: {{success_rate: {0} %}}
    """
    low, high = api.test(written(test.format(30) + test.format(90))).tests
    passed = sum(run.trial.passed for run in low.runs)
    assert 6 <= passed < 18
    assert (low.passed, high.problems[0].cause) == (
        True,
        f"{passed} of 20 seeds passed, and 90% must",
    )


def test_with_physics_events_join_the_scene_and_the_goal_is_judged(tmp_path, monkeypatch):
    def last_first(work, items, jobs):
        batches.append(len(items))
        yield from map(work, reversed(items))

    batches = []
    monkeypatch.setattr("sapwood.runtime.testing.running.map_unordered", last_first)
    scene = """
        objects: {part: {shape: box, pose: {xyz: [0.5, 0.2, 0]}}}
        goal: [{near: [part, [0.5, -0.2, 0]], within: 15 cm}]
    """
    write(tmp_path, scene=scene)
    tests = """
        moved:
          events: [{at: 0.1 s, move: {object: part, to: {xyz: [0.5, -0.2, 0]}}}]
          expect: {goal: true}
        false success: {stubs: {open_gripper: real}}
        now and then:
          seeds: 4
          events: [{at: {between: [0 s, 0.4 s]}, move: {object: part, to: {xyz: [0.5, -0.2, 0]}}}]
          expect: {success_rate: 1 %}
    """
    moved, unmet, rare = api.test(
        written(tests, "scene: scene.yaml\n" + TOP.replace("2 s", "0.2 s")), jobs=1
    ).tests
    assert batches == [6], "the tests share their workers"
    assert [run.trial.seed for run in rare.runs] == [0, 1, 2, 3]
    assert (moved.physics, moved.passed, unmet.physics) == (True, True, True)
    assert unmet.problems[0].cause.startswith("the goal was not met: part")
    assert {run.trial.goal_met for run in rare.runs} == {True, False}
    assert "the goal was not met" in rare.problems[0].cause


def test_every_mistake_in_a_file_has_its_place_and_nothing_runs():
    wrong = {
        "stubs: {pikc: fail}": ("pikc", "matches nothing in the mission\n", "Did you mean 'pick'?"),
        "stubs: {check: fail}": ("check", "neither a skill nor a subtree"),
        "stubs: {move_to: {result: 1}}": ("result", "'move_to' gives no result"),
        "stubs: {sense: {result: {objets: []}}}": ("objets", "Did you mean 'objects'?"),
        "stubs: {sense: {result: {objects: [{height: 2 s}]}}}": ("2 s", "a length"),
        "params: {lift: 3 N}": ("lift", "a length"),
        "params: {lfit: 1}": ("lfit", "Did you mean 'lift'?"),
        "readings: {arm.forse: 1}": ("arm.forse", "Did you mean 'arm.force'?"),
        "events: [{at: 0, set_input: {dor: true}}]": ("dor", "unknown input"),
        "expect: {never: [plaec]}": ("plaec", "matches nothing"),
        "stubs: {tidy: fail}, expect: {never: open_gripper}": ("open_", "inside a stubbed subtree"),
        "expect: {goal: true}": ("true", "no goal to judge"),
        "stubs: {pick: real}, physics: false": ("t12", "'pick' (mission.yaml:10:11) uses a device"),
        "stubs: {pick: real}, readings: {arm.force: 1}": ("readings", "no physics"),
        "stubs: {tidy: succeed, open_gripper: fail}": ("open_", "has no effect"),
        "cell: nowhere.yaml": ("nowhere", "there is no file"),
    }
    with pytest.raises(api.InvalidInput) as caught:
        api.test(written("\n".join(f"t{n}: {{{test}}}" for n, test in enumerate(wrong))))
    for problem, (at, *words) in zip(caught.value.problems, wrong.values(), strict=True):
        assert problem.position.source_line[problem.position.column - 1 :].startswith(at), problem
        assert all(word in str(problem) for word in words), problem


@pytest.mark.parametrize(
    ("test", "at", "words"),
    [
        ("t: {stubs: {pick: sucseed}}", "sucseed", "Did you mean 'succeed'?"),
        ("t: {stubs: {pick: [fail, {tkes: 1 s}]}}", "tkes", "Did you mean 'takes'?"),
        ("t: {stubs: {pick: {takes: 1 m}}}", "1 m", "a duration"),
        ("t: {stubs: {pick: {fail: a, result: b}}}", "{fail", "both `fail` and `result`"),
        ("1: {expect: {code: x}}\n'1':", "1:", "two tests are called '1'"),
        ("t: {expcet: {}}", "expcet", "Did you mean 'expect'?"),
        ("t: {expect: {outcome: failed}}", "failed", "Did you mean 'failure'?"),
    ],
)
def test_a_slip_in_the_form_of_a_test_has_its_place(test, at, words):
    with pytest.raises(api.InvalidInput) as caught:
        api.test(written(test))
    (problem,) = caught.value.problems
    assert problem.position.source_line[problem.position.column - 1 :].startswith(at)
    assert words in str(problem)


def test_the_command_writes_junit_and_json(tmp_path, capsys):
    written('"<good> & \\a":\nbad: {expect: {never: pick}}')
    assert execute(["test", "--junit", "out/results.xml", "--json"]) == 1
    assert [test["passed"] for test in json.loads(capsys.readouterr().out)["tests"]] == [
        True,
        False,
    ]
    (suite,) = ElementTree.parse("out/results.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert (suite[0].get("name"), len(suite[0])) == ("<good> & \ufffd", 0)
    assert suite[1][0].get("message") == "pick started, at mission.yaml:10:11"
    assert execute(["test", "-k", "GOOD"]) == 0
    assert "mission.yaml:16: check (recover)" in capsys.readouterr().out
    for arguments in (["-k", "none"], ["out"], ["absent"], ["--junit", "test_it.yaml"]):
        assert execute(["test", *arguments]) == 2


def test_a_new_project_passes_its_tests_under_pytest_which_loads_nothing_else(tmp_path):
    api.new("project")
    (tmp_path / "project/test_other_tool.yaml").write_text("stages: []")
    script = """
import sys, pytest
import sapwood.runtime.testing.pytest_plugin
assert not {"numpy", "pydantic"} & sys.modules.keys()
status = pytest.main(["-q", "-p", "no:cacheprovider", "project"])
assert not {"mujoco", "numba", "torch"} & sys.modules.keys()
sys.exit(status)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert (done.returncode, "3 passed" in done.stdout) == (0, True), done.stdout + done.stderr


def test_unreached_branches_are_gathered_from_xdists_workers():
    written("red:\nblue: {stubs: {sense: {result: {objects: [{colour: blue}]}}}}")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-n", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "mission.yaml:16: check (recover)\n2 passed" in done.stdout, done.stdout + done.stderr
    assert "(else)" not in done.stdout
