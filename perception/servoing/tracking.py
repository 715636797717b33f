"""Finds a soft body in depth images, and follows it from one look to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import Cloud, Mask, PointTest, Surface
from sapwood.perception.clusters import split_by_gaps
from sapwood.perception.depth import POINT_ANGLE, cloud_from_scan, hidden, well_in_view
from sapwood.perception.scan import Scan
from sapwood.perception.servoing.body import USUAL_SAG, Pulls, ShapeGoal, Skin, SoftBody
from sapwood.perception.servoing.elasticity import Elastic
from sapwood.perception.servoing.lattice import UNSEEN, build_lattice, embed
from sapwood.perception.servoing.matching import COVERED, CloudGoal, facing, neighbours
from sapwood.perception.servoing.planning import Planner
from sapwood.perception.surface import find_surface, other_than_table

FEWEST_POINTS = 100
GATE = 0.06
"""Metres from where the model expects the body beyond which a point is not of it."""
NEAR_CLUTTER = 0.008
"""Metres from another thing, as it was first seen, within which a point is of that thing."""
SPECK = 0.012
"""Metres within which a point must have seven others, or it is noise."""
LOST_AT = 0.008
"""Metres, RMS, between an image and the fit at which the fit is not believed."""
LEAST_SEEN = 0.2
"""The share of the points that were first seen below which too little is in view."""


def eyes_of(scans: Sequence[Scan]) -> Array:
    return np.array([scan.world_from_camera.position for scan in scans])


def things_in(
    scans: Sequence[Scan], on_robot: PointTest, on_obstacle: PointTest
) -> tuple[list[Array], Surface]:
    """The points of each thing on the table, the largest first."""
    cloud = Cloud.merge([cloud_from_scan(scan) for scan in scans])
    cloud = cloud[~on_robot(cloud.points)]
    surface = find_surface(cloud.points, on_obstacle)
    if surface is None:
        raise Failure("the cameras show no table: they are covered or facing away", "empty_cloud")
    above = _above(cloud, surface, on_obstacle)
    spacing = POINT_ANGLE * float(
        np.linalg.norm(eyes_of(scans)[0] - np.median(cloud.points, axis=0))
    )
    things = [thing.points for thing in split_by_gaps(above, spacing)]
    return sorted((t for t in things if len(t) >= FEWEST_POINTS // 4), key=len)[::-1], surface


def choose_thing(things: list[Array], near: Array | None) -> Array:
    """The largest, or the nearest to a point."""
    large = [thing for thing in things if len(thing) >= FEWEST_POINTS]
    if not large:
        raise Failure("there is nothing on the table that is large enough to shape", "not_seen")
    if near is None:
        return large[0]
    return min(large, key=lambda thing: float(np.linalg.norm(thing - near, axis=1).min()))


def find_body(
    scans: Sequence[Scan],
    on_robot: PointTest,
    on_obstacle: PointTest,
    near: Array | None,
    name: str,
) -> SoftBody:
    """Model a thing that lies at rest."""
    things, surface = things_in(scans, on_robot, on_obstacle)
    points = choose_thing(things, near)
    if not well_in_view(points, scans).all():
        raise Failure("the soft body runs off the edge of the image", "not_seen")
    clutter = np.concatenate([np.zeros((0, 3)), *(t for t in things if t is not points)])
    body = model_body(points, eyes_of(scans), surface, name)
    return replace(body, stamp=scans[0].stamp, clutter=clutter)


def model_body(points: Array, eyes: Array, surface: Surface, name: str = "soft body") -> SoftBody:
    """From the points of a body at rest, which were seen from `eyes`."""
    lattice = build_lattice(points, eyes, surface)
    balanced = Elastic(lattice, surface).settle(lattice.nodes, (), USUAL_SAG)
    none = np.zeros((0, 3))
    return SoftBody(
        name, points, 0.0, eyes, surface, none, lattice, lattice.nodes, balanced, lattice.skin
    )


def track_body(
    body: SoftBody,
    tools: Mapping[str, Pose],
    scans: Sequence[Scan],
    on_robot: PointTest,
    on_obstacle: PointTest,
) -> SoftBody:
    """The body after its arms have moved their `tools`. Fails with `lost` if it is not there."""
    planner = Planner(body)
    expected = planner.imagine([tools[grip.arm] for grip in body.grips])
    points = points_near(body, expected.skin.points, GATE, scans, on_robot, on_obstacle)
    if len(points) < max(FEWEST_POINTS / 2, LEAST_SEEN * body.lattice.skin.seen.sum()):
        raise Failure(f"too little of {body} can be seen", code="lost")
    image = _Image(points, scans, on_robot)

    bare = replace(body, nodes=body.lattice.nodes, skin=body.lattice.skin)
    planner.body = replace(bare, balanced=body.lattice.nodes)
    state = planner.improve(expected, image, move=False, learn=True, iterations=10)
    nodes = planner.drawn_to(
        image, state, state.balanced + (expected.nodes - expected.balanced) / 2
    )
    skin = bare.skin.at(nodes)
    if (misfit := image.cloud_goal.error(skin)) > LOST_AT:
        reason = f"what is seen is {1000 * misfit:.0f} mm from any shape that {body} could have"
        raise Failure(f"{reason}: it may have slipped", code="lost")

    seen, lattice = image.cloud_goal, body.lattice
    unseen = KDTree(seen.points).query(skin.points, distance_upper_bound=UNSEEN)[0] >= UNSEEN
    inferred = skin[unseen & ~image.shows(skin)]
    skin = embed(seen.points, seen.normals, nodes, lattice.tetrahedra, lattice.nodes)
    return replace(
        body,
        points=points,
        stamp=scans[0].stamp,
        eyes=seen.eyes,
        nodes=nodes,
        balanced=state.balanced,
        skin=skin + replace(inferred, seen=np.zeros(len(inferred), bool)),
        grips=state.grips,
        sag=state.sag,
        strain=planner.strain(replace(state, nodes=nodes)),
        way=(*body.way, state.poses),
    )


class _Image(ShapeGoal):
    """An image as the goal of a fit. What it cannot show does not count."""

    def __init__(self, points: Array, scans: Sequence[Scan], on_robot: PointTest) -> None:
        self.cloud_goal = CloudGoal(points, eyes_of(scans))
        self._scans, self._on_robot = scans, on_robot

    def shows(self, skin: Skin) -> Mask:
        shown = facing(skin, self.cloud_goal.eyes) & ~hidden(skin.points, self._scans, COVERED)
        shown[shown] = ~self._on_robot(skin.points[shown])
        return shown

    def pulls(self, skin: Skin) -> Pulls:
        return self.cloud_goal.pulls(skin, self.shows(skin))


def _above(cloud: Cloud, surface: Surface, on_obstacle: PointTest) -> Cloud:
    """The points that are neither the table nor the cell's other obstacles."""
    heights, clear = surface.height_of(cloud.points), surface.clearance
    if (table := np.abs(heights) < clear).any():
        on_obstacle = other_than_table(on_obstacle, cloud.points[table])
    cloud = cloud[heights > clear]
    return cloud[~on_obstacle(cloud.points)]


def points_near(
    body: SoftBody,
    expected: Array,
    reach: float,
    scans: Sequence[Scan],
    on_robot: PointTest,
    on_obstacle: PointTest,
) -> Array:
    """What is seen within `reach` of where a body is expected, and is of nothing else."""
    cloud = Cloud.merge([cloud_from_scan(scan) for scan in scans])
    low, high = expected.min(axis=0) - reach, expected.max(axis=0) + reach
    cloud = cloud[((cloud.points > low) & (cloud.points < high)).all(axis=1)]
    cloud = _above(cloud, body.surface, on_obstacle)
    points = cloud.points[~on_robot(cloud.points)]
    gaps = KDTree(expected[::3]).query(points, distance_upper_bound=reach)[0]
    others = KDTree(body.clutter).query(points, distance_upper_bound=NEAR_CLUTTER)[0]
    points = points[(gaps < reach) & (others >= NEAR_CLUTTER)]
    return np.asarray(points[neighbours(points, points, 8)[0][:, -1] < SPECK])
