"""What the 3D view is given to draw."""

import numpy as np
import pytest

from sapwood.core.record_reader import BODY_POSES, Record
from sapwood.monitor.stage import Stage, poses_at
from sapwood.monitor.viser_host import unlisted_server
from support.runs import simulate

PLUGIN = """
from types import SimpleNamespace

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.shapes.surfaces import box_mesh
from sapwood.skills.api import publish, skill, sleep

@skill
async def look() -> None:
    "Publish one thing of each kind."
    await sleep(1.0)
    publish("<b>map", SimpleNamespace(points=np.eye(3), scores=np.array([0.0, 0.5, 1.0])))
    publish("<b>fit", box_mesh((0.1, 0.2, 0.3)))
    publish("grasp", Pose.from_xyz_rpy((1, 2, 3)))
    image, depth = np.full((1, 2, 3), 200, np.uint8), np.array([[0, 2]], np.float32)
    lens, place = Intrinsics(2, 1, 4, 4, 0, 0), Pose.from_xyz_rpy((0, 0, 1))
    publish("camera/<b>", Scan(image, depth, lens, place, 0.0))
    await sleep(1.0)
    publish("target", Pose.from_xyz_rpy((0, 0, 2)))
    await sleep(4.0)
"""


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    trial = simulate(
        tmp_path_factory.mktemp("run"), "plugins: [plugin.py]\ntree: look", plugin=PLUGIN
    )
    record = Record(trial.record)
    with unlisted_server() as (server, _):
        stage = Stage(server)

        def at(time, *hidden):
            stage.show(record, time, hidden)
            found, handles = {}, server.scene._handle_from_node_name
            assert not any("<b>" in name for name in handles)
            for name, handle in handles.items():
                if name.count("/") == 2:
                    found.setdefault(type(handle).__name__.removesuffix("Handle"), []).append(
                        handle
                    )
            return found

        yield at


def test_each_thing_is_drawn_where_it_was_seen(drawn):
    shapes = drawn(1.5)
    scored, depth = sorted(shapes["PointCloud"], key=lambda cloud: -len(cloud.points))
    assert scored.colors[[0, 2]].tolist() == [[150, 150, 155], [235, 40, 30]]
    assert depth.points.tolist() == [[0.5, 0, 3]]
    assert np.ptp(shapes["Mesh"][0].vertices, axis=0) == pytest.approx([0.1, 0.2, 0.3])
    assert shapes["BatchedAxes"][0].batched_positions.tolist() == [[1, 2, 3]]
    assert shapes["LineSegments"][0].points.mean(axis=(0, 1)) == pytest.approx([1, 2, 3], abs=0.05)
    assert shapes["CameraFrustum"][0].position.tolist() == [0, 0, 1]


def test_a_pose_has_axes_that_reach_out_of_an_object(drawn):
    (rays,) = drawn(2.5, "grasp")["LineSegments"]
    assert rays.points[:, 1] == pytest.approx(np.array([[0.2, 0, 2], [0, 0.2, 2], [0, 0, 2.2]]))
    assert rays.colors[:, 0].argmax(axis=1).tolist() == [0, 1, 2]


def test_the_view_follows_the_moment_in_both_directions(drawn):
    assert len(drawn(1.5)["PointCloud"]) == 2
    assert drawn(0.5) == {}
    late = drawn(5.5, "<b>fit")
    assert (len(late["PointCloud"]), "Mesh" in late, "CameraFrustum" in late) == (1, False, False)


def test_a_body_is_drawn_between_its_recorded_poses(tmp_path):
    swing = "tree: {move_to: {target: {joints: [60 deg, -90 deg, 90 deg, -90 deg, -90 deg, 0]}}}"
    record = Record(simulate(tmp_path, swing, scene="objects: {}").record)
    early, late = [time for time, _ in record.messages(BODY_POSES, record.end / 2)][:2]
    start, end = (record.body_poses(time)["gripper/palm"] for time in (early, late))
    drawn = poses_at(record, 0.75 * early + 0.25 * late)["gripper/palm"]
    assert start.distance_to(end)[0] > 0.005
    assert drawn[:3] == pytest.approx(0.75 * start.position + 0.25 * end.position)
    turned = 2 * np.arccos(abs(drawn[3:] @ start.quaternion))
    assert turned == pytest.approx(start.distance_to(end)[1] / 4, rel=0.01)
