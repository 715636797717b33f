import numpy as np
import pytest

from sapwood.perception.cloud import Seen, SensedObject, Surface
from sapwood.perception.shapes.household import open_box
from sapwood.perception.warp.category import load_model
from sapwood.perception.warp.choosing import choose_shape
from sapwood.training.warp.cameras import capture


def thing(cloud):
    size = np.ptp(cloud.points, axis=0)
    centre = cloud.points.min(axis=0) + size / 2
    return SensedObject("thing", cloud, centre, size, 0.0, "brown", (0, 0, 0), 0.0, Surface())


@pytest.mark.parametrize("seed", range(3))
def test_a_box_that_was_segmented_in_two_is_fitted_whole(seed):
    rng = np.random.default_rng(seed)
    (cloud,) = capture([open_box(rng, height=0.12).mesh], rng)
    lower = cloud.points[:, 2] < 0.08
    seen = Seen((thing(cloud[lower]), thing(cloud[~lower])), (), (), 0.0, Surface())
    fit, _, _ = choose_shape(
        load_model("box"), seen, [], upright=True, need_yaw=True, least_seen=0.25
    )
    assert fit.height == pytest.approx(0.12, abs=0.005)
