import numpy as np

from sapwood.perception.rasteriser import looking_at, render
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.shapes.surfaces import box_mesh
from sapwood.perception.surroundings import surroundings, unseen_parts
from support.targets import target

LENS, EYE = Intrinsics(320, 240, 300, 300, 159.5, 119.5), looking_at((-1.4, 0, 1.2), (0, 0, 0.5))
CARTON = box_mesh((0.1, 0.06, 0.18), (0, 0, 0.59))
FLOOR = box_mesh((20, 20, 0.02), (0, 0, -0.01))


def sensed(width, known=()):
    image = render([FLOOR, box_mesh((0.6, width, 0.5), (0, 0, 0.25)), CARTON], LENS, EYE)
    scan, known = Scan(image.colour, image.depth, LENS, EYE, 0.0), np.reshape(known, (-1, 3))
    return surroundings(known, scan, lambda p: np.zeros(len(p), bool), target((0, 0, 0.5))), scan


def test_the_table_is_kept_without_the_floor_the_target_or_what_has_gone():
    gone, out_of_view = (-0.6, 0, 0.7), (-1.4, 1, 0.5)
    points, _ = sensed(0.8, [gone, out_of_view])
    table = points[np.abs(points - out_of_view).max(axis=1) > 0]
    assert len(table) == len(points) - 1
    np.testing.assert_allclose(table.min(axis=0), (-0.3, -0.4, 0.08), atol=0.03)
    np.testing.assert_allclose(table.max(axis=0), (0.3, 0.4, 0.5), atol=0.03)


def test_only_a_table_that_the_view_cuts_off_is_taken_to_go_on():
    points, scan = sensed(0.7)
    assert len(unseen_parts(points, [scan])) == 0
    points, scan = sensed(5.0)
    beyond = unseen_parts(points, [scan])
    assert beyond[:, 1].min() < -2.5 < 2.5 < beyond[:, 1].max()
    assert np.abs(beyond[beyond[:, 0] < -0.3, 1]).min() > 0.5
