"""Finds the table: a nearly level plane, which need not be quite where the cell says."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.cloud import Cloud, Mask, PointTest, Relief, Surface

MAX_TILT = math.radians(8)
"""The steepest plane that counts as a table."""
BAND = 0.006
"""Metres from a trial plane within which a point votes for it."""
DECLARED_WITHIN = 0.03
"""Metres above one of the cell's obstacles within which a point is taken for its top."""
UNDECLARED_VOTE = 0.1
"""The vote of any other point, so that the table wins over the floor or a carton's lid."""
MIN_SHARE = 0.05
"""The share of the points that must lie on the plane."""
SAMPLES, TRIALS = 1200, 120
FLUSH = 0.003
"""Metres above a view's own table below which a point is part of no thing."""


def find_surface(points: Array, on_obstacle: PointTest) -> Surface | None:
    """The plane that things stand on, by RANSAC with a fixed seed and then least squares."""
    if len(points) < 50:
        return None
    rng = np.random.default_rng(0)
    sample = points[rng.integers(len(points), size=SAMPLES)]
    declared = on_obstacle(sample) | on_obstacle(sample - (0, 0, DECLARED_WITHIN))
    votes = np.where(declared, 1.0, UNDECLARED_VOTE)
    basis, z = np.column_stack([sample[:, :2], np.ones(SAMPLES)]), sample[:, 2]

    triples = rng.choice(SAMPLES, (TRIALS, 3), p=votes / votes.sum())
    triples = triples[np.abs(np.linalg.det(basis[triples])) > 1e-4]
    planes = np.linalg.solve(basis[triples], z[triples, None])[..., 0]
    planes = planes[np.hypot(planes[:, 0], planes[:, 1]) < math.tan(MAX_TILT)]
    if not len(planes):
        return None
    closeness = np.maximum(0, 1 - ((planes @ basis.T - z) / BAND) ** 2)
    plane, band = planes[np.argmax(closeness @ votes)], BAND

    for _ in range(4):
        near = np.abs(basis @ plane - z) < band
        if near.mean() < MIN_SHARE:
            return None
        plane = np.linalg.lstsq(basis[near], z[near])[0]
        noise = 1.4826 * float(np.median(np.abs(basis[near] @ plane - z[near])))
        band = max(3 * noise, 0.001)
    return Surface(float(plane[2]), (float(plane[0]), float(plane[1])), noise)


def relief_of(cloud: Cloud, on_obstacle: PointTest) -> Relief:
    table = find_surface(cloud.points, on_obstacle)
    raised = cloud[table.height_of(cloud.points) > FLUSH] if table else cloud
    return Relief(table, raised, cloud[:: 1 + len(cloud) // (2 * SAMPLES)])


def levelled(reliefs: Sequence[Relief], clouds: Sequence[Cloud]) -> list[Cloud]:
    """A cloud from each view, raised or lowered until they agree on the table.

    A camera whose aim is a little off sees it tilted another way in each look. Merged as they
    are, the higher table would seem to be things that lie on the lower.
    """
    agreed, first = [], None
    for relief, cloud in zip(reliefs, clouds, strict=True):
        table, points = relief.table, cloud.points
        if first and table:
            sample = relief.sample.points[::8]
            if np.median(np.abs(first.under(sample) - table.under(sample))) < DECLARED_WITHIN:
                points = points.copy()
                points[:, 2] += first.under(points) - table.under(points)
        first = first or table
        agreed.append(replace(cloud, points=points))
    return agreed


def other_than_table(on_obstacle: PointTest, table_points: Array) -> PointTest:
    """A test for the cell's obstacles that passes over the table, wherever the cell has it.

    The cell's table, padded, would swallow thin things, and more if the real one is lower. So
    points under its top are tested as if they lay just over it.
    """
    spots = table_points[:: len(table_points) // 24 + 1]
    levels = np.median(spots[:, 2]) + np.arange(-DECLARED_WITHIN, 2 * DECLARED_WITHIN, 0.002)
    probes = np.column_stack([np.tile(spots[:, :2], (len(levels), 1)), levels.repeat(len(spots))])
    inside = levels[on_obstacle(probes).reshape(len(levels), -1).mean(axis=1) > 0.5]
    lowest = np.array([-np.inf, -np.inf, inside.max(initial=-np.inf) + 0.003])

    def test(points: Array) -> Mask:
        return on_obstacle(np.maximum(points, lowest))

    return test
