import json
from collections import Counter
from pathlib import Path

import pytest

from sapwood.cli.main import execute
from sapwood.core.events import Kind
from sapwood.core.record_reader import Record
from sapwood.runtime import api
from support.random_missions import random_mission, random_run
from support.runs import assert_replays, simulate, write

PLUGIN = """
from dataclasses import dataclass, field
from pathlib import Path
import numpy as np
from sapwood.skills.api import *

with Path(__file__).with_name("imports").open("a") as file:
    file.write("x")

@dataclass
class Part:
    mass: Mass
    cloud: np.ndarray = field(repr=False)

@skill
async def weigh() -> Part:
    await sleep(1)
    return Part(0.4, np.zeros(999))

@skill
async def carry(speed: Speed = 0.1) -> None:
    await sleep(2)
"""
MISSION = """\
plugins: [plugin.py]
params: {limit: 500 g}
trees:
  sort:
    params: {part: {type: part}, limit: {type: mass}}
    tree:
      carry: {speed: 20 cm/s}
      if: part.mass < limit
      else: {fail: too heavy}
tree:
  - weigh:
    as: part
  - sort: {part: =part, limit: =limit}
  - wait: 1 s
  - log: carried {part.mass}
  - {carry: {}, timeout: 1 s, optional: true}
"""


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    options = {"params": {"limit": "450 g"}}
    return simulate(tmp_path_factory.mktemp("run"), MISSION, plugin=PLUGIN, options=options).record


def edited(record, folder, old, new):
    assert old in MISSION
    return api.replay(
        record, mission=write(folder, mission=MISSION.replace(old, new), plugin=PLUGIN)
    )


def test_replay_runs_no_code_that_the_record_carries_or_names(record):
    imports = record.parent.parent / "imports"
    before = imports.read_text()
    assert str(api.replay(record)) == "identical: 5 steps, and then success"
    assert imports.read_text() == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("weigh:\n", "weigh:\n    name: scales\n    retry: 3\n    timeout: 5 s\n"),
        ("  - wait: 1 s", "  - fallback: [[{wait: 1000 ms}], {log: never}]"),
        ("< limit", "< limit - 40 g"),
        ("carry: {}", "carry: {speed: 10 cm/s}"),
        ("limit: 500 g", "limit: 1 g"),  # The run's own --set still applies.
    ],
)
def test_an_edit_that_changes_nothing_is_no_difference(record, tmp_path, old, new):
    replayed = edited(record, tmp_path, old, new)
    assert (replayed.difference, replayed.ended, replayed.steps) == (None, True, 5)


@pytest.mark.parametrize(
    ("old", "new", "time", "line", "replayed", "recorded"),
    [
        ("< limit", "< limit - 60 g", 1, 9, "fail starts", "carry starts"),
        ("20 cm/s", "30 cm/s", 1, 7, "carry gets speed: 0.3", "it gets 0.2"),
        ("wait: 1 s", "wait: 0.5 s", 3.5, 14, "wait succeeds", "nothing happens until 4.00 s"),
        ("wait: 1 s", "wait: 2 s", 4, 14, "wait is still running", "wait succeeds"),
        ("carried", "moved", 4, 15, "log writes 'moved 0.4'", "log writes 'carried 0.4'"),
        ("timeout: 1 s", "timeout: 0.3 s", 4.3, 16, "carry is told to stop", "until 5.00 s"),
        (", optional: true", "", 5, 16, "the mission fails (timeout", "the mission succeeds"),
        ("  - {carry: {}, timeout: 1 s, optional: true}", "", 4, 11, "mission succeeds", "carry"),
        ("{part.mass}", "{part.cloud[0]}", 4, 15, "does not hold 'cloud' of a Part", "log writes"),
    ],
)
def test_the_first_difference_has_its_time_and_line(
    record, tmp_path, old, new, time, line, replayed, recorded
):
    found = edited(record, tmp_path, old, new).difference
    assert (found.time, found.position.line) == (time, line)
    assert found.position.file == str(tmp_path / "mission.yaml")
    assert replayed in found.replayed
    assert recorded in found.recorded


def test_text_that_is_also_a_variables_name_replays_though_its_type_is_not_recorded(tmp_path):
    plugin = "from sapwood.skills.api import skill\n@skill\ndef count(kind: str) -> int: return 1"
    text = "{plugins: [plugin.py], tree: [{count: {kind: mug}, as: mug}, {count: {kind: mug}}]}"
    assert_replays(simulate(tmp_path, text, plugin=plugin).record)


def test_an_error_that_an_edit_mends_is_a_difference(tmp_path):
    text = "{plugins: [plugin.py], tree: {carry: {}, while: 1 / (0.5 - now()) != 0}}"
    record = simulate(tmp_path, text, plugin=PLUGIN).record
    assert_replays(record)
    mended = write(tmp_path, mission=text.replace("0.5", "9"))
    assert "division by zero" in api.replay(record, mission=mended).difference.recorded


def test_readings_come_from_the_record_and_are_never_guessed(tmp_path):
    text = "cell: cells/ur5e_machine.yaml\ntree: {wait_until: io.finished}"
    scene = "events: [{at: 0.2 s, set_input: {finished: true}}]"
    mission = write(tmp_path, mission=text, scene=scene)
    record = api.sim(mission, scene=tmp_path / "scene.yaml", out=tmp_path).trials[0].record

    def instead(condition):
        changed = write(tmp_path, mission=text.replace("io.finished", condition))
        return api.replay(record, mission=changed).difference

    assert instead("io.finished == true") is None
    assert instead("io.finished and now() > 1 s").time == 0.2
    assert instead("arm.moving").replayed == "the tree reads arm.moving"


def test_what_the_run_did_not_read_is_estimated_from_its_states_and_says_so(tmp_path):
    text = "cell: cells/ur5e_machine.yaml\ntree: [{wait: 0.55 s}]"
    scene = "events: [{at: 0.25 s, set_input: {finished: true}}]"
    mission = write(tmp_path, mission=text, scene=scene)
    record = api.sim(mission, scene=tmp_path / "scene.yaml", out=tmp_path).trials[0].record

    def guarded(condition):
        changed = write(tmp_path, mission=text.replace("s}", f"s, while: {condition}}}"))
        return api.replay(record, mission=changed)

    calm = guarded("arm.force < 40 N and not gripper.holding and not io.clamped")
    assert (calm.identical, calm.ended) == (True, True)
    assert calm.estimated == ["arm.force", "gripper.holding", "io.clamped"]
    assert "estimated from sampled states" in str(calm)
    assert guarded("gripper.width < 1 cm").difference.time == 0
    assert guarded("not io.finished").difference.recorded == "it changes between 0.20 s and 0.30 s"


@pytest.mark.parametrize(("limit", "replayed"), [("460 g", None), ("1 g", "fail starts")])
def test_a_parameter_can_be_set_in_the_recorded_mission(record, limit, replayed):
    found = api.replay(record, params={"limit": limit}).difference
    assert (found and found.replayed) == replayed


FOLLOWING = """
from sapwood.skills.api import *

@skill
async def follow(level: Live[float], route: list[float], speed: Speed) -> None:
    for _ in range(50):
        level.value
        await next_tick()
"""


def test_a_change_in_a_live_or_long_or_set_input_is_a_difference(tmp_path):
    route = str([*range(300)])
    text = f"""
        plugins: [plugin.py]
        params: {{speed: 1 cm/s}}
        trees:
          go:
            params: {{pace: 2 cm/s}}
            tree: {{follow: {{level: '=min(now(), 9 s) / 1 s', route: {route}, speed: =pace}}}}
        tree: {{go: {{pace: =speed}}}}
    """
    record = simulate(tmp_path, text, plugin=FOLLOWING).record

    def instead(old, new):
        changed = write(tmp_path, mission=text.replace(old, new))
        return api.replay(record, mission=changed).difference

    assert instead("9 s", "8 s") is None
    assert instead("9 s", "0.2 s").time == 0.21
    assert instead("299]", "0]").recorded.startswith("it gets other values")
    assert api.replay(record, params={"speed": "10 mm/s"}).identical
    faster = api.replay(record, params={"speed": "3 cm/s"}).difference
    assert (faster.replayed, faster.recorded[:12]) == ("follow gets speed: 0.03", "it gets 0.01")


def test_damage_is_never_taken_for_a_difference(record, tmp_path):
    whole = record.read_bytes()
    for place in (whole.index(b'"wrapped"'), whole.index(b"wait: 1 s\n") + 6):
        (tmp_path / "bad.mcap").write_bytes(whole[:place] + b"7" + whole[place + 1 :])
        with pytest.raises(api.InvalidInput, match="damaged"):
            api.replay(tmp_path / "bad.mcap")


def test_the_command(record, capsys):
    mission = str(record.parent.parent / "mission.yaml")
    assert execute(["replay", str(record)]) == 0
    capsys.readouterr()
    assert (
        execute(["replay", str(record), "--mission", mission, "--set", "limit=1g", "--json"]) == 1
    )
    assert json.loads(capsys.readouterr().out)["difference"]["line"] == 9
    old = Path(__file__).parents[2] / "core/old_records/format_1.mcap"
    for arguments, cause in {
        (str(old),): "format 1",
        (mission,): "not a record",
        (str(record), "--set", "limt=1g"): "Did you mean 'limit'?",
    }.items():
        assert execute(["replay", *arguments]) == 2
        assert cause in capsys.readouterr().err


def test_random_missions_replay_identically(tmp_path):
    seen = Counter()
    for seed in range(30):
        mission = random_mission(tmp_path, seed)
        for run in range(4 * seed, 4 * seed + 4):
            trial = random_run(mission, run, tmp_path)
            assert_replays(trial.record, mission=None if run % 4 else mission.file.path)
            events = Record(trial.record).events(for_replay=True)
            seen.update({trial.outcome, *(event.kind for _, event in events)})
    rare = (Kind.HELD, Kind.BREAK, Kind.HALTED, Kind.ABORTED, Kind.READ)
    assert min(seen[what] for what in ("success", "failure", "error", "stopped", *rare)) >= 3
