"""Candidates for where, and at what angles, to pinch a soft body."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.deformer.pinch import APART
from sapwood.perception.servoing.body import Grip, ShapeAction, ShapeGoal, SoftBody
from sapwood.perception.servoing.hands import (
    FINGERS,
    SPHERES,
    clearances,
    pinch_point,
    pinch_rotations,
    plain_pinches,
)
from sapwood.perception.servoing.planning import top_point

Method = Literal["dense", "classifier", "random"]

CANDIDATES = 4
DISTINCT = 0.04
"""Metres between one candidate's points and another's."""
SMALL_ACTION = 0.006
"""Metres. As in the paper, the network has converged once it moves no tool by more."""
ROOMY = 0.04
"""Metres of clearance beyond which more is of no use."""
SHORTLIST = 24


def candidate_points(
    body: SoftBody,
    goal: ShapeGoal,
    hands: int,
    method: Method,
    model: Path,
    rng: np.random.Generator,
) -> list[Array]:
    """A few distinct choices of a point for each hand, the likeliest first."""
    if method == "random":
        skin = body.skin[body.skin.seen & (body.skin.normals[:, 2] > 0.5)]
        points, scores = skin.points[:500], rng.random((hands, min(len(skin), 500)))
    else:
        from sapwood.perception.deformer.model import load_model

        scored = load_model(model).score_points(body.points, goal.cloud(body), hands, method)
        points, scores = scored.points, scored.scores
    gaps = np.linalg.norm(points[:, None] - points, axis=2)
    joint = scores[0].copy()
    if hands == 2:
        joint = np.where(gaps >= min(APART, 0.6 * gaps.max()), np.outer(*scores), -1)
    found = []
    for _ in range(CANDIDATES):
        rows = np.unravel_index(joint.argmax(), joint.shape)
        found.append(points[list(rows)])
        for order in itertools.permutations(rows):
            joint[np.ix_(*(gaps[row] < DISTINCT for row in order))] = -1
    return found


def guess_grips(body: SoftBody, goal: ShapeGoal, points: Array, model: Path | None) -> list[Grip]:
    """Pinches over some points, with the network's first action as their aims."""
    starts = plain_pinches([pinch_point(top_point(body, p), body.surface) for p in points], 0.0)
    aims = _predicted(body, goal, starts, model) if model else starts
    return [Grip("", s, s, s.position, aim) for s, aim in zip(starts, aims, strict=True)]


def predict(body: SoftBody, goal: ShapeGoal, model: Path) -> ShapeAction:
    """The network's action."""
    here = body.staying
    action = ShapeAction(here.arms, here.starts, _predicted(body, goal, here.starts, model))
    return ShapeAction(here.arms, here.starts, action.targets, action.distance > SMALL_ACTION)


def angled(body: SoftBody, grips: Sequence[Grip], bases: Sequence[Array]) -> list[tuple[Grip, ...]]:
    """The same pinches with the hands at various angles, the best first.

    A good angle has room at the grip, at the aim and on the way, is upright at the aim, and
    leans towards the arm's own base.
    """
    lists = [_angles(body, grip, base) for grip, base in zip(grips, bases, strict=True)]
    scored = []
    for choice in itertools.product(*lists):
        room = ROOMY
        if len(choice) == 2:
            a, b = (spheres for _, _, spheres in choice)
            gaps = np.linalg.norm(a[:, :, None] - b[:, None], axis=3)
            room = min(room, float((gaps - SPHERES[:, 3:] - SPHERES[:, 3]).min()))
        scored.append((sum(c[0] for c in choice) + 40 * room, tuple(c[1] for c in choice)))
    return [choice for _, choice in sorted(scored, key=lambda pair: -pair[0])]


def _angles(body: SoftBody, grip: Grip, base: Array) -> list[tuple[float, Grip, Array]]:
    """For one hand: a score, the grip, and its spheres' centres along the way."""
    motion = (grip.aim or grip.start) @ grip.start.inverse()
    homeward = (base - grip.point) * (1, 1, 0) / (math.dist(base[:2], grip.point[:2]) + 1e-6)
    options = []
    for rotation in pinch_rotations():
        start = Pose(grip.start.position, rotation)
        way = [start, start.part_way_to(motion @ start, 0.5), motion @ start]
        gaps = [clearances([pose], body.surface) for pose in way]
        if gaps[0].min() < 0:
            continue
        room = min(ROOMY, *(gap[FINGERS:].min() for gap in gaps))
        upright = -way[2].rotation[2, 2] - 0.7 * rotation[2, 2]
        score = 30 * room + upright - 0.15 * homeward @ (rotation[:, 2] + way[2].rotation[:, 2])
        spheres = np.array([pose.apply(SPHERES[:, :3]) for pose in way])
        options.append((float(score), replace(grip, start=start, pose=start, aim=way[2]), spheres))
    return sorted(options, key=lambda option: -option[0])[:SHORTLIST]


def _predicted(
    body: SoftBody, goal: ShapeGoal, tools: Sequence[Pose], model: Path
) -> tuple[Pose, ...]:
    from sapwood.perception.deformer.model import load_model

    actions = load_model(model).predict(body.points, goal.cloud(body), [t.position for t in tools])
    return tuple(action.apply(tool) for action, tool in zip(actions, tools, strict=True))
