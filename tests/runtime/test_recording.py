import errno
import hashlib
import json
import shutil
import subprocess
import threading
import time

import jsonschema
import numpy as np
import pytest
from mcap.reader import make_reader

from sapwood.core import records
from sapwood.core.events import Kind
from sapwood.core.mcap_file import McapFile
from sapwood.core.record_reader import Record
from sapwood.core.snapshots import readable
from sapwood.runtime import api, recording
from support.runs import COMMAND, assert_replays, simulate, write

SHOWING = """
from dataclasses import dataclass
import numpy as np
from sapwood.skills.api import *

@dataclass
class Map:
    points: np.ndarray
    scores: np.ndarray

@skill
async def show(camera: Camera, data: FilePath) -> Pose:
    await camera.capture()
    publish("map", Map(np.eye(3), np.array([0.0, 0.5, 1.0])))
    publish("grasps", [Pose.from_xyz_rpy([n, 0, 0], [0, 0, 1]) for n in range(2)])
    publish("fit", Mesh(np.eye(3), np.array([[0, 1, 2]])))
    publish("mask", np.full((4, 6, 3), 255, np.uint8))
    publish("note", {"tries": 2})
    publish("dropped", 3)
    return Pose.from_xyz_rpy([0.4, 0, 0.4], [3.14, 0, 0])
"""
COUNTING = """
params: {limit: 5}
trees:
  bump: {params: {by: 1}, tree: [{wait: 0.5 s}, {set: {sum: =by + 1}}], result: =sum}
tree:
  - set: {n: 0}
  - {bump: {by: =n}, as: n, repeat: =limit}
"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """A record of a run whose files are all gone."""
    folder = tmp_path_factory.mktemp("run")
    (folder / "weights.bin").write_bytes(b"weights")
    mission = """
        plugins: [plugin.py]
        tree:
          - {show: {camera: wrist, data: weights.bin}, as: there}
          - {move_to: {target: =there}, timeout: 0.5 s}
    """
    scene = """
        objects: {part: {shape: box, pose: {xyz: [0.5, 0.2, 0]}}}
        events: [{at: 0.3 s, hide: part}]
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UR_HOST", "secret-host")
        trial = simulate(folder, mission, plugin=SHOWING, scene=scene)
    kept = shutil.copy(trial.record, tmp_path_factory.mktemp("elsewhere"))
    shutil.rmtree(folder)
    return Record(kept)


def test_a_record_stands_alone(shown):
    names = [name.rpartition("/")[2] for name in shown.files]
    assert sorted(names) == ["mission.yaml", "plugin.py", "scene.yaml", "ur5e_table.yaml"]
    assert list(shown.about["sha256"].values()) == [hashlib.sha256(b"weights").hexdigest()]
    assert {"sapwood", "python", "mujoco"} <= shown.about["versions"].keys()
    assert "${UR_HOST}" in shown.files[shown.about["cell"]]
    assert b"secret-host" not in shown.path.read_bytes()
    assert_replays(shown.path)


def test_a_record_has_enough_to_draw_the_run(shown):
    bodies, first, last = shown.bodies(), shown.body_poses(0.0), shown.body_poses()
    assert {"table", "part", "arm/forearm", "gripper/palm"} <= bodies.keys() == first.keys()
    np.testing.assert_allclose(
        first["table"].apply(bodies["table"].vertices).max(0), [1, 0.6, 0], atol=1e-4
    )
    assert first["part"].xyz[:2] == pytest.approx([0.5, 0.2], abs=0.01)
    assert "part" not in last
    assert first["gripper/palm"].distance_to(last["gripper/palm"])[0] > 0.005


def test_what_skills_publish_reads_back_as_arrays(shown):
    def seen(topic):
        return shown.sighting(topic)[1]

    assert seen("/map/cloud").scores.tolist() == [0, 0.5, 1]
    assert seen("/map/cloud").points.tolist() == np.eye(3).tolist()
    assert seen("/grasps/poses").poses[1].xyz.tolist() == [1, 0, 0]
    assert seen("/grasps/poses").poses[1].rpy == pytest.approx((0, 0, 1))
    assert seen("/fit/mesh").surfaces["fit"].faces.tolist() == [[0, 1, 2]]
    assert seen("/mask/colour").rgb.shape == (4, 6, 3)
    assert seen("/note") == {"value": {"tries": 2}}
    assert (seen("/published/dropped"), shown.notices) == ({"value": 3}, [])
    assert seen("/result/show/pose").poses[0].xyz.tolist() == [0.4, 0, 0.4]
    lens, depth = seen("/camera/wrist/depth_calibration"), seen("/camera/wrist/depth").metres
    assert depth.shape == (lens["height"], lens["width"]) == (160, 283)
    eye, (fx, _, cx, _, fy, cy, *_) = seen("/camera/wrist/transform").poses[0], lens["K"]
    v, u = np.nonzero(depth)
    heights = eye.apply(np.stack([(u - cx) / fx, (v - cy) / fy, u * 0 + 1], 1) * depth[v, u, None])
    assert np.median(heights[:, 2]) == pytest.approx(0, abs=0.005)


def test_every_foxglove_message_has_just_the_fields_of_its_schema(shown):
    def strict(schema):
        inner = {name: strict(part) for name, part in schema.get("properties", {}).items()}
        whole = {"properties": inner, "required": list(inner), "additionalProperties": False}
        items = {"items": strict(schema["items"])} if "items" in schema else {}
        return schema | items | (whole if inner else {})

    with shown.path.open("rb") as file:
        found = {c.topic: (s, m) for s, c, m in make_reader(file).iter_messages() if s}
    theirs = [pair for pair in found.values() if pair[0].name.startswith("foxglove.")]
    assert len({schema.name for schema, _ in theirs}) == 9
    for schema, message in theirs:
        jsonschema.validate(json.loads(message.data), strict(json.loads(schema.data)))


def test_a_nodes_inputs_results_and_variables_are_known_at_any_time(tmp_path):
    record = Record(simulate(tmp_path, COUNTING).record)
    call = next(node for node in record.nodes.values() if node.kind == "subtree")
    assert call.position.source_line.strip() == "- {bump: {by: =n}, as: n, repeat: =limit}"
    own = [
        (t, e.kind, e.value) for t, e in record.events(0.5, 1.0) if e.node == call.id and e.value
    ]
    assert [entry for entry in own if entry[1] is not Kind.ASSIGNED] == [
        (0.5, Kind.RETURNED, 1),
        (0.5, Kind.CALLED, {"by": 1}),
        (1.0, Kind.RETURNED, 2),
        (1.0, Kind.CALLED, {"by": 2}),
    ]
    state = record.state(1.2)
    assert state.variables == {None: {"limit": 5, "n": 2}, call.id: {"by": 2}}
    assert [record.nodes[n].label for n in sorted(state.running)][-1] == "wait"
    assert readable(record.state().variables[None]) == {"limit": 5, "n": 5}


def test_a_long_run_rotates_and_opens_as_one_or_part_by_part(tmp_path, monkeypatch):
    whole = Record(simulate(tmp_path, COUNTING).record)
    monkeypatch.setattr(recording, "PART_SECONDS", 0.9)
    first = simulate(tmp_path, COUNTING).record
    second = records.part_path(first, 2)
    joined = Record(second)
    assert (len(joined.parts), joined.notices, joined.result["outcome"]) == (3, [], "success")
    assert list(joined.events()) == list(whole.events())
    assert_replays(second)
    for part in joined.parts:
        with part.path.open("rb") as file:
            reader = make_reader(file, validate_crcs=True)
            indexed = [m.data for *_, m in reader.iter_messages(["/tree/events"])]
            assert [a.name for a in reader.iter_attachments()] == list(joined.files)
        assert indexed == [data for _, data in part.messages("/tree/events")]
    (tmp_path / "alone").mkdir()
    alone = Record(shutil.copy(second, tmp_path / "alone"))
    assert (alone.nodes, alone.files, alone.result) == (whole.nodes, whole.files, None)
    assert alone.state(1.6) == whole.state(1.6)
    assert [first.name in alone.notices[0], "part3" in alone.notices[1]] == [True, True]
    with pytest.raises(api.InvalidInput, match="needs the parts from the first"):
        api.replay(alone.path)


def test_a_part_ends_when_it_is_large(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "PART_BYTES", 1)
    monkeypatch.setattr(records, "FLUSH_PERIOD", 0.001)

    def until_full(session):
        while session.clock.now == 1.0 and not session.recorder.full:
            time.sleep(0.001)

    record = Record(simulate(tmp_path, COUNTING, options={"watchers": [until_full]}).record)
    assert len(record.parts) > 1
    assert_replays(record.path)


@pytest.mark.real_time
def test_after_a_kill_the_record_is_whole_up_to_its_last_second(tmp_path):
    mission = write(
        tmp_path, mission="tree: {repeat: 9999, sequence: [{log: '{now()}'}, {wait: 50 ms}]}"
    )
    command = [*COMMAND, "run", mission, "--out", tmp_path, "--yes"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        said = next(time for time in map(float, run.stderr) if time > 1.5)
        run.kill()
    record = Record(next(tmp_path.glob("*.mcap")))
    assert record.end > said - 1
    assert "cut off" in record.notices[0]
    replayed = api.replay(record.path)
    assert (replayed.identical, replayed.ended, replayed.steps > 4) == (True, False, True)


@pytest.mark.parametrize("trouble", ["full", "stalled"])
def test_a_bad_disk_does_not_change_the_run(tmp_path, monkeypatch, trouble):
    usual, struck, over = simulate(tmp_path, COUNTING), threading.Event(), threading.Event()

    def flush(file, flush=McapFile.flush):
        struck.set()
        if trouble == "full":
            raise OSError(errno.ENOSPC, "No space left on device")
        over.wait()
        flush(file)

    def watch(session):
        struck.wait()
        if session.engine.result:
            over.set()

    monkeypatch.setattr(McapFile, "flush", flush)
    trial = simulate(tmp_path, COUNTING, options={"watchers": [watch]})
    assert (trial.outcome, trial.mission_time) == ("success", usual.mission_time)
    if trouble == "full":
        assert trial.warnings == [
            f"the record {trial.record} is cut short: No space left on device"
        ]
    else:
        assert list(Record(trial.record).events()) == list(Record(usual.record).events())
