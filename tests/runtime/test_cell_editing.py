import math

import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import load_cell
from sapwood.runtime.cell_editing import edit_cell, written_joints, written_pose

CELL = """\
# Zelle für Tür 3
devices:
    arm:
        model: ur5e   # the old one
        host: ${UR_HOST}
    wrist: {model: realsense_d435, on: arm, pose: &rough {xyz: [0, -6 cm, 3 cm]}}  # bracket B
    side: {model: realsense_d435, pose: *rough}
    top:
        model: realsense_d435
        pose:
            xyz: [1, 0, 1]   # by tape measure
            rpy:
                - 180 deg    # looks down
                - 0
                - 0

# the end
"""
POSE = Pose.from_xyz_rpy((0.0123, -0.1, 0.123456), (3.0, -0.2, 0.001))


def comments(text):
    return [line.partition("#")[2].strip() for line in text.splitlines() if "#" in line]


@pytest.mark.parametrize("camera", ["wrist", "side", "top"])
@pytest.mark.parametrize("saved", [CELL, "\ufeff" + CELL.replace("\n", "\r\n")])
def test_only_the_named_pose_changes_and_every_comment_stays(tmp_path, camera, saved):
    path = tmp_path / "cell.yaml"
    path.write_bytes(saved.encode())
    before = load_cell(path)
    edit_cell(path, ("devices", camera, "pose"), written_pose(POSE), path)
    for name, spec in load_cell(path).cameras.items():
        wanted = POSE if name == camera else before.cameras[name].pose
        assert spec.pose.distance_to(wanted) == pytest.approx((0, 0), abs=2e-5)
    text = path.read_bytes().decode()
    assert comments(text) == comments(CELL)
    assert "        host: ${UR_HOST}" in text
    assert ("\r\n" in text) == ("\r\n" in saved)


ODD = """\
%YAML 1.2
# above the marker
---  # on the marker
devices:
  left: &ur            # shared with the right
    model: ur5e        # bought in May
    poses: {}          # none yet
  right:
    <<: *ur
    pose: {xyz: [0, 1, 0]}   # across the table
  top: {model: realsense_d435, serial: 012345678901, pose: {xyz: [1e-3, 0, 1]}}
...
# below the end
"""


@pytest.mark.parametrize(("arm", "other"), [("left", "right"), ("right", "left")])
def test_markers_anchors_and_merges_survive(tmp_path, arm, other):
    path = tmp_path / "cell.yaml"
    path.write_text(ODD)
    before = load_cell(path)
    edit_cell(path, ("devices", arm, "poses", "null"), written_joints([0.1] * 6), path)
    after = load_cell(path)
    assert (list(after.arms[arm].poses), after.arms[other].poses) == (["null"], {})
    assert after.cameras["top"].serial == before.cameras["top"].serial
    assert after.arms["right"].pose.xyz == pytest.approx((0, 1, 0))
    assert set(comments(path.read_text())) == set(comments(ODD))


@pytest.mark.parametrize("how", ["copy", "link"])
def test_relative_paths_still_name_the_same_files(tmp_path, how):
    (here := tmp_path / "here").mkdir()
    (there := tmp_path / "there").mkdir()
    for folder in (here, there):
        (folder / "fence.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\n")
    source, target = here / "cell.yaml", there / "cell.yaml"
    if how == "link":
        (there / "fence.obj").unlink()
        source.symlink_to(target)
        target = source
    source.write_text(
        CELL + "obstacles: {fence: {mesh: fence.obj, pose: {xyz: [3, 0, 0]}}}", "utf-8"
    )
    edit_cell(source, ("devices", "top", "pose"), written_pose(POSE), target)
    assert load_cell(target).obstacles["fence"].mesh.samefile(here / "fence.obj")
    assert load_cell(target).cameras["top"].pose.xyz == pytest.approx(POSE.xyz, abs=1e-5)
    assert source.is_symlink() == (how == "link")


def test_a_pose_is_added_and_can_be_replaced_by_one_of_the_other_form(tmp_path):
    path, keys = tmp_path / "cell.yaml", ("devices", "arm", "poses", "rest")
    path.write_text(CELL, "utf-8")
    edit_cell(path, keys, written_pose(POSE), path)
    edit_cell(path, keys, written_joints([0.1] * 6), path)
    assert load_cell(path).arms["arm"].poses["rest"].joints == pytest.approx([0.1] * 6, abs=1e-4)


def test_an_edit_that_would_spoil_the_cell_leaves_it_untouched(tmp_path):
    path = tmp_path / "cell.yaml"
    path.write_text(CELL, "utf-8")
    with pytest.raises(InvalidInput):
        edit_cell(
            path, ("devices", "arm", "poses", "far"), written_joints(np.full(6, 3 * math.pi)), path
        )
    assert path.read_text("utf-8") == CELL
    assert list(tmp_path.iterdir()) == [path]
