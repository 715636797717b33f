"""The shipped missions with the learned carton, and the skills with a marker, which is cheaper."""

import json
import math
import shutil

import numpy as np
import pytest

from sapwood.cli.main import execute
from sapwood.perception.pose.files import POSE_MODELS
from sapwood.runtime import api, pose_sources
from sapwood.runtime.checked import locate
from sapwood.runtime.references import References
from sapwood.skills import pose_finding
from support.runs import simulate, write

MISSION = """
plugins: [plugin.py]
tree:
  - search: {object: &tag {id: 3, size: 12 cm}, camera: CAMERA}
    as: target
  - race:
      - every: 100 ms
        sequence:
          - estimate_pose: {object: *tag, camera: CAMERA}
            as: seen
          - spoil: {target: =seen, wildly: WILDLY}
            as: target
      - pbvs_approach: {target: =target, INPUTS}
"""
PLUGIN = """
from dataclasses import replace
from sapwood.perception.pose.target import TargetPose
from sapwood.skills.api import metric, skill

count = []

@skill
def spoil(target: TargetPose, wildly: bool) -> TargetPose:
    count.append(1)
    if not wildly or len(count) % 6 < 4:
        return target
    metric("wild", (len(count) + 2) // 6)
    return replace(target, pose=target.pose.shifted((0.1, 0.3, 0.2)))
"""
FACING = "goal: [facing: {object: box, marker: true}, touches_only: []]\n"


def servo(
    folder, cell, x, *, z=0.0, yaw=0, table="", more="", inputs="", wildly=False, room=False, bar=()
):
    """To a box with a marker on its front. Gives the trial, and each tick's joint rates."""
    marker = "{id: 3, size: 12 cm, pose: {xyz: [-5 cm, 0, 9 cm], rpy: [90 deg, 0, -90 deg]}}"
    pose = f"{{xyz: [{x}, 0, {z}], rpy: [0, 0, {yaw} deg]}}"
    box = f"box: {{shape: box, size: [.1, .18, .18], fixed: true, marker: {marker}, pose: {pose}}}"
    table = (
        table and f"bench: {{shape: box, size: {table}, fixed: true, pose: {{xyz: [{x}, 0, 0]}}}}"
    )
    if bar:
        block = f"shape: box, size: [.1, .4, {bar[1]}], pose: {{xyz: [{bar[0]}, 0, 0]}}"
        box += f", bar: {{fixed: true, {block}}}"
    mission = MISSION.replace("INPUTS", inputs).replace("WILDLY", str(wildly).lower())
    rates = []
    watchers = [lambda session: rates.append(session.rig.resources["arm"].velocities)]
    trial = simulate(
        folder,
        mission.replace("CAMERA", "room" if room else "wrist"),
        plugin=PLUGIN,
        cell=cell,
        scene=f"objects: {{{box}, {table}}}\n{FACING}{more}",
        options={"watchers": watchers},
    )
    return trial, np.array(rates)


def small_images(name):
    text = locate(name, "cell").read_text().replace("[848, 480]", "[424, 240]")
    return text.replace("realsense_d435, on:", "realsense_d435, resolution: [400, 300], on:")


FIXED, MOBILE = small_images("ur5e_table"), small_images("husky_ur5")


def test_wild_estimates_do_not_jerk_a_fixed_arm(tmp_path):
    (clean, steady), (spoilt, rates) = (
        servo(tmp_path, FIXED, 0.85, wildly=w) for w in (False, True)
    )
    assert (clean.passed, spoilt.passed) == (True, True), (clean.reason, spoilt.reason)
    assert spoilt.metrics["wild"] >= 2
    shared = min(len(steady), len(rates))
    assert np.abs(np.cumsum(steady[:shared] - rates[:shared], axis=0)).max() / 100 < 0.02


def test_a_lost_target_stops_the_arm_and_is_no_success(tmp_path):
    trial, rates = servo(
        tmp_path, FIXED, 0.85, more="events: [{at: 6 s, hide: box}]", inputs="follow_for: 9 s"
    )
    assert (trial.code, 7 < trial.mission_time < 8.2) == ("lost", True), trial.reason
    assert np.abs(rates[-80:]).max() < 0.01


def test_a_fixed_arm_keeps_off_what_its_camera_shows(tmp_path):
    trial, _ = servo(tmp_path, FIXED, 0.9, bar=(0.52, 0.27))
    assert (trial.code, trial.metrics["collided"]) == ("unreachable", False), trial.reason
    assert "would hit what was seen" in trial.reason


def test_a_base_goes_round_what_lies_below_its_view_of_the_target(tmp_path):
    trial, _ = servo(tmp_path, MOBILE, 2.8, z=0.5, table="[.5, .6, .5]", bar=(1.0, 0.25))
    assert trial.passed, (trial.reason, trial.unmet)


def test_a_slow_computer_gets_from_detecting_to_tracking(tmp_path, monkeypatch):
    monkeypatch.setattr(pose_finding, "DETECTION_LATENCY", 1.2)
    trial, _ = servo(tmp_path, FIXED, 0.85)
    assert trial.passed, trial.reason


def test_a_hidden_target_is_waited_for_beside_its_like(tmp_path):
    mission = """
    tree:
      - estimate_pose: {object: carton, camera: overhead}
        as: first
      - wait_until: now() > 1 s
      - estimate_pose: {object: carton, camera: overhead}
        as: second
      - metric: {apart: =abs(first.centre.y - second.centre.y)}
    """
    cartons = "".join(
        f"{name}: {{shape: carton, pose: {{xyz: [0.6, {y}, 0], rpy: [0, 0, 1]}}}}, "
        for name, y in (("left", 0.3), ("right", -0.1))
    )
    scenes = (
        f"objects: {{{cartons}}}\nevents: [{{at: 0.8 s, hide: {n}}}]" for n in ("left", "right")
    )
    trials = sorted((simulate(tmp_path, mission, scene=s) for s in scenes), key=lambda t: t.outcome)
    assert trials[0].code == "not_found"
    assert trials[1].metrics["apart"] < 0.01


def test_a_trained_model_is_found_by_its_name(tmp_path):
    (model := tmp_path / "models/drill.safetensors").parent.mkdir()
    shutil.copy(POSE_MODELS.find("carton"), model)
    mission, references = write(tmp_path, mission="tree: {search: {object: drill}}"), References()
    assert [*pose_sources.pose_models(api.check(mission, cell="husky_ur5").plan)] == [str(model)]
    references.add(mission)
    assert model in references.files


@pytest.mark.parametrize("mission", ["approach_object", "track_object", "fetch_object"])
def test_the_missions_fit_a_cell_with_two_cameras(mission, tmp_path):
    write(tmp_path, scene="objects: {}")
    for chosen, params in (("wrist", {}), ("overhead", {"camera": "overhead"})):
        checked = api.check(
            mission, cell="ur5e_table", scene=tmp_path / "scene.yaml", params=params
        )
        bindings = [getattr(node.kind, "bindings", {}) for node in checked.plan.root.walk()]
        assert {b["camera"].names for b in bindings if "camera" in b} == {chosen}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_fixed_arm_fetches_from_a_bare_table(tmp_path):
    carton = "{shape: carton, pose: {xyz: [0.65, 0.1, 0]}}"
    write(tmp_path, scene=f"objects: {{it: {carton}}}\ngoal: [held: it, touches_only: [it]]")
    where = {"cell": "ur5e_table", "scene": tmp_path / "scene.yaml", "out": tmp_path}
    trial = api.sim("fetch_object", **where).trials[0]
    assert trial.passed, (trial.reason, trial.unmet)


def test_a_pause_is_waited_out(tmp_path):
    events = "events: [{at: 5 s, operator: pause}, {at: 7 s, operator: acknowledge}]"
    assert servo(tmp_path, FIXED, 0.85, more=events, inputs="follow_for: 1 s")[0].passed


@pytest.mark.parametrize(
    ("cell", "where", "code", "cause"),
    [
        (FIXED, {"x": 1.6}, "unreachable", "it is out of reach"),
        (FIXED, {"x": 0.85, "inputs": "standoff: 1 cm"}, "bad_command", "must be 3.0 cm or more"),
        (MOBILE, {"x": 2.6, "z": 0.6, "table": "[2.6, 2.6, 0.6]"}, "unreachable", "no clear way"),
    ],
    ids=["far", "standoff", "wide table"],
)
def test_what_cannot_be_done_fails_with_a_reason(tmp_path, cell, where, code, cause):
    trial, _ = servo(tmp_path, cell, **where)
    assert (trial.code, cause in trial.reason) == (code, True), trial.reason
    assert not trial.metrics["collided"]


def test_the_base_parks_where_it_is_told(tmp_path):
    inputs = "park: {xyz: [-1.2, -0.2, 0]}}\n  - metric: {base: =base.pose"
    trial, _ = servo(tmp_path, MOBILE, 2.0, z=0.5, yaw=20, table="[.5, .6, .5]", inputs=inputs)
    assert trial.passed, trial.reason
    base, turn = trial.metrics["base"], math.radians(20)
    x, y = (
        -1.25 * math.cos(turn) + 0.2 * math.sin(turn),
        -1.25 * math.sin(turn) - 0.2 * math.cos(turn),
    )
    assert math.dist((base.x, base.y), (2 + x, y)) < 0.05
    assert base.rpy[2] == pytest.approx(turn, abs=0.04)


def test_a_room_camera_does_not_trust_odometry(tmp_path):
    lines = locate("husky_ur5_room", "cell").read_text().splitlines()
    cell = "\n".join(line for line in lines if "marker:" not in line)
    trial, rates = servo(tmp_path, cell, 2.9, z=0.5, yaw=180, room=True)
    assert (trial.code, np.abs(rates).max() < 0.01) == ("not_located", True), trial.reason


def test_the_shipped_missions_are_measured_with_the_learned_model(capsys):
    arguments = ["eval", "pose", "--missions", "wrist,room,fetch", "--trials", "1", "--seed", "1"]
    assert execute([*arguments, "--jobs", "1", "--json"]) == 0
    wrist, room, fetch = json.loads(capsys.readouterr().out)["summary"]
    assert [(case["passed"], case["collisions"]) for case in (wrist, room, fetch)] == [(1, 0)] * 3
    assert max(case["errors"]["position_error"][0] for case in (wrist, room)) < 0.005


def test_tracking_stops_searches_and_goes_on(tmp_path):
    text = locate("carton_on_conveyor", "scene").read_text()
    for old, new in (("22 s", "9 s"), ("25 s", "10.5 s"), ("15 s", "3 s"), ("2.5]", "2]")):
        text = text.replace(old, new)
    (tmp_path / "scene.yaml").write_text(text)
    options = {"scene": tmp_path / "scene.yaml", "params": {"duration": 3}, "out": tmp_path}
    trial = api.sim("track_object", **options).trials[0]
    assert trial.passed, (trial.reason, trial.unmet)
    assert "searching again" in trial.log[0]


def test_only_a_learned_model_needs_torch(monkeypatch):
    monkeypatch.setattr(pose_sources, "missing_from_extra", lambda extra: ["torch"])
    marked = api.check("approach_object", params={"object": "{id: 3, size: 8 cm}"})
    assert pose_sources.LEARNED not in marked.modules
    with pytest.raises(api.InvalidInput, match="needs the extra 'learned'"):
        api.check("approach_object")
