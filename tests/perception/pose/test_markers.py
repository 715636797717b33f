import numpy as np
import pytest
from pydantic import ValidationError

from sapwood.core.geometry import Pose, rotation_from_rpy
from sapwood.perception.pose.marker_specs import FAMILIES, Marker, MountedMarker
from sapwood.perception.pose.markers import MarkerSource, marker_mesh
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics

LENS = Intrinsics(640, 480, 615, 615, 319.5, 239.5)


def facing(x, z, tilt=0.0, spin=0.0):
    turn = rotation_from_rpy((np.pi + tilt, 0, 0)) @ rotation_from_rpy((0, 0, spin))
    return Pose(np.array([x, 0, z]), turn)


def photograph(marker, *poses):
    mesh = marker_mesh(MountedMarker(**marker.model_dump(), pose=Pose()))
    return Stage([mesh] * len(poses)).render(poses, LENS, Pose()).colour


@pytest.mark.parametrize("family", FAMILIES)
def test_the_last_marker_of_each_family_is_located_to_a_millimetre(family):
    marker = Marker(family=family, id=FAMILIES[family][1] - 1, size=0.08)
    truth = facing(0.1, 0.6, 0.5, 1.0)
    (found,) = MarkerSource(marker).detect(photograph(marker, truth), LENS)
    gap, angle = found.pose.distance_to(truth)
    assert gap < 0.001
    assert angle < np.radians(0.2)
    assert (found.score, found.alternative) == (1, None)


def test_a_marker_that_is_seen_exactly_face_on_is_located():
    marker, truth = Marker(id=1, size=0.08), facing(0, 0.3)
    (found,) = MarkerSource(marker).detect(photograph(marker, truth), LENS)
    assert np.less(found.pose.distance_to(truth), (0.0005, 0.02)).all()


def test_another_id_is_not_reported():
    image = photograph(Marker(id=1, size=0.08), facing(0, 0.5))
    source = MarkerSource(Marker(id=2, size=0.08))
    assert source.detect(image, LENS) == []
    assert source.track(image, LENS, facing(0, 0.5)) is None


def test_a_distant_marker_has_two_poses_and_tracking_keeps_to_the_one_it_had():
    marker, truth = Marker(id=1, size=0.1), facing(0, 3.0, 0.4, 0.3)
    image, source = photograph(marker, truth), MarkerSource(marker)
    (found,) = source.detect(image, LENS)
    assert found.score < 1
    for guess in (truth, facing(0, 3.0, -0.4, 0.3)):
        assert source.track(image, LENS, guess).pose.distance_to(guess)[1] < 0.1


@pytest.mark.parametrize("shift", [(0.01, 0, 0), (-0.3, 0.1, 0), (9, 0, 0), (0, 0, -2)])
def test_tracking_gives_the_same_pose_from_a_good_guess_and_a_bad_one(shift):
    marker, truth = Marker(id=1, size=0.08), facing(0.15, 0.6, 0.4)
    found = MarkerSource(marker).track(photograph(marker, truth), LENS, truth.shifted(shift))
    assert np.less(found.pose.distance_to(truth), (0.001, 0.01)).all()


def test_tracking_stays_with_one_of_two_copies():
    marker, poses = Marker(id=1, size=0.08), (facing(-0.15, 0.6, 0.4), facing(0.15, 0.6, 0.4))
    image, source = photograph(marker, *poses), MarkerSource(marker)
    assert len(source.detect(image, LENS)) == 2
    for pose in poses:
        assert source.track(image, LENS, pose.shifted((0.03, 0, 0))).pose.x == pytest.approx(
            pose.x, abs=0.001
        )


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"id": 587, "size": 0.1}, "ids go from 0 to 586"),
        ({"id": 0, "size": 80}, "write a unit"),
        ({"family": "aruco_4", "id": 0, "size": 0.1}, "aruco_4x4"),
    ],
)
def test_a_marker_that_cannot_exist_is_refused(written, cause):
    with pytest.raises(ValidationError, match=cause):
        Marker(**written)
