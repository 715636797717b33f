"""Batches on machines that do not have the user's files."""

import importlib
import json
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import trimesh

from sapwood.runtime import api
from sapwood.runtime.cluster.parcels import Mirror, Sender
from sapwood.runtime.references import References
from sapwood.runtime.trials import Trials
from sapwood.training import shards
from support.cluster import local_cluster

PLUGIN = """
import os, signal
from pathlib import Path

from sapwood.skills.api import rng, skill
from tools.scale import FACTOR

@skill
def roll() -> float:
    offset = (Path(__file__).parent / "data/my offset.txt").read_text()
    return FACTOR * rng().random() + float(offset)

@skill
def die_once(flag: str) -> None:
    if "sapwood-" in os.getcwd() and not os.path.exists(flag):
        os.mkdir(flag)
        os.kill(os.getpid(), signal.SIGKILL)
"""
MISSION = """
cell: cells/ur5e_table.yaml
scene: scene.yaml
plugins: [../code/plugin.py]
params: {flag: {type: text, default: /}, odds: 9.0}
tree:
  - {roll: , as: n}
  - metric: {n: =n}
  - die_once: {flag: =flag}
  - wait: 50 ms
  - check: n < odds
"""
SCENE = """
objects:
  block: {mesh: %s, pose: {xyz: [{between: [0.4, 0.6]}, 0, 0]}}
goal:
  - {on: [block, table]}
"""


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


@pytest.fixture
def project(tmp_path, monkeypatch):
    user = tmp_path / "user"
    files = {
        "project/mission.yaml": MISSION,
        "project/scene.yaml": SCENE % (user / "meshes/my block.stl"),
        "project/.env": "SECRET=1",
        "code/plugin.py": PLUGIN,
        "code/tools/scale.py": "FACTOR = 10",
        "code/data/my offset.txt": "0.25",
        "meshes/unused.stl": "",
    }
    put(user, files)
    trimesh.creation.box([0.04] * 3).export(user / "meshes/my block.stl")
    monkeypatch.chdir(user / "project")
    return user


def essence(trial):
    ignored = ("wall_time", "record", "command", "skill_times")
    return {name: value for name, value in trial.items() if name not in ignored}


def test_a_worker_needs_none_of_the_users_folders(project, tmp_path, monkeypatch):
    trials = Trials("mission", None, None, {"odds": 0.1}, project / "runs", False, 10.0)
    here, sender = replace(trials)(3), Sender()
    parcel = sender.pack(trials, set())
    assert {path.name for path in parcel.files} == {
        *("mission.yaml", "scene.yaml", "my block.stl", "plugin.py", "scale.py", "my offset.txt")
    }
    shutil.rmtree(project)
    mirror = Mirror(tmp_path / "worker", Path.home())
    mirror.place(project / "project").mkdir(parents=True)
    monkeypatch.chdir(mirror.place(project / "project"))
    there = sender.unpack(mirror.pack(mirror.unpack(parcel)(3)))
    assert essence(there.to_json()) == essence(here.to_json())
    assert (there.outcome, there.goal_met) == ("failure", True)
    assert there.record.parent == project / "runs"
    assert there.record.read_bytes().startswith(b"\x89MCAP")
    assert not list((tmp_path / "worker").rglob("*.mcap"))


def afar(root, monkeypatch):
    """Stands in for `map_unordered`, and does each item as a cluster's worker would."""

    def map_afar(work, items, jobs):
        sender, mirror, sent, here = Sender(), Mirror(root, Path.home()), set(), Path.cwd()
        mirror.place(here).mkdir(parents=True, exist_ok=True)
        for item in items:
            parcel = sender.pack((work, item), sent)
            with monkeypatch.context() as patch:
                patch.chdir(mirror.place(here))
                far_work, far_item = mirror.unpack(parcel)
                answer = mirror.pack(far_work(far_item))
            yield sender.unpack(answer)

    return map_afar


@pytest.mark.parametrize(
    ("method", "small", "options"),
    [
        ("deformer", {"OBJECTS": 1, "ARMS": (1,), "MOVES": 1}, {}),
        ("affordance", {"EPISODES": 1}, {"kind": "far"}),
    ],
)
def test_training_data_comes_back_as_it_would_be_made_here(
    method, small, options, tmp_path, monkeypatch
):
    module = importlib.import_module(f"sapwood.training.{method}.dataset")
    for name, value in small.items():
        monkeypatch.setattr(module, name, value)
    monkeypatch.chdir(tmp_path)
    module.shards(Path("here"), 0, 1, **options).generate(1, lambda *_: None)
    monkeypatch.setattr(shards, "map_unordered", afar(tmp_path / "worker", monkeypatch))
    for folder in (Path("relative/data"), tmp_path / "absolute"):
        module.shards(folder, 0, 1, **options).generate(None, lambda *_: None)
        assert [(f.name, f.read_bytes()) for f in folder.iterdir()] == [
            (f.name, f.read_bytes()) for f in Path("here").iterdir()
        ]


def test_a_file_that_comes_back_never_replaces_another(tmp_path):
    (tmp_path / "out").mkdir()
    sender, mirror = Sender(), Mirror(tmp_path / "worker", Path.home())
    film = mirror.unpack(sender.pack(tmp_path / "out", set())) / "run.gif"
    film.write_text("new")
    (tmp_path / "out/run.gif").write_text("old")
    assert sender.unpack(mirror.pack(film)) == tmp_path / "out/run-2.gif"
    assert [path.read_text() for path in sorted((tmp_path / "out").iterdir())] == ["new", "old"]


def test_references_are_followed_through_meshes_and_models(tmp_path):
    wanted = {
        "scene.yaml": "a: {mesh: 'scans\\mug, big.obj'}\nb:\n"
        "  - model: door/door.xml # old\nc: pkg/urdf/r.urdf",
        "scans/mug, big.obj": "mtllib the mug.mtl\r\nv 0 0 0",
        "scans/the mug.mtl": "map_Kd -s 1 1 1 mug map.png",
        "scans/mug map.png": "",
        "door/door.xml": '<compiler meshdir="../parts"/><include file="more/handle.xml"/>',
        "door/more/handle.xml": '<mesh file="handle.stl"/>',
        "parts/handle.stl": "",
        "pkg/urdf/r.urdf": '<mesh filename="package://pkg/meshes/link.dae"/>',
        "pkg/meshes/link.dae": "",
    }
    put(tmp_path, wanted | {"scans/other.png": "", "parts/other.stl": ""})
    references = References()
    references.add(tmp_path / "scene.yaml")
    assert set(references.files) == {tmp_path / name for name in wanted}


def test_a_cluster_gives_the_same_results_and_survives_a_killed_worker(project, tmp_path):
    alone = api.sim("mission", trials=4, jobs=1)
    flag = tmp_path / "killed"
    with local_cluster() as (address, environment):
        words = ["sim", "mission", "--trials", "4", "--set", f"flag={flag}", "--out", "far"]
        ran = subprocess.run(
            [sys.executable, "-m", "sapwood.cli", *words, "--json", "--ray", address],
            capture_output=True,
            env=environment,
            check=False,
        )
        copies = Path(environment["RAY_AUTH_TOKEN_PATH"]).parents[1]
        assert any(not list(copies.glob("sapwood-*")) or time.sleep(0.1) for _ in range(300))
    assert ran.returncode == 1, ran.stderr
    assert flag.exists()
    trials = json.loads(ran.stdout)["trials"]
    assert list(map(essence, trials)) == [essence(trial.to_json()) for trial in alone.trials]
    assert {trial["outcome"] for trial in trials} == {"success", "failure"}
    assert all(Path(trial["record"]).parent.samefile("far") for trial in trials)
    assert all(Path(trial["record"]).stat().st_size for trial in trials)


def test_a_wrong_address_is_refused_at_once(project):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(api.InvalidInput, match="nothing answers at"):
            api.sim("mission", ray=f"127.0.0.1:{unheard.getsockname()[1]}")
    for address in ("local", "", "http://127.0.0.1:1", "127.0.0.1:port"):
        with pytest.raises(api.InvalidInput, match="is not a cluster's address"):
            api.sim("mission", ray=address)
