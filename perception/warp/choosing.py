"""Which of the things on a table is the one of a category."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array
from sapwood.perception.cloud import Cloud, Seen
from sapwood.perception.depth import hidden, past_the_hand
from sapwood.perception.warp.category import CategoryModel
from sapwood.perception.warp.fitting import Limits, fit_shape, strangeness
from sapwood.perception.warp.shape_fit import ShapeFit

TOUCHING = 0.025
"""Metres within which two things may be parts of one object that its colours or a gap divided."""
ON_SURFACE = 0.008
"""Metres from a known shape within which a point is of that shape."""
STRANGENESS_WEIGHT = 0.2
"""Score that a fit loses, against those of other things, for each unit of its strangeness."""
AS_GOOD = 0.03
"""Scores that differ by less than this are alike."""
WHOLE = 0.97
"""The share of a thing that an image must have in its frame."""
SURE, ODDER = 0.95, 0.35
"""Once a fit has this score, things are passed over if their size is so much further from the
model's, in the logarithms of height and girth."""
NEARLY = ("unknown_yaw", "ambiguous")
"""Failures that mean that the thing may well be of the category."""

Found = tuple[ShapeFit, Cloud, float]


def choose_shape(
    model: CategoryModel,
    seen: Seen,
    taken: Sequence[ShapeFit],
    upright: bool,
    need_yaw: bool,
    least_seen: float,
) -> Found:
    """The best fit among the things that are not `taken`, its cloud, and the z beneath it.

    Raises Failure, with the reason for each thing, if none fits.
    """
    found: list[Found] = []
    refusals: list[tuple[str, Failure]] = []
    candidates = [
        (_oddness(model, cloud, upright), name, cloud) for name, cloud in _candidates(seen, taken)
    ]
    oddest = math.inf
    for oddness, name, all_views in sorted(candidates, key=lambda candidate: candidate[0]):
        if oddness > oddest:
            break
        cloud = _uncut(all_views, seen)
        support = float(seen.surface.under(cloud.points.mean(axis=0)))
        try:
            fit = fit_shape(
                model,
                cloud.points,
                cloud.viewpoints,
                upright=upright,
                support=support,
                need_yaw=need_yaw,
                limits=Limits(telling=least_seen),
            )
            found.append((fit, cloud, support))
            oddest = min(oddest, oddness + ODDER) if fit.score >= SURE else oddest
        except Failure as failure:
            refusals.append((name, failure))
    if found:
        wholes = [one for one in found if not any(_is_part(one, other) for other in found)]
        return max(wholes, key=lambda one: one[0].score - STRANGENESS_WEIGHT * strangeness(one[0]))
    if not refusals:
        raise Failure(f"there is nothing in sight that could be a {model.name}", "not_seen")
    refusals.sort(key=lambda refusal: refusal[1].code not in NEARLY)
    reasons = "; ".join(f"of {name}, {failure.reason}" for name, failure in refusals[:3])
    raise Failure(f"no {model.name} was found: {reasons}", refusals[0][1].code)


def is_of(points: Array, fit: ShapeFit) -> bool:
    """Whether most of the points lie on a shape."""
    local = fit.pose.inverse().apply(points[:: 1 + len(points) // 300])
    return bool(np.median(KDTree(fit.points).query(local)[0]) < ON_SURFACE)


def _oddness(model: CategoryModel, cloud: Cloud, upright: bool) -> float:
    """How far a cloud's size is from that of the model's mean shape."""
    sizes = []
    for points in (cloud.points[:: 1 + len(cloud) // 2000], model.points[0].astype(float)):
        spread = points - (points.min(axis=0) + points.max(axis=0)) / 2
        girth = np.linalg.norm(spread[:, : 2 if upright else 3], axis=1).max()
        sizes.append([girth, np.ptp(points[:, 2]) if upright else girth])
    return float(np.linalg.norm(np.diff(np.log(np.maximum(sizes, 1e-3)), axis=0)))


def _is_part(one: Found, other: Found) -> bool:
    """The lower half of a box also looks like a box. The whole is meant, if it fits as well."""
    (fit, cloud, _), (whole, more, _) = one, other
    fits = whole.score > fit.score - AS_GOOD
    return len(more) > len(cloud) and fits and is_of(cloud.points, whole)


def _candidates(seen: Seen, taken: Sequence[ShapeFit]) -> Iterator[tuple[str, Cloud]]:
    """Each thing, and each pair that touch."""
    contents = [item for container in seen.containers for item in container.contents]
    things = [
        thing
        for thing in (*seen.objects, *seen.containers, *seen.glimpsed, *contents)
        if not any(is_of(thing.cloud.points, fit) for fit in taken)
    ]
    yield from ((str(thing), thing.cloud) for thing in things)
    for one, other in combinations(things, 2):
        reach = (math.hypot(*one.size[:2]) + math.hypot(*other.size[:2])) / 2 + TOUCHING
        if math.dist(one.centre[:2], other.centre[:2]) > reach:
            continue
        gaps = KDTree(one.cloud.points[::4]).query(other.cloud.points[::4], 1, 0, 2, TOUCHING)[0]
        if np.isfinite(gaps).any():
            yield f"{one} with {other}", Cloud.merge([one.cloud, other.cloud])


def _uncut(cloud: Cloud, seen: Seen) -> Cloud:
    """Without the views that cut it off or hide it: the fit would take the rest for empty space."""
    points = cloud.points[:: 1 + len(cloud) // 500]
    depth = float(np.linalg.norm(np.ptp(points, axis=0)))
    whole = np.zeros(len(cloud), bool)
    for view in seen.views:
        camera, scan = view.scan.world_from_camera, view.scan
        if (shown := ~hidden(points, [scan], depth)).mean() < WHOLE:
            continue
        others = [other.scan for other in seen.views if other.scan.intrinsics == scan.intrinsics]
        if (shown & past_the_hand(camera.inverse().apply(points), [*others, scan])).mean() >= WHOLE:
            whole |= (cloud.viewpoints == camera.position).all(axis=1)
    return cloud[whole] if whole.any() else cloud
