import json
import os

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image

from sapwood.cli.main import execute
from sapwood.core.geometry import Pose
from sapwood.perception.pose.marker_specs import MountedMarker
from sapwood.perception.pose.markers import marker_mesh
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.printed import carton_mesh
from sapwood.training.pose.evaluation import Accuracy
from support.posing import photograph, placed
from support.runs import sapwood

LENS = Intrinsics(500, 700, 800.0, 780.0, 240.0, 360.0)
LOCATE = ["locate", "photo.jpg", "--intrinsics", "800,780,240,360"]
CARTON = placed(np.array([0, 0, 0.09]), (0.05, 0.15, 0.8))
MARKER = placed(np.zeros(3), (-0.1, -0.2, 0.7), (2.6, 0.3, 0.2))


@pytest.fixture(scope="module")
def colour():
    marker = marker_mesh(MountedMarker(id=3, size=0.08, pose=Pose()))
    return photograph((carton_mesh(), CARTON), (marker, MARKER), lens=LENS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, colour):
    """It holds a photograph that is stored on its side, as a phone stores one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAPWOOD_CACHE", str(tmp_path / "cache"))
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(colour)).save("photo.jpg", exif=turned, quality=90)


def located(capsys, *arguments):
    assert execute([*arguments, "--json"]) == 0
    (found,) = json.loads(capsys.readouterr().out)["estimates"]
    return Pose.from_matrix(found["camera_from_object"])


def test_locate_finds_a_model_and_a_marker_and_draws_them(capsys, colour):
    for option, truth in ((["--model", "carton"], CARTON), (["--marker", "3,80mm"], MARKER)):
        assert np.less(located(capsys, *LOCATE, *option).distance_to(truth), (0.003, 0.02)).all()
        drawn = np.array(Image.open("photo.pose.jpg")).astype(int)
        assert 300 < (np.abs(drawn - colour).max(axis=2) > 80).sum() < 10_000
    assert execute([*LOCATE, "--marker", "4,80mm"]) == 1
    assert "marker 4 was not found" in capsys.readouterr().out


def test_locate_undoes_distortion(capsys, colour):
    pixels = np.indices(colour.shape[:2], np.float32)[::-1].reshape(2, -1).T[:, None]
    bends, matrix = np.array([-0.25, 0, 0, 0]), LENS.matrix
    straight = cv2.undistortPoints(pixels.copy(), matrix, bends, P=matrix).reshape(700, 500, 2)
    Image.fromarray(cv2.remap(colour, straight, None, cv2.INTER_LINEAR)).save("photo.jpg")
    marker = [*LOCATE, "--marker", "3,80mm"]
    assert located(capsys, *marker).distance_to(MARKER)[0] > 0.015
    assert located(capsys, *marker, "--distortion=-0.25,0,0,0").distance_to(MARKER)[0] < 0.003


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([*LOCATE], "exactly one of --model and --marker"),
        ([*LOCATE, "--marker", "3"], "an id and a size"),
        ([*LOCATE, "--marker", "3,80"], "write a unit"),
        ([*LOCATE, "--model", "cartn"], "no pose model 'cartn'"),
        ([*LOCATE, "--model", "carton", "--out", "./photo.jpg"], "other than the photograph"),
        ([*LOCATE[:3], "800,780", "--model", "carton"], "four positive numbers"),
        ([*LOCATE[:3], "4.2,4.2,240,360", "--model", "carton"], "focal length of 4.2"),
        ([*LOCATE[:3], "3000,3000,1500,2000", "--model", "carton"], "this 500 x 700 photograph"),
        (["locate", "none.png", *LOCATE[2:], "--model", "carton"], "none.png cannot be read"),
        (["eval", "pose", "--mesh", "box.stl"], "not the mesh that carton"),
    ],
)
def test_bad_input_is_named(arguments, cause, capsys):
    trimesh.creation.box((0.1, 0.1, 0.1)).export("box.stl")
    assert execute(arguments) == 2
    assert cause in capsys.readouterr().err


def test_eval_measures_the_shipped_model_on_opengl_images():
    done = sapwood("eval", "pose", "--images", 5, "--jobs", 1, "--json")
    assert (done.returncode, "Exception" in done.stderr) == (0, False), done.stderr
    summary = json.loads(done.stdout)["summary"]
    assert summary["refined"]["right"] >= 4
    assert summary["false_detections"] == 0
    assert summary["refined"]["median"] < 0.002


def test_eval_says_what_to_install_when_there_is_no_opengl():
    done = sapwood("eval", "pose", "--jobs", 1, env=os.environ | {"MUJOCO_GL": "disable"})
    assert done.returncode == 2
    assert "libosmesa6" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_miss_counts_as_a_failure():
    assert Accuracy.of([0.001, 0.016, None]) == Accuracy(1, 0.016)
    assert Accuracy.of([0.001, None, None]) == Accuracy(1, np.inf)
