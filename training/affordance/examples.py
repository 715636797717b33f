"""From an episode to what the networks read, and what they should answer at every point."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.affordance.encoding import (
    NEAR_RADIUS,
    Branch,
    Sample,
    encode_far,
    encode_near,
)
from sapwood.perception.affordance.gripper_view import Grips
from sapwood.perception.affordance.maps import ACTIONS
from sapwood.perception.networks.sampling import Points
from sapwood.training.affordance.bench import HAND
from sapwood.training.affordance.tries import Tries
from sapwood.training.affordance.views import View


class Blur(NamedTuple):
    """How far a good grasp's grade spreads."""

    full: float
    none: float
    """Metres at which it starts to fall, and has gone."""
    off_handle: float
    """What is left of it at a point that is not of the handle."""
    from_behind: float
    """And at a point that is seen from the side that the gripper cannot use."""


FAR_BLUR, NEAR_BLUR = Blur(0.04, 0.08, 0.8, 0.6), Blur(0.028, 0.05, 0.55, 0.3)


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    sample: Sample
    grades: Points
    """By action and point."""
    kinds: NDArray[np.int8]
    """What each point is of, as an index of `KINDS`."""
    best: Grips
    """By action and point, the surveyed grip that earned the grade."""
    tries: Tries
    """Those that the sample shows."""


def far_example(view: View, tries: Tries, branch: Branch, rng: Generator) -> Example:
    """Raises TooFewPoints, as `near_example` does."""
    sample = encode_far(_spoilt(view, rng), view.camera.position, branch)
    sample = replace(sample, surface=sample.surface[:, :0].copy())
    return _labelled(sample, view, tries, FAR_BLUR, tries[:0])


def near_example(
    view: View, around: Array, tries: Tries, branch: Branch, rng: Generator
) -> Example:
    sample = encode_near(_spoilt(view, rng), view.camera.position, around, branch)
    shown = tries[np.linalg.norm(tries["position"] - around, axis=1) < NEAR_RADIUS]
    return _labelled(sample, view, tries, NEAR_BLUR, shown)


def _spoilt(view: View, rng: Generator) -> Points:
    """Now and then the cloud is sparse, or has a hole where the robot was cut out of it."""
    cloud, luck = view.cloud, rng.random()
    if luck < 0.06:
        return cloud[rng.random(len(cloud)) < rng.uniform(0.1, 0.5)]
    if luck < 0.25:
        x, y, z = view.camera.inverse().apply(cloud).T
        u, v = rng.uniform((-0.4, 0.1), (0.4, 0.4))
        cloud = cloud[(np.abs(x / z - u) > rng.uniform(0.03, 0.2)) | (y / z < v)]
    return cloud


def _labelled(sample: Sample, view: View, tries: Tries, blur: Blur, shown: Tries) -> Example:
    true, labels = view.truth(sample.points)
    shape = len(ACTIONS), len(true)
    grades = np.zeros(shape, np.float32)
    best = Grips(*(np.zeros((*shape, *more), np.float32) for more in ((3,), (3, 3), ())))
    for action in range(len(ACTIONS)):
        survey = tries[(tries["action"] == action) & (tries["part"] >= 0)]
        if not len(survey):
            continue
        if ACTIONS[action] == "pull":
            grade, rows, positions = _pulls(survey, sample.points, blur)
            grade *= np.where(labels == 2 + 2 * survey["part"][rows], 1, blur.off_handle)
        else:
            grade, rows, positions = _pushes(survey, true, (labels - 1) // 2)
        rotations, rays = survey["rotation"][rows], true - view.camera.position
        facing = (rotations[:, :, 2] * rays).sum(axis=1) / np.linalg.norm(rays, axis=1)
        grades[action] = grade * np.interp(facing, (-0.05, 0.25), (blur.from_behind, 1))
        best.positions[action], best.rotations[action] = positions, rotations
        best.openings[action] = survey["opening"][rows]
    ajar = np.isin((labels - 1) // 2, tries["part"][tries["action"] == ACTIONS.index("push")])
    kinds = np.where(labels > 0, 1 + (labels - 1) % 2 + 2 * ajar, 0).astype(np.int8)
    small = replace(sample, features=sample.features.astype(np.float16))
    return Example(small, grades, kinds, best, shown)


def _pulls(survey: Tries, points: Points, blur: Blur) -> tuple[Array, Array, Array]:
    """Each point's grade and surveyed pull, and that pull's position slid along its handle."""
    gaps = np.linalg.norm(points[:, None] - survey["position"], axis=2)
    spread = survey["grade"] * np.clip((blur.none - gaps) / (blur.none - blur.full), 0, 1)
    rows = (spread - gaps).argmax(axis=1)
    start, along = survey["position"][rows], survey["rotation"][rows, :, 0]
    steps = ((survey["position"] - start[:, None]) * along[:, None]).sum(axis=2)
    steps *= (survey["part"] == survey["part"][rows, None]) & (survey["grade"] > 0.5)
    slid = np.clip(((points - start) * along).sum(axis=1), steps.min(axis=1), steps.max(axis=1))
    return spread.max(axis=1), rows, start + slid[:, None] * along


def _pushes(survey: Tries, points: Array, parts: NDArray[np.int8]) -> tuple[Array, Array, Array]:
    """The same from the pushes on a point's own part, and most of all on its own face."""
    ways = survey["rotation"][:, :, 2]
    steps = points[:, None] - (survey["position"] + HAND.tip_depth * ways)
    squared = np.square(steps).sum(axis=2) + 15 * np.square((steps * ways).sum(axis=2))
    shares = (parts[:, None] == survey["part"]) / (squared + 1e-4) ** 2
    rows = shares.argmax(axis=1)
    grades = shares @ survey["grade"] / (shares.sum(axis=1) + 1e-9)
    return grades, rows, points - HAND.tip_depth * ways[rows]
