import json
import subprocess
import sys

import numpy as np
import pytest

from sapwood.perception.deformer.encoding import SIZES
from sapwood.perception.deformer.model import Deformer, PointScores, load_model
from sapwood.perception.deformer.networks import Networks
from sapwood.perception.networks.files import DEFORMER_MODELS, Header

CLOUD = np.random.default_rng(0).uniform((0, 0, 0.05), (0.3, 0.1, 0.051), (2000, 3))
BENT = CLOUD + np.outer(CLOUD[:, 0] ** 2, (0, 0.5, 0.4))
TOOLS = np.array([[0.27, 0.02, 0.04], [0.2, 0.09, 0.04]])


@pytest.mark.parametrize("size", SIZES)
def test_any_weights_ask_for_no_motion_at_the_goal(size):
    model = Deformer(Networks(SIZES[size]))
    for action in model.predict(CLOUD, CLOUD, TOOLS):
        np.testing.assert_allclose(action.translation, 0, atol=1e-6)
        np.testing.assert_allclose(action.rotation, np.eye(3), atol=1e-5)
    assert np.linalg.norm(model.predict(CLOUD, BENT, TOOLS[0])[0].translation) > 1e-5
    assert model.score_points(CLOUD, BENT, 2).scores.sum(axis=1) == pytest.approx([1, 1])


def test_the_shipped_model_follows_a_bend_from_a_bare_sheet_of_points():
    (action,) = load_model().predict(CLOUD, BENT, TOOLS[0])
    np.testing.assert_allclose(action.translation, 0.27**2 * np.array([0, 0.5, 0.4]), atol=0.015)


def test_the_order_of_the_arms_does_not_matter():
    first, _ = load_model().predict(CLOUD, BENT, TOOLS)
    _, again = load_model().predict(CLOUD, BENT, TOOLS[::-1])
    np.testing.assert_allclose(first.translation, again.translation, atol=1e-6)


@pytest.mark.parametrize("method", ["dense", "classifier"])
def test_the_end_that_moves_is_grasped(method):
    assert load_model().score_points(CLOUD, BENT, 1, method).best()[0, 0] > 0.12


def test_two_arms_do_not_share_a_point():
    points = np.array([[0, 0, 0], [0.01, 0, 0], [0.2, 0, 0]])
    scores = PointScores(points, np.array([[0.6, 0.3, 0.1], [0.5, 0.3, 0.2]]))
    np.testing.assert_array_equal(scores.best(), points[[0, 2]])


def test_missing_readings_change_nothing():
    holed = np.insert(CLOUD, [0, 50, 900], np.nan, axis=0)
    clean, dirty = (load_model().predict(cloud, BENT, TOOLS[0])[0] for cloud in (CLOUD, holed))
    np.testing.assert_array_equal(clean.translation, dirty.translation)


@pytest.mark.parametrize(
    ("goal", "tools", "cause"),
    [
        (np.zeros((0, 3)), TOOLS, "goal cloud has 0 points"),
        (BENT.T, TOOLS, r"not \(n, 3\)"),
        (BENT, np.zeros((3, 3)), "not 3"),
        (BENT, [np.nan, 0, 0], "NaN"),
    ],
)
def test_bad_input_is_named(goal, tools, cause):
    with pytest.raises(ValueError, match=cause):
        load_model().predict(CLOUD, goal, tools)


def test_bad_model_files_are_named(tmp_path):
    path, shipped = tmp_path / "model.safetensors", DEFORMER_MODELS.check("compact")
    with pytest.raises(ValueError, match="no deformer model 'compcat'\nUse compact"):
        load_model("compcat")
    path.write_bytes(shipped.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cannot be read as a deformer model"):
        load_model(path)
    DEFORMER_MODELS.format.write(
        path, Header(size="paper"), DEFORMER_MODELS.format.read(shipped)[1]
    )
    with pytest.raises(ValueError, match="do not fit"):
        load_model(path)


def test_the_manifest_is_of_the_shipped_weights():
    path = DEFORMER_MODELS.check("compact")
    manifest = json.loads(path.with_suffix(".json").read_text())
    assert manifest["sha256"] == DEFORMER_MODELS.format.read(path)[2]
    assert manifest["command"] == "sapwood train deformer"


def test_a_model_is_checked_without_torch():
    script = (
        "import sys; from sapwood.perception.networks.files import DEFORMER_MODELS; "
        "DEFORMER_MODELS.check('compact'); assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
