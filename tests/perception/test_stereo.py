import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.surfaces import box_mesh
from sapwood.perception.stereo import stereo_depth
from support.sim import CELL, simulate

CAMERA = Intrinsics(240, 120, 600.0, 600.0, 119.5, 59.5)


def seen(*boxes, camera=CAMERA, seed=0):
    """Stereo depth and true depth of boxes, each a size and a centre."""
    stage, poses = Stage([box_mesh(*box) for box in boxes]), [Pose()] * len(boxes)
    depth = stereo_depth(stage, poses, camera, Pose(), np.random.default_rng(seed))
    return depth, stage.depth(poses, camera, Pose())


def wall(distance):
    return (9, 9, 0.02), (0, 0, distance + 0.01)


def test_error_grows_with_the_square_of_distance():
    errors = []
    for distance in (0.4, 1.6):
        walls = [seen(wall(z))[0] - z for z in distance * np.linspace(0.95, 1.05, 8)]
        read = np.array(walls) > -distance / 2
        errors.append(np.sqrt(np.mean(np.square(walls), where=read)))
        assert read.mean() > 0.99
        assert abs(np.mean(walls, where=read)) < errors[-1] / 2
    assert errors[0] < 0.001
    assert errors[1] / errors[0] == pytest.approx(16, rel=0.5)


@pytest.mark.parametrize(("distance", "least", "most"), [(0.35, 0.8, 1), (1.5, 0, 0.2)])
def test_a_handle_is_sharp_nearby_and_lost_far_off(distance, least, most):
    depth, truth = seen(wall(distance), ((0.12, 0.012, 0.012), (0, 0, distance - 0.03)))
    handle = truth < distance - 0.01
    assert least <= (np.abs(depth - truth)[handle] < 0.005).mean() <= most


def test_a_near_thing_casts_a_shadow_to_its_left():
    depth, truth = seen(wall(0.8), ((0.04, 1, 0.002), (0, 0, 0.4)))
    columns = np.flatnonzero(truth[60] < 0.5)
    assert (depth[:, columns[0] - 30 : columns[0] - 8] == 0).mean() > 0.9
    assert depth[:, columns[-1] + 12 :] == pytest.approx(0.8, abs=0.015)


def test_there_is_no_depth_on_nothing_or_inside_the_minimum_range():
    depth, truth = seen(((0.1, 0.05, 0.01), (0, 0, 0.6)))
    assert depth[truth > 0].all()
    assert (depth[truth == 0] > 0).sum() < 300
    assert not seen(wall(0.15))[0].any()


def test_a_seed_gives_the_same_image():
    first, again, other = (seen(wall(1.0), seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_cell_turns_it_on_and_a_scene_overrules_the_cell(tmp_path):
    def depth(scene, cell):
        return simulate(tmp_path, scene, cell).drivers["wrist"].latest().depth

    cell = CELL.replace("resolution:", "stereo: true, resolution:")
    plain, matched = depth("{}", CELL), depth("{}", cell)
    both = (plain > 0) & (matched > 0)
    assert both.mean() > 0.6
    assert 0 < np.median(np.abs(plain - matched)[both]) < 0.005
    assert np.array_equal(depth("cameras: {wrist: {stereo: false}}", cell), plain)
