"""Which points move with a face, and which joints it may have."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array, Pose
from sapwood.perception.articulation.faces import CELL, FLATNESS, Face, face_in, plane_near
from sapwood.perception.articulation.joint import NARROWEST_DOOR, Joint
from sapwood.perception.articulation.touches import Touch, pushes_for
from sapwood.perception.cloud import Mask
from sapwood.perception.hand import Hand
from sapwood.perception.solids import thinned

PROUDEST = 0.15
"""Metres by which a handle may stand off its face."""
STANDOFFS = {"pull": (0.011, PROUDEST), "push": (-0.015, 0.015)}
"""Between how many metres off its face a place to pull or push lies."""
THICKEST = 0.07
"""Metres behind its face to which a door may reach."""
EDGE_MARGIN = 0.015
"""Metres by which an outline from a depth image may be wrong."""
BEYOND_HANDLE = 0.09
"""Metres by which a door is taken to reach past its handle, where a neighbour lies flush."""
DRAWER_HALF = (0.45, 0.12)
"""Half of the width and height of a drawer's front at most, where neighbours lie flush."""
STEP_BACK = 0.035
"""Metres by which a shut front may stand off its frame."""
WIDEST_DOOR, LONGEST_SLIDE = 0.6, 0.55
RING = (0.015, 0.06)
"""Metres outside a face's outline between which its frame is looked for."""
CARCASS = (0.08, 0.8)
"""Metres from each end of a shut front, and behind it, within which its sides and legs lie."""


def likely_joints(face: Face) -> list[Joint]:
    """For a handle at a face's origin: a slide, and a hinge at each edge that is far from it."""
    joints = [Joint(face.normal)]
    for index, bias in ((0, 0.6), (1, 2.0)):  # Flaps are rarer than doors.
        low, high = -face.low[index], face.high[index]
        for sign, reach, other in ((1, high, low), (-1, low, high)):
            if reach > max(bias * other, 0.08):
                way = sign * face.pose.rotation[:, index]
                hinge = face.pose.position + way * min(reach, WIDEST_DOOR)
                joints.append(Joint(np.cross(face.normal, way), hinge))
    return joints


def trimmed(face: Face, joint: Joint, beyond: float = BEYOND_HANDLE) -> Face:
    """A face without what cannot move on that joint, since it only lay flush with it."""
    places = face.interior(0)
    if joint.centre is None:
        kept = (np.abs(face.cells[:, :2]) < DRAWER_HALF).all(axis=1)
    else:
        outward = np.cross(joint.axis, face.normal)
        lever = float((face.pose.position - joint.centre) @ outward)
        radii = (places - joint.centre) @ outward * math.copysign(1, lever)
        kept = (radii > 0) & (radii < abs(lever) + beyond)
    return Face(face.pose, face.cells[kept]) if kept.any() else face


def pulled_face(points: Array, face: Face, joint: Joint) -> Face:
    """The same with a handle at its origin. A door goes on past the end of a crosswise one."""
    if joint.centre is None:
        return trimmed(face, joint)
    outward, offsets = np.cross(joint.axis, face.normal), points - face.pose.position
    outward *= math.copysign(1, (face.pose.position - joint.centre) @ outward)
    heights, out = offsets @ face.normal, offsets @ outward
    proud = (heights > 0.012) & (heights < PROUDEST) & (np.abs(offsets @ joint.axis) < 0.025)
    along = np.r_[0, np.sort(out[proud & (out > 0)]), math.inf]
    return trimmed(face, joint, BEYOND_HANDLE + along[np.argmax(np.diff(along) > 2 * CELL)])


def on_part(points: Array, face: Face, depth: float = THICKEST) -> Mask:
    """Which points are of the face, its handle, or within `depth` metres behind it."""
    heights = face.local(points)[:, 2]
    return np.asarray(
        face.footprint(points, EDGE_MARGIN) & (heights > -depth) & (heights < PROUDEST)
    )


def stand_on(points: Array, front: Array) -> Mask:
    """Which points are on a flat patch of others, flush with it, or on a handle that it bears."""
    middle = front.mean(axis=0)
    normal = np.linalg.svd(front - middle, full_matrices=False)[2][2]
    heights = (points - middle) @ normal
    aside = KDTree(front).query(points - np.outer(heights, normal))[0]
    flush = (aside < WIDEST_DOOR) & (np.abs(heights) < 2 * FLATNESS)
    return np.asarray(flush | ((aside < 2 * EDGE_MARGIN) & (np.abs(heights) < THICKEST)))


def of_carcass(points: Array, front: Array, inward: Array) -> Mask:
    """Which points are of the frame, legs or sides behind an upright front that is shut.

    What stands open is before such a front, above it as a lid is, or between its sides.
    """
    if abs(inward[2]) > 0.7:
        return np.zeros(len(points), bool)
    depths, across = (points - front.mean(axis=0)) @ inward, np.cross((0, 0, 1), inward)
    aside = KDTree(front).query(points - np.outer(depths, inward))[0]
    frame = (aside < WIDEST_DOOR) & (depths < STEP_BACK)
    ends = np.percentile(front @ across, (0, 100))
    sides = np.abs((points @ across)[:, None] - ends).min(axis=1) < CARCASS[0]
    sides &= (depths < CARCASS[1]) & (points[:, 2] < front[:, 2].max())
    return np.asarray((frame | sides) & (depths > 0))


def is_edge(face: Face) -> bool:
    """Whether it is too narrow for a front, as a door's edge and the side of its handle are."""
    width, height = face.high - face.low
    return bool(not face.level and width < min(NARROWEST_DOOR, height))


def moved_out(points: Array, face: Face, joint: Joint, travel: float) -> tuple[Array, Array]:
    """A cloud after a shut part has been opened: the rest, and the part, with a drawer's tray."""
    face, motion = pulled_face(points, face, joint), joint.motion(travel)
    own = on_part(points, face, 2 * EDGE_MARGIN)
    back = face.interior(0) - 2 * CELL * face.normal
    walls = face.walls(CELL if joint.hinged else travel)
    return points[~own], motion.apply(np.concatenate([points[own], back, walls]))


def moved_in(points: Array, face: Face, joint: Joint, travel: float) -> Array:
    """A cloud after an open part has been pushed some way shut.

    The face itself is added, as a first push on an unknown joint leaves its points misplaced. What
    lies round its rim in the end may be the frame, or a worktop's lip, and stays where it is.
    """
    own = on_part(points, face, THICKEST if joint.hinged else 2 * EDGE_MARGIN)
    passed = own if joint.hinged else on_part(points, face, 2 * EDGE_MARGIN + travel)
    level = face.moved(joint.motion(travel)).local(points)[:, 2] < STEP_BACK
    passed = passed & ~(level & ~face.footprint(points, -CELL / 2))
    part = np.concatenate([points[own], face.interior(0)])
    return np.concatenate([points[~passed], joint.motion(travel).apply(part)])


def enough_turn(joint: Joint, at_stop: bool, out_of_reach: bool) -> float:
    """Radians that are at least half of a hinge's range. Only doors swing as far as 170 deg.

    Few do, so one that no grasp can take further is let off with a little less.
    """
    if abs(joint.axis[2]) < 0.7:
        return math.radians(65)
    return math.radians(80 if at_stop else 75 if out_of_reach else 85)


def enough_slide(body: Array, face: Face, tray: float) -> float:
    """Metres that are at least half of a slide's range, which is no longer than its tray.

    What is in a drawer may hide some of that, so the furniture's depth counts as well.
    """
    if face.level:
        return 0.07  # A lid that lifts off.
    depth = -float(np.percentile(face.local(body)[:, 2], 2)) if len(body) > 50 else 0.0
    likely = min(0.9 * depth, 0.44) if depth > 0.15 else 0.36
    return min(max(tray, likely), LONGEST_SLIDE) / 2


def tray_length(points: Array, face: Face) -> float:
    """How far behind an open drawer's front a cloud reaches, below the handle at its origin."""
    x, y, z = face.local(points).T
    depths = np.sort(-z[(np.abs(x) < 0.06) & (y < 0.01) & (y > -0.15) & (z > -0.8)])
    return float(depths[-10]) if len(depths) > 50 else 0.0


def ways_to_shut(
    points: Array, face: Face, joint: Joint, targets: Array, hand: Hand
) -> tuple[list[Touch], float | None]:
    """Pushes that clear the neighbours' handles in the end too, and the travel to that end."""
    travel = travel_to_frame(points, face, joint)
    if travel is not None:
        others = points[~on_part(points, face, THICKEST if joint.hinged else math.inf)]
        both = np.concatenate([points, joint.motion(-travel).apply(others)])
        if pushes := pushes_for(targets, face, both, hand):
            return pushes, travel
    return pushes_for(targets, face, points, hand), travel


def body_behind(points: Array, face: Face) -> Array:
    """The points that may be of the furniture that a shut face belongs to."""
    x, y, z = face.local(points).T
    beside = (x > face.low[0] - 0.03) & (x < face.high[0] + 0.03)
    behind: Mask = beside & (y > face.low[1]) & (y < 0.7) & (z < -0.03) & (z > -0.8)
    return points[behind]


def leans_on_body(points: Array, face: Face) -> bool:
    """Whether more of a cloud lies behind a face than before it, as on a door's outer side."""
    local = face.local(points)
    heights = local[np.linalg.norm(local, axis=1) < 0.9, 2]
    return bool((heights < -THICKEST).sum() > (heights > PROUDEST).sum())


def stands_off(points: Array, face: Face) -> bool:
    """Whether a broad surface lies just beside a face and well behind it, and is not square to it.

    All that adjoins a shut front is flush with it, or is a top or a side.
    """
    heights = face.local(points)[:, 2]
    behind = points[face.footprint(points, 0.1) & (heights < -STEP_BACK) & (heights > -0.45)]
    behind, viewpoint = thinned(behind, CELL / 2), face.pose.position + face.normal
    for point in thinned(behind, 0.15)[:12]:
        plane = plane_near(behind, point, viewpoint, (-0.01, 0.01), 2 * FLATNESS)
        if plane and plane.rotation[:, 2] @ face.normal > 0.2 and face_in(behind, plane):
            return True
    return False


def travel_to_frame(points: Array, face: Face, joint: Joint) -> float | None:
    """How far a face must travel to come level with what surrounds it, if any of that was seen."""
    others = points[~on_part(points, face)]
    travels = joint.travel_to(face.pose.position, others)
    if joint.centre is None:
        level, able = others, (travels > 0) & (travels < 0.7)
    else:
        offsets = others - joint.centre
        along = offsets @ joint.axis
        radii = np.sqrt(np.maximum(np.square(offsets).sum(axis=1) - along**2, 0))
        lever = joint.lever(face.pose.position)
        outward = np.cross(joint.velocity_at(face.pose.position), joint.axis) / lever
        level = joint.centre + np.outer(along, joint.axis) + np.outer(radii, outward)
        able = (travels > 0) & (travels < math.radians(135)) & (radii > lever / 2)
    frame = able & face.footprint(level, RING[1])
    if joint.centre is None:
        frame &= ~face.footprint(level, RING[0])  # That would be the drawer's own tray.
    return float(np.percentile(travels[frame], 25)) if frame.sum() > 20 else None


def edges_of(face: Face, joint: Joint) -> list[Pose]:
    """Places on its outline that stand off the furniture while it is ajar, the top one first.

    In each pose z is the face's normal, and x points out across the edge. The edges' middles come
    last, for where a worktop or a wall leaves no room to look at the best places.
    """
    middle, half = (face.low + face.high) / 2, (face.high - face.low) / 2
    edges, middles = [], []
    for index, sign in ((1, 1), (0, 1), (0, -1), (1, -1)):
        way, along = sign * face.pose.rotation[:, index], face.pose.rotation[:, 1 - index]
        centre = face.pose.apply((*middle, 0)) + way * half[index]
        slack = max(half[1 - index] - 0.1, 0)
        nearest = centre + along * np.clip(-middle[1 - index], -slack, slack)
        place = max((nearest, centre + along * slack, centre - along * slack), key=_rough(joint))
        if joint.lever(place) > 0.5 * joint.lever(face.pose.position):
            rotation = np.column_stack([way, np.cross(face.normal, way), face.normal])
            edges.append(Pose(place, rotation))
            if math.dist(place, centre) > 0.1 and _rough(joint)(centre) >= _rough(joint)(place):
                middles.append(Pose(centre, rotation))
    return edges + middles


def _rough(joint: Joint) -> Callable[[Array], float]:
    """A place's lever, in steps that an error in the joint's axis does not cross."""
    return lambda place: joint.lever(place) // 0.08
