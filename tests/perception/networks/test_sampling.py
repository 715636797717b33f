import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from sapwood.perception.networks.sampling import neighbours, normals, spread


def test_neighbours_agree_with_a_tree():
    points, among = np.random.default_rng(0).random((2, 700, 3), np.float32)
    found = np.linalg.norm(among[neighbours(points, among, 9)] - points[:, None], axis=2)
    np.testing.assert_allclose(found, KDTree(among).query(points, 9)[0], rtol=1e-3)


def test_more_neighbours_than_points_are_refused():
    with pytest.raises(ValueError, match="4 neighbours among 3"):
        neighbours(np.zeros((1, 3)), np.zeros((3, 3)), 4)


def test_neighbours_are_found_in_a_cloud_too_large_for_brute_force():
    line = np.outer(np.arange(5000), (1, 0, 0))
    assert neighbours(np.array([[4500.2, 0, 0]]), line, 3).tolist() == [[4500, 4501, 4499]]


@pytest.mark.parametrize("size", [600, 40_000])
def test_every_prefix_is_evenly_spread(size):
    cloud = np.random.default_rng(0).random((size, 3)) * (1, 1, 0)
    points = spread(cloud, 256)
    for count in (12, 48, 256):
        assert KDTree(points[:count]).query(cloud)[0].max() < 1.4 / count**0.5
        assert pdist(points[:count]).min() > 0.5 / count**0.5


def test_a_small_cloud_is_repeated():
    points = spread(np.random.default_rng(0).random((40, 3)), 100)
    assert len(points) == 100
    assert len(np.unique(points, axis=0)) == 40


def test_normals_of_a_ball_are_radial():
    ball = np.random.default_rng(0).standard_normal((3000, 3), np.float32)
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    found = normals(ball[:200], np.ascontiguousarray(ball.T), 0.25)
    assert np.abs((found * ball[:200]).sum(axis=1)).min() > 0.98
    assert found[:, 2].min() >= 0
