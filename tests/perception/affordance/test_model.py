import json

import numpy as np
import pytest
from PIL import Image

from sapwood.core.geometry import Pose
from sapwood.perception.affordance.encoding import TooFewPoints
from sapwood.perception.affordance.maps import PROMISING, AffordanceMap
from sapwood.perception.affordance.model import load_model
from sapwood.perception.affordance.pictures import RAMP, save_map
from sapwood.perception.networks.files import AFFORDANCE_MODELS, Header
from sapwood.perception.rasteriser import looking_at
from sapwood.perception.shapes.articulated.catalogue import generate_furniture
from sapwood.training.affordance.bench import Bench, Outcome
from sapwood.training.affordance.rooms import ZOOM, near_view
from sapwood.training.affordance.views import Studio

ELSEWHERE = Pose.from_xyz_rpy((2, -1, 0.7), (0, 0, 2.3))


def cupboard(**settings):
    sizes = {"length": 0.4, "width": 0.45, "height": 0.5}
    rng = np.random.default_rng(4)
    return generate_furniture("cabinet", rng, hinge="left", parts=1, **sizes, **settings)


def look(piece, action):
    """The best spot and the proposals, asked for in another frame and brought back."""
    model, back = load_model(), ELSEWHERE.inverse()
    studio = Studio(piece, np.random.default_rng(0), varied=False)

    def placed(view):
        return ELSEWHERE.apply(view.cloud), ELSEWHERE.apply(view.camera.position)

    far = model.coarse(*placed(studio.view(looking_at((-1.1, 0.2, 0.6), (-0.2, 0, 0.25)))), action)
    spot = far.spots(1)[0]
    close = studio.view(near_view(back.apply(spot.point), back.rotation @ spot.approach), ZOOM)
    proposals = model.fine(*placed(close), far, spot.point).proposals
    return spot.score, proposals, back @ proposals[0].pose


@pytest.mark.parametrize("kind", ["bar", "loop", "knob"])
def test_the_best_pull_is_a_square_grasp_of_the_handle(kind):
    piece = cupboard(handle=kind)
    score, proposals, tool = look(piece, "pull")
    handle = piece.parts[0].handle
    held = handle.grip.inverse() @ tool
    assert min(score, proposals[0].score) > 0.5
    assert Bench(piece).attempt("pull", tool, proposals[0].opening) == Outcome(0, True, True)
    assert np.hypot(held.y, held.z) < 0.015
    assert held.rotation[2, 2] < -0.95
    assert kind == "knob" or abs(held.rotation[1, 1]) > 0.95
    assert [p.score for p in proposals] == sorted((p.score for p in proposals), reverse=True)


def test_the_best_push_is_on_the_outer_face_and_far_from_the_hinge():
    piece = cupboard(open=0.3)
    _, proposals, tool = look(piece, "push")
    door = piece.parts[0]
    shut = door.motion(door.start).inverse() @ tool
    assert proposals[0].score > 0.5
    assert proposals[0].opening == 0
    assert shut.x == pytest.approx(-0.209, abs=0.012)
    assert -0.22 < shut.y < -0.05
    assert shut.rotation[0, 2] > 0.95


def test_no_pull_is_promising_on_a_door_with_no_handle():
    assert look(cupboard(handle="none"), "pull")[1][0].score < PROMISING


def test_a_shut_door_scores_far_less_for_a_push_than_an_open_one():
    assert look(cupboard(), "push")[0] < look(cupboard(open=0.3), "push")[0] / 2


def test_clouds_that_cannot_be_scored_are_refused_with_the_cause():
    model, camera = load_model(), (0, 0, 0)
    wall = np.random.default_rng(0).uniform((1, -0.3, -0.3), (1.002, 0.3, 0.3), (9000, 3))
    far = model.coarse(np.vstack([wall, [(np.nan, 0, np.inf)]]), camera, "pull")
    assert far.scores.max() < PROMISING
    for cloud in (np.zeros((0, 3)), 5 * wall, np.zeros((99, 3)), np.ones((99, 3))):
        with pytest.raises(TooFewPoints, match="needs 32"):
            model.coarse(cloud, camera, "pull")
    with pytest.raises(TooFewPoints, match="m of the point"):
        model.fine(wall, camera, far, (0.5, 0, 0))
    with pytest.raises(ValueError, match=r"shape \(9000, 2\)"):
        model.coarse(wall[:, :2], camera, "pull")
    with pytest.raises(ValueError, match="camera must be three finite"):
        model.coarse(wall, (0, np.nan, 0), "pull")
    with pytest.raises(ValueError, match="pull or push, not 'lift'"):
        model.coarse(wall, camera, "lift")


def test_a_wrong_model_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no affordance model 'compct'\nUse compact"):
        load_model("compct")
    AFFORDANCE_MODELS.format.write(
        tmp_path / "odd.safetensors", Header(size="compact"), {"a": np.zeros(2)}
    )
    with pytest.raises(ValueError, match="do not fit"):
        load_model(tmp_path / "odd.safetensors")


def test_the_manifest_is_of_the_shipped_weights():
    path = AFFORDANCE_MODELS.check("compact")
    assert (
        json.loads(path.with_suffix(".json").read_text())["sha256"]
        == AFFORDANCE_MODELS.format.read(path)[2]
    )


def test_a_picture_shows_the_best_points_red_where_the_camera_saw_them(tmp_path):
    y, z = np.mgrid[-0.2:0.2:0.01, -0.2:0.2:0.01].reshape(2, -1)
    points, upper_left = np.column_stack([np.ones_like(y), y, z]), (y > 0) & (z > 0)
    save_map(tmp_path / "new/map.png", AffordanceMap("pull", points, upper_left * 1.0, np.zeros(3)))
    picture = np.asarray(Image.open(tmp_path / "new/map.png"), float)
    for pixel, colour in (((160, 160), -1), ((160, 480), 0), ((480, 160), 0)):
        shown = picture[pixel] / picture[pixel].sum()
        assert shown == pytest.approx(RAMP[colour] / RAMP[colour].sum(), abs=0.01)
