import math
import re

import pytest

from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import load_cell
from sapwood.drivers.sim.scene import load_scene
from sapwood.drivers.sim.simulator import Simulator
from sapwood.runtime import set_up
from sapwood.runtime.checked import locate
from support.whole_runs import changed_cell


@pytest.mark.parametrize(
    ("camera", "scene"), [("wrist", "board_on_table"), ("overhead", "board_on_arm")]
)
def test_calibration_recovers_a_hidden_camera_pose(tmp_path, camera, scene):
    saved = tmp_path / "cell.yaml"
    learnt = set_up.calibrate("ur5e_table", camera, scene=scene, seed=3, save=saved, out=tmp_path)
    assert learnt.saved == saved, learnt.report.trials[0].reason
    cell = load_cell(locate("ur5e_table", "cell"))
    hidden = Simulator(cell, load_scene(locate(scene, "scene"), cell), 3).drivers[camera]
    truth = cell.cameras[camera].pose @ hidden.mounting_error
    assert cell.cameras[camera].pose.distance_to(truth)[0] > 0.005
    distance, angle = load_cell(saved).cameras[camera].pose.distance_to(truth)
    assert distance < 0.002
    assert angle < math.radians(0.3)


def test_views_from_one_place_are_refused_and_nothing_is_written(tmp_path):
    saved = tmp_path / "cell.yaml"
    learnt = set_up.calibrate(
        "ur5e_table",
        "wrist",
        by_hand=True,
        views=6,
        scene="board_on_table",
        save=saved,
        out=tmp_path,
    )
    assert learnt.report.trials[0].code == "undetermined"
    assert not saved.exists()


def test_a_camera_pose_that_is_far_off_moves_nothing(tmp_path):
    scene = locate("board_on_arm", "scene").read_text().partition("cameras:")[0]
    scene += "cameras: {overhead: {mounting_error: {xyz: [0, 0, -0.7]}}}\n"
    (tmp_path / "scene.yaml").write_text(scene + "events: [{every: 1 s, answer: yes}]")
    wrong = "xyz: [0.66, 0.1, 0.256], rpy: [-141"
    cell = changed_cell(tmp_path, "ur5e_table", "xyz: [1.1, 0.1, 0.8], rpy: [-141", wrong)
    learnt = set_up.calibrate(cell, "overhead", scene=tmp_path / "scene.yaml", out=tmp_path)
    assert learnt.report.trials[0].code == "wrong_camera_pose"


def test_a_protective_stop_ends_the_circling(tmp_path):
    stop = "  - {at: 2.6 s, fault: protective_stop}\n  - {at: 5 s, operator: acknowledge}\n"
    (scene := tmp_path / "scene.yaml").write_text(
        locate("board_on_table", "scene").read_text() + stop
    )
    learnt = set_up.calibrate("ur5e_table", "wrist", scene=scene, out=tmp_path)
    assert learnt.report.trials[0].code == "protective_stop"


def test_what_cannot_be_saved_is_refused_before_the_operator_starts(tmp_path):
    with pytest.raises(InvalidInput, match="a shipped cell cannot be changed"):
        set_up.teach_pose("ur5e_table", "rest")
    with pytest.raises(InvalidInput, match="already has a pose 'home'"):
        set_up.teach_pose("ur5e_table", "home", save=tmp_path / "cell.yaml")
    (locked := tmp_path / "locked.yaml").write_text("devices: {arm: {model: ur5e}}")
    locked.chmod(0o444)
    with pytest.raises(InvalidInput, match="cannot write"):
        set_up.teach_pose(locked, "rest")
    with pytest.raises(InvalidInput, match="there is already"):
        set_up.teach_pose("ur5e_table", "rest", save=tmp_path / "none/../locked.yaml")
    with pytest.raises(InvalidInput, match="say which camera"):
        set_up.calibrate("ur5e_table")


def test_the_printed_sheet_has_its_true_size(tmp_path):
    set_up.write_board(tmp_path / "board.pdf")
    box = re.search(rb"MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", (tmp_path / "board.pdf").read_bytes())
    assert [float(points) * 25.4 / 72 for points in box.groups()] == pytest.approx([279, 210])
