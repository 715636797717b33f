import math

import pytest

from sapwood.core.problems import InvalidInput
from sapwood.runtime.api import sim
from sapwood.runtime.checked import check_mission
from sapwood.runtime.simulation import simulate
from sapwood.training.affordance.mission_evaluation import Suite, evaluate_missions

PLACE = "length: 0.4, width: 0.38, height: 0.45, pose: {xyz: [0.9, 0.05, 0]}"
DRAWERS = f"shape: drawers, parts: 2, handle: bar, {PLACE}"


def scene_of(folder, cabinet, *goals):
    lines = [f"objects: {{cabinet: {{{cabinet}}}}}", "goal:", "  - released: cabinet"]
    (folder / "scene.yaml").write_text("\n".join([*lines, *(f"  - {goal}" for goal in goals)]))
    return folder / "scene.yaml"


def run(folder, mission, cabinet, *goals, **options):
    return sim(mission, scene=scene_of(folder, cabinet, *goals), out=folder, **options).trials[0]


def test_a_door_is_opened_by_the_angle_that_is_reported(tmp_path):
    door = f"shape: cabinet, parts: 1, hinge: left, handle: bar, {PLACE}"
    maps = {"pictures": str(tmp_path / "maps")}
    trial = run(tmp_path, "open_cabinet", door, "opened: cabinet", params=maps)
    assert trial.passed, trial.reason
    assert 88 < math.degrees(trial.metrics["angle"]) / trial.metrics["share_open"] < 127
    assert list((tmp_path / "maps").glob("*coarse-pull.png"))
    assert list((tmp_path / "maps").glob("*fine-pull.png"))


def test_a_region_says_which_drawer_a_ur5e_opens(tmp_path):
    lower = {"within": {"box": [0.6, 0.6, 0.2], "pose": {"xyz": [0.7, 0.05, 0.14]}}}
    goals = "{opened: cabinet, part: drawer_2}", "{closed: cabinet, part: drawer_1}"
    goals += ("gentle: [cabinet, 60 N]",)
    cell = "cells/ur5e_table.yaml"
    trial = run(tmp_path, "open_cabinet", DRAWERS, *goals, params=lower, cell=cell)
    assert trial.passed, (trial.reason, trial.unmet)
    assert trial.metrics["angle"] == 0


def test_the_evaluation_closes_a_door_and_counts_it(tmp_path):
    door = f"shape: cabinet, parts: 1, hinge: right, open: 30 %, {PLACE}"
    suite = Suite("door", "close_cabinet", scene=scene_of(tmp_path, door, "closed: cabinet"))
    (result,) = evaluate_missions(1, jobs=1, suites=[suite])
    assert str(result).startswith("door: 1 of 1 passed, 1 met the goal, 0 false successes")
    assert result.trials[0].metrics["closed"] == 1


ONE_TRY = """
cell: cells/franka_stereo.yaml
tree:
  - {far_scan: , as: far}
  - {coarse_affordance: {scan: =far, action: ACTION}, as: spot}
  - {zoom_in_scan: {point: =spot.point, distance: 5 cm}, as: near}
  - metric: {range: "=distance(near.world_from_camera, spot.point)"}
  - {fine_affordance: {scan: =near, prospect: =spot}, as: contacts}
  - SKILL: {at: =contacts}
"""


@pytest.mark.parametrize(
    ("action", "skill", "fault", "code"),
    [
        ("pull", "pull_open", "locked: true", "locked"),
        ("pull", "pull_open", "handle_friction: 0.02", "slipped"),
        ("push", "push_closed", "open: 50 %, jams_at: 30 %, part: drawer_1", "blocked"),
    ],
)
def test_a_part_that_will_not_go_fails_gently_with_its_reason(tmp_path, action, skill, fault, code):
    mission = tmp_path / "mission.yaml"
    mission.write_text(ONE_TRY.replace("ACTION", action).replace("SKILL", skill))
    trial = run(tmp_path, mission, f"{DRAWERS}, {fault}", "gentle: [cabinet, 60 N]")
    assert (trial.code, trial.unmet) == (code, [])
    assert trial.metrics["range"] == pytest.approx(0.23, abs=0.002)


def test_a_light_chest_that_is_locked_is_let_go_within_a_few_centimetres(tmp_path):
    light, places = f"{DRAWERS}, fixed: false, mass: 2 kg, locked: true", []

    def person(simulator):
        return lambda _: places.append(simulator.truth("cabinet").x)

    checked = check_mission("open_cabinet", None, scene_of(tmp_path, light), {})
    assert simulate(checked, 0, tmp_path, 400, person=person).code == "dragged"
    assert places[0] - min(places) < 0.07


def test_a_light_chest_is_not_pushed_along_once_its_drawer_is_shut(tmp_path):
    mission = tmp_path / "mission.yaml"
    mission.write_text(ONE_TRY.replace("ACTION", "push").replace("SKILL", "push_closed"))
    light = f"{DRAWERS}, fixed: false, mass: 3 kg, resistance: 2 N, open: 35 %, part: drawer_2"
    places = []

    def person(simulator):
        return lambda _: places.append(simulator.truth("cabinet").x)

    checked = check_mission(mission, None, scene_of(tmp_path, light, "closed: cabinet"), {})
    trial = simulate(checked, 0, tmp_path, 400, person=person)
    assert trial.passed, (trial.reason, trial.unmet)
    assert 0.002 < places[-1] - places[0] < 0.015


def test_a_file_is_refused_as_a_folder_for_pictures(tmp_path):
    (tmp_path / "maps").touch()
    with pytest.raises(InvalidInput, match="maps is not a folder"):
        sim("open_cabinet", params={"pictures": str(tmp_path / "maps" / "far")}, out=tmp_path)


def test_a_plain_box_has_nothing_to_open_and_is_not_touched(tmp_path):
    box = f"shape: box, fixed: true, {PLACE}"
    (tmp_path / "scene.yaml").write_text(f"objects: {{box: {{{box}}}}}\ngoal: [touches_only: []]")
    trial = sim("open_cabinet", scene=tmp_path / "scene.yaml", out=tmp_path).trials[0]
    assert (trial.code, trial.unmet) == ("nothing_to_open", [])
