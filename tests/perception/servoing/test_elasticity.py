from dataclasses import replace

import numpy as np
import pytest

from sapwood.perception.servoing.elasticity import Elastic
from support.soft import grip_at, slab


@pytest.fixture(scope="module")
def body():
    return slab()


def moved(grip, offset):
    return replace(grip, pose=grip.pose.shifted(offset))


def test_a_weightless_body_stays_as_it_is(body):
    nodes = Elastic(body.lattice, body.surface).settle(body.lattice.nodes, [grip_at(0.2)], 0.0)
    assert np.abs(nodes - body.lattice.nodes).max() < 1e-6


def test_a_stretch_is_even_and_thins_the_body(body):
    rest, grips = body.lattice.nodes, [moved(grip_at(0.23, y), (0.02, 0, 0)) for y in (-0.03, 0.03)]
    nodes = Elastic(body.lattice, body.surface).settle(rest, grips, 0.0)
    middle = np.abs(rest[:, 0] - 0.12) < 0.01
    assert (nodes - rest)[middle, 0].mean() == pytest.approx(0.01, abs=0.002)
    assert np.ptp(nodes[middle, 1]) / np.ptp(rest[middle, 1]) == pytest.approx(0.973, abs=0.01)


def test_the_response_is_the_derivative_of_the_equilibrium(body):
    elastic, grip = Elastic(body.lattice, body.surface), moved(grip_at(0.22), (0.02, 0.03, 0.06))
    nodes = body.lattice.nodes
    for _ in range(5):
        nodes = elastic.settle(nodes, [grip], 0.0, steps=30)
    nudge = np.array([0.001, -0.001, 0.001])
    expected = elastic.response(elastic.hold_of(grip)[0][:, None, None] * nudge[:, None])[..., 0]
    after = nodes
    for _ in range(3):
        after = elastic.settle(after, [moved(grip, nudge)], 0.0)
    assert np.abs(after - nodes - expected).max() < 0.08 * np.abs(expected).max()


def test_the_table_carries_a_heavy_free_end(body):
    grip = moved(grip_at(0.1), (0, 0, 0.01))
    nodes = Elastic(body.lattice, body.surface).settle(body.lattice.nodes, [grip], 1.0, steps=40)
    assert -0.002 < nodes[body.lattice.nodes[:, 0] > 0.23, 2].min() < 0.001
