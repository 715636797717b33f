import json
import os
import signal
import subprocess
import sys

import jsonschema
import pytest
from ruamel.yaml import YAML

from sapwood.cli.main import COMMANDS, execute
from sapwood.runtime import api
from sapwood.runtime.checked import SHIPPED
from support.runs import COMMAND, sapwood, write

DICE = """
from sapwood.skills.api import offload, rng, skill

@skill
async def roll() -> float:
    print("noise on standard output")
    return await offload(lambda: float(rng().random()))

@skill
def crash() -> None:
    raise KeyError("oops")
"""
ROLLS = "plugins: [plugin.py]\ntree: [{roll: , as: n}, {metric: {n: =n}}, {log: 'rolled [b]{n}'}]"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("tree", "status"), [("succeed", 0), ("{fail: no luck}", 1), ("nonsense", 2), ("crash", 3)]
)
def test_exit_status(tmp_path, tree, status):
    write(tmp_path, mission=f"plugins: [plugin.py]\ntree: {tree}", plugin=DICE)
    assert execute(["sim", "mission.yaml"]) == status
    assert len(list(tmp_path.glob("runs/*.mcap"))) == (status != 2)


def test_json_is_alone_on_standard_output_and_the_same_for_any_jobs(tmp_path):
    write(tmp_path, mission=ROLLS, plugin=DICE)
    found = []
    for jobs in (1, 2):
        done = sapwood("sim", "mission.yaml", "--json", "--seed", 5, "--trials", 4, "--jobs", jobs)
        report = json.loads(done.stdout)
        assert done.stderr.count("noise") == 4
        found.append([(t["seed"], t["metrics"]["n"], t["log"]) for t in report["trials"]])
    assert found[0] == found[1]
    assert [seed for seed, _, _ in found[0]] == [5, 6, 7, 8]
    assert len({n for _, n, _ in found[0]}) == 4
    assert report["summary"] == {
        "trials": 4,
        "succeeded": 4,
        "goal_met": None,
        "false_successes": 0,
    }


def test_a_log_line_is_printed_as_it_was_written(tmp_path, capsys):
    write(tmp_path, mission=ROLLS, plugin=DICE)
    assert execute(["sim", "mission"]) == 0
    assert "rolled [b]0." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("sim pick_and_plase", "Did you mean 'pick_and_place'?"),
        ("sim pick_and_place --cell ur5e_tabel", "Did you mean 'ur5e_table'?"),
        ("sim pick_and_place --trials 0", "from 1 to"),
        ("sim pick_and_place --trials many", "integer"),
        ("sim pick_and_place --trails 3", "--trials"),
        ("sim pick_and_place --seed -1", "--seed"),
        ("sim pick_and_place --jobs 0", "--jobs"),
        ("sim pick_and_place --time-limit nan", "positive"),
        ("sim pick_and_place --set lift", "NAME=VALUE"),
        ("sim pick_and_place --set lift=5N", "length"),
        ("sim pick_and_place --set lfit=5cm", "Did you mean 'lift'?"),
        ("sim pick_and_place --video run.avi", ".mp4"),
        ("sim pick_and_place --out /dev/null/runs", "cannot write"),
        ("skills pik", "Did you mean 'pick'?"),
        ("schema sceen", "Did you mean 'scene'?"),
        ("simulate", "sapwood --help"),
    ],
)
def test_a_bad_option_has_a_place_a_cause_and_a_suggestion(arguments, words, capsys, tmp_path):
    assert execute(arguments.split()) == 2
    message = capsys.readouterr().err
    assert words in message
    assert message.split(":")[1] == "1"
    assert not list(tmp_path.rglob("*.mcap"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check LONG/mission.yaml", "there is no mission"),
        ("check pick_and_place --cell LONG/cell.yaml", "there is no cell"),
        ("check open_cabinet --set model=LONG", "there is no affordance model"),
    ],
)
def test_a_path_that_is_too_long_is_bad_input(arguments, words, capsys):
    assert execute(arguments.replace("LONG", "x" * 300).split()) == 2
    assert words in capsys.readouterr().err


def test_check_reports_the_mission_and_the_scene_together(tmp_path, capsys):
    mission = "cell: cells/ur5e_table.yaml\nscene: scene.yaml\ntree: {move_to: {target: hom}}"
    write(tmp_path, mission=mission, scene="goal: [{held: ghost}]")
    assert execute(["check", "mission.yaml", "pick_and_place"]) == 2
    printed = capsys.readouterr()
    assert "mission.yaml:3:26" in printed.err
    assert "scene.yaml:1:15" in printed.err
    assert printed.out == "pick_and_place: ok\n"


def test_check_imports_nothing_heavy():
    missions = [path.stem for path in SHIPPED.glob("*.yaml")]
    code = (
        f"import sys; from sapwood.cli.main import execute;"
        f"assert execute(['check', *{missions}]) == 0;"
        "heavy = {'torch', 'open3d', 'mujoco', 'numba', 'scipy', 'trimesh', 'cv2'};"
        "sys.exit(', '.join(heavy & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_in_order(tmp_path, number):
    mission = "tree: {sequence: [{log: begun}, {wait: 1e9 s}], finally: {log: tidied}}"
    write(tmp_path, mission=mission)
    command = [*COMMAND, "sim", "mission.yaml", "--json", "--time-limit", "inf"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"begun\n"
        process.send_signal(number)
        trial = json.loads(process.communicate()[0])["trials"][0]
    assert (process.returncode, trial["outcome"]) == (130, "stopped")
    assert trial["log"] == ["begun", "tidied"]


def test_show_draws_nodes_and_modifiers(tmp_path, capsys):
    write(tmp_path, mission="tree: {fallback: [{fail: no, retry: 2}, {wait: 1 s, name: rest}]}")
    assert execute(["show", "mission.yaml"]) == 0
    top, first, second = capsys.readouterr().out.splitlines()
    assert top == "fallback"
    assert first.startswith("├─ fail")
    assert "retry: 2" in first
    assert second.startswith("└─ rest")


def test_a_new_project_fits_its_schemas_and_is_never_overwritten(tmp_path):
    assert execute(["new", "my project"]) == 0
    project = tmp_path / "my project"
    for name in ("mission.yaml", "cells/cell.yaml", "scenes/scene.yaml", "tests/test_mission.yaml"):
        text = (project / name).read_text()
        schema = (project / name).parent / text.splitlines()[0].partition("$schema=")[2]
        validator = jsonschema.Draft202012Validator(json.loads(schema.read_text()))
        document = YAML(typ="safe", pure=True).load(text)
        validator.validate(document)
        assert not validator.is_valid(document | {"nonsense": 1})
    (project / "mission.yaml").write_text("mine")
    assert execute(["new", "my project"]) == 2
    assert (project / "mission.yaml").read_text() == "mine"


def test_a_project_can_start_from_a_shipped_mission(tmp_path, capsys):
    assert execute(["new", "mugs", "--from", "hang_mugs"]) == 2
    assert "hang_mug'" in capsys.readouterr().err
    assert not (tmp_path / "mugs").exists()
    assert execute(["new", "mugs", "--from", "hang_mug"]) == 0
    assert execute(["check", "mugs/mission.yaml"]) == 0
    for copy in ("cells/ur5e_table.yaml", "scenes/mug_and_rack.yaml"):
        text = (path := tmp_path / "mugs" / copy).read_text()
        path.write_text(text + "nonsense: 1\n")
        assert execute(["check", "mugs/mission.yaml"]) == 2
        path.write_text(text)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_quiet(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(
        [*COMMAND, "skills"], stdout=writer, stderr=subprocess.PIPE, env=environment
    )
    os.close(writer)
    assert done.stderr == b""
    assert done.returncode in (0, 141)


def test_accents_are_printed_in_any_locale(tmp_path):
    write(tmp_path, mission="tree: [{fail: café}]")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = sapwood("show", "mission.yaml", env=os.environ | ascii_only, encoding="utf-8")
    assert done.stdout == "sequence\n└─ fail  café\n"


def test_help_lists_every_command(capsys):
    assert execute([]) == 0
    listed = capsys.readouterr().out.partition("Commands:")[2].splitlines()
    assert {line.split()[0] for line in listed if line} == {words.split()[0] for words in COMMANDS}


def test_any_skill_is_described_or_explained(tmp_path, capsys):
    plugin = """
    from __future__ import annotations
    import numpy as np
    from sapwood.skills.api import Point, skill

    @skill
    def aim(at: Point = np.zeros(3)): ...

    @skill
    def lost(at: Nowhere): ...
    """
    write(tmp_path, mission="plugins: [plugin.py]\ntree: aim", plugin=plugin)
    assert execute(["skills", "aim", "--mission", "mission.yaml"]) == 0
    assert execute(["skills", "lost", "--mission", "mission.yaml"]) == 2
    assert "plugin.py:9:1: the signature of 'lost'" in capsys.readouterr().err


def test_a_mesh_that_passed_is_checked_again_when_it_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SAPWOOD_CACHE", str(tmp_path / "cache"))
    write(tmp_path, scene="objects: {part: {mesh: part.obj, pose: {xyz: [0.5, 0, 0]}}}")
    for side, status in ((0.05, 0), (0.05, 0), (50, 2), (50, 2)):
        (tmp_path / "part.obj").write_text(f"v 0 0 0\nv {side} 0 0\nv 0 {side} 0\nf 1 2 3\n")
        assert execute(["check", "pick_and_place", "--scene", "scene.yaml"]) == status
    assert "scale: 0.001" in capsys.readouterr().err


def test_a_result_may_be_named_after_a_text_input(tmp_path):
    ask = "{ask: {question: side}, as: side}"
    write(tmp_path, mission=f"tree: [{ask}]", forgotten=f"tree: [{ask}, {ask}]")
    assert execute(["check", "mission.yaml"]) == 0
    assert execute(["check", "forgotten.yaml"]) == 2


def test_with_nowhere_to_keep_compiled_code_it_says_what_to_set(monkeypatch, capsys):
    from numba import njit

    nowhere = {}
    exec("def kernel(): ...", nowhere)  # numba finds no folder for a function that has no file.
    monkeypatch.setattr(api, "sim", lambda *_, **__: njit(cache=True)(nowhere["kernel"]))
    assert execute(["sim", "pick_and_place"]) == 3
    assert capsys.readouterr().err.strip().endswith("Set NUMBA_CACHE_DIR to a writable folder.")
