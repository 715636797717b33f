import math
import re

import pytest

from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import load_cell
from sapwood.drivers.sim.scene import load_scene
from sapwood.drivers.sim.simulator import Simulator
from sapwood.runtime import set_up
from sapwood.runtime.checked import locate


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


def test_what_cannot_be_saved_is_refused_before_the_operator_starts(tmp_path):
    with pytest.raises(InvalidInput, match="a shipped cell cannot be changed"):
        set_up.teach_pose("ur5e_table", "rest")
    with pytest.raises(InvalidInput, match="already has a pose 'home'"):
        set_up.teach_pose("ur5e_table", "home", save=tmp_path / "cell.yaml")
    with pytest.raises(InvalidInput, match="say which camera"):
        set_up.calibrate("ur5e_table")


def test_the_printed_sheet_has_its_true_size(tmp_path):
    set_up.write_board(tmp_path / "board.pdf")
    box = re.search(rb"MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", (tmp_path / "board.pdf").read_bytes())
    assert [float(points) * 25.4 / 72 for points in box.groups()] == pytest.approx([279, 210])
