"""What depth images prove about a part: that it is ajar, or that it is not where it was left."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array, Pose
from sapwood.perception.articulation.faces import CELL, Face, plane_near
from sapwood.perception.articulation.found import MovedPart
from sapwood.perception.cloud import Mask, View
from sapwood.perception.depth import hidden, in_view, seen_through
from sapwood.perception.scan import Scan
from sapwood.perception.solids import thinned

INSET, ROUGH_INSET = 0.02, 0.03
"""Metres inside a face's outline, as seen from near and far, at which it is probed behind."""
PROBE_DEPTHS = (0.035, 0.05, 0.065, 0.08, 0.1, 0.13)
SLACK = 0.012
"""Metres beyond a probe that the camera must see, to have seen through it."""
LEAST_PROBES, LEAST_FAR_PROBES = 30, 12
"""Fewer than this that are seen through may be a seam, or faults of the image."""
STRIP, SLOT_DEPTH = 0.02, 0.007
"""Metres along an edge that are judged together, and how deep a slot must be seen to be."""
ASKEW = (math.radians(3), math.radians(35))
"""Between what angles to the surface behind it a face is neither shut nor on another side."""
PLACES, NEARLY_THERE = 41, 8
"""At how many places on its way a handle is looked for, and how many count as the end."""
MATCH = 0.015
"""Metres within which a point of a part is taken to have been seen again."""
LEAST_OF_BODY = 30
"""Fewer points of the furniture than this prove nothing."""
NEAR_PULL = 0.16
"""Metres from a handle. Further off, a piece that was dragged may have pivoted on a foot."""
SLIVER, SLIVER_DEPTHS = 0.045, np.arange(0.04, 0.45, 0.02)
"""Metres across which an edge is thin, and behind it at which a door that shows no more may be."""
GRAZING = np.linspace(-0.24, 0.24, 7)
"""Slopes to the line of sight at which a surface gives no depth."""


def is_ajar(face: Face, scans: Sequence[Scan], roughly: bool = False) -> bool:
    """Whether the camera sees into the space behind a face, which is enclosed once that is shut.

    It can only do so past one of the face's edges, so it must look from beyond one.
    """
    inner = face.interior(ROUGH_INSET if roughly else INSET)
    probes = np.concatenate([inner - depth * face.normal for depth in PROBE_DEPTHS])
    least = LEAST_FAR_PROBES if roughly else LEAST_PROBES
    return int(seen_through(probes, scans, SLACK).sum()) >= least


def gapes_at(edge: Pose, points: Array, viewpoint: Array) -> bool:
    """Whether a close look from beyond a face's edge shows it askew on its frame, or a slot.

    `edge` is as `parts.edges_of` gives it, and may be out by a centimetre or two. The floor of a
    slot lies further in than both the edge and the furniture behind it.
    """
    on_face = points[np.abs(edge.inverse().apply(points)[:, 2]) < 0.03]  # And not down a side.
    plane = plane_near(on_face, edge.apply((-0.055, 0, 0)), viewpoint, (-0.025, 0.025))
    if plane is None or plane.rotation[:, 2] @ edge.rotation[:, 2] < 0.9:
        return False
    outward = np.cross(edge.rotation[:, 1], plane.rotation[:, 2])
    out, along = (points - edge.position) @ outward, (points - edge.position) @ edge.rotation[:, 1]
    height = plane.inverse().apply(points)[:, 2]
    near = (np.abs(out) < 0.08) & (height > -0.15) & (height < 0.012)
    beyond = (out > 0.03) & (out < 0.08) & (np.abs(along) < 0.1)
    if (beyond & (np.abs(height) < 0.011)).sum() > max(100, beyond.sum() / 2):
        return False  # A neighbour lies flush with it, to within the depth of a moulding.
    beside = points[(height < -0.011) & (out > 0.01)]
    frame = plane_near(beside, edge.apply((0.03, 0, 0)), viewpoint, (0.008, 0.15))
    if frame and math.cos(ASKEW[1]) < frame.rotation[:, 2] @ plane.rotation[:, 2] < math.cos(
        ASKEW[0]
    ):
        return True
    gaping = 0
    for start in np.arange(-0.1, 0.1, STRIP):
        strip = near & (along >= start) & (along < start + STRIP)
        front, behind = out[strip & (height > -0.005)], out[strip & (height < -0.012)]
        if len(front) > 20 and len(behind) > 20:
            rim = min(np.percentile(front, 98), np.percentile(behind, 90))
            gaping += int((behind < rim - SLOT_DEPTH).sum() >= 6)
    return gaping >= 3


def sees_to(face: Face, scan: Scan, beyond: float) -> bool:
    """Whether the camera sees so many metres beyond a face, over most of it near its origin."""
    places = face.interior(CELL)
    places = places[np.linalg.norm(places - face.pose.position, axis=1) < 0.07]
    return bool(seen_through(places, [scan], beyond).sum() > 0.55 * len(places))


def shows_old_place(face: Face, near: Array, scan: Scan) -> bool:
    """Whether the camera sees, near a point, where a face was before it was pulled out.

    That place is inside the furniture if all of it came along. If only a part did, the place shows
    through the gap, or the part's neighbours are still there.
    """
    places = face.interior(CELL)
    places = places[np.linalg.norm(places - near, axis=1) < NEAR_PULL]
    return int(seen_through(places, [scan], -SLACK / 2).sum()) >= LEAST_FAR_PROBES


def behind_slivers(points: Array, known: Array, scan: Scan) -> Array:
    """Unseen places behind long, thin things in a scan, which may be doors that point at it.

    Those behind which something is `known` already are left out.
    """
    camera, points = scan.world_from_camera, thinned(points, 0.02)
    rays = points - camera.position
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    behind, found = points + 0.12 * rays, [points[:0]]

    def hides(shift: Array) -> Mask:
        return hidden(behind + shift, [scan], 0.03)

    for across, along in (camera.rotation.T[:2], camera.rotation.T[1::-1]):
        thin = ~hides(SLIVER * across) & ~hides(-SLIVER * across)
        thin &= (hides(0.05 * along) & hides(0.1 * along)) | (
            hides(-0.05 * along) & hides(-0.1 * along)
        )
        if thin.any():
            thin[thin] = ~_close_to(behind[thin], known, 0.035)
            ways = rays[thin, None] + GRAZING[:, None] * across
            fans = points[thin, None, None] + ways[:, :, None] * SLIVER_DEPTHS[:, None]
            found.append(fans.reshape(-1, 3))
    places = np.concatenate(found)
    return places[~seen_through(places, [scan], 0.0)]


def has_fallen_back(part: MovedPart, views: Sequence[View]) -> bool:
    """Whether its handle is missing from where it was left, and is seen well short of that."""
    seen = np.concatenate([view.cloud.points for view in views])
    if not len(seen) or not len(part.landmark):
        return False
    tree, travels = KDTree(seen), np.linspace(0, part.travel, PLACES)
    found = [
        np.isfinite(tree.query(place, distance_upper_bound=MATCH)[0]).mean()
        for place in (part.joint.motion(travel).apply(part.landmark) for travel in travels)
    ]
    left = part.joint.motion(part.travel).apply(part.landmark)
    scans = [view.scan for view in views]
    gone = hidden(left, scans, MATCH).mean() < 0.5 or found[0] > 0.8
    return bool(gone and max(found[-NEARLY_THERE:]) < 0.4 and max(found) > 0.7)


def was_dragged(part: MovedPart, views: Sequence[View]) -> bool:
    """Whether what should have stood still is gone from its place, or has come along with the part.

    The first cannot be seen of a thing that was dragged towards the camera, and hides where it was.
    """
    scans = [view.scan for view in views]
    shown = part.body[in_view(part.body, scans)]
    if len(shown) > LEAST_OF_BODY and seen_through(shown, scans, 0.05).mean() > 0.4:
        return True
    carried = part.joint.motion(part.travel).apply(part.body)
    telling = carried[~_close_to(carried, part.body, 3 * MATCH) & in_view(carried, scans)]
    telling = telling[~hidden(telling, scans, MATCH)]
    seen = np.concatenate([view.cloud.points for view in views])
    return len(telling) > LEAST_OF_BODY and bool(_close_to(telling, seen, MATCH).mean() > 0.6)


def _close_to(points: Array, others: Array, within: float) -> Mask:
    return np.asarray(np.isfinite(KDTree(others).query(points, distance_upper_bound=within)[0]))
