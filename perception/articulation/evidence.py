"""What depth images prove about a part: that it is ajar, or that it is not where it was left."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array
from sapwood.perception.articulation.faces import Face
from sapwood.perception.articulation.found import MovedPart
from sapwood.perception.cloud import View
from sapwood.perception.depth import in_view, seen_through
from sapwood.perception.scan import Scan

INSET = 0.012
"""Metres inside a face's outline at which the space behind it is probed."""
PROBE_DEPTHS = (0.035, 0.05, 0.065, 0.08, 0.1, 0.13)
SLACK = 0.012
"""Metres beyond a probe that the camera must see, to have seen through it."""
LEAST_PROBES = 6
"""Fewer than this that are seen through may be faults of the image."""
MATCH = 0.015
"""Metres within which a point of a part is taken to have been seen again."""


def is_ajar(face: Face, scans: Sequence[Scan]) -> bool:
    """Whether the camera sees into the space behind a face, which is enclosed once that is shut.

    It can only do so past one of the face's edges, so it must look from beyond one.
    """
    inner = face.interior(INSET)
    probes = np.concatenate([inner - depth * face.normal for depth in PROBE_DEPTHS])
    return int(seen_through(probes, scans, SLACK).sum()) >= LEAST_PROBES


def fallen_back_to(part: MovedPart, views: Sequence[View]) -> float | None:
    """The travel at which a part is now seen, if that is well short of where it was left."""
    seen = np.concatenate([view.cloud.points for view in views])
    if not len(seen) or not len(part.landmark):
        return None
    tree, travels = KDTree(seen), np.linspace(0, part.travel, 41)
    found = [
        np.isfinite(tree.query(place, distance_upper_bound=MATCH)[0]).mean()
        for place in (part.joint.motion(travel).apply(part.landmark) for travel in travels)
    ]
    left = part.joint.motion(part.travel).apply(part.landmark)
    scans = [view.scan for view in views]
    gone = seen_through(left, scans, 2 * MATCH).mean() > 0.5 or found[0] > 0.8
    best = int(np.argmax(found[:33]))
    return float(travels[best]) if gone and max(found[33:]) < 0.4 and found[best] > 0.7 else None


def was_dragged(body: Array, scans: Sequence[Scan]) -> bool:
    """Whether much of what should have stood still is gone from its place."""
    shown = body[in_view(body, scans)]
    return len(shown) > 30 and bool(seen_through(shown, scans, 0.05).mean() > 0.4)
