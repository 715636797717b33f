import numpy as np
import pytest

from sapwood.perception.warp.cpd import drift, kernel_basis, register

POINTS = np.random.default_rng(0).uniform(-1, 1, (200, 3))


def kernel(points, width):
    return np.exp(-np.square(points[:, None] - points).sum(axis=2) / (2 * width**2))


def test_the_basis_factors_the_kernel():
    basis = kernel_basis(POINTS, [(1.5, 2.0)], 80)
    assert basis @ basis.T == pytest.approx(4 * kernel(POINTS, 1.5), abs=1e-3)


def test_a_round_matches_the_published_dense_equations():
    target, variance, alpha = POINTS[:150] * 1.1 + 0.05, 0.04, 2.0
    odds = np.exp(-np.square(POINTS[:, None] - target).sum(axis=2) / (2 * variance))
    match, gram = odds / odds.sum(axis=0), kernel(POINTS, 1.0)
    mass = match.sum(axis=1, keepdims=True)
    system = mass * gram + alpha * variance * np.eye(200)
    moved = POINTS + gram @ np.linalg.solve(system, match @ target - mass * POINTS)
    spread = (match * np.square(moved[:, None] - target).sum(axis=2)).sum() / (3 * 150)

    basis = kernel_basis(POINTS, [(1.0, 1.0)], 200)
    weights, found = drift(POINTS, POINTS, target, basis, variance, alpha)
    assert POINTS + basis @ weights == pytest.approx(moved, abs=1e-3)
    assert found == pytest.approx(spread, rel=0.01)


def test_a_smooth_warp_is_recovered_from_shuffled_points():
    bent = POINTS + 0.15 * np.sin(POINTS[:, [1, 2, 0]])
    moved = register(POINTS, np.random.default_rng(1).permutation(bent), alpha=2, beta=2)
    assert np.abs(moved - bent).max() < 0.01
