import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.perception.affordance.encoding import SIZES, encode_near
from sapwood.perception.shapes.articulated.catalogue import SEEN, generate_furniture
from sapwood.training.affordance.bench import Bench, Outcome
from sapwood.training.affordance.grading import BY_THE_EDGE, grade
from sapwood.training.affordance.lessons import mirrored
from sapwood.training.affordance.rooms import SHARES

AHEAD = np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]])
"""The tool along +x, with its fingers closing level."""


def cupboard(**settings):
    sizes = {"length": 0.4, "width": 0.5, "height": 0.5, "handle": "bar"}
    rng = np.random.default_rng(4)
    return generate_furniture("cabinet", rng, hinge="left", parts=1, **sizes, **settings)


def graded(piece, action, pose, quick):
    outcome = Bench(piece).attempt(action, pose, 0.06 * (action == "pull"), quick)
    return grade(piece, action, pose, outcome)


def on_handle(piece, xyz=(0, 0, 0), roll=0.0):
    return piece.parts[0].handle.grip @ Pose.from_xyz_rpy(xyz, (np.pi, 0, roll))


@pytest.mark.parametrize("quick", [True, False])
def test_only_a_square_deep_grasp_of_a_free_handle_gets_a_full_grade(quick):
    piece = cupboard()
    assert graded(piece, "pull", on_handle(piece, (0, 0, -0.003)), quick) > 0.9
    assert 0.3 < graded(piece, "pull", on_handle(piece, (0, 0, 0.005), 0.3), quick) < 0.7
    assert graded(piece, "pull", on_handle(piece, (0, 0, 0.05)), quick) == 0
    assert graded(piece, "pull", on_handle(piece, (0, 0.1, 0)), quick) == 0
    for stuck in ({"locked": True}, {"resistance": 100}):
        assert graded(cupboard(**stuck), "pull", on_handle(piece), quick) == 0


@pytest.mark.parametrize("quick", [True, False])
def test_a_push_is_graded_by_its_leverage_and_a_shut_door_does_not_move(quick):
    piece = cupboard(open=0.4, resistance=2)
    door = piece.parts[0]
    poses = [Pose(np.array([-0.209, y, 0.3]), AHEAD) for y in (-0.13, 0.1)]
    far, close = (graded(piece, "push", door.motion(door.start) @ pose, quick) for pose in poses)
    assert far > 0.85
    assert 0.3 < close < 0.55
    assert graded(cupboard(), "push", poses[0], quick) == 0


def test_pushing_an_open_door_is_no_pull_and_pulling_it_is_no_push():
    piece = cupboard(open=0.4)
    door, bench = piece.parts[0], Bench(piece)
    into_panel = door.motion(door.start) @ Pose(np.array([-0.19, -0.05, 0.3]), AHEAD)
    assert bench.attempt("pull", into_panel, 0.06) == Outcome()
    inside = door.motion(door.start) @ Pose(np.array([-0.16, -0.1, 0.3]), AHEAD * (1, -1, -1))
    assert bench.attempt("push", inside, 0) == Outcome()
    assert grade(piece, "pull", into_panel, Outcome(0, held=True)) <= BY_THE_EDGE


def test_a_mirrored_sample_is_the_sample_of_the_mirrored_scene():
    y, z = np.mgrid[-0.15:0.15:0.002, -0.15:0.15:0.002].reshape(2, -1) + 0.001
    cloud = np.column_stack([0.35 + 0.3 * y - 0.03 * (np.abs(y - 0.04) < 0.006), y, z]).astype(
        np.float32
    )
    seen, reflected = (
        encode_near(points, np.zeros(3), np.array([0.35, 0, 0]), SIZES["compact"].near)
        for points in (cloud, cloud * np.float32([1, -1, 1]))
    )
    wanted = pytest.approx(reflected.features.mean(axis=0), abs=0.06)
    assert mirrored(seen).features.mean(axis=0) == wanted
    assert seen.features.mean(axis=0) != wanted


def test_only_the_seen_categories_are_trained_on():
    assert tuple(SHARES) == SEEN
