"""Fitting a particular hand to the places that the affordance model proposes.

The model knows one hand and no arm. Each proposal is therefore centred on what a close look shows,
and turned and tilted in the ways that keep its hold, so that the arm has a choice.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rpy
from sapwood.perception.affordance.maps import Proposal
from sapwood.perception.articulation.faces import Face
from sapwood.perception.hand import FINGER, PALM, Hand

PROUD = 0.009
"""Metres off its face at which a point is of the handle."""
GAP = 0.008
"""Metres of empty space that part a handle from its neighbour."""
SPARE = 0.018
"""Metres between each pad and the handle on the way in, if there is room."""
CLEARANCE = 0.003
"""Metres that the hand keeps from all that it is not meant to touch."""
LEAST_POINTS = 45
"""Fewer than this, standing off a face in a close look, are a false match of the camera."""
STRAY_POINTS = 3
"""So many points inside the hand may be noise."""
SAME_PLACE, PUSHES_APART = 0.04, 0.08
"""Metres between two places to grasp, and two to push."""
PUSH_INSET = 0.025
"""Metres inside a face's outline that the fingertips keep, so as not to slip off."""
PUSH_HOVER = 0.012
"""Metres off a face at which the hand is checked for a push."""
GRASP_TILTS = (
    (0, 0),
    (0, 25),
    (0, -25),
    (22, 0),
    (-22, 0),
    (18, 22),
    (18, -22),
    (-18, 22),
    (-18, -22),
)
"""Degrees about the handle's length, and about the line between the pads."""
PUSH_TILTS = ((0, 0), (0, 25), (0, -25), (0, 42), (0, -42))


@dataclass(frozen=True, slots=True, eq=False)
class Touch:
    """A grasp or a push."""

    pose: Pose
    """Of the tool."""
    opening: float
    awkwardness: float
    """From 0 for square on at the best place, to about 1."""

    def moved(self, motion: Pose) -> Touch:
        return replace(self, pose=motion @ self.pose)


def grasps_for(
    proposals: Sequence[Proposal], plane: Pose, points: Array, hand: Hand, places: int = 3
) -> list[Touch]:
    """Free grasps of one handle on a plane, the least awkward first.

    It is the handle of the first proposal that gives any.
    """
    local = plane.inverse().apply(points)
    grasps: list[Touch] = []
    taken: list[Array] = []
    for proposal in proposals:
        wanted = plane.inverse() @ proposal.pose
        place = plane.inverse().apply(proposal.point)
        if len(taken) == places or any(math.dist(place, other) < SAME_PLACE for other in taken):
            continue
        near, count = local[np.linalg.norm(local - place, axis=1) < 0.25], len(grasps)
        if taken and not _joined(taken[0], place, near[near[:, 2] > PROUD]):
            continue
        for centre, yaw, width in _sections(near, place, wanted.rotation[:2, 1], hand):
            for rotation, tilt in _turned(yaw, (0, math.pi), GRASP_TILTS):
                grasp = _clear_grasp(Pose(centre, rotation), width, near, hand)
                if grasp:
                    awkwardness = tilt + 0.2 * len(taken)
                    grasps.append(Touch(plane @ grasp[0], grasp[1], awkwardness))
        if len(grasps) > count:
            taken.append(place)
    return sorted(grasps, key=lambda grasp: grasp.awkwardness)


def pushes_for(
    targets: Array, face: Face, points: Array, hand: Hand, places: int = 6
) -> list[Touch]:
    """Free poses with the shut fingers on a face, near the first targets that allow any."""
    inner = face.local(face.interior(min(PUSH_INSET, face.cells[:, 2].max())))
    local = face.local(points)
    local = local[local[:, 2] > PUSH_HOVER]
    aims = face.local(targets)[:, :2]
    gaps = np.linalg.norm(inner[:, None, :2] - aims, axis=2)
    ranked = inner[np.r_[gaps.argmin(axis=0), np.argsort(gaps[:, 0], kind="stable")[:1500:11]]]
    pushes: list[Touch] = []
    taken: list[Array] = []
    for place in ranked:
        if len(taken) == places or any(math.dist(place, other) < PUSHES_APART for other in taken):
            continue
        near, count = local[np.linalg.norm(local - place, axis=1) < 0.22], len(pushes)
        for rotation, tilt in _turned(0.0, np.arange(4) * math.pi / 2, PUSH_TILTS):
            tool = Pose(place - hand.tip_depth * rotation[:, 2], rotation)
            if _is_clear(tool, 0.0, near, hand, 4 * CLEARANCE):
                pushes.append(Touch(face.pose @ tool, 0.0, tilt + 0.12 * len(taken)))
        if len(pushes) > count:
            taken.append(place)
    return sorted(pushes, key=lambda push: push.awkwardness)


def _joined(start: Array, end: Array, points: Array) -> bool:
    """Whether points lie all along the line between two places, as seen from the front."""
    line = np.linspace(start[:2], end[:2], 20)
    return bool((np.linalg.norm(line[:, None] - points[:, :2], axis=2) < GAP).any(axis=1).all())


def _sections(
    points: Array, place: Array, closing: Array, hand: Hand
) -> Iterator[tuple[Array, float, float]]:
    """Ways across a handle, in its face's frame: the tool's origin, the yaw of y, and the width."""
    offsets = np.linalg.norm(points[:, :2] - place[:2], axis=1)
    close = (offsets < 0.015) & (points[:, 2] > PROUD)
    if close.sum() < 4:
        return
    top = float(np.percentile(points[close, 2], 90))
    front = (points[:, 2] > max(PROUD, top - 0.02)) & (points[:, 2] < top + 0.015)
    around = points[front & (offsets < 0.05), :2]
    if len(around) < LEAST_POINTS:
        return
    spreads, axes = np.linalg.eigh(np.cov(around.T))
    yaw = math.atan2(closing[1], closing[0])
    if spreads[1] > 2.5 * spreads[0]:
        yaws = [math.atan2(axes[1, 0], axes[0, 0])]
    else:
        yaws = [yaw, yaw + math.pi / 2]
        place = np.r_[around.mean(axis=0), 0] if spreads[1] < 0.016**2 else place
    for yaw in yaws:
        across = np.array([math.cos(yaw), math.sin(yaw)])
        flat = points[front, :2] - place[:2]
        band = np.sort((flat @ across)[np.abs(flat @ (-across[1], across[0])) < 0.01])
        if len(band) < 4:
            continue
        pieces = np.split(band, np.flatnonzero(np.diff(band) > GAP) + 1)
        piece = min(pieces, key=lambda piece: float(np.abs(piece).min()))
        width = float(piece[-1] - piece[0])
        if width < hand.stroke - 4 * CLEARANCE:
            bite = min(max(width / 2, 0.008) + 0.005, -hand.boxes[PALM, 1, 2] - 0.012)
            middle = place[:2] + across * (piece[0] + piece[-1]) / 2
            yield np.r_[middle, top - bite], yaw, width


def _turned(
    yaw: float, rolls: Sequence[float] | Array, tilts: Sequence[tuple[float, float]]
) -> Iterator[tuple[Array, float]]:
    """Rotations of a tool that points into a face, each with its awkwardness."""
    for about_x, about_y in tilts:
        for roll in rolls:
            square = rotation_from_rpy((math.pi, 0, yaw + roll + math.pi / 2))
            tilt = rotation_from_rpy((math.radians(about_x), math.radians(about_y), 0))
            yield square @ tilt, abs(about_x) / 35 + abs(about_y) / 70


def _clear_grasp(tool: Pose, width: float, points: Array, hand: Hand) -> tuple[Pose, float] | None:
    """Drawn back until the fingertips are off the face, and as wide open as there is room for."""
    for spare in (SPARE, SPARE / 2):
        opening = min(width + 2 * spare, hand.stroke)
        tips = _corners(hand, opening)[:16]
        lift = max(0.0, CLEARANCE + 0.001 - float(tool.apply(tips)[:, 2].min()))
        pose = tool.shifted((0, 0, lift))
        if lift < 0.008 + hand.tip_depth and _is_clear(pose, opening, points, hand, CLEARANCE):
            return pose, opening
    return None


def _is_clear(tool: Pose, opening: float, points: Array, hand: Hand, margin: float) -> bool:
    """Whether the hand is off the plane z = 0 and off the points, there and on its way in."""
    if tool.apply(_corners(hand, opening)[16:])[:, 2].min() < CLEARANCE:
        return False
    x, y, z = tool.inverse().apply(points[points[:, 2] > PROUD]).T
    inside = np.zeros(len(x), bool)
    for index, (low, high) in enumerate(hand.boxes):
        aside = np.abs(y) - (0 if index == PALM else opening / 2)
        within = (aside > low[1] - margin) & (aside < high[1] + margin)
        inside |= within & (np.abs(x) < high[0] + margin) & (z < high[2] + margin)
    return int(inside.sum()) <= STRAY_POINTS


def _corners(hand: Hand, opening: float) -> Array:
    """Of the hand's boxes, sixteen for each, beginning with the fingers."""
    picks = np.indices((2, 2, 2)).reshape(3, -1).T
    corners = hand.boxes[:, picks, np.arange(3)]
    corners[FINGER:PALM, :, 1] += opening / 2
    return np.concatenate([corners, corners * (1, -1, 1)], axis=1).reshape(-1, 3)
