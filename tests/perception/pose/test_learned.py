from dataclasses import replace

import numpy as np
import pytest

from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.perception.pose.crops import Crop
from sapwood.perception.pose.learned import LearnedSource
from sapwood.perception.pose.model import PoseModel, load_model
from sapwood.perception.pose.refinement import Refiner
from sapwood.perception.pose.scoring import Evidence
from sapwood.perception.pose.sources import open_source
from sapwood.perception.pose.subject import Subject
from sapwood.perception.pose.views import Gallery
from sapwood.perception.shapes.printed import carton_mesh
from sapwood.perception.shapes.surfaces import box_mesh, cylinder_mesh
from support.posing import LENS, nudged, photograph, placed

CARTON, CENTRE = carton_mesh(), np.array([0, 0, 0.09])
TRUTH = placed(CENTRE, (0.05, 0.02, 0.7))


def gap(estimate, truth):
    return np.linalg.norm(
        estimate.pose.apply(CARTON.vertices) - truth.apply(CARTON.vertices), axis=1
    ).mean()


def test_each_of_two_cartons_is_found_once_and_a_plain_box_is_not():
    poses = [placed(CENTRE, (-0.2, 0.05, 0.7)), placed(CENTRE, (0.15, -0.1, 0.9), (1, 2, 3))]
    plain = (
        box_mesh((0.1, 0.06, 0.18)).painted((220, 90, 35)),
        placed(0 * CENTRE, (0.15, 0.15, 0.7)),
    )
    found = open_source("carton").detect(photograph(*[(CARTON, p) for p in poses], plain), LENS)
    assert len(found) == 2
    assert all(min(gap(one, pose) for one in found) < 0.002 for pose in poses)
    assert open_source("carton").detect(photograph(plain), LENS) == []


def test_tracking_follows_a_turning_carton():
    pose = guess = TRUTH
    for _ in range(5):
        pose = nudged(pose, CENTRE, (4, 5, -3), (0.012, -0.005, -0.03))
        estimate = open_source("carton").track(photograph((CARTON, pose)), LENS, guess)
        assert gap(estimate, pose) < 0.002
        guess = estimate.pose


def test_tracking_notices_that_the_carton_is_covered_or_elsewhere():
    source, seen = open_source("carton"), photograph((CARTON, TRUTH))
    screen = box_mesh((0.3, 0.3, 0.01), (0.05, 0, 0.5)).painted((200, 80, 40))
    assert source.track(photograph((CARTON, TRUTH), (screen, Pose())), LENS, TRUTH) is None
    for shift in [(-0.3, 0, 0), (5, 0, 0), (0, 0, -0.7), (0, 0, -2), (0, 0, 500), (np.nan, 0, 0)]:
        assert source.track(seen, LENS, TRUTH.shifted(shift)) is None


def test_a_round_object_does_not_spin_while_it_is_tracked():
    subject = Subject.of(cylinder_mesh(0.03, 0.12).painted((40, 160, 70)))
    source = LearnedSource(PoseModel(subject, load_model().networks))
    pose = placed(subject.centre, (0, 0, 0.5))
    guess = pose @ Pose(rotation=rotation_from_rotvec((0, 0, 2)))
    for _ in range(4):
        pose = pose.shifted((0.005, 0.003, 0))
        found = source.track(photograph((subject.mesh, pose)), LENS, guess).pose
        assert subject.distance(found, pose) < 0.003
        assert found.distance_to(guess)[1] < np.radians(3)
        guess = found


@pytest.mark.parametrize("rpy", [(2.0, 0.5, 0.3), (-1.0, 0.6, 2.5)])
def test_the_gallery_suggests_the_pose_from_the_mask_and_colours_alone(rpy):
    model, truth = load_model(), placed(CENTRE, (0.15, 0.1, 0.7), rpy)
    colour, subject = photograph((CARTON, truth)), model.subject
    gallery = Gallery(Refiner(subject).sketchers[0].stage, subject.centre, subject.radius)
    crop, look = Crop.of_pose(truth, subject).rolled(1.0), model.look(colour, LENS, truth)
    suggested = gallery.suggest(colour, LENS, crop, look, 3)
    best = min(suggested, key=lambda pose: pose.distance_to(truth)[1])
    assert best.distance_to(truth)[1] < np.radians(20)
    assert best.apply(CENTRE) == pytest.approx(truth.apply(CENTRE), rel=0.15)


def test_a_distant_carton_is_found_beside_a_near_one():
    distant = placed(CENTRE, (-0.9, -0.6, 2.8))
    colour, source = photograph((CARTON, TRUTH), (CARTON, distant)), open_source("carton")
    near, far = sorted(source.detect(colour, LENS), key=lambda found: found.centre[2])
    assert gap(near, TRUTH) < 0.002
    assert gap(far, distant) < 0.1
    assert gap(source.detect(colour, LENS, far=False)[0], TRUTH) < 0.002


def test_only_a_believed_candidate_that_comes_to_nothing_is_tried_larger(monkeypatch):
    colour, source = photograph((CARTON, TRUTH)), open_source("carton")
    best, look, widths = source.model.detect(colour, LENS)[0], source.model.look, []

    def noted(rgb, lens, where):
        widths.extend([] if isinstance(where, Pose) else [where[2] - where[0]])
        return look(rgb, lens, where)

    monkeypatch.setattr(source.model, "look", noted)
    monkeypatch.setattr(Evidence, "score", 0.01)
    for belief in (0.45, 0.9):
        assert source.confirm(colour, LENS, [replace(best, score=belief)]) == []
    assert widths == pytest.approx(best.span * np.array([1, 1, 1.5]))


def test_a_fit_that_would_do_for_tracking_is_not_enough_for_a_detection(monkeypatch):
    colour, source = photograph((CARTON, TRUTH)), open_source("carton")
    monkeypatch.setattr(Evidence, "score", 0.6)
    assert source.detect(colour, LENS) == []
    assert gap(source.track(colour, LENS, TRUTH), TRUTH) < 0.002
